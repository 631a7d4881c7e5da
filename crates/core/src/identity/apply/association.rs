//! Keeping what the association solver has found.

use super::{Editor, Record};
use crate::domain::TrackKey;
use crate::identity::association::Solution;
use crate::identity::gallery::{Association, CameraIndex, TrackSlot, ZoneAssociation};

/// A smaller change in a probability is not worth writing to the store.
const LEAST_CHANGE: f32 = 0.03;

impl Editor {
    /// Takes the solution for a camera's zone. Gives the tracks whose predecessors have changed, each
    /// with the size of the change.
    pub fn keep_solution(
        &mut self,
        camera: CameraIndex,
        solution: Solution,
    ) -> Vec<(TrackSlot, f32)> {
        *self.zone_association_mut(self.gallery[camera].zone) = solution.zone;
        let mut changed = Vec::new();
        for (slot, association) in solution.tracks {
            let old = self.gallery[slot].association.clone().unwrap_or_default();
            let change = old.difference(&association);
            let others = [
                old.preceded - association.preceded,
                old.followed - association.followed,
            ];
            if old.spread == 0.0
                || others.map(f32::abs).into_iter().fold(change, f32::max) >= LEAST_CHANGE
            {
                self.set_association(slot, association);
                changed.push((slot, change));
            }
        }
        changed
    }

    /// Stores one track's new association, and updates its predecessors' probabilities of being
    /// followed.
    pub fn place_track(&mut self, slot: TrackSlot, association: Association) {
        let old = self.gallery[slot].association.clone().unwrap_or_default();
        let mut keys = Vec::from_iter(
            old.predecessors
                .iter()
                .chain(&association.predecessors)
                .map(|link| link.0),
        );
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            let change = association.after(key) - old.after(key);
            if change.abs() >= LEAST_CHANGE
                && let Some(&earlier) = self.gallery.track_by_key.get(&key)
                && let Some(mut theirs) = self.gallery[earlier].association.clone()
            {
                theirs.followed = (theirs.followed + change).clamp(0.0, 1.0);
                self.set_association(earlier, theirs);
            }
        }
        self.set_association(slot, association);
    }

    /// Takes the tracks that have left the gallery out of the others' predecessors.
    pub(super) fn drop_departed_predecessors(&mut self) {
        for slot in Vec::from_iter(self.gallery.tracks.keys()) {
            let is_held = |link: &(TrackKey, f32)| self.gallery.track_by_key.contains_key(&link.0);
            if let Some(association) = &self.gallery[slot].association
                && !association.predecessors.iter().all(is_held)
            {
                let mut association = association.clone();
                association.predecessors.retain(is_held);
                self.set_association(slot, association);
            }
        }
    }

    pub fn set_association(&mut self, slot: TrackSlot, association: Association) {
        let track = &mut self.gallery.tracks[slot];
        self.journal.note(Record::Association(track.key));
        track.association = Some(association);
    }

    pub fn zone_association_mut(&mut self, zone: usize) -> &mut ZoneAssociation {
        let zone = &mut self.gallery.zones[zone];
        self.journal
            .note(Record::ZoneAssociation(zone.name.clone()));
        &mut zone.association
    }
}
