//! An entry of version 1, as a spool may hold it. Postcard goes by position, so nothing here may change.

use serde::{Deserialize, Serialize};

use crate::domain::{CameraId, TrackId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub camera: CameraId,
    pub track: Option<TrackId>,
    pub millis: i64,
    pub end: bool,
    pub backlog: bool,
    pub crop: Option<Described>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Described {
    /// The start of its checksum.
    pub model: String,
    pub embedding: Vec<f32>,
    /// From the lowest bit: tiny, cut off, colourless.
    pub flags: u8,
    pub path: Option<String>,
    pub reference: Option<String>,
    pub region: Option<Rectangle>,
}

/// Left, top, width and height.
pub type Rectangle = (i32, i32, u32, u32);
