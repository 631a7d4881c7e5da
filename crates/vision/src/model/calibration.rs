//! What a model knows of the site that it was fitted on. The matcher goes on learning either way.

use serde::{Deserialize, Serialize};

use crate::domain::CameraId;

/// A model's knowledge of its site. Hand it to the matcher.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Calibration {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub transits: Vec<Departures>,
    /// Whether part of the model was learnt with no labels. Reading the model's file sets it.
    #[serde(skip)]
    #[doc(hidden)]
    pub has_addition: bool,
}

/// Where the people on one camera went next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Departures {
    pub camera: CameraId,
    pub tracks: u32,
    /// The tracks that were someone new.
    pub newcomers: u32,
    /// The busiest first.
    pub links: Vec<Transits>,
}

/// The transits to one camera.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transits {
    pub to: CameraId,
    pub count: u32,
    /// Evenly spaced quantiles of their times.
    pub seconds: Vec<f32>,
}
