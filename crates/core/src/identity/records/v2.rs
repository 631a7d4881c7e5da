//! Format 2, frozen: never edit these types. Those that did not change are format 1's.

use serde::{Deserialize, Serialize};

use super::v1;
pub use super::v1::{Camera, Histogram, Ledger, Look, Node, Picture, Site, Stage, View};
use super::{RestoreError, decode, encode};
use crate::domain::{BoundingBox, IdentityId, Quality, Timestamp, TrackId, TrackKey};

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
}

/// The pinned tracks of a corrected identity, each with whether the operator placed it.
pub type Pins = Vec<(TrackKey, bool)>;

/// A sum and its weight.
pub type Average = (f32, f32);

#[derive(Serialize, Deserialize)]
pub struct Zone {
    pub routes: Site,
    /// The noise, the spread, the likenesses across cameras and within one, and the returns.
    pub averages: [Average; 5],
    pub waiting: Vec<TrackKey>,
    pub revisited: TrackKey,
}

#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub created: Timestamp,
    pub released: u32,
    pub released_until: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub enum Origin {
    Producer,
    MadeUp,
    SharedId,
}

/// Here and in a path, times are Unix milliseconds.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub time: i64,
    pub until: i64,
    pub crops: u32,
    pub direction: Vec<i8>,
    pub quality: Quality,
    pub position: Option<BoundingBox>,
    pub overlap: f32,
    pub picture: Picture,
}

#[derive(Serialize, Deserialize)]
pub struct Track {
    pub id: TrackId,
    pub origin: Origin,
    pub camera: u32,
    pub first: Timestamp,
    pub last: Timestamp,
    pub crops: u32,
    pub stage: Stage,
    pub starts_at_cut: bool,
    pub ends_at_cut: bool,
    pub direction: Vec<i8>,
    pub samples: u32,
    pub noise: Option<f32>,
    pub quality: Quality,
    pub picture: Picture,
    /// The earlier samples' sum, weight and count.
    pub earlier: (Vec<f32>, f32, u32),
    pub recent: Vec<Sample>,
    /// Each point's time, and its box's centre and size.
    pub path: Vec<(i64, [f32; 4])>,
    pub traffic: f32,
    pub commonness: Option<f32>,
    pub learnt: bool,
    pub identity: Option<IdentityId>,
    pub moves: u8,
}

/// Converts the records of format 1. That learnt one set of routes for the whole site, with which
/// each of these zones now starts. Its scales have no use here.
pub fn from_v1(
    records: &[(Vec<u8>, Vec<u8>)],
    zones: &[Option<String>],
) -> Result<Vec<(Key, Vec<u8>)>, RestoreError> {
    let mut converted = Vec::new();
    for (key, value) in records {
        let key = decode::<v1::Key>(key).ok_or_else(RestoreError::unknown_key)?;
        converted.extend(convert(&key, value, zones).ok_or_else(|| RestoreError::damaged(&key))?);
    }
    Ok(converted)
}

fn convert(key: &v1::Key, value: &[u8], zones: &[Option<String>]) -> Option<Vec<(Key, Vec<u8>)>> {
    let record = match *key {
        v1::Key::Version | v1::Key::SiteScales | v1::Key::Scales(_) => return Some(Vec::new()),
        v1::Key::Ledger => (Key::Ledger, value.to_vec()),
        v1::Key::Camera(number) => (Key::Camera(number), value.to_vec()),
        v1::Key::Node(number) => (Key::Node(number), value.to_vec()),
        v1::Key::Look(view) => (Key::Look(view), encode(&decode::<(u64, Look)>(value)?.1)),
        v1::Key::Site => {
            let zone = encode(&Zone {
                routes: decode(value)?,
                averages: Default::default(),
                waiting: Vec::new(),
                revisited: TrackKey::new(0),
            });
            return Some(
                zones
                    .iter()
                    .map(|name| (Key::Zone(name.clone()), zone.clone()))
                    .collect(),
            );
        }
        v1::Key::Identity(id) => {
            let old = decode::<v1::Identity>(value).filter(|old| old.id == id)?;
            let identity = Identity {
                created: old.created,
                released: u32::from(old.released_until.is_some()),
                released_until: old.released_until,
            };
            (Key::Identity(id), encode(&identity))
        }
        v1::Key::Track(key) => {
            let old = decode::<v1::Track>(value).filter(|old| old.key == key)?;
            (Key::Track(key), encode(&track(old)?))
        }
    };
    Some(vec![record])
}

/// Format 1 did not date its samples. So an open track's are all given its span, and it can be cut
/// only after them.
fn track(old: v1::Track) -> Option<Track> {
    let (open, count) = (
        matches!(old.stage, Stage::Open { .. }),
        old.samples.len() as u32,
    );
    let picture = old.samples.get(old.best)?.picture.clone();
    let sample = |(sample, number): (v1::Sample, u32)| Sample {
        time: old.first.as_millis(),
        until: old.last.as_millis(),
        crops: if number == 0 {
            old.crops.saturating_sub(count - 1)
        } else {
            1
        },
        direction: sample.direction,
        quality: sample.quality,
        position: None,
        overlap: 0.0,
        picture: sample.picture,
    };
    Some(Track {
        recent: old
            .samples
            .into_iter()
            .filter(|_| open)
            .zip(0..)
            .map(sample)
            .collect(),
        id: old.id,
        origin: if old.made_up {
            Origin::MadeUp
        } else {
            Origin::Producer
        },
        camera: old.camera,
        first: old.first,
        last: old.last,
        crops: old.crops,
        stage: old.stage,
        starts_at_cut: false,
        ends_at_cut: false,
        direction: old.consensus,
        samples: u32::from(old.support),
        noise: None,
        quality: old.quality,
        picture,
        earlier: Default::default(),
        path: Vec::new(),
        traffic: old.traffic,
        commonness: None,
        learnt: !open,
        identity: old.identity,
        moves: 0,
    })
}
