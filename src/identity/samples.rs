//! What a track looks like: a few crops spread over its length, and their consensus.
//!
//! The consensus is the weighted mean of the largest group of crops that resemble each other, so a
//! bad crop, or the shorter part of a track that switched person, is left out of it.

use serde::{Deserialize, Serialize};

use super::vector::{Direction, add_scaled};
use crate::domain::{BoundingBox, CropRef, Flag, Observation, Quality};
use crate::simd::dot;

/// At this many, every second sample is dropped and crops are sampled half as often.
const MAX_SAMPLES: usize = 12;
/// Two crops of one track, after centring, are taken for two people below this cosine.
const AGREEMENT: f32 = 0.2;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Sample {
    direction: Direction,
    quality: Quality,
    path: Option<String>,
    reference: Option<String>,
    region: Option<BoundingBox>,
}

/// What a crop counts for, where a sound one counts for 1.
pub fn weight(quality: Quality) -> f32 {
    let factor = |flag| match flag {
        Flag::Tiny => 0.5,
        Flag::CutOff => 0.4,
        Flag::Colourless => 0.3,
    };
    quality.flags().map(factor).product()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Samples {
    /// Never empty. Once the track is closed, only the best crop remains, without its vector.
    kept: Vec<Sample>,
    /// Every `stride`th crop is sampled.
    stride: u32,
    best: usize,
    /// The consensus, before any correction for its camera.
    pub consensus: Direction,
    /// The number of crops in the consensus.
    pub support: u8,
    /// That of the crop that best stands for the track.
    pub quality: Quality,
}

impl Samples {
    pub fn new(first: Observation) -> Self {
        let sample = Sample::of(first);
        Self {
            stride: 1,
            best: 0,
            consensus: sample.direction.clone(),
            support: 1,
            quality: sample.quality,
            kept: vec![sample],
        }
    }

    /// Offers the crop that follows `before` others. Says whether it was kept, in which case the
    /// consensus is out of date.
    pub fn offer(&mut self, crop: Observation, before: u32) -> bool {
        if !before.is_multiple_of(self.stride) {
            return false;
        }
        if self.kept.len() == MAX_SAMPLES {
            self.kept = self.kept.drain(..).step_by(2).collect();
            self.stride = self.stride.saturating_mul(2);
        }
        self.kept.push(Sample::of(crop));
        true
    }

    /// Finds the consensus. `centre` takes the camera's look off a unit vector.
    pub fn agree(&mut self, centre: impl Fn(&mut [f32], Quality)) {
        let raw: Vec<_> = self
            .kept
            .iter()
            .map(|sample| sample.direction.unit())
            .collect();
        let mut centred = raw.clone();
        for (unit, sample) in centred.iter_mut().zip(&self.kept) {
            centre(unit, sample.quality);
        }
        let colourless = |i: usize| self.kept[i].quality.has(Flag::Colourless);
        let weight_of = |i: usize| weight(self.kept[i].quality);
        let agreement = |i: usize, j: usize| {
            let cosine = if i == j {
                1.0
            } else {
                dot(&centred[i], &centred[j])
            };
            (cosine >= AGREEMENT && colourless(i) == colourless(j)).then_some(cosine)
        };
        let all = 0..raw.len();
        let backing = |i| -> f32 {
            let others = all
                .clone()
                .filter_map(|j| Some(agreement(i, j)? * weight_of(j)));
            weight_of(i) * others.sum::<f32>()
        };
        // Of equals the earliest wins, so a track keeps the person it was first decided as.
        let ranked = all.clone().rev().map(|i| (i, backing(i)));
        let best = ranked
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(0, |(i, _)| i);

        let mut sum = vec![0.0; raw[0].len()];
        let mut support = 0;
        for j in all.clone().filter(|&j| agreement(best, j).is_some()) {
            add_scaled(&mut sum, weight_of(j), &raw[j]);
            support += 1;
        }
        (self.best, self.support, self.consensus) = (best, support, Direction::of(&sum));
        self.quality = self.kept[best].quality;
    }

    /// Frees what only an open track needs.
    pub fn close(&mut self) {
        let mut best = self.kept.swap_remove(self.best);
        best.direction = Direction::default();
        (self.kept, self.best) = (vec![best], 0);
    }

    /// Where the crop that best stands for the track is.
    pub fn picture(&self) -> CropRef {
        let best = &self.kept[self.best];
        CropRef {
            path: best.path.clone(),
            reference: best.reference.clone(),
            region: best.region,
        }
    }
}

impl Sample {
    fn of(crop: Observation) -> Self {
        Self {
            direction: Direction::of(crop.embedding.as_slice()),
            quality: crop.quality,
            path: crop.crop.path,
            reference: crop.crop.reference,
            region: crop.crop.region,
        }
    }
}
