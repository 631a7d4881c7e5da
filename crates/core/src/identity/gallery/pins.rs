//! An operator's corrections, which override both the evidence and the hard limits.
//!
//! A pinned track never leaves its identity, and two identities with pins are never merged. So the
//! matcher cannot separate what an operator joined, or join what an operator separated.

use super::{Gallery, IdentitySlot, TrackSlot};

/// Why a track stays where it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pin {
    /// An operator put it there.
    Placed,
    /// It was there when an operator moved another track in or out.
    Left,
}

impl Gallery {
    pub fn pin(&self, track: TrackSlot) -> Option<Pin> {
        let track = &self[track];
        self[track.identity?].pins.get(&track.key).copied()
    }

    pub fn is_pinned(&self, track: TrackSlot) -> bool {
        self.pin(track).is_some()
    }

    /// Whether only an operator may merge these.
    pub fn are_held_apart(&self, a: IdentitySlot, b: IdentitySlot) -> bool {
        a != b && self[a].is_corrected() && self[b].is_corrected()
    }

    /// Of two tracks that break a limit, the one to leave: the later, unless that is pinned.
    pub(super) fn one_to_leave(&self, a: TrackSlot, b: TrackSlot) -> Option<TrackSlot> {
        let free = [a, b].into_iter().filter(|&track| !self.is_pinned(track));
        free.max_by_key(|&track| self[track].order())
    }
}
