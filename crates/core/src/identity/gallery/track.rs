//! Tracks, and the identities that they make up.

use std::collections::BTreeMap;

use super::keys::{CameraIndex, IdentitySlot, Timeline, TrackSlot, View};
use super::path::Path;
use super::pins::Pin;
use super::predecessors::Association;
use super::samples::{Appearance, Samples, weight};
use super::trail::Trail;
use crate::domain::{IdentityId, Timestamp, TrackId, TrackKey};

/// A scrap counts for this share of a whole track.
const SCRAP_WEIGHT: f32 = 0.1;

/// How far a track has come. Times are ticks, not capture times.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stage {
    /// Crops may still come.
    Open { opened: Timestamp, heard: Timestamp },
    /// Over, but to be reviewed when more is known of what followed.
    Ended { at: Timestamp },
    /// Reviewed, and learnt from.
    Settled,
}

/// Who says that a track's crops belong together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Producer,
    /// reidd gathers them, since they come with no id.
    MadeUp,
    /// reidd gathers them, since the producer gave their id to several people at once.
    SharedId,
}

/// One pass of one person before one camera.
#[derive(Debug, Clone)]
pub struct Track {
    pub key: TrackKey,
    pub id: TrackId,
    pub origin: Origin,
    pub camera: CameraIndex,
    /// When the person came and went, in capture time. Its crops lie between the two.
    pub first: Timestamp,
    pub last: Timestamp,
    pub crops: u32,
    pub stage: Stage,
    /// The timeline of the times in `stage`.
    pub timeline: Timeline,
    pub starts_at_cut: bool,
    pub ends_at_cut: bool,
    pub appearance: Appearance,
    /// Empty once it has ended.
    pub samples: Samples,
    pub path: Path,
    pub trail: Trail,
    /// Whether its boxes mostly show only a head or an upper body.
    pub is_scrap: bool,
    /// Tracks a second on its camera when it began.
    pub traffic: f32,
    /// How much it resembled the nearest strangers, when last asked.
    pub commonness: Option<f32>,
    /// `None` until it is first weighed.
    pub association: Option<Association>,
    /// Whether it has gone into its camera's look, or waits to.
    pub learnt: bool,
    /// `None` until the first decision.
    pub identity: Option<IdentitySlot>,
    /// How often that has changed since.
    pub moves: u8,
}

impl Track {
    /// Tracks are ordered by their start.
    pub fn order(&self) -> (Timestamp, TrackKey) {
        (self.first, self.key)
    }

    pub fn view(&self) -> View {
        View::new(self.camera, self.appearance.quality)
    }

    /// Seconds from the end of `earlier` to the start of this track.
    pub fn transit_from(&self, earlier: &Self) -> f32 {
        self.first.seconds_since(earlier.last) as f32
    }

    /// Whether it is open, and its latest crop is of this instant.
    pub fn has_crop_at(&self, time: Timestamp) -> bool {
        self.samples
            .recent
            .last()
            .is_some_and(|known| known.until == time)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Open { .. })
    }

    /// Its weight in its identity's mean. It approaches 1 for many unflagged crops.
    pub fn weight(&self) -> f32 {
        let crops = self.appearance.samples as f32 * weight(self.appearance.quality);
        let share = if self.is_scrap { SCRAP_WEIGHT } else { 1.0 };
        share * crops / (crops + 1.0)
    }
}

/// The tracks believed to be one person.
#[derive(Debug, Clone)]
pub struct Identity {
    pub id: IdentityId,
    pub created: Timestamp,
    /// The latest tracks, in [`Track::order`]. Older ones stay its own, but only in the store.
    pub tracks: Vec<TrackSlot>,
    /// How many are no longer held, and when the last of those ended.
    pub released: u32,
    pub released_until: Option<Timestamp>,
    /// Its tracks when an operator last corrected it. Some may since have been released.
    pub pins: BTreeMap<TrackKey, Pin>,
    /// Where the indexes list it.
    pub entry: Option<Entry>,
    /// Counts the changes to what its tracks look like.
    pub revision: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    pub created: Timestamp,
    /// The end, key and zone of the track seen last.
    pub seen: Timestamp,
    pub key: TrackKey,
    pub zone: usize,
}

impl Identity {
    pub fn new(id: IdentityId, created: Timestamp) -> Self {
        Self {
            id,
            created,
            tracks: Vec::new(),
            released: 0,
            released_until: None,
            pins: BTreeMap::new(),
            entry: None,
            revision: 0,
        }
    }

    pub fn last_seen(&self) -> Timestamp {
        self.entry.map_or(self.created, |entry| entry.seen)
    }

    pub fn is_corrected(&self) -> bool {
        !self.pins.is_empty()
    }

    pub fn has_one_track(&self) -> bool {
        self.tracks.len() == 1 && self.released == 0
    }
}
