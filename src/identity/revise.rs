//! Second thoughts: moving a track, merging identities, and restoring the hard limits.

use super::ballot::Ballot;
use super::gallery::{IdentitySlot, TrackSlot};
use super::track::Stage;
use super::{Matcher, Part};

/// A track moves only to an answer this many times likelier, so that it does not flit about.
const SWITCH: f32 = 1.5;
/// A track leaves for a new identity below this share of `min_probability`.
const LEAVE: f32 = 0.4;
/// A merge cannot be undone, so it must be likelier than not whatever `min_probability` is.
const MERGE: f32 = 0.5;
/// Below this z-score, a track hardly resembles its identity.
const MISFIT: f32 = 0.75;

impl Matcher {
    /// Acts on a new ballot for a track that has an identity.
    pub(super) fn revise(&mut self, slot: TrackSlot, owner: IdentitySlot, ballot: &Ballot) {
        let hold = ballot.find(owner).map_or(ballot.new, |own| own.probability);
        self.gallery.track_mut(slot).hold = hold;
        if !self.uses(Part::Revisions) {
            return;
        }
        let better = self
            .winner(slot, ballot, self.rule.revised)
            .filter(|best| best.probability > SWITCH * hold);
        let least = self.settings.min_probability.get() as f32;
        if self.gallery.identity(owner).has_one_track() {
            // Moving an identity's only track is a merge.
            if let Some(better) = better {
                better.displaces.inspect(|&displaced| self.evict(displaced));
                self.merge(owner, better.identity, better.probability);
                self.gallery.track_mut(slot).hold = better.probability;
            }
        } else if !self.merge_if_likely(slot, owner, ballot)
            && (better.is_some() || hold < least * LEAVE)
            && self.can_leave(slot, owner)
        {
            self.assign(slot, better, ballot);
        }
    }

    /// Merges a track's identity with another, if their pooled evidence is enough.
    /// The older id lives on.
    fn merge_if_likely(&mut self, slot: TrackSlot, owner: IdentitySlot, leads: &Ballot) -> bool {
        // A track that is not of its own identity would only be a bridge between two people.
        let belongs = leads.find(owner).is_some_and(|own| own.likeness > MISFIT);
        if !belongs || !self.uses(Part::Merges) {
            return false;
        }
        let ballot = self.weigh_merges(owner, leads);
        let Some(best) = self
            .winner(slot, &ballot, self.rule.revised)
            .filter(|best| best.probability > MERGE)
        else {
            return false;
        };
        let mut pair = [owner, best.identity];
        pair.sort_by_key(|&slot| {
            self.gallery
                .track(self.gallery.identity(slot).tracks[0])
                .order()
        });
        self.merge(pair[1], pair[0], best.probability);
        true
    }

    /// Looks again at the settled track of this one's identity that resembles it least, if that is
    /// hardly at all. It may have been linked before the cameras' looks were known.
    pub(super) fn question_misfit(&mut self, slot: TrackSlot, owner: IdentitySlot) {
        let mut others = self.gallery.identity(owner).tracks.clone();
        others.retain(|&other| other != slot && self.gallery.track(other).stage == Stage::Settled);
        let pairs = self.pairs(slot, &others).into_iter().zip(others);
        let least = pairs.min_by(|a, b| a.0.z.total_cmp(&b.0.z));
        if let Some((_, misfit)) = least.filter(|(pair, _)| pair.z < MISFIT) {
            self.decide(misfit);
        }
    }

    /// Whether an identity holds other tracks, and keeps within the limits without this one.
    pub(super) fn can_leave(&self, slot: TrackSlot, owner: IdentitySlot) -> bool {
        let identity = self.gallery.identity(owner);
        let track = |slot| self.gallery.track(slot);
        let bridges = |three: &[TrackSlot]| {
            three[1] == slot && self.limits.too_late(track(three[0]), track(three[2]))
        };
        // The first held track may be a bridge from one that is no longer held.
        let anchors = identity.released_until.is_some() && identity.tracks[0] == slot;
        identity.tracks.len() > 1 && !anchors && !identity.tracks.windows(3).any(bridges)
    }

    /// Moves a track out of its identity, to the best other that has room for it.
    pub(super) fn evict(&mut self, slot: TrackSlot) {
        let (
            owner,
            Ballot {
                mut candidates,
                survey,
                ..
            },
        ) = (self.gallery.owner(slot), self.weigh(slot));
        candidates.retain(|other| Some(other.identity) != owner && other.displaces.is_none());
        let ballot = Ballot::new(candidates, survey);
        self.assign(slot, self.winner(slot, &ballot, self.rule.revised), &ballot);
    }

    /// A track that has grown may now break a hard limit. Tracks leave its identity until none does.
    pub(super) fn enforce_limits(&mut self, grown: TrackSlot) {
        if let Some(owner) = self.gallery.owner(grown) {
            while let Some(slot) = self.offender(owner, grown) {
                self.evict(slot);
            }
        }
    }

    /// Of two tracks that cannot be one person, the later.
    fn offender(&self, owner: IdentitySlot, grown: TrackSlot) -> Option<TrackSlot> {
        let tracks = &self.gallery.identity(owner).tracks;
        let track = |slot| self.gallery.track(slot);
        let clashes = |&other: &TrackSlot| {
            other != grown && self.limits.keeps_apart(track(grown), track(other))
        };
        let clash = tracks
            .iter()
            .copied()
            .find(clashes)
            .filter(|_| tracks.contains(&grown));
        let later = |other| {
            if track(other).order() > track(grown).order() {
                other
            } else {
                grown
            }
        };
        let late = |pair: &&[TrackSlot]| self.limits.too_late(track(pair[0]), track(pair[1]));
        clash
            .map(later)
            .or_else(|| tracks.windows(2).find(late).map(|pair| pair[1]))
    }
}
