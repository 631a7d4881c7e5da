//! Weighs a track, or a whole identity, against those it might be and against "someone new".

use super::ballot::{Ballot, Candidate};
use super::gallery::{IdentitySlot, TrackSlot};
use super::resemblance::{Entry, Survey};
use super::{Matcher, Part};

/// The full evidence is worked out for this many identities: the track's own, and those that are
/// most alike for the time that has passed.
const SHORTLIST: usize = 8;
/// A merge is considered with this many of those, if their likeness is above [`LEAD_LIKENESS`].
const LEADS: usize = 3;
const LEAD_LIKENESS: f32 = 1.5;

impl Matcher {
    pub(super) fn weigh(&mut self, slot: TrackSlot) -> Ballot {
        let survey = self.survey(slot);
        let (first, owner) = (self.gallery.track(slot).first, self.gallery.owner(slot));
        let promise = |entry: &Entry| {
            let identity = self.gallery.identity(entry.identity);
            let gap = first
                .seconds_since(identity.last_seen())
                .max(identity.created.seconds_since(first));
            let promise = 2.0 * entry.likeness - (1.0 + gap.max(0.0) as f32 / 30.0).ln();
            if Some(entry.identity) == owner {
                f32::MAX
            } else {
                promise
            }
        };
        let mut ranked: Vec<_> = survey.entries.iter().map(promise).zip(0..).collect();
        let order = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if ranked.len() > SHORTLIST {
            ranked.select_nth_unstable_by(SHORTLIST, order);
            ranked.truncate(SHORTLIST);
        }
        ranked.sort_by(order);
        let shortlist = ranked.into_iter().map(|(_, place)| &survey.entries[place]);
        let candidates = shortlist
            .filter_map(|entry| self.candidate(slot, &survey, entry))
            .collect();
        Ballot::new(candidates, survey)
    }

    /// If one of the identity's tracks was seen beside this one, the two compete for its place:
    /// the odds are those without that track, times the chance that it is someone else.
    fn candidate(&self, slot: TrackSlot, survey: &Survey, entry: &Entry) -> Option<Candidate> {
        let (track, identity) = (self.gallery.track(slot), entry.identity);
        if self.gallery.owner(slot) != Some(identity) && self.reaches_back(slot, identity) {
            return None;
        }
        let (tracks, pairs) = survey.of(entry);
        let (mut tracks, mut pairs) = (tracks.to_vec(), pairs.to_vec());
        let beside = tracks
            .iter()
            .position(|&other| self.gallery.track(other).seen_beside(track));
        let yields = |&place: &usize| {
            self.uses(Part::Joint)
                && self.uses(Part::Revisions)
                && self.can_leave(tracks[place], identity)
        };
        let displaces = beside.filter(yields).map(|place| {
            pairs.remove(place);
            tracks.remove(place)
        });
        let vacancy = displaces.map_or(1.0, |other| 1.0 - self.gallery.track(other).hold);
        let evidence =
            self.evidence(&[slot], &tracks, &pairs, survey.commonness(entry.likeness))?;
        Some(Candidate {
            identity,
            log_odds: self.rule.join.dot(evidence) + vacancy.max(1e-6).ln(),
            probability: 0.0,
            likeness: entry.likeness,
            previous: tracks
                .into_iter()
                .rfind(|&other| self.gallery.track(other).order() < track.order()),
            displaces,
        })
    }

    /// Whether a track began before the end of one that an identity no longer holds. The hard
    /// limits cannot be checked against such a track.
    fn reaches_back(&self, slot: TrackSlot, identity: IdentitySlot) -> bool {
        let released = self.gallery.identity(identity).released_until;
        released.is_some_and(|until| {
            self.gallery.track(slot).first <= until + self.limits.longest_min()
        })
    }

    /// Weighs an identity against the most alike of those that one of its tracks was weighed against.
    pub(super) fn weigh_merges(&mut self, owner: IdentitySlot, leads: &Ballot) -> Ballot {
        let own = self.gallery.identity(owner).tracks.clone();
        let mut leads = leads.candidates.clone();
        leads.retain(|lead| {
            lead.identity != owner && lead.displaces.is_none() && lead.likeness > LEAD_LIKENESS
        });
        leads.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
        let commonness = own.iter().map(|&slot| self.gallery.track(slot).commonness);
        let commonness = commonness.sum::<f32>() / own.len() as f32;
        let weigh = |lead: Candidate| {
            let others = self.gallery.identity(lead.identity).tracks.clone();
            if self.reaches_back(own[0], lead.identity) || self.reaches_back(others[0], owner) {
                return None;
            }
            let pairs: Vec<_> = own
                .iter()
                .flat_map(|&slot| self.pairs(slot, &others))
                .collect();
            let log_odds = self
                .rule
                .merge
                .dot(self.evidence(&own, &others, &pairs, commonness)?);
            Some(Candidate { log_odds, ..lead })
        };
        Ballot::new(
            leads.into_iter().take(LEADS).filter_map(weigh).collect(),
            Survey::default(),
        )
    }
}
