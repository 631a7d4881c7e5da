//! The header of format 1, frozen: never edit these types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::CameraId;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// Ahead of any free text, so that the first place where its digits occur is here.
    pub checksum: String,
    pub descriptor: String,
    pub descriptor_version: u32,
    pub resize_filter: String,
    pub calibration: Calibration,
    pub provenance: Provenance,
}

/// A file may also have `separation` and `rule` here. They are passed over, since the fitted rule
/// serves every model better than they did.
#[derive(Serialize, Deserialize)]
pub struct Calibration {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transits: Vec<Departures>,
}

#[derive(Serialize, Deserialize)]
pub struct Departures {
    pub camera: CameraId,
    pub tracks: u32,
    pub newcomers: u32,
    pub links: Vec<Transits>,
}

#[derive(Serialize, Deserialize)]
pub struct Transits {
    pub to: CameraId,
    pub count: u32,
    pub seconds: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct Provenance {
    pub method: String,
    pub data: Vec<String>,
    pub crops: usize,
    pub people: usize,
    pub settings: BTreeMap<String, String>,
}
