//! Acts on a ballot: first decisions, second thoughts, and the events that tell of them.

use super::Matcher;
use super::gallery::{Identity, IdentitySlot, TrackSlot};
use super::knob;
use super::track::Stage;
use super::weigh::{Ballot, Candidate};
use crate::domain::{Decision, EventKind, Merge, Previous, Probability, RunnerUp};

impl Matcher {
    /// Gives a track its first identity, or thinks again about the one it has.
    pub(super) fn decide(&mut self, slot: TrackSlot) {
        self.reconsider(slot);
        self.schedule(slot);
    }

    fn reconsider(&mut self, slot: TrackSlot) -> Ballot {
        let ballot = self.weigh(slot);
        let least = self.settings.min_probability.get() as f32;
        let best = ballot
            .candidates
            .first()
            .filter(|best| best.probability >= least);
        let Some(owner) = self.gallery.owner(slot) else {
            self.assign(slot, best, &ballot);
            return ballot;
        };
        let own = ballot
            .candidates
            .iter()
            .find(|candidate| candidate.identity == owner);
        let hold = own.map_or(ballot.new, |own| own.probability);
        self.gallery.track_mut(slot).hold = hold;
        let better = best.filter(|best| best.probability > knob!("switch", 1.5) * hold);
        if self.gallery.identity(owner).has_one_track() {
            better.inspect(|best| self.merge(owner, best.identity, best.probability));
        } else if (better.is_some() || hold < least * knob!("leave", 0.5))
            && self.can_leave(slot, owner)
        {
            self.assign(slot, better, &ballot);
        }
        ballot
    }

    /// Reviews a track for the last time, and learns from where its person came from.
    pub(super) fn settle(&mut self, slot: TrackSlot) {
        self.gallery.track_mut(slot).stage = Stage::Settled;
        let ballot = self.reconsider(slot);
        self.schedule(slot);
        let track = self.gallery.track(slot);
        let origins: Vec<_> = (ballot.candidates.iter())
            .filter(|candidate| candidate.probability > 0.02)
            .filter_map(|candidate| {
                let previous = self.gallery.track(candidate.previous?);
                Some((
                    previous.camera,
                    track.transit_from(previous),
                    candidate.probability,
                ))
            })
            .collect();
        self.graph.learn(track.camera, &origins);
        self.gallery.owner(slot).inspect(|&owner| self.trim(owner));
    }

    /// Adds a track to its camera's look, unless the same person is in it already.
    pub(super) fn learn_look(&mut self, slot: TrackSlot) {
        self.appearance.learn(self.gallery.track(slot));
    }

    /// Whether an identity holds other tracks, and keeps within the limits without this one.
    fn can_leave(&self, slot: TrackSlot, owner: IdentitySlot) -> bool {
        let tracks = &self.gallery.identity(owner).tracks;
        let track = |slot| self.gallery.track(slot);
        let bridges = |three: &[TrackSlot]| {
            three[1] == slot && self.limits.too_late(track(three[0]), track(three[2]))
        };
        tracks.len() > 1 && !tracks.windows(3).any(bridges)
    }

    /// A track that has grown may now break a hard limit. Tracks leave its identity until none does.
    pub(super) fn enforce_limits(&mut self, grown: TrackSlot) {
        let Some(owner) = self.gallery.owner(grown) else {
            return;
        };
        while let Some(slot) = self.offender(owner, grown) {
            let mut ballot = self.weigh(slot);
            ballot
                .candidates
                .retain(|candidate| candidate.identity != owner);
            let least = self.settings.min_probability.get() as f32;
            let best = ballot
                .candidates
                .first()
                .filter(|best| best.probability >= least);
            self.assign(slot, best, &ballot);
        }
    }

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

    /// Gives a track to the chosen candidate, or to a new identity, and says so.
    fn assign(&mut self, slot: TrackSlot, chosen: Option<&Candidate>, ballot: &Ballot) {
        let owner = chosen.map(|chosen| chosen.identity).unwrap_or_else(|| {
            let created = self.gallery.track(slot).first;
            self.gallery
                .found(Identity::new(self.ledger.ids.draw(), created))
        });
        let track = self.gallery.track(slot);
        let previous = chosen.and_then(|chosen| {
            let earlier = chosen
                .previous
                .or(self.gallery.identity(owner).tracks.first().copied());
            let earlier = self.gallery.track(earlier?);
            Some(Previous {
                camera: self.cameras.get(earlier.camera).id.clone(),
                transit_seconds: track.first.seconds_since(earlier.last),
            })
        });
        let runner_up = ballot
            .candidates
            .iter()
            .find(|other| other.identity != owner);
        let hold = chosen.map_or(ballot.new, |chosen| chosen.probability);
        let decision = Decision {
            camera: self.cameras.get(track.camera).id.clone(),
            track: track.id.clone(),
            track_key: track.key,
            from: track.identity,
            probability: Probability::rounded(hold),
            previous,
            runner_up: runner_up.map(|other| RunnerUp {
                identity: self.gallery.identity(other.identity).id,
                probability: Probability::rounded(other.probability),
            }),
            crop: track.samples.picture(),
            flags: track.samples.quality().flags().collect(),
        };
        let kind = match (track.identity, chosen) {
            (Some(_), _) => EventKind::Reassigned,
            (None, Some(_)) => EventKind::Matched,
            (None, None) => EventKind::Created,
        };
        self.emit(
            track.last,
            Some(self.gallery.identity(owner).id),
            kind(decision),
        );
        self.gallery.attach(slot, owner);
        self.gallery.track_mut(slot).hold = hold;
    }

    fn merge(&mut self, from: IdentitySlot, into: IdentitySlot, probability: f32) {
        let merge = Merge {
            from: self.gallery.identity(from).id,
            probability: Probability::rounded(probability),
        };
        let subject = Some(self.gallery.identity(into).id);
        self.emit(self.ledger.now, subject, EventKind::Merged(merge));
        self.gallery.merge(from, into);
    }
}
