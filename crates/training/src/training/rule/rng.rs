//! A seeded random number generator, with the distributions that drawing a site needs.

use rand::rngs::ChaCha8Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

pub struct Rng(ChaCha8Rng);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.0.random::<f32>() < probability
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.random::<f32>()
    }

    /// Uniform between two numbers with this probability, and otherwise 0.
    pub fn sometimes(&mut self, probability: f32, low: f32, high: f32) -> f32 {
        if self.chance(probability) {
            self.between(low, high)
        } else {
            0.0
        }
    }

    /// Log-uniform between two positive numbers.
    pub fn scale(&mut self, low: f32, high: f32) -> f32 {
        self.between(low.ln(), high.ln()).exp()
    }

    /// A log-uniform count, which may be either bound.
    pub fn count(&mut self, low: usize, high: usize) -> usize {
        (self.scale(low as f32, high as f32 + 1.0) as usize).clamp(low, high)
    }

    /// An approximately standard normal number (Irwin-Hall).
    pub fn normal(&mut self) -> f32 {
        (0..3).map(|_| self.between(-1.0, 1.0)).sum()
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    pub fn pick_weighted<'a, T>(&mut self, items: &'a [T], weight: fn(&T) -> f32) -> Option<&'a T> {
        items.choose_weighted(&mut self.0, weight).ok()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        items.shuffle(&mut self.0);
    }
}
