//! A simulated site: drawn figures walking past cameras that differ in light, colour and
//! background. It serves the demo, load tests and the test suite, and says nothing of accuracy on
//! real people.
//!
//! Everything follows from a [`Plan`]: the same plan gives the same sightings and pixels. Nothing
//! here does I/O or reads a clock. Sightings come lazily, and are drawn only when asked, so memory
//! follows the number of people on site and not the length of the run.

mod camera;
mod canvas;
mod figure;
mod floor;
mod scenario;
mod walk;
mod wardrobe;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Rng;

pub use scenario::{Plan, Scenario};
pub use walk::SimulatedCrop;

/// Independent streams of random numbers, so that adding a person changes no camera.
#[derive(Clone, Copy)]
enum Stream {
    Camera,
    Link,
    Person,
    Arrivals,
}

fn seeded_rng(seed: u64, stream: Stream, index: u64) -> Rng {
    let base = rand::RngExt::random::<u64>(&mut Rng::seed_from_u64(seed));
    Rng::seed_from_u64(base ^ (index << 2 | stream as u64))
}

#[cfg(test)]
mod tests;
