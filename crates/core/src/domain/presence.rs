//! The data of the events for visits, lines and areas.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CameraId, IdentityId, Probability, Timestamp, TrackId, TrackKey};

/// Someone has arrived.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct VisitStart {
    /// The camera that saw them first.
    pub camera: CameraId,
    /// The producer's id of their first track, or one that reidd made up.
    pub track: TrackId,
    /// Names that track for good.
    pub track_key: TrackKey,
    /// The probability that they are a real person who was not already there.
    pub probability: Probability,
    /// The subject's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

/// A finished visit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct VisitEnd {
    /// When they were first seen.
    pub first: Timestamp,
    /// When they were last seen.
    pub last: Timestamp,
    /// Their tracks in order of time, up to the limit of 1,000.
    pub sightings: Vec<VisitSighting>,
    /// How many tracks they had in all.
    pub sighting_count: u32,
    /// The subject of each `visit.started` that this ends. There are several if visits turned out
    /// to be one.
    pub started_as: Vec<IdentityId>,
    /// The subject's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

impl VisitEnd {
    /// One with no sightings. The store fills them in, since the gallery holds only the latest.
    #[doc(hidden)]
    pub fn unfilled(time: Timestamp, started_as: Vec<IdentityId>) -> Self {
        Self {
            first: time,
            last: time,
            sightings: Vec::new(),
            sighting_count: 0,
            started_as,
            tags: Vec::new(),
        }
    }
}

/// One track of a visit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VisitSighting {
    /// The camera that saw the track.
    pub camera: CameraId,
    /// The producer's track id, or one that reidd made up.
    pub track: TrackId,
    /// Names the track for good.
    pub track_key: TrackKey,
    /// When the person came into view.
    pub first: Timestamp,
    /// When they were last in it.
    pub last: Timestamp,
}

/// Someone crossed a line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LineCrossing {
    /// The line's id.
    pub line: String,
    /// Which way they went.
    pub direction: Direction,
    /// The camera that saw it first.
    pub camera: CameraId,
    /// The producer's track id, or one that reidd made up.
    pub track: TrackId,
    /// Names the track for good.
    pub track_key: TrackKey,
    /// The subject's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

/// Which way someone crossed a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// To the side of the line's `inside` point.
    In,
    /// Away from that side.
    Out,
}

/// Someone entered or left an area.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AreaCrossing {
    /// The area's id.
    pub area: String,
    /// The camera that saw it.
    pub camera: CameraId,
    /// The producer's track id, or one that reidd made up.
    pub track: TrackId,
    /// Names the track for good.
    pub track_key: TrackKey,
    /// The subject's tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}
