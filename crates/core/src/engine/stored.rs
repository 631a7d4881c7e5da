//! What the engine can read of its own earlier commits. The matcher holds only the live gallery, so
//! history, tags and idempotency keys are looked up here.

use super::commit::{KeyMark, SavedModels, Times};
use super::undoable::{Placing, Undoable};
use crate::domain::{CameraId, EventId, IdentityId, Timestamp, TrackId, TrackKey};
use crate::identity::{Among, DepartedTrack, Matcher, PastTrack, RestoreError, Settings};
use crate::learning::{KeptTrack, State, TrackMeans};
use crate::model::Calibration;
use crate::presence;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ReadError {
    pub cause: String,
}

/// A decided track.
pub struct StoredTrack {
    pub identity: IdentityId,
    pub camera: CameraId,
    pub id: TrackId,
    /// When it was last in view.
    pub last: Timestamp,
}

/// Some tracks that have left the gallery, each with its identity.
pub struct PastPage {
    pub tracks: Vec<(IdentityId, PastTrack)>,
    /// Where to go on from, unless that was all.
    pub next: Option<TrackKey>,
}

/// What a daemon has learnt.
#[derive(Default)]
pub struct StoredLearning {
    pub state: State,
    pub models: SavedModels,
}

/// A read-only view of a store, as of its last commit.
pub trait Stored {
    /// The times of the last commit.
    fn times(&self) -> Result<Times, ReadError>;

    fn last_event(&self) -> Result<EventId, ReadError>;

    /// Of the model that the gallery was built with. A new store has none.
    fn model_checksum(&self) -> Result<Option<String>, ReadError>;

    /// The matcher that wrote the store's records.
    fn matcher(
        &self,
        settings: Settings,
        calibration: &Calibration,
    ) -> Result<Result<Matcher, RestoreError>, ReadError>;

    fn presence(&self) -> Result<presence::Saved, ReadError>;

    fn spooled_bytes(&self) -> Result<u64, ReadError>;

    /// What an idempotency key led to, if it is known.
    fn key_mark(&self, digest: &[u8; 16]) -> Result<Option<KeyMark>, ReadError>;

    fn track(&self, key: TrackKey) -> Result<Option<StoredTrack>, ReadError>;

    /// The identity that `id` now is, if the store has any history of it.
    fn resolve(&self, id: IdentityId) -> Result<Option<IdentityId>, ReadError>;

    /// The ids that were merged into an identity.
    fn merged_ids(&self, identity: IdentityId) -> Result<Vec<IdentityId>, ReadError>;

    /// Whether another identity has been merged into this one since an event.
    fn has_absorbed(&self, identity: IdentityId, since: EventId) -> Result<bool, ReadError>;

    fn tags(&self, identity: IdentityId) -> Result<Vec<String>, ReadError>;

    /// An identity's tracks, in order of their start.
    fn placings(&self, identity: IdentityId) -> Result<Vec<Placing>, ReadError>;

    /// The correction that this event announced, unless it has been undone.
    fn correction(&self, event: EventId) -> Result<Option<Undoable>, ReadError>;

    /// The latest correction after this one that concerns either of its identities.
    fn later_correction(&self, made: &Undoable) -> Result<Option<EventId>, ReadError>;

    fn departed_tracks(&self) -> Result<Vec<DepartedTrack>, ReadError>;

    fn past_track(&self, key: TrackKey) -> Result<Option<PastTrack>, ReadError>;

    /// Reads one search step's worth of the past tracks after a key, and gives those that are wanted.
    fn past_tracks(&self, after: TrackKey, among: &Among) -> Result<PastPage, ReadError>;

    fn learning(&self) -> Result<StoredLearning, ReadError>;

    /// What is kept of one track for learning.
    fn track_means(&self, key: TrackKey) -> Result<Option<TrackMeans>, ReadError>;

    /// The latest ended tracks that have a sketch, the oldest first.
    fn kept_tracks(&self, most: usize) -> Result<Vec<KeptTrack>, ReadError>;
}
