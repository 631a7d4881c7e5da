//! What the matcher is shown.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BoundingBox, CameraId, Embedding, Quality, Timestamp, TrackId};

/// Leads back to the picture that a decision rests on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CropRef {
    /// The file's path, relative to its feed folder or manifest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The upload's `ref`, or the producer's event id.
    #[serde(default, rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The part of the picture that was cut out.
    #[serde(default, rename = "box", skip_serializing_if = "Option::is_none")]
    pub region: Option<BoundingBox>,
}

impl CropRef {
    #[doc(hidden)]
    pub fn new(
        path: Option<String>,
        reference: Option<String>,
        region: Option<BoundingBox>,
    ) -> Self {
        Self {
            path,
            reference,
            region,
        }
    }
}

/// One crop, as the matcher takes it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Observation {
    /// The camera that saw it.
    pub camera: CameraId,
    /// The producer's track id, if it has a tracker.
    pub track: Option<TrackId>,
    /// Capture time, after the camera's clock offset.
    pub time: Timestamp,
    /// The crop's appearance.
    pub embedding: Embedding,
    /// What weakens it as evidence.
    pub quality: Quality,
    /// Where the picture is.
    pub crop: CropRef,
    /// Whether the track ends with this crop.
    pub end: bool,
    /// Where the person stood in the frame.
    pub position: Option<BoundingBox>,
    /// When the person came into view, if the producer knows that to be before this crop.
    pub first_seen: Option<Timestamp>,
    /// When the person was last in view, if the producer knows that to be after this crop.
    pub last_seen: Option<Timestamp>,
}

impl Observation {
    /// An observation with no track, flag or reference. Set the other fields as known.
    pub fn new(camera: CameraId, time: Timestamp, embedding: Embedding) -> Self {
        Self {
            camera,
            track: None,
            time,
            embedding,
            quality: Quality::default(),
            crop: CropRef::default(),
            end: false,
            position: None,
            first_seen: None,
            last_seen: None,
        }
    }
}

/// Word that an open track is still in view, with no crop to show for it.
#[derive(Debug, Clone, PartialEq)]
pub struct SignOfLife {
    pub camera: CameraId,
    pub track: TrackId,
    /// Capture time, after the camera's clock offset.
    pub time: Timestamp,
    /// Where the person stood in the frame.
    pub position: Option<BoundingBox>,
    /// When the person came into view, if the producer knows that they have stayed since.
    pub first_seen: Option<Timestamp>,
    /// Whether it stands for a crop that was not worth describing.
    pub thinned: bool,
}
