//! How identities leave the gallery: by retention, age, lack of room or request.

use super::Matcher;
use super::agenda::Item;
use super::gallery::{IdentitySlot, TrackSlot};
use crate::domain::{Departure, DepartureReason, EventKind, IdentityId, Timestamp};

impl Matcher {
    /// Removes an identity's embeddings, and reports it erased even if it has already expired.
    pub fn erase(&mut self, id: IdentityId) {
        if let Some(slot) = self.gallery.find(id) {
            for &track in &self.gallery.identity(slot).tracks {
                self.appearance.forget(self.gallery.track(track));
            }
            self.remove(slot);
        }
        let reason = DepartureReason::Requested;
        self.emit(
            self.ledger.now,
            Some(id),
            EventKind::Erased(Departure { reason }),
        );
    }

    /// Ends every track, and expires every identity.
    pub(crate) fn expire_all(&mut self, reason: DepartureReason) {
        self.end_all_tracks();
        while let Some((_, slot)) = self.gallery.oldest() {
            self.expire(slot, reason);
        }
    }

    pub(super) fn next_expiry(&self) -> Option<(Timestamp, IdentitySlot, DepartureReason)> {
        let (seen, unseen) = self.gallery.by_last_seen().next()?;
        let (created, oldest) = self.gallery.oldest()?;
        let by_retention = (
            seen + self.settings.retention,
            unseen,
            DepartureReason::Retention,
        );
        let by_age = (
            created + self.settings.max_age,
            oldest,
            DepartureReason::MaxAge,
        );
        Some(if by_age.0 < by_retention.0 {
            by_age
        } else {
            by_retention
        })
    }

    pub(super) fn expire_next(&mut self) {
        if let Some((_, slot, reason)) = self.next_expiry() {
            self.expire(slot, reason);
        }
    }

    /// Brings the gallery back within its size. Slots held across this call may be gone.
    pub(super) fn make_room(&mut self) {
        while self.gallery.len() > self.settings.max_identities {
            let (_, slot) = self
                .gallery
                .by_last_seen()
                .next()
                .expect("the gallery is not empty");
            self.expire(slot, DepartureReason::Capacity);
        }
    }

    fn expire(&mut self, slot: IdentitySlot, reason: DepartureReason) {
        let id = self.gallery.identity(slot).id;
        self.remove(slot);
        self.emit(
            self.ledger.now,
            Some(id),
            EventKind::Expired(Departure { reason }),
        );
    }

    /// Any open track ends first, so that its later crops start a new one.
    fn remove(&mut self, slot: IdentitySlot) {
        for track in self.gallery.identity(slot).tracks.clone() {
            if self.gallery.track(track).is_open() {
                self.close(track);
            }
            self.let_go(track);
        }
        self.gallery.remove(slot);
    }

    /// Releases the earliest tracks of an identity that holds too many.
    pub(super) fn trim(&mut self, owner: IdentitySlot) {
        while let Some(track) = self.gallery.surplus(owner) {
            self.let_go(track);
            self.gallery.release(track);
        }
    }

    fn let_go(&mut self, track: TrackSlot) {
        self.appearance
            .let_go(&self.gallery, self.gallery.track(track));
        self.agenda
            .set(Item::Track(self.gallery.track(track).key), None);
    }
}
