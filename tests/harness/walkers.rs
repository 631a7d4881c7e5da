//! A site that a model can learn from: people as vectors, of which only a few values tell who they
//! are, and the rest change from track to track.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{Site, json_of, reidd};

pub const LENGTH: usize = 160;
pub const TELLING: usize = 64;
pub const CAMERAS: [&str; 3] = ["a", "b", "c"];

/// One person's one track on a camera.
pub struct Walk {
    pub person: usize,
    pub camera: &'static str,
    /// From the start of the first.
    pub millis: i64,
    pub vector: Vec<f32>,
}

/// Imports the model `vectors` into a site.
pub fn import_model(site: &Site) {
    let line = format!("import --vectors {LENGTH} --name walkers --out vectors --json");
    let mut command = reidd();
    command.args(line.split(' ')).current_dir(site.path(""));
    json_of(command.output().unwrap());
}

/// The same person always has the same telling values. `pass` picks the rest.
pub fn vector(person: usize, pass: usize) -> Vec<f32> {
    let values = |seed: usize, count: usize, most: f32| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed as u64);
        (0..count).map(move |_| rng.random_range(-most..most))
    };
    let changing = values(((pass + 1) << 20) + person, LENGTH - TELLING, 1.3);
    values(person, TELLING, 1.0).chain(changing).collect()
}

/// Someone sets out every 3 seconds, and reaches each next camera about 20 seconds later.
pub fn walks(people: std::ops::Range<usize>) -> Vec<Walk> {
    let (mut rng, mut walks) = (ChaCha8Rng::seed_from_u64(0), Vec::new());
    for person in people {
        for (pass, camera) in CAMERAS.into_iter().enumerate() {
            walks.push(Walk {
                person,
                camera,
                millis: (3000 * person + 20_000 * pass + rng.random_range(0..4000)) as i64,
                vector: vector(person, pass),
            });
        }
    }
    walks.sort_by_key(|walk| walk.millis);
    walks
}

impl Walk {
    /// As the frames route takes it, if the first walk began at `start`.
    pub fn frame(&self, start: i64) -> Value {
        json!({
            "time": (start + self.millis) as f64 / 1000.0,
            "people": [{ "track": self.person, "embedding": self.vector }],
            "ended": [self.person],
        })
    }
}
