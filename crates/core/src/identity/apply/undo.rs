//! Putting two identities back as they were before an operator's correction.
//!
//! Some of the tracks may be in the store alone, so the caller emits the events that move them.

use serde::{Deserialize, Serialize};

use super::{Editor, Record};
use crate::domain::{DepartureReason, IdentityId, Timestamp, TrackKey};
use crate::identity::gallery::{Identity, IdentitySlot, Pin};

/// What a correction changes of an identity, besides its tracks. A store keeps it as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub id: IdentityId,
    created: Timestamp,
    /// The pinned tracks, each with whether an operator placed it.
    pins: Vec<(TrackKey, bool)>,
}

impl Snapshot {
    pub fn of(identity: &Identity) -> Self {
        let pins = identity.pins.iter();
        Self {
            id: identity.id,
            created: identity.created,
            pins: pins.map(|(&key, &pin)| (key, pin == Pin::Placed)).collect(),
        }
    }
}

impl Editor {
    /// Gives some of `holder`'s tracks back to `home`, which is made again if it was merged away.
    pub fn give_back(
        &mut self,
        tracks: &[TrackKey],
        holder: IdentitySlot,
        home: &Snapshot,
    ) -> IdentitySlot {
        let home = match self.gallery.identity_by_id.get(&home.id) {
            Some(&slot) => slot,
            None => self.insert_identity(Identity::new(home.id, home.created)),
        };
        let mut released = 0;
        for key in tracks {
            match self.gallery.track_by_key.get(key) {
                Some(&track) => self.attach(track, home),
                None => released += 1,
            }
        }
        if released > 0 {
            let holder = &mut self.gallery.identities[holder];
            let until = holder.released_until;
            holder.released = holder.released.saturating_sub(released);
            holder.released_until = until.filter(|_| holder.released > 0);
            let home = &mut self.gallery.identities[home];
            home.released += released;
            home.released_until = home.released_until.max(until);
        }
        for slot in [holder, home] {
            self.journal.note(Record::Identity(self.gallery[slot].id));
        }
        home
    }

    /// Gives an identity the age and the pins that it had.
    pub fn restore(&mut self, slot: IdentitySlot, before: &Snapshot) {
        self.gallery.identities[slot].created = before.created;
        self.journal.note(Record::Identity(before.id));
        self.reindex(slot);
        let pins = before.pins.iter().map(|&(key, placed)| match placed {
            true => (key, Pin::Placed),
            false => (key, Pin::Left),
        });
        self.set_pins(slot, pins.collect());
    }

    /// Expires an identity that has no track left in the gallery, since nothing could match it.
    pub fn expire_if_empty(&mut self, slot: IdentitySlot) {
        if self.gallery[slot].tracks.is_empty() {
            self.expire(slot, DepartureReason::Capacity);
        }
    }
}
