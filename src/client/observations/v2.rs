//! Version 2, which adds positions, spans, signs of life and sketches. Postcard goes by position, so
//! nothing here may change: add a version.

use serde::{Deserialize, Serialize};

use super::v1::{self, Described, Rectangle};
use crate::domain::{CameraId, TrackId};

/// Entries of one edge for one zone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    /// The number of the entry that the edge published before these, if it remembers.
    pub previous: Option<i64>,
    /// The edge has more that were captured a while ago.
    pub more: bool,
    /// Numbers rise, and an edge never gives one to two entries.
    pub entries: Vec<(i64, Entry)>,
}

/// An observation. With no crop, it is the end of a track or else a sign of life.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub camera: CameraId,
    pub(super) track: Option<TrackId>,
    pub(super) millis: i64,
    pub(super) end: bool,
    /// The edge was reading a backlog, so more are to come.
    pub backlog: bool,
    pub(super) crop: Option<Described>,
    pub(super) position: Option<Rectangle>,
    pub(super) first_seen_millis: Option<i64>,
    pub(super) last_seen_millis: Option<i64>,
    /// Whether a sign of life stands for a crop that was not described.
    pub(super) thinned: bool,
    /// As in `Extras`.
    pub(super) sketch: Option<Vec<i8>>,
    pub(super) warmth: Option<i8>,
}

impl From<v1::Entry> for Entry {
    fn from(old: v1::Entry) -> Self {
        Self {
            position: old.crop.as_ref().and_then(|crop| crop.region),
            first_seen_millis: None,
            last_seen_millis: None,
            thinned: false,
            sketch: None,
            warmth: None,
            camera: old.camera,
            track: old.track,
            millis: old.millis,
            end: old.end,
            backlog: old.backlog,
            crop: old.crop,
        }
    }
}
