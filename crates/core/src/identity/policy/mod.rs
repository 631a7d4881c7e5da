//! From evidence to probabilities, by the fitted [`Rule`], and from those to [`Action`]s.
//!
//! Everything here is a pure function. The constants below are chosen, not fitted. They set the
//! cost of revising a decision against the cost of leaving a wrong one.

mod census;
mod floor;
mod inputs;
mod network;
mod rule;
mod site_model;
mod weighing;

use super::evidence::{Candidate, Continuation, Halves, Pair};
use super::gallery::{FIRST_CROPS, IdentitySlot, TrackSlot};
use crate::domain::Probability;
pub use census::Census;
use floor::capped_in_uniform;
pub use floor::{Competition, FloorCut, FloorMerge};
pub use network::{Input, Layer, Network, probability};
pub use rule::{FORMAT, Question, Rule};
use weighing::least_odds;
pub use weighing::{Weighed, Weighing};

/// A track moves only to an answer whose log odds are this much better.
const MOVE_MARGIN: f32 = 0.5;
/// Each revision needs this much more log odds, times the square of the revisions so far. That
/// stops a track from oscillating between two identities.
const HYSTERESIS: f32 = 0.3;
/// A merge changes answers that consumers have acted on, so it needs this much more log odds than a
/// match.
const MERGE_MARGIN: f32 = 0.7;
/// Two likely candidates are probably one person, and the larger one's id will survive their merge.
/// So a first decision multiplies each probability by the number of tracks to this power.
const SIZE_EXPONENT: f32 = 0.3;
/// A link is kept until its probability falls below this share of `min_probability`.
const STAY: f32 = 0.6;
/// On a camera with a floor map, a brief track does not become someone new at a lower probability than this.
const SURELY_NOT_NEW: f32 = 0.15;
/// A track is cut once it is less likely than this to be one person.
const CUT: f32 = 0.5;
/// Two crops with the same time and tracker's id are taken for two people below these
/// probabilities. The first applies to an id that has just appeared, and the second to an
/// established one.
const SHARED_NEW_ID: f32 = 0.45;
const SHARED_ID: f32 = 0.15;

/// On a camera with a floor map, a first decision waits for more positions unless it is this sure.
const SURE: f32 = 0.97;

/// A change to the gallery.
#[derive(Debug, Clone)]
pub enum Action {
    /// Gives a track its first identity, or another.
    Assign {
        track: TrackSlot,
        /// `None` is someone new.
        to: Option<IdentitySlot>,
        probability: Probability,
        runner_up: Option<(IdentitySlot, Probability)>,
    },
    Merge {
        identities: [IdentitySlot; 2],
        probability: Probability,
    },
    /// Moves some tracks of one identity to a new one.
    Split {
        tracks: Vec<TrackSlot>,
        probability: Probability,
    },
}

/// How a track stands before a decision.
pub struct Standing {
    pub track: TrackSlot,
    pub identity: IdentitySlot,
    /// Whether it is its identity's only track, and if not, whether the limits let it leave.
    pub alone: bool,
    pub can_leave: bool,
    pub moves: u8,
    pub crops: u32,
}

/// The rule, and the probability that a link needs.
pub struct Policy<'a> {
    pub rule: &'a Rule,
    pub least: Probability,
}

/// Rounds a probability for publishing. It is never exactly 1.
fn stated(probability: f32) -> Probability {
    Probability::rounded(probability.min(0.9999))
}

fn hysteresis(moves: u8) -> f32 {
    HYSTERESIS * f32::from(moves).powi(2)
}

/// Where positions are evidence, a merge needs no margin.
fn merge_margin(pair: &Pair) -> f32 {
    match pair.floor.is_some_and(|floor| floor.has_positions()) {
        true => 0.0,
        false => MERGE_MARGIN,
    }
}

