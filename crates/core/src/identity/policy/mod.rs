//! From evidence to probabilities, by the fitted [`Rule`], and from those to [`Action`]s.
//!
//! Everything here is a pure function. The few numbers below are not fitted, since they are choices:
//! how much a change of mind costs, beside a wrong answer left standing.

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
use floor::doubted;
pub use floor::{Competition, FloorCut, FloorMerge};
pub use network::{Input, Layer, Network, probability};
pub use rule::{FORMAT, Question, Rule};
use weighing::least_odds;
pub use weighing::{Weighed, Weighing};

/// A track moves only to an answer whose log odds are this much better.
const MOVE_MARGIN: f32 = 0.5;
/// Every change of mind needs this much more again, times the square of the changes so far. So
/// nothing flits between two answers.
const FLIT_MARGIN: f32 = 0.3;
/// A merge outdates answers that have been acted on, so it needs this much log odds to spare.
const MERGE_MARGIN: f32 = 0.7;
/// Two candidates that are both likely are one person twice over, and the larger's id will outlive
/// their merge. So a first answer weighs each probability by the number of tracks to this power.
const SIZE_EXPONENT: f32 = 0.3;
/// What is joined stays so until its probability is below this share of `min_probability`.
const STAY: f32 = 0.6;
/// On a camera with a floor map, a brief track does not become someone new at a lower probability than this.
const SURELY_NOT_NEW: f32 = 0.15;
/// A track is cut once it is less likely than this to be one person.
const CUT: f32 = 0.5;
/// A crop under a track's own id and of its very instant is someone else only below this: if
/// the id has only just appeared, and if it has so far been one person's.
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

/// Nothing is ever certain.
fn stated(probability: f32) -> Probability {
    Probability::rounded(probability.min(0.9999))
}

fn reluctance(moves: u8) -> f32 {
    FLIT_MARGIN * f32::from(moves).powi(2)
}

/// Two that are seen in one place are merged as soon as that is likely.
fn merge_margin(pair: &Pair) -> f32 {
    match pair.floor.is_some_and(|floor| floor.has_positions()) {
        true => 0.0,
        false => MERGE_MARGIN,
    }
}

impl Policy<'_> {
    fn admits(&self, log_odds: f32) -> bool {
        stated(probability(log_odds)) >= self.least
    }

    fn parts(&self, log_odds: f32) -> bool {
        f64::from(probability(log_odds)) < f64::from(STAY) * self.least.get()
    }

    /// The log odds that two sets of tracks are one person, as a merge or a split asks it.
    fn one_person(&self, question: Question, pair: &Pair) -> f32 {
        match FloorMerge::inputs(self.rule, question, pair) {
            Some(inputs) if pair.floor.is_some_and(|floor| !floor.is_mapped()) => {
                let ordinary = self.rule.ask(question, &pair.values());
                doubted(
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

    /// A track's first answer, or its next if it has to leave its identity. Beside the action is any
    /// track that must first leave the chosen identity.
    pub fn assign(&self, track: TrackSlot, weighing: &Weighing) -> (Action, Option<TrackSlot>) {
        let worth = |it: &Weighed| {
            it.probability() * (it.candidate.tracks.len() as f32).powf(SIZE_EXPONENT)
        };
        let admitted = weighing
            .answers
            .iter()
            .filter(|it| self.admits(it.log_odds));
        let best = admitted.max_by(|a, b| worth(a).total_cmp(&worth(b)));
        assignment(track, best, weighing)
    }

    /// Second thoughts about a track, in the same form.
    pub fn revise(
        &self,
        standing: &Standing,
        weighing: &Weighing,
    ) -> Option<(Action, Option<TrackSlot>)> {
        let (own, margin) = (standing.identity, reluctance(standing.moves));
        let staying = weighing.find(own).map(|it| it.log_odds);
        let better = weighing.answers.first().filter(|best| {
            let gain = staying.map_or(f32::MAX, |staying| best.log_odds - staying);
            let caution = match standing.alone {
                true => merge_margin(&best.candidate.evidence),
                false => 0.0,
            };
            gain > MOVE_MARGIN + margin && self.admits(best.log_odds - margin - caution)
        });
        if standing.alone {
            // Moving an identity's only track is a merge.
            let merge = Action::Merge {
                identities: [own, better?.candidate.identity],
                probability: stated(better?.probability()),
            };
            return Some((merge, rival_of(better)));
        }
        let misfit = staying.is_some_and(|staying| self.parts(staying + margin));
        // Where a floor map says that a scrap is no one new, an identity of its own would be wrong too.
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
        let odds = |it: &Candidate| {
            let log_odds = self.one_person(Question::Merge, &it.evidence);
            match it.evidence.floor {
                Some(_) => log_odds,
                None => doubted(log_odds, &it.evidence.site),
            }
        };
        let all = candidates.iter().map(|it| (it, odds(it)));
        let (best, log_odds) = all.max_by(|a, b| a.1.total_cmp(&b.1))?;
        // A wrong merge spoils two identities, so it must be likelier than not at any setting.
        let admitted = self
            .admits(log_odds - merge_margin(&best.evidence) - reluctance(moves(&best.tracks)))
            && log_odds > 0.0;
        let lasts = || !self.parts(self.one_person(Question::Split, &best.evidence));
        (admitted && lasts()).then(|| Action::Merge {
            identities: [own, best.identity],
            probability: stated(probability(log_odds)),
        })
    }

    /// Splits an identity, unless its halves would then be merged.
    pub fn split(&self, halves: Halves, moves: u8) -> Option<Action> {
        let log_odds = self.one_person(Question::Split, &halves.evidence);
        let lasts = || !self.admits(self.one_person(Question::Merge, &halves.evidence));
        // Two walks were joined by the first few crops of one, so that answer has no claim to stand.
        let parts = match halves.are_walks {
            true => !self.admits(log_odds + reluctance(moves)),
            false => self.parts(log_odds + reluctance(moves)),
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
        let all = tracks
            .iter()
            .map(|it| (it.track, self.rule.ask(Question::Gather, &it.values())));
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
    let to = chosen.map(|it| it.candidate.identity);
    let chance = chosen.map_or(weighing.new, Weighed::probability);
    let runner_up = weighing
        .answers
        .iter()
        .find(|it| Some(it.candidate.identity) != to);
    let action = Action::Assign {
        track,
        to,
        probability: stated(chance),
        runner_up: runner_up.map(|it| {
            (
                it.candidate.identity,
                stated(it.probability().min(1.0 - chance)),
            )
        }),
    };
    (action, rival_of(chosen))
}
