//! Identity ids that look random and cannot repeat.

use crate::domain::IdentityId;

/// Counts, and sends each count through a seeded permutation of the ids (a Feistel network).
#[derive(Debug, Clone)]
pub struct IdSource {
    pub seed: u64,
    pub drawn: u64,
}

impl IdSource {
    pub fn new(seed: u64) -> Self {
        Self { seed, drawn: 0 }
    }

    pub fn draw(&mut self) -> IdentityId {
        const HALF: u32 = IdentityId::BITS / 2;
        const MASK: u64 = (1 << HALF) - 1;
        self.drawn += 1;
        let (mut left, mut right) = (self.drawn >> HALF, self.drawn & MASK);
        for round in 1..=4 {
            let key = scramble(self.seed.wrapping_add(round));
            (left, right) = (right, left ^ (scramble(right ^ key) & MASK));
        }
        IdentityId::from_bits(left << HALF | right)
    }
}

/// Spreads every bit of `bits` over the whole word.
fn scramble(bits: u64) -> u64 {
    (0..3).fold(bits, |bits, _| {
        (bits ^ (bits >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }) >> 17
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn ids_do_not_repeat_within_or_between_seeds() {
        let mut seen = HashSet::new();
        for seed in 0..3 {
            let mut source = IdSource::new(seed);
            assert!((0..20_000).all(|_| seen.insert(source.draw())));
        }
    }
}
