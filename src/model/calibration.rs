//! What the matcher needs to know of a model, and of the site it was fitted on.
//!
//! Each part is optional. The matcher has its own defaults, and goes on learning either way.

use serde::{Deserialize, Serialize};

use crate::domain::CameraId;

/// A model's knowledge of how its similarities become probabilities. Hand it to the matcher.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Calibration {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) separation: Option<Separation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<Rule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) transits: Vec<Departures>,
}

/// How far apart the model puts strangers and one person, across cameras.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Separation {
    /// The standard deviation of strangers' cosines, after each camera's mean is taken off.
    pub spread: f32,
    /// The mean of one person's cosines, in units of `spread`.
    pub reach: f32,
}

/// From evidence to probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// The weights for a track and an identity.
    pub join: Terms,
    /// The weights for two identities.
    pub merge: Terms,
    /// Corrects the probability of a link at a first decision.
    pub linked: Curve,
    /// Corrects the probability of someone new.
    pub new: Curve,
    /// Corrects the probability of a later move or merge.
    pub revised: Curve,
}

/// One number for each kind of evidence that two sets of tracks are one person: the evidence
/// itself, or its weight. The log odds against their being two people are the sum of the products.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// Always 1.
    pub bias: f32,
    /// The mean z-score of their pairs of tracks.
    pub likeness: f32,
    /// The z-score that one person usually reaches between those cameras.
    pub reach: f32,
    /// The share of the pairs that are of one camera, whose background they have in common.
    pub same_camera: f32,
    /// The logarithm of how much the first set resembles everyone else nearby.
    pub commonness: f32,
    /// The mean of one over the number of crops, for the first set's tracks. Tracks of few crops
    /// reach lower z-scores.
    pub brevity: f32,
    /// The same for the second set.
    pub their_brevity: f32,
    /// Near 1 while the camera has seen few people, and its correction is rough.
    pub youth: f32,
    /// The log-likelihood ratio of time and place.
    pub journey: f32,
    /// The same for passing one camera twice within moments, if that counts against them.
    pub repeat: f32,
    /// The logarithm of the time between them.
    pub absence: f32,
    /// The same where few people are about, and those are likely to be regulars.
    pub regulars: f32,
    /// The logarithm of their number of tracks where many people are about. There, a large
    /// identity is more often several who look alike.
    pub size: f32,
}

impl Terms {
    pub fn each(&mut self) -> [&mut f32; 13] {
        [
            &mut self.bias,
            &mut self.likeness,
            &mut self.reach,
            &mut self.same_camera,
            &mut self.commonness,
            &mut self.brevity,
            &mut self.their_brevity,
            &mut self.youth,
            &mut self.journey,
            &mut self.repeat,
            &mut self.absence,
            &mut self.regulars,
            &mut self.size,
        ]
    }

    pub fn dot(mut self, mut other: Self) -> f32 {
        self.each()
            .into_iter()
            .zip(other.each())
            .map(|(a, b)| *a * *b)
            .sum()
    }
}

/// A straight line in log odds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub slope: f32,
    pub shift: f32,
}

impl Curve {
    pub fn apply(self, probability: f32) -> f32 {
        let probability = probability.clamp(1e-6, 1.0 - 1e-6);
        let log_odds = (probability / (1.0 - probability)).ln();
        1.0 / (1.0 + (-self.slope * log_odds - self.shift).exp())
    }
}

/// Where the people on one camera went next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Departures {
    pub camera: CameraId,
    pub tracks: u32,
    /// The tracks that were someone new.
    pub newcomers: u32,
    /// The busiest first.
    pub links: Vec<Transits>,
}

/// The transits to one camera.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transits {
    pub to: CameraId,
    pub count: u32,
    /// Evenly spaced quantiles of their times.
    pub seconds: Vec<f32>,
}
