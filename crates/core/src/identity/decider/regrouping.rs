//! Merging two identities, and splitting one.

use super::Decider;
use crate::identity::evidence::{Candidate, Candidates, Halves};
use crate::identity::gallery::{IdentitySlot, TrackSlot};
use crate::identity::policy::{Action, Question, Weighing};
use crate::identity::settings::MatcherPart;

/// Another identity that is this likely to be a track's person may be the same as the track's own.
const WORTH_A_MERGE: f32 = 0.3;

impl Decider {
    /// Splits a track's identity if it holds two people, or merges it with another of the same
    /// person.
    pub(super) fn regroup(&mut self, slot: TrackSlot) {
        let Some(identity) = self.gallery()[slot].identity else {
            return;
        };
        let change = (self.split_by_walk(slot))
            .or_else(|| self.split_by_look(identity))
            .or_else(|| self.merge(identity));
        if let Some(action) = change {
            self.editor.apply(action);
        }
    }

    /// Where cameras overlap, an identity has several tracks at once, and moving one of them alone
    /// rarely scores better. So when a track also fits another identity, the two identities are
    /// compared whole.
    pub(super) fn merge_with_candidates(&mut self, slot: TrackSlot, weighing: &Weighing) {
        if !self.uses(MatcherPart::Merges) || !self.uses(MatcherPart::Revisions) {
            return;
        }
        for answer in weighing
            .answers
            .iter()
            .filter(|answer| answer.probability() > WORTH_A_MERGE)
        {
            let gallery = self.editor.gallery();
            // A decision may have merged a candidate away, so each is known by its tracks.
            let identities =
                [slot, answer.candidate.tracks[0]].map(|track| gallery[track].identity);
            if let [Some(own), Some(other)] = identities
                && own != other
                && !gallery[own].has_one_track()
            {
                let found = Candidates::for_merge(gallery, &mut self.vectors, own, other).found;
                if let Some(action) = self.best_merge(own, found) {
                    self.editor.apply(action);
                }
            }
        }
    }

    pub(super) fn split_by_walk(&mut self, slot: TrackSlot) -> Option<Action> {
        if !self.is_on_mapped_camera(slot) {
            return None;
        }
        let halves = Halves::by_walk(self.editor.gallery(), &mut self.vectors, slot)?;
        self.split(halves)
    }

    fn split_by_look(&mut self, identity: IdentitySlot) -> Option<Action> {
        let halves = Halves::of(self.editor.gallery(), &mut self.vectors, identity)?;
        self.split(halves)
    }

    fn split(&mut self, halves: Halves) -> Option<Action> {
        let is_pinned = |&track: &TrackSlot| self.gallery().is_pinned(track);
        if !self.uses(MatcherPart::Splits) || halves.leaving.iter().any(is_pinned) {
            return None;
        }
        let sets = [&halves.leaving[..], &halves.staying];
        self.transcript.pair(
            &self.editor,
            &self.rule,
            Question::Split,
            sets,
            &halves.evidence,
        );
        let moves = self.moves(&halves.leaving);
        self.policy().split(halves, moves)
    }

    fn merge(&mut self, identity: IdentitySlot) -> Option<Action> {
        // An identity with one track was already compared when that track was decided.
        if !self.uses(MatcherPart::Merges) || self.gallery()[identity].has_one_track() {
            return None;
        }
        let found =
            Candidates::for_identity(self.editor.gallery(), &mut self.vectors, identity).found;
        self.best_merge(identity, found)
    }

    fn best_merge(&mut self, identity: IdentitySlot, mut found: Vec<Candidate>) -> Option<Action> {
        let gallery = self.editor.gallery();
        found.retain(|other| !gallery.are_held_apart(identity, other.identity));
        let own = &gallery[identity].tracks;
        for other in &found {
            let sets = [own, &other.tracks[..]];
            self.transcript.pair(
                &self.editor,
                &self.rule,
                Question::Merge,
                sets,
                &other.evidence,
            );
        }
        self.policy().merge(identity, &found, |other| {
            self.moves(own).max(self.moves(other))
        })
    }

    /// How often all of these tracks have changed identity.
    fn moves(&self, tracks: &[TrackSlot]) -> u8 {
        let moves = tracks.iter().map(|&slot| self.gallery()[slot].moves);
        moves.min().unwrap_or(0)
    }
}
