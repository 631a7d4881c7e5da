//! An operator's corrections, which pin every track of both identities where it then is.

use std::collections::BTreeMap;

use super::{Editor, Record};
use crate::domain::{Author, EventKind, Probability, TrackKey};
use crate::identity::gallery::{IdentitySlot, Pin, TrackSlot};

impl Editor {
    /// Moves a track out of an identity that has others, and gives the identity that it joins.
    pub fn place(&mut self, track: TrackSlot, to: Option<IdentitySlot>) -> IdentitySlot {
        let from = self.gallery[track].identity;
        let to = self.assign(track, to, Probability::rounded(1.0), None);
        self.credit_operator();
        self.pin(to, &[track]);
        if let Some(from) = from {
            self.pin(from, &[]);
        }
        to
    }

    /// Merges two identities, keeping the id of the first.
    pub fn join(&mut self, into: IdentitySlot, from: IdentitySlot) {
        let moved = self.gallery[from].tracks.clone();
        self.merge_into(into, from, Probability::rounded(1.0));
        self.credit_operator();
        self.pin(into, &moved);
    }

    fn credit_operator(&mut self) {
        match self.journal.events.last_mut().map(|event| &mut event.kind) {
            Some(EventKind::Reassigned(decision)) => decision.by = Some(Author::Operator),
            Some(EventKind::Merged(merge)) => merge.by = Some(Author::Operator),
            _ => unreachable!("a move and a merge each end with their event"),
        }
    }

    /// Pins all of an identity's tracks, of which the operator has just placed these.
    pub fn pin(&mut self, identity: IdentitySlot, placed: &[TrackSlot]) {
        let gallery = &self.gallery;
        let pins = gallery[identity].tracks.iter().map(|&track| {
            let pin = match placed.contains(&track) {
                true => Pin::Placed,
                false => gallery.pin(track).unwrap_or(Pin::Left),
            };
            (gallery[track].key, pin)
        });
        self.set_pins(identity, pins.collect());
    }

    pub fn set_pins(&mut self, identity: IdentitySlot, pins: BTreeMap<TrackKey, Pin>) {
        let identity = &mut self.gallery.identities[identity];
        identity.pins = pins;
        self.journal.note(Record::Pins(identity.id));
    }
}
