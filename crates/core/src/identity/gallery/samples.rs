//! The crops of an open track: the latest few seconds one by one, and the rest as a sum.

use super::vector::{Direction, length};
use crate::domain::{BoundingBox, CropRef, Flag, Observation, Quality, Timestamp};

/// A switch of person can be found this many samples back.
const RECENT: usize = 20;
/// Crops closer together than this show the same thing, so only one is sampled.
pub const SPACING_SECONDS: f64 = 0.25;
/// This many crops are sampled however close they are, and then the first decision is made.
pub const FIRST_CROPS: u32 = 3;

#[derive(Debug, Clone)]
pub struct Sample {
    pub time: Timestamp,
    /// It stands for this many crops, the last of them at `until`.
    pub crops: u32,
    pub until: Timestamp,
    pub direction: Direction,
    pub quality: Quality,
    pub position: Option<BoundingBox>,
    /// How far another track's box overlapped it, from 0 to 1.
    pub overlap: f32,
    pub picture: CropRef,
}

impl Sample {
    pub fn of(crop: &Observation) -> Self {
        Self {
            time: crop.time,
            crops: 1,
            until: crop.time,
            direction: Direction::of(crop.embedding.as_slice()),
            quality: crop.quality,
            position: crop.position,
            overlap: 0.0,
            picture: crop.crop.clone(),
        }
    }

    /// What it counts for in a mean. A box that overlaps another may show either person.
    pub fn weight(&self) -> f32 {
        weight(self.quality) * (1.0 - 0.8 * self.overlap)
    }
}

/// What a crop counts for, where a sound one counts for 1.
pub fn weight(quality: Quality) -> f32 {
    let factor = |flag| match flag {
        Flag::Tiny => 0.5,
        Flag::CutOff => 0.4,
        Flag::Colourless => 0.3,
        _ => 1.0,
    };
    quality.flags().map(factor).product()
}

/// A weighted sum of samples.
#[derive(Debug, Clone, Default)]
pub struct Sum {
    pub values: Vec<f32>,
    pub weight: f32,
    pub count: u32,
}

impl Sum {
    pub fn with(mut self, samples: &[Sample]) -> Self {
        for sample in samples {
            sample.direction.add_to(&mut self.values, sample.weight());
            self.weight += sample.weight();
            self.count += 1;
        }
        self
    }

    pub fn mean(&self) -> Vec<f32> {
        self.values.iter().map(|sum| sum / self.weight).collect()
    }

    /// One less the mean cosine between two of the samples, if there are two.
    pub fn noise(&self) -> Option<f32> {
        let (count, mean) = (self.count as f32, length(&self.values) / self.weight);
        (self.count > 1).then(|| (1.0 - mean * mean) * count / (count - 1.0))
    }
}

/// What a track looks like, before any correction for its camera.
#[derive(Debug, Clone, Default)]
pub struct Appearance {
    pub direction: Direction,
    /// The number of samples behind it.
    pub samples: u32,
    /// As in [`Sum::noise`].
    pub noise: Option<f32>,
    /// Of the crop that best stands for the track.
    pub quality: Quality,
    pub picture: CropRef,
}

#[derive(Debug, Clone, Default)]
pub struct Samples {
    pub earlier: Sum,
    /// In capture order.
    pub recent: Vec<Sample>,
}

impl Samples {
    /// Takes a crop, and says whether it was sampled.
    pub fn offer(&mut self, sample: Sample) -> bool {
        let place = self
            .recent
            .partition_point(|known| known.time <= sample.time);
        let enough = self.recent.len() >= FIRST_CROPS as usize;
        let close = |before: &Sample| sample.time.seconds_since(before.time) < SPACING_SECONDS;
        if enough && self.recent[..place].last().is_some_and(close) {
            self.count_with_earlier(sample.time);
            return false;
        }
        self.recent.insert(place, sample);
        if self.recent.len() > RECENT {
            let oldest = self.recent.remove(0);
            self.earlier = std::mem::take(&mut self.earlier).with(&[oldest]);
        }
        true
    }

    /// Lets the sample before a crop stand for that crop too. Says whether there is such a sample.
    pub fn count_with_earlier(&mut self, time: Timestamp) -> bool {
        let Some(before) = self.recent.iter_mut().rfind(|known| known.time <= time) else {
            return false;
        };
        before.crops = before.crops.saturating_add(1);
        before.until = before.until.max(time);
        true
    }

    /// Everything before the recent sample at this place.
    pub fn sum_before(&self, place: usize) -> Sum {
        self.earlier.clone().with(&self.recent[..place])
    }

    /// The mean of all samples, and the soundest recent crop that is nearest to it.
    pub fn appearance(&self) -> Appearance {
        let sum = self.sum_before(self.recent.len());
        let direction = Direction::of(&sum.values);
        let merit = |sample: &Sample| sample.weight() * (1.0 + sample.direction.cosine(&direction));
        let merits = self.recent.iter().rev().map(|known| (known, merit(known)));
        let (best, _) = (merits.max_by(|a, b| a.1.total_cmp(&b.1))).expect("a track has a crop");
        Appearance {
            samples: sum.count,
            noise: sum.noise(),
            quality: best.quality,
            picture: best.picture.clone(),
            direction,
        }
    }
}
