//! Tracks that have left the gallery: handing them to a store, and searching them again.

use super::Matcher;
use crate::domain::{IdentityId, TrackKey};
use crate::identity::gallery::PastTrack;
use crate::identity::search::{Among, Query, Search};

impl Matcher {
    /// Those that have left since the last call. Commit them together with the events taken.
    #[doc(hidden)]
    pub fn take_past(&mut self) -> Vec<PastTrack> {
        std::mem::take(&mut self.decider.editor.journal.past)
    }

    /// What a track looks like, if the gallery holds it.
    #[doc(hidden)]
    pub fn held_track(&self, key: TrackKey) -> Option<PastTrack> {
        let slot = self.gallery().track_by_key.get(&key)?;
        Some(PastTrack::of(self.gallery(), *slot))
    }

    /// A search for whoever looks like a track, held or kept.
    #[doc(hidden)]
    pub fn query_like(&self, track: PastTrack, among: Among, limit: usize) -> Query {
        Query::like(self.gallery(), track, among, limit)
    }

    /// Shows a search some kept tracks, each with its identity.
    #[doc(hidden)]
    pub fn search_past(&self, search: &mut Search, tracks: &[(IdentityId, PastTrack)]) {
        search.read_past(self.gallery(), tracks);
    }
}
