//! What a cosine means between two views.
//!
//! Strangers on one camera, or on two that face the same scene, look more alike than one person
//! does on other pairs. So each pair of views learns the mean and spread of its strangers'
//! cosines, which turn a cosine into a z-score, and the z-score that one person usually reaches.
//! A pair leans on the site's figures until it has its own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::appearance::View;
use super::records::{Dirty, Key};
use crate::model::Separation;

/// A view keeps figures for this many others.
const MAX_PAIRS: usize = 32;
/// What [`Scales::trust`] lacks at first, and the pairs of strangers that halve that.
const FIRST_DOUBT: f32 = 0.6;
const FEW_STRANGERS: f32 = 4.0;
/// A pair with this z-score is never counted as strangers, and from 1 below it only in part. Missed
/// matches would otherwise widen the spread, and cause more misses.
const NO_STRANGER: f32 = 3.8;
/// One track's pairs with strangers count as this many at most.
const PAIRS_PER_TRACK: f32 = 8.0;
/// What a scale starts from is worth this many pairs of strangers, and of one person.
const PRIOR_STRANGERS: f32 = 20.0;
const PRIOR_MATCHES: f32 = 10.0;
/// A wider spread would put even equal vectors out of reach of a link.
const MAX_SPREAD: f32 = 0.25;
/// Strangers on one camera start from this multiple of the model's spread.
const SAME_CAMERA_SPREAD: f32 = 1.35;
/// Figures fade over this many tracks.
const SITE_MEMORY: f32 = 300.0;
const PAIR_MEMORY: f32 = 100.0;

/// Sums over pairs of tracks, each counted by the probability that it is of that kind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    strangers: f32,
    cosines: f32,
    squares: f32,
    matches: f32,
    scores: f32,
}

impl Tally {
    /// Counts a pair of tracks that are one person with this probability.
    pub fn count(&mut self, cosine: f32, z: f32, probability: f32) {
        let stranger = (1.0 - probability) * (NO_STRANGER - z).clamp(0.0, 1.0);
        self.strangers += stranger;
        self.cosines += stranger * cosine;
        self.squares += stranger * cosine * cosine;
        self.matches += probability;
        self.scores += probability * z;
    }

    /// Adds one track's pairs. Those share that track's quirks, so many count as only a few.
    fn absorb(&mut self, new: &Self, memory: f32) {
        let share = (PAIRS_PER_TRACK / new.strangers).min(1.0);
        let fade = 1.0 - share * new.strangers / (PAIRS_PER_TRACK * memory);
        self.strangers = fade * self.strangers + share * new.strangers;
        self.cosines = fade * self.cosines + share * new.cosines;
        self.squares = fade * self.squares + share * new.squares;
        let share = new.matches.recip().min(1.0);
        let fade = 1.0 - share * new.matches / memory;
        self.matches = fade * self.matches + share * new.matches;
        self.scores = fade * self.scores + share * new.scores;
    }

    fn blend(&self, prior: Scale) -> Scale {
        let count = self.strangers + PRIOR_STRANGERS;
        let mean = (self.cosines + PRIOR_STRANGERS * prior.mean) / count;
        let prior_square = prior.spread.powi(2) + prior.mean.powi(2);
        let square = (self.squares + PRIOR_STRANGERS * prior_square) / count;
        Scale {
            mean,
            spread: (square - mean * mean).max(1e-3).sqrt().min(MAX_SPREAD),
            reach: (self.scores + PRIOR_MATCHES * prior.reach) / (self.matches + PRIOR_MATCHES),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scale {
    /// Of strangers' cosines.
    mean: f32,
    spread: f32,
    /// The mean z-score of one person's tracks.
    pub reach: f32,
}

impl Scale {
    pub fn z(self, cosine: f32) -> f32 {
        (cosine - self.mean) / self.spread
    }
}

pub type Pairs = BTreeMap<View, Tally>;

pub struct Scales {
    /// The model's, from which every scale starts.
    separation: Separation,
    /// Over the whole site, by [`kind`].
    pub site: [Tally; 4],
    pub pairs: BTreeMap<View, Pairs>,
    pub dirty: Dirty,
}

fn kind(a: View, b: View) -> usize {
    kind_of(a.camera == b.camera, a.colourless || b.colourless)
}

fn kind_of(same_camera: bool, colourless: bool) -> usize {
    usize::from(same_camera) + 2 * usize::from(colourless)
}

impl Scales {
    pub fn new(separation: Option<Separation>) -> Self {
        Self {
            separation: separation.unwrap_or(Separation {
                spread: 0.15,
                reach: 3.0,
            }),
            site: Default::default(),
            pairs: BTreeMap::new(),
            dirty: Dirty::new(),
        }
    }

    pub fn between(&self, a: View, b: View) -> Scale {
        let same = a.camera == b.camera;
        let start = Scale {
            mean: 0.0,
            spread: self.separation.spread * if same { SAME_CAMERA_SPREAD } else { 1.0 },
            reach: self.separation.reach
                * if a.colourless || b.colourless {
                    0.7
                } else {
                    1.0
                },
        };
        let site = self.site[kind(a, b)].blend(start);
        let own = self.pairs.get(&a).and_then(|pairs| pairs.get(&b));
        own.map_or(site, |own| own.blend(site))
    }

    /// How far a link can be trusted, up to 1. Until the site has shown strangers who look
    /// different, a close likeness may be a uniform.
    pub fn trust(&self) -> f32 {
        // Across cameras even a uniform looks different, so only pairs on one camera count.
        let on_one_camera = |colourless| self.site[kind_of(true, colourless)].strangers;
        let strangers = on_one_camera(false) + on_one_camera(true);
        1.0 - FIRST_DOUBT / (1.0 + (strangers / FEW_STRANGERS).powi(2))
    }

    /// Learns from one track on `view` and its pairs with the tracks of other views.
    pub fn learn(&mut self, view: View, tallies: impl IntoIterator<Item = (View, Tally)>) {
        let pairs = self.pairs.entry(view).or_default();
        for (other, tally) in tallies {
            self.site[kind(view, other)].absorb(&tally, SITE_MEMORY);
            if pairs.len() == MAX_PAIRS && !pairs.contains_key(&other) {
                // Only a pair that people really take may push out another.
                let weakest = pairs
                    .iter()
                    .min_by(|a, b| a.1.matches.total_cmp(&b.1.matches));
                match weakest.filter(|_| tally.matches > 0.5) {
                    Some((&weakest, _)) => pairs.remove(&weakest),
                    None => continue,
                };
            }
            pairs.entry(other).or_default().absorb(&tally, PAIR_MEMORY);
        }
        self.dirty.extend([Key::SiteScales, Key::Scales(view)]);
    }

    pub fn reset(&mut self, view: View) {
        self.dirty
            .extend(self.pairs.remove(&view).map(|_| Key::Scales(view)));
    }
}
