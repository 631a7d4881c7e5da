//! The gallery while backlogs are read beside live crops, so that it holds several times at once.

use std::collections::BTreeMap;

use super::{CameraIndex, Gallery, Timeline, Track, TrackSlot};
use crate::domain::{Timestamp, TrackId, TrackKey};

/// A camera's open tracks. Producers reuse ids, so a backlog and the present may each have one open.
#[derive(Default)]
pub struct OpenTracks(BTreeMap<(TrackId, TrackKey), TrackSlot>);

impl OpenTracks {
    pub fn insert(&mut self, track: &Track, slot: TrackSlot) {
        self.0.insert((track.id.clone(), track.key), slot);
    }

    pub fn remove(&mut self, track: &Track) {
        self.0.remove(&(track.id.clone(), track.key));
    }

    pub fn named(&self, id: &TrackId) -> impl Iterator<Item = TrackSlot> {
        let key = |number| (id.clone(), TrackKey::new(number));
        self.0.range(key(0)..=key(u64::MAX)).map(|(_, &slot)| slot)
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &TrackSlot> {
        self.0.values()
    }
}

impl Gallery {
    /// The open track with this tracker's id. A track on another timeline matches only if the
    /// sighting continues it.
    pub fn open_track(
        &self,
        camera: CameraIndex,
        id: &TrackId,
        time: Timestamp,
        first_seen: Option<Timestamp>,
    ) -> Option<TrackSlot> {
        let continued = |slot: TrackSlot| self.continues(&self[slot], time, first_seen);
        let same_time =
            |slot: TrackSlot| !self.times_differ || self[slot].timeline == self.timeline;
        (self[camera].open.named(id))
            .filter(|&slot| same_time(slot) || continued(slot))
            .max_by_key(|&slot| (continued(slot), self[slot].key))
    }

    /// The open track that an end message refers to. An end with no time may arrive live for a
    /// backlog's track.
    pub fn track_to_end(&self, camera: CameraIndex, id: &TrackId) -> Option<TrackSlot> {
        let same_source = |track: &Track| track.timeline.backlog() == self.timeline.backlog();
        let may_be_meant = |track: &Track| {
            self.timeline == Timeline::Present
                || track.timeline == Timeline::Slowest
                || same_source(track)
                || self.is_within_gap(track, self.now)
        };
        (self[camera].open.named(id))
            .filter(|&slot| may_be_meant(&self[slot]))
            .max_by_key(|&slot| (same_source(&self[slot]), self[slot].key))
    }

    /// Whether, on the active timeline, a track is still in the future or its identity has already
    /// expired.
    pub fn is_of_another_time(&self, track: &Track) -> bool {
        let expired = |identity| {
            let identity: &super::Identity = &self.identities[identity];
            identity.last_seen() + self.settings.retention < self.now
        };
        self.times_differ && (track.last > self.now || track.identity.is_some_and(expired))
    }

    /// Whether the identity of one set of tracks would have expired before the other set began,
    /// had it not been kept for a backlog. Each set is of one identity, or of none yet.
    pub fn never_coexist(&self, a: &[TrackSlot], b: &[TrackSlot]) -> bool {
        let expires_before = |earlier: &Track, later: &Track| {
            let (created, seen) = match earlier.identity {
                Some(identity) => (self[identity].created, self[identity].last_seen()),
                None => (earlier.first, earlier.last),
            };
            (seen + self.settings.retention).min(created + self.settings.max_age) < later.first
        };
        let (a, b) = (&self[a[0]], &self[b[0]]);
        self.times_differ
            && a.identity != b.identity
            && (expires_before(a, b) || expires_before(b, a))
    }
}
