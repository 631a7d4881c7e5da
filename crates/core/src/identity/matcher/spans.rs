//! What the store cannot learn of a track from its events: how far it has come while it is open,
//! its id before it is decided, and how likely it is to be someone new.

use super::Matcher;
use crate::domain::{BoundingBox, Timestamp, TrackId, TrackKey};
use crate::identity::CountEvidence;

impl Matcher {
    /// Those of the tracks that have been weighed after their end, since the last call.
    #[doc(hidden)]
    pub fn take_count_evidence(&mut self) -> Vec<(TrackKey, CountEvidence)> {
        std::mem::take(&mut self.decider.count_evidence)
    }

    /// The tracker's id of a track that the gallery holds.
    #[doc(hidden)]
    pub fn track_id(&self, key: TrackKey) -> Option<TrackId> {
        let slot = self.gallery().track_by_key.get(&key)?;
        Some(self.gallery()[*slot].id.clone())
    }

    /// When the person came into view and was last in it, if the track is open.
    #[doc(hidden)]
    pub fn open_span(&self, key: TrackKey) -> Option<(Timestamp, Timestamp)> {
        let track = &self.gallery()[*self.gallery().track_by_key.get(&key)?];
        track.is_open().then_some((track.first, track.last))
    }

    /// The box of a track that has not moved so far.
    #[doc(hidden)]
    pub fn still_at(&self, key: TrackKey) -> Option<BoundingBox> {
        self.gallery()[*self.gallery().track_by_key.get(&key)?].still_at()
    }
}
