//! The figures and notices, as the API gives them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::{BoundingBox, CameraId};

/// What reidd can tell of its own accuracy.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct QualityReport {
    /// All cameras together.
    pub site: Figures,
    /// Each camera, in the order of the configuration.
    pub cameras: Vec<CameraQuality>,
}

impl QualityReport {
    /// Every notice, with its camera.
    pub fn notices(&self) -> impl Iterator<Item = (&CameraId, &Notice)> {
        self.cameras
            .iter()
            .flat_map(|camera| camera.notices.iter().map(|notice| (&camera.id, notice)))
    }
}

/// One camera's accuracy.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CameraQuality {
    /// The camera.
    pub id: CameraId,
    /// How it has done lately.
    #[serde(flatten)]
    pub figures: Figures,
    /// The first of `notices`.
    pub notice: Option<Notice>,
    /// What seems to be wrong with it, the most serious first.
    #[serde(default)]
    pub notices: Vec<Notice>,
}

/// Shares from 0 to 1, over about the last 300 tracks of a camera. Each is null until it rests on 10.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    /// The tracks reviewed in all. That comes 90 seconds after a track ends.
    pub tracks: u64,
    /// The share of tracks that are linked to another.
    pub linked: Option<f64>,
    /// The share that are linked to one on another camera.
    pub linked_across: Option<f64>,
    /// The expected share of the linked tracks that are in someone else's identity.
    pub wrong_links: Option<f64>,
    /// The expected share of tracks whose person is also under another identity.
    pub missed_links: Option<f64>,
}

/// A camera stands out from the others, or from its own past.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// The likely cause.
    pub cause: Cause,
    /// What was seen, and the remedy.
    pub message: String,
    /// For `still_object`: where each one is, in pixels of the frame.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub boxes: Vec<BoundingBox>,
    /// For `still_object`, if this host reads the camera's video: the polygons to add to its `mask`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mask: Option<Vec<Vec<[f64; 2]>>>,
}

impl Notice {
    pub(super) fn new(cause: Cause, message: String) -> Self {
        Self {
            cause,
            message,
            boxes: Vec::new(),
            mask: None,
        }
    }
}

/// Why a camera is likely to stand out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The same picture keeps coming.
    FrozenPicture,
    /// Red and blue have changed places.
    SwappedColours,
    /// Its crops show only part of a body.
    PartialBodies,
    /// Its tracker keeps breaking one pass into several tracks.
    BrokenTracks,
    /// Its clock is moving away from the host's.
    ClockDrift,
    /// Few of its tracks are linked to other cameras, for none of those reasons that can be seen.
    FewLinks,
    /// Something that looks like a person has never moved, and is not counted as a visitor.
    StillObject,
}

impl Cause {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::FrozenPicture => "frozen_picture",
            Self::SwappedColours => "swapped_colours",
            Self::PartialBodies => "partial_bodies",
            Self::BrokenTracks => "broken_tracks",
            Self::ClockDrift => "clock_drift",
            Self::FewLinks => "few_links",
            Self::StillObject => "still_object",
        }
    }
}
