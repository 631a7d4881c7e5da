//! One pass of one person before one camera.

use serde::{Deserialize, Serialize};

use super::cameras::CameraIndex;
use super::samples::Samples;
use crate::domain::{IdentityId, Timestamp, TrackId, TrackKey};

/// How far a track has come. Times are ticks, not capture times.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// Crops may still come.
    Open { opened: Timestamp, heard: Timestamp },
    /// Over, but its decision is to be reviewed when more is known of what followed.
    Ended { at: Timestamp },
    /// Reviewed, and learnt from.
    Settled,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Track {
    pub key: TrackKey,
    pub id: TrackId,
    /// Whether reidd made the track up, from crops that came with none.
    pub made_up: bool,
    pub camera: CameraIndex,
    /// Capture times of the first and last crop.
    pub first: Timestamp,
    pub last: Timestamp,
    pub crops: u32,
    pub stage: Stage,
    pub samples: Samples,
    /// Tracks a second on its camera when it began.
    pub traffic: f32,
    /// `None` until the first decision.
    pub identity: Option<IdentityId>,
    /// The probability of that identity, when last weighed.
    pub hold: f32,
    /// How much it resembled everyone else nearby, when last weighed.
    pub commonness: f32,
    /// The edition of its camera's look that it is to be learnt into, if any.
    pub awaits_edition: Option<u64>,
}

impl Track {
    /// Tracks are ordered by their first crop.
    pub fn order(&self) -> (Timestamp, TrackKey) {
        (self.first, self.key)
    }

    /// Seconds from the end of `earlier` to the start of this track.
    pub fn transit_from(&self, earlier: &Self) -> f32 {
        self.first.seconds_since(earlier.last) as f32
    }

    /// Whether one camera saw both at once, which makes them two people.
    pub fn seen_beside(&self, other: &Self) -> bool {
        self.camera == other.camera && self.first <= other.last && other.first <= self.last
    }

    pub fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Open { .. })
    }
}
