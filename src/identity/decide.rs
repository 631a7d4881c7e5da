//! First decisions, and the events that tell of any decision.

use super::appearance::View;
use super::ballot::{Ballot, Candidate};
use super::gallery::{Identity, IdentitySlot, TrackSlot};
use super::{Matcher, Part};
use crate::domain::{Decision, EventKind, Merge, Previous, Probability, RunnerUp};
use crate::model::Curve;

/// A first decision looks at this many undecided tracks beside it.
const RIVALS: usize = 4;

impl Matcher {
    /// Gives a track its first identity, or thinks again about the one it has. Returns the ballot
    /// that it acted on.
    pub(super) fn decide(&mut self, slot: TrackSlot) -> Ballot {
        let mut ballot = self.weigh(slot);
        if self.gallery.owner(slot).is_none() && self.give_way(slot, &ballot) {
            ballot = self.weigh(slot);
        }
        self.gallery.track_mut(slot).commonness = ballot.survey.commonness_but_for_best();
        match self.gallery.owner(slot) {
            Some(owner) => self.revise(slot, owner, &ballot),
            None => self.assign(slot, self.winner(slot, &ballot, self.rule.linked), &ballot),
        }
        self.schedule(slot);
        ballot
    }

    /// The probability to state for an answer about a track. Where a likeness may be a uniform,
    /// a likely answer is drawn towards even odds.
    fn stated(&self, slot: TrackSlot, probability: f32, linked: bool) -> f32 {
        let look = self.appearance.look(View::of(self.gallery.track(slot)));
        let mut trust = look.variety();
        if linked && self.uses(Part::Scales) {
            trust = trust.min(self.scales.trust());
        }
        probability.min(0.5 + (probability - 0.5) * trust)
    }

    /// The likeliest candidate for a track, if the probability that would be stated is enough.
    pub(super) fn winner<'a>(
        &self,
        slot: TrackSlot,
        ballot: &'a Ballot,
        curve: Curve,
    ) -> Option<&'a Candidate> {
        ballot.candidates.first().filter(|best| {
            let stated = self.stated(slot, curve.apply(best.probability), true);
            Probability::rounded(stated) >= self.settings.min_probability
        })
    }

    /// Before a first decision takes an identity, lets an undecided track seen beside it go first,
    /// if that has a better claim to the same identity. Says whether one did.
    fn give_way(&mut self, slot: TrackSlot, ballot: &Ballot) -> bool {
        let Some(wanted) = self
            .winner(slot, ballot, self.rule.linked)
            .filter(|_| self.uses(Part::Joint))
        else {
            return false;
        };
        let track = self.gallery.track(slot);
        let mut rivals = self.open_tracks(track.camera);
        rivals.retain(|&other| {
            let rival = self.gallery.track(other);
            other != slot && rival.identity.is_none() && rival.seen_beside(track)
        });
        for rival in rivals.into_iter().take(RIVALS) {
            let theirs = self.weigh(rival);
            let claim = self
                .winner(rival, &theirs, self.rule.linked)
                .filter(|claim| claim.identity == wanted.identity);
            if claim.is_some_and(|claim| claim.probability > wanted.probability) {
                self.assign(rival, claim, &theirs);
                self.schedule(rival);
                return true;
            }
        }
        false
    }

    /// Gives a track to the chosen candidate, or to a new identity, and says so.
    pub(super) fn assign(&mut self, slot: TrackSlot, chosen: Option<&Candidate>, ballot: &Ballot) {
        chosen
            .and_then(|chosen| chosen.displaces)
            .inspect(|&displaced| self.evict(displaced));
        let owner = chosen.map(|chosen| chosen.identity).unwrap_or_else(|| {
            let created = self.gallery.track(slot).first.min(self.ledger.now);
            self.gallery
                .found(Identity::new(self.ledger.ids.draw(), created))
        });
        let track = self.gallery.track(slot);
        let (kind, curve): (fn(Decision) -> EventKind, _) = match (track.identity, chosen) {
            (None, None) => (EventKind::Created, self.rule.new),
            (None, Some(_)) => (EventKind::Matched, self.rule.linked),
            (Some(_), None) => (EventKind::Reassigned, self.rule.new),
            (Some(_), Some(_)) => (EventKind::Reassigned, self.rule.revised),
        };
        let hold = chosen.map_or(ballot.new, |chosen| chosen.probability);
        let corrected = curve.apply(hold);
        let stated = self.stated(slot, corrected, chosen.is_some());
        // The answers passed over share what the curve leaves. Any further doubt is of a stranger.
        let runner_up = ballot
            .candidates
            .iter()
            .find(|other| other.identity != owner);
        let runner_up = runner_up.map(|other| RunnerUp {
            identity: self.gallery.identity(other.identity).id,
            probability: Probability::rounded(
                (1.0 - corrected) * (other.probability / (1.0 - hold)).min(1.0),
            ),
        });
        let previous = chosen.and_then(|chosen| chosen.previous).map(|previous| {
            let previous = self.gallery.track(previous);
            Previous {
                camera: self.cameras.get(previous.camera).id.clone(),
                transit_seconds: track.first.seconds_since(previous.last),
            }
        });
        let decision = Decision {
            camera: self.cameras.get(track.camera).id.clone(),
            track: track.id.clone(),
            track_key: track.key,
            from: track.identity,
            probability: Probability::rounded(stated),
            previous,
            runner_up,
            crop: track.samples.picture(),
            flags: track.samples.quality.flags().collect(),
        };
        self.emit(
            track.last,
            Some(self.gallery.identity(owner).id),
            kind(decision),
        );
        self.gallery.attach(slot, owner);
        self.gallery.track_mut(slot).hold = hold;
    }

    pub(super) fn merge(&mut self, from: IdentitySlot, into: IdentitySlot, probability: f32) {
        let track = self.gallery.identity(from).tracks[0];
        let stated = self.stated(track, self.rule.revised.apply(probability), true);
        let merge = Merge {
            from: self.gallery.identity(from).id,
            probability: Probability::rounded(stated),
        };
        let subject = Some(self.gallery.identity(into).id);
        self.emit(self.ledger.now, subject, EventKind::Merged(merge));
        self.gallery.merge(from, into);
    }
}
