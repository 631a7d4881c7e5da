//! Undoing a correction, in one commit: the tracks, the tags, and what each id leads to.
//!
//! The corrections of an identity are undone latest first. Until then its tracks are pinned, so
//! they are still where the correction put them. Tracks that the matcher has added since stay.

use std::collections::HashSet;

use super::{Committer, Corrected, Declined};
use crate::domain::{Decision, EventId, EventKind, IdentityId, Occurrence, TrackKey, Unmerge};
use crate::store::{Action, CorrectionChange, Earlier, Undoable};

impl Committer {
    pub(super) fn undo(&mut self, id: EventId, actor: String) -> Result<Corrected, Declined> {
        self.flush()?;
        let Undoable {
            identity: holder,
            mut earlier,
            ..
        } = self.undoable(id)?;
        let home = earlier.source.snapshot.id;
        // One may have been moved on to someone who has since been erased.
        let held = self.look_up(|store| store.placings(holder))?;
        let held: HashSet<TrackKey> = held.iter().map(|track| track.key).collect();
        earlier.tracks.retain(|track| held.contains(&track.key));
        if earlier.tracks.is_empty() {
            return Err(Declined::UnknownCorrection { id });
        }
        let moved: Vec<_> = earlier.tracks.iter().map(|track| track.key).collect();
        let holder_tags = self.look_up(|store| store.tags(holder))?;

        let dissolves = earlier.target.is_none() && held.len() == moved.len();
        if dissolves {
            // A merge would hand them on.
            for tag in holder_tags {
                self.emit_tagging(holder, tag, false);
            }
            self.matcher.dissolve(holder, &earlier.source.snapshot)?;
        } else {
            if earlier.merged {
                self.emit_unmerge(holder, &holder_tags, &earlier);
            }
            for &key in &moved {
                self.emit_return(key, home)?;
            }
            let before = earlier.target.as_ref().map(|target| &target.snapshot);
            (self.matcher).undo(&moved, (holder, before), &earlier.source.snapshot)?;
        }
        self.commit.correction = Some(CorrectionChange::Undone(id, earlier.tracks));
        self.audit(Action::Undo, Some(home), actor)?;
        Ok(Corrected {
            identity: home,
            from: Some(holder),
            merged: dissolves,
            moved,
            correction: None,
        })
    }

    /// A correction, if it is the latest of both its identities and neither has expired.
    fn undoable(&mut self, id: EventId) -> Result<Undoable, Declined> {
        let made = self.look_up(|store| store.correction(id))?;
        let made = made.ok_or(Declined::UnknownCorrection { id })?;
        if let Some(by) = self.look_up(|store| store.later_correction(&made))? {
            return Err(Declined::Superseded { by });
        }
        let source = (!made.earlier.merged).then_some(made.earlier.source.snapshot.id);
        for id in source.into_iter().chain([made.identity]) {
            let now = self.live(id)?;
            if now != id {
                return Err(Declined::MergedSince { id, now });
            }
        }
        Ok(made)
    }

    /// Brings a merged identity back with its tags. The holder loses those that only the merge gave it.
    fn emit_unmerge(&mut self, holder: IdentityId, holder_tags: &[String], earlier: &Earlier) {
        let home = earlier.source.snapshot.id;
        let unmerge = Unmerge::new(holder, earlier.source.merged_ids.clone());
        self.emit(home, EventKind::Unmerged(unmerge));
        for tag in &earlier.source.tags {
            self.emit_tagging(home, tag.clone(), true);
            let was_own = (earlier.target.iter()).any(|target| target.tags.contains(tag));
            if holder_tags.contains(tag) && !was_own {
                self.emit_tagging(holder, tag.clone(), false);
            }
        }
    }

    /// The event is made from the store, since the matcher holds only an identity's latest tracks.
    fn emit_return(&mut self, key: TrackKey, home: IdentityId) -> Result<(), Declined> {
        let reader = self.shared.reader.clone();
        let track = self.look_up(|_| reader.track(key))?;
        let track = track.ok_or(Declined::UnknownTrack { key })?;
        let decision = Decision::by_operator(track.camera, track.track, key, track.identity);
        self.commit.events.push(Occurrence::new(
            track.last,
            Some(home),
            EventKind::Reassigned(decision),
        ));
        Ok(())
    }
}
