//! Folds a descriptor into a [`Sketch`]: each value is added, with a fixed random sign, to one of
//! [`LENGTH`] sums. That keeps inner products on average, needs no stored matrix, and costs one
//! multiplication a value.
//!
//! Kept sketches and learnt models rest on the signs and the weights, so neither may ever change.

use super::{Descriptor, Kind};
use crate::domain::Sketch;

const LENGTH: usize = 4096;

impl Descriptor {
    /// The length of its sketches. A short descriptor is not folded at all.
    pub fn sketch_len(&self) -> usize {
        self.len().min(LENGTH)
    }

    /// What each value is best multiplied by before fitting. Only `lomo-plus` gains by weights.
    pub fn weights(&self) -> Vec<f32> {
        let mut weights = vec![1.0; self.len()];
        if self.is_lomo_plus() {
            for block in self.blocks() {
                weights[block.range].fill(match block.kind {
                    Kind::Counts => 1.0,
                    Kind::Plain => 0.5,
                    Kind::Centred => 1.7,
                });
            }
        }
        weights
    }
}

pub struct Sketcher {
    /// Each value's weight, with its sign.
    factors: Vec<f32>,
}

impl Sketcher {
    pub fn new(descriptor: &Descriptor) -> Self {
        let signed =
            |(place, weight): (u64, f32)| if is_negative(place) { -weight } else { weight };
        Self {
            factors: (0..).zip(descriptor.weights()).map(signed).collect(),
        }
    }

    /// Takes a normalised descriptor.
    pub fn sketch(&self, row: &[f32]) -> Sketch {
        let mut sums = vec![0.0; row.len().min(LENGTH)];
        for (values, factors) in row.chunks(LENGTH).zip(self.factors.chunks(LENGTH)) {
            for ((sum, value), factor) in sums.iter_mut().zip(values).zip(factors) {
                *sum += value * factor;
            }
        }
        Sketch::of(&sums)
    }
}

/// One bit of SplitMix64.
fn is_negative(place: u64) -> bool {
    let mut bits = (place + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits >> 63 == 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::dot;

    #[test]
    fn the_signs_never_change() {
        // The top bits of SplitMix64's first outputs from a seed of zero.
        let signs = Vec::from_iter((0..5).map(is_negative));
        assert_eq!(signs, [true, false, false, true, false]);
    }

    #[test]
    fn a_sketch_keeps_cosines() {
        let descriptor: Descriptor = "lomo".parse().unwrap();
        let sketcher = Sketcher::new(&descriptor);
        let every =
            |step| Vec::from_iter((0..descriptor.len()).map(|at| f32::from(at % step == 0)));
        for (a, b, cosine) in [(2, 2, 1.0), (2, 8, 0.5), (5, 7, 0.169)] {
            let [a, b] = [a, b].map(|step| sketcher.sketch(&every(step)).unit());
            assert_eq!(a.len(), 4096);
            assert!((dot(&a, &b) - cosine).abs() < 0.05, "{}", dot(&a, &b));
        }
    }
}