impl Policy<'_> {
    fn accepts(&self, log_odds: f32) -> bool {
        stated(probability(log_odds)) >= self.least
    }

    fn separates(&self, log_odds: f32) -> bool {
        f64::from(probability(log_odds)) < f64::from(STAY) * self.least.get()
    }

    /// The log odds that two sets of tracks are one person, as a merge or a split asks it.
    fn one_person(&self, question: Question, pair: &Pair) -> f32 {
        match FloorMerge::inputs(self.rule, question, pair) {
            Some(inputs) if pair.floor.is_some_and(|floor| !floor.is_mapped()) => {
                let ordinary = self.rule.ask(question, &pair.values());
                capped_in_uniform(
                    ordinary.max(self.rule.ask(Question::FloorMerge, &inputs)),
                    &pair.site,
                )
            }
            Some(inputs) => Competition::NONE.bound(
                self.rule,
                pair,
                self.rule.ask(Question::FloorMerge, &inputs),
            ),
            None => self
                .rule
                .ask(question, &pair.values())
                .max(least_odds(pair)),
        }
    }

    /// Whether a first decision would gain nothing by waiting.
    pub fn is_sure(&self, weighing: &Weighing) -> bool {
        let best = weighing.answers.first();
        best.map_or(0.0, Weighed::probability).max(weighing.new) >= SURE
    }

    /// Chooses an identity for a track that has none, or must leave its own. Also returns any track
    /// that must first leave the chosen identity.
    pub fn assign(&self, track: TrackSlot, weighing: &Weighing) -> (Action, Option<TrackSlot>) {
        let worth = |answer: &Weighed| {
            answer.probability() * (answer.candidate.tracks.len() as f32).powf(SIZE_EXPONENT)
        };
        let admitted = weighing
            .answers
            .iter()
            .filter(|answer| self.accepts(answer.log_odds));
        let best = admitted.max_by(|a, b| worth(a).total_cmp(&worth(b)));
        assignment(track, best, weighing)
    }

    /// Decides whether a track should move. It returns the same as [`Self::assign`].
    pub fn revise(
        &self,
        standing: &Standing,
        weighing: &Weighing,
    ) -> Option<(Action, Option<TrackSlot>)> {
        let (own, margin) = (standing.identity, hysteresis(standing.moves));
        let staying = weighing.find(own).map(|answer| answer.log_odds);
        let better = weighing.answers.first().filter(|best| {
            let gain = staying.map_or(f32::MAX, |staying| best.log_odds - staying);
            let caution = match standing.alone {
                true => merge_margin(&best.candidate.evidence),
                false => 0.0,
            };
            gain > MOVE_MARGIN + margin && self.accepts(best.log_odds - margin - caution)
        });
        if standing.alone {
            // Moving an identity's only track is a merge.
            let merge = Action::Merge {
                identities: [own, better?.candidate.identity],
                probability: stated(better?.probability()),
            };
            return Some((merge, rival_of(better)));
        }
        let misfit = staying.is_some_and(|staying| self.separates(staying + margin));
        // A short track that the floor map says is not a new person stays, rather than getting its
        // own identity.
        let has_no_home = standing.crops <= FIRST_CROPS
            && weighing.asked_on_floor.is_some()
            && weighing.new < SURELY_NOT_NEW;
        let leaves = standing.can_leave && (better.is_some() || misfit && !has_no_home);
        leaves.then(|| assignment(standing.track, better, weighing))
    }

    /// Merges an identity with its likeliest candidate, unless the two would then be split.
    pub fn merge(
        &self,
        own: IdentitySlot,
        candidates: &[Candidate],
        moves: impl Fn(&[TrackSlot]) -> u8,
    ) -> Option<Action> {
        let odds = |candidate: &Candidate| {
            let log_odds = self.one_person(Question::Merge, &candidate.evidence);
            match candidate.evidence.floor {
                Some(_) => log_odds,
                None => capped_in_uniform(log_odds, &candidate.evidence.site),
            }
        };
        let all = candidates
            .iter()
            .map(|candidate| (candidate, odds(candidate)));
        let (best, log_odds) = all.max_by(|a, b| a.1.total_cmp(&b.1))?;
        // A wrong merge spoils two identities, so it must be likelier than not at any setting.
        let admitted = self
            .accepts(log_odds - merge_margin(&best.evidence) - hysteresis(moves(&best.tracks)))
            && log_odds > 0.0;
        let lasts = || !self.separates(self.one_person(Question::Split, &best.evidence));
        (admitted && lasts()).then(|| Action::Merge {
            identities: [own, best.identity],
            probability: stated(probability(log_odds)),
        })
    }

    /// Splits an identity, unless its halves would then be merged.
    pub fn split(&self, halves: Halves, moves: u8) -> Option<Action> {
        let log_odds = self.one_person(Question::Split, &halves.evidence);
        let lasts = || !self.accepts(self.one_person(Question::Merge, &halves.evidence));
        // These two walks were joined on only the first crops of one, so the link gets no benefit
        // of the doubt.
        let parts = match halves.are_walks {
            true => !self.accepts(log_odds + hysteresis(moves)),
            false => self.separates(log_odds + hysteresis(moves)),
        };
        (parts && lasts()).then(|| Action::Split {
            tracks: halves.leaving,
            probability: stated(probability(-log_odds)),
        })
    }

    /// Whether a track has switched person at this place.
    pub fn cuts(&self, question: Question, inputs: &[f32]) -> bool {
        probability(self.rule.ask(question, inputs)) < CUT
    }

    /// The track that a crop with none should join.
    pub fn gather(&self, tracks: &[Continuation]) -> Option<TrackSlot> {
        let all = tracks.iter().map(|continuation| {
            (
                continuation.track,
                self.rule.ask(Question::Gather, &continuation.values()),
            )
        });
        let (track, log_odds) = all.max_by(|a, b| a.1.total_cmp(&b.1))?;
        (log_odds > 0.0).then_some(track)
    }

    /// Whether a second crop of one instant, under one id, shows someone else.
    pub fn shares_id(&self, second: &Continuation, is_new: bool) -> bool {
        let least = if is_new { SHARED_NEW_ID } else { SHARED_ID };
        probability(self.rule.ask(Question::Gather, &second.values())) < least
    }
}

fn rival_of(chosen: Option<&Weighed>) -> Option<TrackSlot> {
    chosen?.candidate.rival.as_ref().map(|rival| rival.0)
}

fn assignment(
    track: TrackSlot,
    chosen: Option<&Weighed>,
    weighing: &Weighing,
) -> (Action, Option<TrackSlot>) {
    let to = chosen.map(|answer| answer.candidate.identity);
    let chance = chosen.map_or(weighing.new, Weighed::probability);
    let runner_up = weighing
        .answers
        .iter()
        .find(|answer| Some(answer.candidate.identity) != to);
    let action = Action::Assign {
        track,
        to,
        probability: stated(chance),
        runner_up: runner_up.map(|answer| {
            (
                answer.candidate.identity,
                stated(answer.probability().min(1.0 - chance)),
            )
        }),
    };
    (action, rival_of(chosen))
}
