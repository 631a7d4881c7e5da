//! What a host does with what its cameras see. A single host or a hub matches it, and an edge
//! spools it.

use super::draft::Draft;
use super::output::Outcome;
use crate::domain::{
    CameraId, Extras, Observation, SignOfLife, Skew, SteadyTime, Timestamp, TrackId, TrackKey,
};
use crate::identity::BacklogId;

/// What the matcher takes, or an edge passes on.
#[derive(Debug, Clone)]
pub enum Observed {
    Crop(Observation, Extras),
    SignOfLife(SignOfLife),
    End {
        camera: CameraId,
        track: TrackId,
        time: Timestamp,
    },
}

/// How an item stands to its source's time.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub backlog: Option<BacklogId>,
    /// The time that its source has now reached, if the item tells.
    pub reached: Option<SteadyTime>,
}

pub trait Role {
    /// A time as this role's [`Observed`] must have it.
    fn timestamp(&self, time: SteadyTime, skew: Skew) -> Timestamp;

    fn take(&mut self, observed: Observed, progress: Progress, draft: &mut Draft) -> Outcome;

    /// Notes the size of a camera's whole frame.
    fn see_frame(&mut self, _camera: &CameraId, _size: (u32, u32)) {}

    /// The tracker's id of a track that the store may not know yet.
    fn track_id(&self, key: TrackKey) -> Option<TrackId>;
}
