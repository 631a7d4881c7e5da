//! Format 1, frozen: never edit these types. postcard writes fields by position, and times and ids
//! as the text that events show.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::{BoundingBox, CameraId, IdentityId, Quality, Timestamp, TrackId, TrackKey};

/// A camera's number, and whether it is without colour.
pub type View = (u32, bool);

#[derive(Debug, Deserialize)]
pub enum Key {
    Version,
    Ledger,
    Camera(u32),
    Site,
    Node(u32),
    Look(View),
    SiteScales,
    Scales(#[allow(dead_code)] View),
    Identity(IdentityId),
    Track(TrackKey),
}

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    pub now: Timestamp,
    pub tracks: u64,
    pub seed: u64,
    pub drawn: u64,
    pub dimensions: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Camera {
    pub id: CameraId,
    pub heard: Option<Timestamp>,
    pub silent: bool,
    pub tracks: [f32; 2],
    pub counted: Timestamp,
    pub began: Option<Timestamp>,
}

/// Its bins and their total.
pub type Histogram = (Vec<f32>, f32);

#[derive(Clone, Serialize, Deserialize)]
pub struct Site {
    pub tracks: f32,
    pub transits: [Histogram; 2],
}

#[derive(Serialize, Deserialize)]
pub struct Node {
    pub departures: f32,
    pub newcomers: f32,
    pub onward: Histogram,
    /// By the camera reached: the count and the times.
    pub links: BTreeMap<u32, (f32, Histogram)>,
}

/// It is stored after the number of its generation, a `u64`.
#[derive(Serialize, Deserialize)]
pub struct Look {
    pub people: f32,
    pub sum: Vec<f32>,
    pub scatter: f32,
    pub axes: Vec<f32>,
    pub scatters: Vec<f32>,
}

#[derive(Deserialize)]
pub struct Identity {
    pub id: IdentityId,
    pub created: Timestamp,
    pub released_until: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub enum Stage {
    Open { opened: Timestamp, heard: Timestamp },
    Ended { at: Timestamp },
    Settled,
}

/// The path, the reference and the box.
pub type Picture = (Option<String>, Option<String>, Option<BoundingBox>);

#[derive(Deserialize)]
pub struct Sample {
    /// Empty once the track has ended.
    pub direction: Vec<i8>,
    pub quality: Quality,
    pub picture: Picture,
}

#[derive(Deserialize)]
pub struct Track {
    pub key: TrackKey,
    pub id: TrackId,
    pub made_up: bool,
    pub camera: u32,
    pub first: Timestamp,
    pub last: Timestamp,
    pub crops: u32,
    pub stage: Stage,
    pub samples: Vec<Sample>,
    pub _stride: u32,
    pub best: usize,
    pub consensus: Vec<i8>,
    pub support: u8,
    pub quality: Quality,
    pub traffic: f32,
    pub identity: Option<IdentityId>,
    pub _hold: f32,
    pub _commonness: f32,
    pub _awaits_edition: Option<u64>,
}
