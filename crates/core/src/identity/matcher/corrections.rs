//! An operator's corrections: moving a track, and merging two identities.

use super::Matcher;
use crate::domain::{IdentityId, TrackKey};
use crate::identity::apply::{DepartedTrack, Snapshot};
use crate::identity::gallery::{IdentitySlot, TrackSlot};

#[derive(Debug, Clone, Copy)]
pub enum Correction {
    /// `None` is someone new.
    Move {
        track: TrackKey,
        to: Option<IdentityId>,
    },
    Merge {
        into: IdentityId,
        from: IdentityId,
    },
}

/// Why a correction changed nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unmovable {
    #[error("identity {id} has expired, and is final")]
    Expired { id: IdentityId },
    #[error(
        "track key {key} can no longer be moved by itself: its identity has too many other tracks"
    )]
    TooOld { key: TrackKey },
    #[error("the two were seen in different zones, which never match")]
    OtherZone,
}

impl Matcher {
    /// Applies a correction, and returns the identity that now has the tracks. If they are already
    /// there, it only pins them.
    #[doc(hidden)]
    pub fn correct(&mut self, correction: Correction) -> Result<IdentityId, Unmovable> {
        let holder = match correction {
            Correction::Move { track, to } => self.move_track(track, to)?,
            Correction::Merge { into, from } => self.join(self.live(into)?, self.live(from)?)?,
        };
        let id = self.gallery()[holder].id;
        self.make_room();
        Ok(id)
    }

    /// A live identity as it stands, for [`Self::undo`].
    #[doc(hidden)]
    pub fn snapshot(&self, id: IdentityId) -> Option<Snapshot> {
        Some(Snapshot::of(&self.gallery()[self.live(id).ok()?]))
    }

    /// Gives `holder`'s `tracks` back to `home`, and both their earlier standing. The holder has no
    /// snapshot if the correction made it. The caller must first have emitted the tracks' events.
    #[doc(hidden)]
    pub fn undo(
        &mut self,
        tracks: &[TrackKey],
        (holder, before): (IdentityId, Option<&Snapshot>),
        home: &Snapshot,
    ) -> Result<(), Unmovable> {
        let holder = self.live(holder)?;
        let editor = &mut self.decider.editor;
        let home_slot = editor.give_back(tracks, holder, home);
        editor.restore(home_slot, home);
        match before {
            Some(before) => editor.restore(holder, before),
            None => editor.set_pins(holder, Default::default()),
        }
        editor.expire_if_empty(home_slot);
        editor.expire_if_empty(holder);
        self.make_room();
        Ok(())
    }

    /// Undoes a move that made `holder`, which has gained no track since, by merging it back.
    #[doc(hidden)]
    pub fn dissolve(&mut self, holder: IdentityId, home: &Snapshot) -> Result<(), Unmovable> {
        let (holder, home_slot) = (self.live(holder)?, self.live(home.id)?);
        self.decider.editor.join(home_slot, holder);
        self.decider.editor.restore(home_slot, home);
        Ok(())
    }

    /// Takes back a track that has left the gallery, so that it can be corrected. Time must not move
    /// on afterwards, or it would expire again.
    #[doc(hidden)]
    pub fn revive(&mut self, track: DepartedTrack) {
        self.decider.editor.revive(track);
    }

    fn live(&self, id: IdentityId) -> Result<IdentitySlot, Unmovable> {
        let slot = self.gallery().identity_by_id.get(&id);
        slot.copied().ok_or(Unmovable::Expired { id })
    }

    fn require_one_zone(&self, track: TrackSlot, identity: IdentitySlot) -> Result<(), Unmovable> {
        let gallery = self.gallery();
        let zone = |track: TrackSlot| gallery[gallery[track].camera].zone;
        match zone(track) == zone(gallery[identity].tracks[0]) {
            true => Ok(()),
            false => Err(Unmovable::OtherZone),
        }
    }

    fn join(&mut self, into: IdentitySlot, from: IdentitySlot) -> Result<IdentitySlot, Unmovable> {
        self.require_one_zone(self.gallery()[from].tracks[0], into)?;
        match into == from {
            true => self.decider.editor.pin(into, &[]),
            false => self.decider.editor.join(into, from),
        }
        Ok(into)
    }

    fn move_track(
        &mut self,
        key: TrackKey,
        to: Option<IdentityId>,
    ) -> Result<IdentitySlot, Unmovable> {
        let (gallery, too_old) = (self.gallery(), Unmovable::TooOld { key });
        let held = gallery.track_by_key.get(&key);
        let Some((track, own)) = held.and_then(|&slot| Some((slot, gallery[slot].identity?)))
        else {
            return Err(too_old);
        };
        let (to, alone) = (
            to.map(|id| self.live(id)).transpose()?,
            gallery[own].has_one_track(),
        );
        if to == Some(own) || to.is_none() && alone {
            self.decider.editor.pin(own, &[track]);
            return Ok(own);
        }
        match to {
            Some(to) if alone => return self.join(to, own),
            Some(to) => self.require_one_zone(track, to)?,
            None => {}
        }
        // An identity must keep at least one track in the gallery.
        if gallery[own].tracks.len() == 1 {
            return Err(too_old);
        }
        Ok(self.decider.editor.place(track, to))
    }
}
