//! From the evidence about a track to a probability for each answer.
//!
//! Each candidate is first judged by itself, and then again beside the others. The probabilities
//! need not sum to 1, since one person may be in the gallery twice.

use super::floor::{Competition, FloorChoice, FloorNovelty, capped_in_uniform};
use super::network::probability;
use super::rule::{Question, Rule};
use crate::identity::evidence::{
    Candidate, Candidates, Chain, Habits, Pair, Site, UNKNOWN, log_odds, names, numbers,
};
use crate::identity::gallery::IdentitySlot;

/// The log odds that stand for a candidate who is not there.
pub(super) const NO_ONE: f32 = -10.0;
/// The least log odds between two copies of a picture.
const SAME_PICTURE: f32 = 3.0;

numbers! {
    /// One candidate beside the others.
    Choice {
        /// Its own log odds, those of the best two others, and of all others together.
        odds,
        best_other,
        second_other,
        all_others,
        /// Whether this is the track's first decision.
        first,
        /// Whether a track seen beside this one would have to leave the candidate.
        contested,
        /// From the candidate's own evidence.
        likeness,
        samples,
        their_tracks,
        their_coherence,
        least_gap,
        gain,
        companions,
    }
}

numbers! {
    /// All the candidates, against someone new.
    Novelty {
        best,
        second,
        all,
        first,
        commonness,
        /// From the best candidate's evidence.
        likeness,
        their_tracks,
        least_gap,
        traffic,
        bystanders,
        /// The least seconds between this track and any candidate.
        nearest_gap,
        /// The solver's log odds that the track has a predecessor.
        preceded,
        /// The track's own samples, quality and noise.
        own_samples,
        own_quality,
        own_noise,
    }
}

impl Choice {
    pub fn names() -> Vec<String> {
        names(&[
            ("choice", Self::NAMES),
            ("chain", Chain::NAMES),
            ("site", Site::NAMES),
            ("habits", Habits::NAMES),
        ])
    }
}

impl Novelty {
    pub fn names() -> Vec<String> {
        names(&[
            ("novelty", Self::NAMES),
            ("site", Site::NAMES),
            ("habits", Habits::NAMES),
        ])
    }
}

pub struct Weighed {
    pub candidate: Candidate,
    /// What [`Question::Choice`] was asked, and its answer.
    pub asked: Vec<f32>,
    pub log_odds: f32,
    /// What [`Question::FloorChoice`] was asked, if it was. `log_odds` is then its answer.
    pub asked_on_floor: Option<Vec<f32>>,
    pub competition: Competition,
    /// The answer to [`Question::Link`].
    link_odds: f32,
}

impl Weighed {
    pub fn probability(&self) -> f32 {
        probability(self.log_odds)
    }
}

pub struct Weighing {
    /// The likeliest first.
    pub answers: Vec<Weighed>,
    /// What [`Question::New`] was asked, and the probability of someone new.
    pub asked: Vec<f32>,
    pub new: f32,
    /// What [`Question::FloorNew`] was asked, if it was. `new` is then its answer.
    pub asked_on_floor: Option<Vec<f32>>,
    /// As in [`Candidates`].
    pub commonness: Option<f32>,
    pub spread: Option<f32>,
    partial: Option<f32>,
}

impl Weighing {
    pub fn of(rule: &Rule, candidates: Candidates, first: bool) -> Self {
        let Candidates {
            found,
            site,
            habits,
            own,
            preceded,
            commonness,
            spread,
            partial,
        } = candidates;
        let mut alone: Vec<_> = found
            .into_iter()
            .map(|candidate| (link_odds(rule, &candidate), candidate))
            .collect();
        alone.sort_by(|a, b| b.0.total_cmp(&a.0));
        let odds: Vec<_> = alone.iter().map(|&(odds, _)| odds).collect();
        let with_site = |values: &[f32]| [values, &site.values(), &habits.values()].concat();

        let [best, second, all] = summary(&odds, None);
        let evidence = alone.first().map(|(_, candidate)| &candidate.evidence);
        let novelty = Novelty {
            best,
            second,
            all,
            first: f32::from(first),
            commonness: commonness.unwrap_or(UNKNOWN),
            likeness: evidence.map_or(UNKNOWN, |pair| pair.likeness.likeness),
            their_tracks: evidence.map_or(UNKNOWN, |pair| pair.theirs.tracks),
            least_gap: evidence.map_or(UNKNOWN, |pair| pair.journey.least_gap),
            traffic: evidence.map_or(UNKNOWN, |pair| pair.journey.traffic),
            bystanders: evidence.map_or(UNKNOWN, |pair| pair.journey.bystanders),
            nearest_gap: alone
                .iter()
                .map(|(_, candidate)| candidate.evidence.journey.least_gap)
                .fold(UNKNOWN, f32::min),
            preceded: preceded.map_or(UNKNOWN, log_odds),
            own_samples: own.samples,
            own_quality: own.quality,
            own_noise: own.noise,
        };
        let asked = with_site(&novelty.values());
        let empty_zone = alone.is_empty() && site.identities == 0.0;
        let new = if empty_zone {
            1.0
        } else {
            probability(rule.ask(Question::New, &asked))
        };

        let mut answers = Vec::new();
        for (place, (own, candidate)) in alone.into_iter().enumerate() {
            let ([best_other, second_other, all_others], pair) =
                (summary(&odds, Some(place)), &candidate.evidence);
            let choice = Choice {
                odds: own,
                best_other,
                second_other,
                all_others,
                first: f32::from(first),
                contested: f32::from(candidate.rival.is_some()),
                likeness: pair.likeness.likeness,
                samples: pair.own.samples,
                their_tracks: pair.theirs.tracks,
                their_coherence: pair.theirs.coherence,
                least_gap: pair.journey.least_gap,
                gain: pair.journey.gain,
                companions: pair.journey.companions,
            };
            let asked = with_site(&[&choice.values()[..], &pair.chain.values()].concat());
            let mut log_odds = capped_in_uniform(
                rule.ask(Question::Choice, &asked).max(least_odds(pair)),
                &site,
            );
            if candidate.rival.is_some() {
                // To displace a rival, the track must also fit the identity better than the rival
                // does.
                log_odds = log_odds.min(own);
            }
            answers.push(Weighed {
                candidate,
                asked,
                log_odds,
                asked_on_floor: None,
                competition: Competition::NONE,
                link_odds: own,
            });
        }
        answers.sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
        let mut weighing = Self {
            answers,
            asked,
            new,
            asked_on_floor: None,
            commonness,
            spread,
            partial,
        };
        if weighing
            .answers
            .iter()
            .any(|answer| answer.candidate.evidence.floor.is_some())
        {
            weighing.add_geometry(rule, first);
        }
        weighing
    }

