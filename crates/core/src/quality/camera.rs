//! One camera's exponentially decaying counts. The store holds them as JSON, so a key may be added
//! but never changed.

use serde::{Deserialize, Serialize};

use super::Figures;
use crate::domain::Flag;
use crate::identity::Review;

/// How many tracks each kind of share remembers.
const FIGURE_MEMORY: f32 = 300.0;
const RECENT_MEMORY: f32 = 80.0;
const PAST_MEMORY: f32 = 3000.0;
/// A figure is shown once it rests on this many tracks.
const FEWEST_SHOWN: f32 = 10.0;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Share {
    sum: f32,
    weight: f32,
}

impl Share {
    fn add(&mut self, value: f32, memory: f32) {
        let fade = 1.0 - memory.recip();
        (self.sum, self.weight) = (fade * self.sum + value, fade * self.weight + 1.0);
    }

    fn get(self, fewest: f32) -> Option<f32> {
        (self.weight >= fewest).then(|| self.sum / self.weight)
    }
}

/// The share of a camera's tracks that have some symptom, as a short-term and a long-term average.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sign {
    recent: Share,
    past: Share,
}

impl Sign {
    fn add(&mut self, is_so: bool) {
        self.recent.add(is_so.into(), RECENT_MEMORY);
        self.past.add(is_so.into(), PAST_MEMORY);
    }

    /// Each is `None` until it rests on `fewest` tracks.
    pub fn recent(self, fewest: f32) -> Option<f32> {
        self.recent.get(fewest)
    }

    pub fn past(self, fewest: f32) -> Option<f32> {
        self.past.get(fewest)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    tracks: u64,
    linked: Share,
    linked_across: Share,
    wrong: Share,
    missed: Share,
    /// Heads that are bluer than the body. Each person counts once, so that a regular visitor in a
    /// red coat cannot raise it.
    pub cold_heads: Sign,
    pub cut_off: Sign,
    pub broken: Sign,
    /// Not linked to another camera.
    pub alone: Sign,
}

impl Counts {
    pub fn add(&mut self, review: &Review, warmth: Option<i32>) {
        self.tracks += 1;
        self.linked.add(review.link.is_some().into(), FIGURE_MEMORY);
        (self.linked_across).add(review.crosses_cameras.into(), FIGURE_MEMORY);
        self.missed.add(review.elsewhere, FIGURE_MEMORY);
        if let Some(probability) = review.link {
            self.wrong.add(1.0 - probability, FIGURE_MEMORY);
        }
        self.cut_off.add(review.quality.has(Flag::CutOff));
        self.broken.add(review.mends_break);
        // Nothing links well under infrared light, and nothing can be done about that.
        if !review.quality.has(Flag::Colourless) {
            self.alone.add(!review.crosses_cameras);
            if let Some(warmth) = warmth.filter(|_| !review.returns) {
                self.cold_heads.add(warmth < 0);
            }
        }
    }

    /// Of some cameras together.
    pub fn figures<'a>(cameras: impl IntoIterator<Item = &'a Self> + Clone) -> Figures {
        let pooled = |share: fn(&Self) -> Share| {
            let mut all = Share::default();
            for one in cameras.clone().into_iter().map(share) {
                (all.sum, all.weight) = (all.sum + one.sum, all.weight + one.weight);
            }
            let value = all.get(FEWEST_SHOWN)?;
            Some((f64::from(value) * 1000.0).round() / 1000.0)
        };
        Figures {
            tracks: cameras
                .clone()
                .into_iter()
                .map(|counts| counts.tracks)
                .sum(),
            linked: pooled(|counts| counts.linked),
            linked_across: pooled(|counts| counts.linked_across),
            wrong_links: pooled(|counts| counts.wrong),
            missed_links: pooled(|counts| counts.missed),
        }
    }
}
