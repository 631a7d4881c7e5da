//! The cameras the matcher has heard of: their numbers, their traffic and their silences.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::records::{Dirty, Key};
use crate::domain::{CameraId, Timestamp};

/// Traffic is the mean of the rates over these spans, in seconds.
const TRAFFIC_SPANS: [f32; 2] = [300.0, 1800.0];

/// A camera's number, in order of first mention, so nothing depends on how ids are spelt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CameraIndex(u32);

impl CameraIndex {
    pub const FIRST: Self = Self(0);
    pub const LAST: Self = Self(u32::MAX);

    pub fn get(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Camera {
    pub id: CameraId,
    /// The tick of its last crop, or of when the wait for one began.
    pub heard: Option<Timestamp>,
    pub silent: bool,
    /// Counts of its tracks, each fading over one of the [`TRAFFIC_SPANS`], as of `counted`.
    tracks: [f32; 2],
    counted: Timestamp,
    /// The capture time of its first track.
    began: Option<Timestamp>,
    #[serde(skip)]
    pub silent_after: Option<Duration>,
}

impl Camera {
    /// Counts a track that began at `time`, and returns the tracks a second lately.
    pub fn count_track(&mut self, time: Timestamp) -> f32 {
        let elapsed = time.seconds_since(self.counted).max(0.0) as f32;
        self.counted = self.counted.max(time);
        // A camera just started has not had a whole span in which to count.
        let watched = 30.0 + self.counted.seconds_since(*self.began.get_or_insert(time)) as f32;
        let rates = self
            .tracks
            .iter_mut()
            .zip(TRAFFIC_SPANS)
            .map(|(count, span)| {
                *count = *count * (-elapsed / span).exp() + 1.0;
                *count / (span * -(-watched / span).exp_m1())
            });
        rates.sum::<f32>() / TRAFFIC_SPANS.len() as f32
    }

    /// When it will have been silent too long.
    pub fn silent_at(&self) -> Option<Timestamp> {
        Some(self.heard? + self.silent_after?).filter(|_| !self.silent)
    }
}

#[derive(Default)]
pub struct Cameras {
    list: Vec<Camera>,
    by_id: HashMap<CameraId, CameraIndex>,
    pub dirty: Dirty,
}

impl Cameras {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn indexes(&self) -> impl Iterator<Item = CameraIndex> + use<> {
        (0..self.list.len() as u32).map(CameraIndex)
    }

    pub fn find(&self, id: &CameraId) -> Option<CameraIndex> {
        self.by_id.get(id).copied()
    }

    pub fn find_or_add(&mut self, id: &CameraId) -> CameraIndex {
        self.find(id).unwrap_or_else(|| {
            self.push(Camera {
                id: id.clone(),
                heard: None,
                silent: false,
                tracks: [0.0; 2],
                counted: Timestamp::MIN,
                began: None,
                silent_after: None,
            })
        })
    }

    pub fn push(&mut self, camera: Camera) -> CameraIndex {
        let index = CameraIndex(self.list.len() as u32);
        self.by_id.insert(camera.id.clone(), index);
        self.list.push(camera);
        self.dirty.insert(Key::Camera(index));
        index
    }

    pub fn get(&self, index: CameraIndex) -> &Camera {
        &self.list[index.get()]
    }

    pub fn get_mut(&mut self, index: CameraIndex) -> &mut Camera {
        self.dirty.insert(Key::Camera(index));
        &mut self.list[index.get()]
    }
}
