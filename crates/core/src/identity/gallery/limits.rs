//! The hard limits, which no evidence outweighs: one camera's simultaneous tracks are different
//! people, zones do not mix, and stated links bound transits.

use super::routes::Bounds;
use super::{CameraIndex, Gallery, IdentitySlot, Track, TrackSlot};
use crate::domain::Timestamp;

/// Two boxes that overlap by this share throughout may be on one person.
const ONE_PLACE: f32 = 0.6;
/// A cut is placed no more exactly than this, while the two people are within a height of each other.
const CUT_SECONDS: f64 = 1.5;

/// A tracker may begin someone's new track this long before it ends their old one, and this many
/// heights away.
const HANDOVER_SECONDS: f64 = 0.5;
const HANDOVER_HEIGHTS: f32 = 0.6;

/// Whether one camera saw two tracks at once and, as far as is known, in two places.
pub fn seen_beside(a: &Track, b: &Track) -> bool {
    let (start, end) = (a.first.max(b.first), a.last.min(b.last));
    if a.camera != b.camera || end < start {
        return false;
    }
    let at_cut = [a, b].iter().any(|track| {
        track.starts_at_cut && track.first == start || track.ends_at_cut && track.last == end
    });
    let blurred = at_cut && end.seconds_since(start) <= CUT_SECONDS;
    let (earlier, later) = if a.order() < b.order() {
        (a, b)
    } else {
        (b, a)
    };
    let hands_over = end.seconds_since(start) <= HANDOVER_SECONDS
        && later.last.seconds_since(end) > HANDOVER_SECONDS
        && start.seconds_since(earlier.first) > HANDOVER_SECONDS;
    let together = |time: Timestamp| match (a.path.known_at(time), b.path.known_at(time)) {
        (Some(a), Some(b)) if blurred => a.distance(b) < 1.0,
        (Some(a), Some(b)) if hands_over && a.distance(b) < HANDOVER_HEIGHTS => true,
        (Some(a), Some(b)) => a.overlap(b) > ONE_PLACE,
        _ => false,
    };
    let points = a.path.0.iter().chain(&b.path.0).map(|point| point.0);
    let within = points.filter(|time| (start..=end).contains(time));
    ![start, end].into_iter().chain(within).all(together)
}

impl Gallery {
    pub fn stated(&self, from: CameraIndex, to: CameraIndex) -> Option<Bounds> {
        self.stated.get(&(to, from)).copied()
    }

    /// Whether two tracks cannot be one person, whatever else that person did.
    pub fn keeps_apart(&self, a: &Track, b: &Track) -> bool {
        let (earlier, later) = if a.order() < b.order() {
            (a, b)
        } else {
            (b, a)
        };
        let stated = self.stated(earlier.camera, later.camera);
        seen_beside(a, b)
            || self[a.camera].zone != self[b.camera].zone
            || stated.is_some_and(|(min, _)| later.transit_from(earlier) < min)
    }

    /// The first track that starts too long after the one before it, by a stated link's `max`. If
    /// that track is pinned, it is the one before.
    pub fn too_late(&self, journey: &[TrackSlot]) -> Option<TrackSlot> {
        let late = |pair: &&[TrackSlot]| {
            let (earlier, later) = (&self[pair[0]], &self[pair[1]]);
            let stated = self.stated(earlier.camera, later.camera);
            stated.is_some_and(|(_, max)| later.transit_from(earlier) > max)
        };
        let mut pairs = journey.windows(2).filter(late);
        pairs.find_map(|pair| self.one_to_leave(pair[0], pair[1]))
    }

    /// Two sets of tracks as one journey, unless a limit forbids it.
    pub fn joined(&self, a: &[TrackSlot], b: &[TrackSlot]) -> Option<Vec<TrackSlot>> {
        let clashes = |&a: &TrackSlot| b.iter().any(|&b| self.keeps_apart(&self[a], &self[b]));
        if self.never_coexist(a, b) || a.iter().any(clashes) {
            return None;
        }
        let mut journey = [a, b].concat();
        journey.sort_by_key(|&slot| self[slot].order());
        self.too_late(&journey).is_none().then_some(journey)
    }

    /// Whether a track is so early that the hard limits cannot be checked, because the identity's
    /// tracks from that time have left the gallery.
    pub fn reaches_back(&self, track: TrackSlot, identity: IdentitySlot) -> bool {
        let (track, first_held) = (&self[track], &self[self[identity].tracks[0]]);
        let early =
            |until| track.first <= until + self.longest_min || track.order() < first_held.order();
        self[identity].released_until.is_some_and(early)
    }

    /// An identity's tracks but for some, if any are left and they still keep the limits.
    pub fn without(&self, identity: IdentitySlot, leaving: &[TrackSlot]) -> Option<Vec<TrackSlot>> {
        let identity = &self[identity];
        let mut rest = identity.tracks.clone();
        rest.retain(|slot| !leaving.contains(slot));
        // The earliest track in the gallery may be what joins the dropped tracks to the rest.
        let bridged = identity.released == 0 || rest.first() == identity.tracks.first();
        (!rest.is_empty() && bridged && self.too_late(&rest).is_none()).then_some(rest)
    }

    /// A track that must leave an identity, now that another of its tracks, or itself, has changed.
    pub fn offender(&self, identity: IdentitySlot, changed: TrackSlot) -> Option<TrackSlot> {
        let tracks = &self[identity].tracks;
        let clashes = |&&other: &&TrackSlot| {
            other != changed && self.keeps_apart(&self[changed], &self[other])
        };
        let mut clashing = tracks.iter().filter(clashes);
        match clashing.find_map(|&other| self.one_to_leave(changed, other)) {
            Some(leaver) if tracks.contains(&changed) => Some(leaver),
            _ => self.too_late(tracks),
        }
    }
}
