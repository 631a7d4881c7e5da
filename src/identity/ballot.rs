//! The candidates for one decision, and their probabilities.

use std::collections::BTreeMap;

use super::appearance::View;
use super::gallery::{IdentitySlot, TrackSlot};
use super::resemblance::Survey;
use super::scales::Tally;

#[derive(Clone, Copy)]
pub struct Candidate {
    pub identity: IdentitySlot,
    /// Against someone new.
    pub log_odds: f32,
    /// Its share of all the odds, before the rule's curves correct it.
    pub probability: f32,
    /// As a z-score.
    pub likeness: f32,
    /// Its last track before the one weighed.
    pub previous: Option<TrackSlot>,
    /// Its track that was seen beside the one weighed, and would have to make way.
    pub displaces: Option<TrackSlot>,
}

#[derive(Default)]
pub struct Ballot {
    /// The likeliest first.
    pub candidates: Vec<Candidate>,
    /// The probability of someone new.
    pub new: f32,
    pub survey: Survey,
}

impl Ballot {
    pub fn new(mut candidates: Vec<Candidate>, survey: Survey) -> Self {
        // A model file may hold any weights, so the odds are kept finite whatever they are.
        let odds = |candidate: &Candidate| match candidate.log_odds {
            log_odds if log_odds > -60.0 => log_odds.min(60.0).exp(),
            _ => 0.0,
        };
        let total = 1.0 + candidates.iter().map(odds).sum::<f32>();
        for candidate in &mut candidates {
            candidate.probability = odds(candidate) / total;
        }
        candidates.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        Self {
            candidates,
            new: total.recip(),
            survey,
        }
    }

    pub fn find(&self, identity: IdentitySlot) -> Option<&Candidate> {
        self.candidates
            .iter()
            .find(|candidate| candidate.identity == identity)
    }

    /// What the survey's pairs say of the scale of each view.
    pub fn tallies(&self) -> BTreeMap<View, Tally> {
        let mut tallies = BTreeMap::<View, Tally>::new();
        for entry in &self.survey.entries {
            let probability = self
                .find(entry.identity)
                .map_or(0.0, |found| found.probability);
            for pair in self.survey.of(entry).1 {
                tallies
                    .entry(pair.view)
                    .or_default()
                    .count(pair.cosine, pair.z, probability);
            }
        }
        tallies
    }
}
