//! Seeded chance, in the few forms that drawing a site needs.

use rand::rngs::ChaCha8Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn chance(&mut self, probability: f32) -> bool {
        self.0.random::<f32>() < probability
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.random::<f32>()
    }

    /// The same with this probability, and otherwise 0.
    pub fn sometimes(&mut self, probability: f32, low: f32, high: f32) -> f32 {
        if self.chance(probability) {
            self.between(low, high)
        } else {
            0.0
        }
    }

    /// Even over the orders of magnitude between two positive numbers.
    pub fn scale(&mut self, low: f32, high: f32) -> f32 {
        self.between(low.ln(), high.ln()).exp()
    }

    /// The same for a count, which may be either end.
    pub fn count(&mut self, low: usize, high: usize) -> usize {
        (self.scale(low as f32, high as f32 + 1.0) as usize).clamp(low, high)
    }

    /// Near enough to a standard normal.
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
