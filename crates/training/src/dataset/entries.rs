//! One crop as a data set lists it: a row of a stream, or an item of a labelled set.

use std::path::PathBuf;

use super::Place;
use crate::domain::{BoundingBox, CameraId, Timestamp, TrackId};

/// One crop of a stream.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// The image, as the manifest writes it.
    pub path: String,
    /// The image, as a path to open.
    pub file: PathBuf,
    pub camera: CameraId,
    pub time: Timestamp,
    /// Never a placeholder.
    pub track: Option<TrackId>,
    /// The box to cut from the image, if that is a whole frame.
    pub region: Option<BoundingBox>,
    /// Where the crop stood in its frame.
    pub position: Option<BoundingBox>,
    /// When the person came into view, which is no later than `time`.
    pub first_seen: Option<Timestamp>,
    /// When they were last in view, which is no earlier.
    pub last_seen: Option<Timestamp>,
    /// The true person, where known.
    pub person: Option<String>,
    /// Where the crop is listed.
    pub place: Place,
}

/// A crop's part in a benchmark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Train,
    Probe,
    Gallery,
}

/// One crop of a labelled set.
#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    /// The image, as a path to open.
    pub file: PathBuf,
    /// A distractor has none.
    pub person: Option<String>,
    pub camera: Option<CameraId>,
    pub role: Option<Role>,
    /// Where the crop is listed.
    pub place: Place,
}

impl From<&Row> for Item {
    fn from(row: &Row) -> Self {
        Self {
            file: row.file.clone(),
            person: row.person.clone(),
            camera: Some(row.camera.clone()),
            role: None,
            place: row.place.clone(),
        }
    }
}
