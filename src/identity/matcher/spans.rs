//! How far an open track has come, which no event says until it ends.

use super::Matcher;
use crate::domain::{Timestamp, TrackKey};

impl Matcher {
    /// When the person came into view and was last in it, if the track is open.
    pub(crate) fn open_span(&self, key: TrackKey) -> Option<(Timestamp, Timestamp)> {
        let track = &self.gallery()[*self.gallery().track_by_key.get(&key)?];
        track.is_open().then_some((track.first, track.last))
    }
}
