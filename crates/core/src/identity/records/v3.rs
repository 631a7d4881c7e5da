//! Format 3, frozen: never edit these types. It is format 2 with four more kinds of record, and the
//! keys of the others are encoded as they were.

use serde::{Deserialize, Serialize};

use super::v2::{Histogram, View};
use crate::domain::{IdentityId, Timestamp, TrackKey};

/// Records are read in the order of their keys, so each comes after those that it refers to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Key {
    Version,
    Ledger,
    Camera(u32),
    Node(u32),
    Look(View),
    Zone(Option<String>),
    Identity(IdentityId),
    Track(TrackKey),
    Pins(IdentityId),
    Trail(TrackKey),
    Overlap(u32, u32),
    Association(TrackKey),
    ZoneAssociation(Option<String>),
}

/// A box's centre and size.
pub type Spot = [f32; 4];

/// A track with no positions has no such record.
#[derive(Serialize, Deserialize)]
pub struct Trail {
    /// Each point's milliseconds since the one before, or since the Unix epoch; its box; and whether
    /// it is joined to the one before.
    pub points: Vec<(i64, Spot, bool)>,
    pub is_scrap: bool,
}

/// The homography's rows, and the clock offset.
pub type Alignment = ([[f32; 3]; 3], f32);

#[derive(Serialize, Deserialize)]
pub struct FloorMap {
    pub alignment: Alignment,
    /// Each anchor's two boxes, its velocity and its offset.
    pub anchors: Vec<([Spot; 2], [f32; 2], f32)>,
    pub from: Timestamp,
    pub found: Timestamp,
    pub confirmed: Timestamp,
    pub checked: Timestamp,
    pub coverage: f32,
    pub doubt: f32,
}

#[derive(Serialize, Deserialize)]
pub struct Overlap {
    pub votes: f32,
    pub wins: f32,
    pub losses: f32,
    pub searched: Timestamp,
    pub failures: u32,
    pub guess: Option<Alignment>,
    pub search_from: Timestamp,
    pub map: Option<FloorMap>,
    pub former: Option<FloorMap>,
}

#[derive(Serialize, Deserialize)]
pub struct Association {
    pub predecessors: Vec<(TrackKey, f32)>,
    pub preceded: f32,
    pub followed: f32,
    pub spread: f32,
}

/// Transit times, and the sum of their scores.
pub type TransitCounts = (Histogram, f32);

#[derive(Serialize, Deserialize)]
pub struct Counts {
    pub tracks: f32,
    pub newcomers: f32,
    pub log_samples: f32,
    /// Each camera's number, tracks, newcomers and onward times.
    pub cameras: Vec<(u32, f32, f32, Histogram)>,
    pub links: Vec<([u32; 2], TransitCounts)>,
    pub kinds: [TransitCounts; 2],
    pub followed: [f32; 2],
    pub expected: [f32; 2],
}

#[derive(Serialize, Deserialize)]
pub struct ZoneAssociation {
    pub past: Counts,
    pub all: Counts,
    pub solved_through: TrackKey,
    pub window_tracks: u32,
    pub window_seconds: f32,
}
