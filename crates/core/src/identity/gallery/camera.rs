//! Cameras and zones, and what has been learnt of each. Nothing is learnt across zones.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::keys::{CameraIndex, IdentitySlot, Timeline, TrackSlot};
use super::look::Look;
use super::predecessors::ZoneAssociation;
use super::routes::{Routes, ZoneRoutes};
use super::timeline::OpenTracks;
use crate::domain::{CameraId, Timestamp, TrackKey};

/// Traffic is the mean of the rates over these spans, in seconds.
const TRAFFIC_SPANS: [f32; 2] = [300.0, 1800.0];
/// A zone's averages fade over this many tracks.
const MEMORY: f32 = 300.0;

pub struct Camera {
    pub id: CameraId,
    pub zone: usize,
    /// The tick of its last crop, or of when the wait for one began.
    pub heard: Option<Timestamp>,
    /// Whose tick that is.
    pub timeline: Timeline,
    pub silent: bool,
    pub silent_after: Option<Duration>,
    pub traffic: Traffic,
    /// That of a backlog, once live crops have overtaken it. It is not stored.
    pub earlier_traffic: Traffic,
    /// In colour, and without.
    pub looks: [Look; 2],
    pub routes: Routes,
    pub open: OpenTracks,
    /// The cameras with which it has an entry in the gallery's `overlaps`.
    pub partners: BTreeSet<CameraIndex>,
}

impl Camera {
    pub fn new(id: CameraId) -> Self {
        Self {
            id,
            zone: 0,
            heard: None,
            timeline: Timeline::Slowest,
            silent: false,
            silent_after: None,
            traffic: Traffic::default(),
            earlier_traffic: Traffic::default(),
            looks: Default::default(),
            routes: Routes::default(),
            open: OpenTracks::default(),
            partners: BTreeSet::new(),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Traffic {
    /// Counts of tracks, each fading over one of the [`TRAFFIC_SPANS`], as of `counted`.
    pub tracks: [f32; 2],
    pub counted: Timestamp,
    /// The capture time of the first track.
    pub began: Option<Timestamp>,
}

impl Traffic {
    /// Whether the counts are already too far past a time to say anything about it.
    pub fn has_passed(&self, time: Timestamp) -> bool {
        self.counted.seconds_since(time) as f32 > TRAFFIC_SPANS[0]
    }

    /// Counts a track that began at `time`, and returns the tracks a second lately.
    pub fn count(&mut self, time: Timestamp) -> f32 {
        let elapsed = time.seconds_since(self.counted).max(0.0) as f32;
        self.counted = self.counted.max(time);
        // A camera just started has not had a whole span in which to count.
        let watched = 30.0 + self.counted.seconds_since(*self.began.get_or_insert(time)) as f32;
        let mut rate = 0.0;
        for (count, span) in self.tracks.iter_mut().zip(TRAFFIC_SPANS) {
            *count = *count * (-elapsed / span).exp() + 1.0;
            rate += *count / (span * -(-watched / span).exp_m1());
        }
        rate / TRAFFIC_SPANS.len() as f32
    }
}

/// Cameras that may match each other. Zone 0 is that of the cameras with none.
#[derive(Default)]
pub struct Zone {
    pub name: Option<String>,
    pub routes: ZoneRoutes,
    pub association: ZoneAssociation,
    pub usual: Baselines,
    /// The share of tracks that are someone back after a long absence.
    pub returns: Average,
    /// The tracks that are to go into their cameras' looks, all at once.
    pub waiting: Vec<TrackKey>,
    /// Settled tracks are looked at again in turn. This was the last.
    pub revisited: TrackKey,
    /// What follows is worked out from the cameras and the tracks.
    pub cameras: Vec<CameraIndex>,
    pub look: ZoneLook,
    pub by_seen: BTreeMap<(Timestamp, TrackKey), IdentitySlot>,
    pub tracks: BTreeMap<TrackKey, TrackSlot>,
}

/// The cameras' looks, pooled.
#[derive(Default)]
pub struct ZoneLook {
    /// Changes whenever any of the looks does.
    pub generation: u64,
    /// In colour, and without.
    pub means: [Vec<f32>; 2],
    pub people: f32,
    /// One less the mean cosine between two people on one camera, once there are two.
    pub variety: Option<f32>,
}

/// What likenesses mean in a zone, by its own decisions.
#[derive(Debug, Clone, Default)]
pub struct Baselines {
    /// How far two crops of one track differ.
    pub noise: Average,
    /// The spread of a track's likenesses to the gallery.
    pub spread: Average,
    /// Between a track and the one before it of its person: on another camera, and on the same.
    pub likeness: [Average; 2],
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Average {
    pub sum: f32,
    pub weight: f32,
}

impl Average {
    pub fn add(&mut self, value: f32, weight: f32) {
        let fade = 1.0 - weight / MEMORY;
        self.sum = fade * self.sum + weight * value;
        self.weight = fade * self.weight + weight;
    }

    /// Its value, once it rests on a whole track's worth.
    pub fn get(self) -> Option<f32> {
        (self.weight >= 1.0).then(|| self.sum / self.weight)
    }
}
