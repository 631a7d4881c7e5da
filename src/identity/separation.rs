//! Measures a model's [`Separation`] on labelled embeddings, as the matcher would see them.

use std::collections::HashMap;

use super::look::Look;
use super::vector::Direction;
use crate::domain::Embedding;
use crate::model::Separation;
use crate::simd::dot;

/// This many embeddings of a set are compared, each with all the others.
const COMPARED: usize = 1500;
/// Fewer pairs of one person than this say too little.
const FEWEST_PAIRS: u32 = 20;

/// Each set has embeddings of one model, with their people and any cameras. Only pairs across
/// cameras count, where cameras are known.
pub fn separation<'a>(
    sets: impl Iterator<Item = Vec<(usize, Option<usize>, &'a Embedding)>>,
) -> Option<Separation> {
    let (mut strangers, mut squares, mut matches, mut cosines) = (0_u32, 0.0, 0, 0.0);
    for set in sets {
        let set = &set[..set.len().min(COMPARED)];
        let mut units: Vec<_> = set
            .iter()
            .map(|crop| Direction::of(crop.2.as_slice()).unit())
            .collect();
        let mut looks = HashMap::<_, Look>::new();
        for (&(_, camera, _), unit) in set.iter().zip(&units) {
            looks.entry(camera).or_default().shift(unit);
        }
        for ((_, camera, _), unit) in set.iter().zip(&mut units) {
            looks[camera].centre(unit);
        }
        for (i, a) in set.iter().enumerate() {
            for (j, b) in set[..i]
                .iter()
                .enumerate()
                .filter(|(_, b)| a.1.is_none() || a.1 != b.1)
            {
                let cosine = f64::from(dot(&units[i], &units[j]));
                if a.0 == b.0 {
                    (matches, cosines) = (matches + 1, cosines + cosine);
                } else {
                    (strangers, squares) = (strangers + 1, squares + cosine * cosine);
                }
            }
        }
    }
    let spread = (squares / f64::from(strangers)).sqrt();
    // Three decimals, so that the same training gives the same file on any host.
    let rounded = |value: f64| (value * 1e3).round() as f32 / 1e3;
    (matches >= FEWEST_PAIRS && spread > 0.01).then(|| Separation {
        spread: rounded(spread),
        reach: rounded(cosines / f64::from(matches) / spread),
    })
}