    /// Weighs the candidates again, where cameras overlap.
    fn add_geometry(&mut self, rule: &Rule, first: bool) {
        let partial = self.partial.unwrap_or(UNKNOWN);
        let first = f32::from(first);
        let score = |pair: &Pair| pair.floor.map_or(0.0, |floor| floor.score);
        let ordinary = Vec::from_iter(self.answers.iter().map(|answer| answer.log_odds));
        let scores = Vec::from_iter(
            self.answers
                .iter()
                .map(|answer| score(&answer.candidate.evidence)),
        );
        for (place, answer) in self.answers.iter_mut().enumerate() {
            let (pair, rival) = (&answer.candidate.evidence, answer.candidate.rival.as_ref());
            let Some(floor) = pair.floor else { continue };
            let others = scores
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != place);
            let choice = FloorChoice {
                link_odds: answer.link_odds,
                odds: answer.log_odds,
                best_other_odds: summary(&ordinary, Some(place))[0],
                best_other_score: others.map(|(_, &score)| score).fold(0.0, f32::max),
                rival_score: rival.map_or(0.0, |rival| score(&rival.1)),
                contested: f32::from(rival.is_some()),
                first,
                partial,
            };
            let asked = choice.inputs(floor, pair);
            answer.competition.best_other_score = choice.best_other_score.max(choice.rival_score);
            answer.log_odds =
                (answer.competition).bound(rule, pair, rule.ask(Question::FloorChoice, &asked));
            if !floor.is_mapped() {
                // With no map, overlapping views can only raise the log odds.
                answer.log_odds = answer.log_odds.max(choice.odds);
            }
            if rival.is_some() && scores[place] <= choice.rival_score {
                // To take a rival's place needs a better claim, by geometry or else by appearance.
                answer.log_odds = answer
                    .log_odds
                    .min(answer.link_odds.min(0.0) - choice.rival_score);
            }
            answer.asked_on_floor = Some(asked);
        }
        self.answers
            .sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
        if self.partial.is_none() {
            self.new = self.new.min(1.0 - self.answers[0].probability());
            return;
        }
        let novelty = FloorNovelty {
            odds: rule.ask(Question::New, &self.asked),
            best_ordinary: ordinary[0],
            best: self.answers[0].log_odds,
            best_score: score(&self.answers[0].candidate.evidence),
            partial,
            first,
        };
        self.new = probability(rule.ask(Question::FloorNew, &novelty.values()));
        self.asked_on_floor = Some(novelty.values().to_vec());
    }

    /// Whether the track shows only the upper part of someone, by its shape or by where another
    /// camera sees them. That is known only on a camera with a map.
    pub fn is_scrap(&self) -> Option<bool> {
        let best = self.answers.first().filter(|best| best.log_odds > 0.0);
        let floor = best.and_then(|best| best.candidate.evidence.floor);
        Some(
            self.partial?
                .max(floor.map_or(0.0, |floor| floor.own_partial))
                > 0.5,
        )
    }

    pub fn find(&self, identity: IdentitySlot) -> Option<&Weighed> {
        self.answers
            .iter()
            .find(|answer| answer.candidate.identity == identity)
    }
}

/// No data set shows one picture twice, so the rule has not learnt that it is one person.
pub(super) fn least_odds(pair: &Pair) -> f32 {
    match pair.likeness.is_same_picture() && pair.floor.is_none() {
        true => SAME_PICTURE,
        false => f32::NEG_INFINITY,
    }
}

/// Two tracks in view together compete for one identity, so each one's odds are divided by 1 plus
/// the other's.
fn link_odds(rule: &Rule, candidate: &Candidate) -> f32 {
    let odds = rule.ask(Question::Link, &candidate.evidence.values());
    let rival = candidate.rival.as_ref();
    let rival = rival.map_or(f32::MIN, |(_, claim)| {
        rule.ask(Question::Link, &claim.values())
    });
    (odds - rival.exp().ln_1p()).clamp(NO_ONE, -NO_ONE)
}

/// Takes log odds in falling order and leaves one out. Returns the best, the second best, and the
/// log of their summed odds.
pub(super) fn summary(odds: &[f32], but: Option<usize>) -> [f32; 3] {
    let others = odds
        .iter()
        .enumerate()
        .filter(|&(place, _)| Some(place) != but);
    let mut others = others.map(|(_, &odds)| odds);
    let all = others.clone().map(f32::exp).sum::<f32>().ln().max(NO_ONE);
    [
        others.next().unwrap_or(NO_ONE),
        others.next().unwrap_or(NO_ONE),
        all,
    ]
}
