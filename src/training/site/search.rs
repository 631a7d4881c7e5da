//! Fits the decision rule to labelled recordings, by replaying them.
//!
//! Each decision changes the gallery that the next is made from, so a regression on logged
//! decisions fits a matcher that no longer exists. Instead each weight is moved up and down in
//! turn, and the move is kept if the whole replay scores better.

use std::collections::HashMap;

use rayon::prelude::*;

use super::honesty::{Verdicts, refit};
use super::recording::{Outcome, Recording};
use crate::domain::{Progress, TrackKey};
use crate::identity::{Settings, default_rule};
use crate::model::{Calibration, Rule, Terms};

/// A recording, and the true person of each of its crops.
pub struct Labelled {
    pub recording: Recording,
    pub people: Vec<usize>,
}

/// The step sizes of the passes over the weights.
const PASSES: [f32; 2] = [1.0, 0.5];
/// A move must gain this much on a thousand tracks, and more on fewer, or it may be chance.
const LEAST_GAIN: f32 = 0.5;
/// Final IDF1 earns nothing for being further than this ahead of the first decisions'.
const MAX_LAG: f64 = 5.5;

/// The directions tried, as changes to the weights of joins and of merges. Those that steepen a
/// term also shift the bias, so that a borderline candidate stays borderline.
fn moves() -> Vec<[Terms; 2]> {
    let none = Terms::default();
    let bias = Terms { bias: 0.5, ..none };
    let likeness = Terms {
        likeness: 0.3,
        bias: -0.75,
        ..none
    };
    let shared = [
        Terms {
            journey: 0.15,
            bias: 0.3,
            ..none
        },
        Terms {
            absence: 0.2,
            ..none
        },
        Terms { size: 1.0, ..none },
        Terms {
            commonness: 0.8,
            bias: 0.2,
            ..none
        },
        Terms {
            same_camera: 0.8,
            ..none
        },
        Terms {
            repeat: 0.3,
            ..none
        },
    ];
    let apart = [
        [bias, none],
        [none, bias],
        [likeness, none],
        [none, likeness],
    ];
    apart
        .into_iter()
        .chain(shared.map(|terms| [terms; 2]))
        .collect()
}

fn moved(mut rule: Rule, direction: [Terms; 2], step: f32) -> Rule {
    for (weights, mut change) in [&mut rule.join, &mut rule.merge].into_iter().zip(direction) {
        for (weight, change) in weights.each().into_iter().zip(change.each()) {
            *weight += step * *change;
        }
    }
    rule
}

impl Labelled {
    /// Each track's person, by its first crop.
    pub fn truth(&self, outcome: &Outcome) -> HashMap<TrackKey, usize> {
        outcome
            .passes
            .iter()
            .map(|pass| (pass.key, self.people[pass.crops[0]]))
            .collect()
    }
}

struct Trial {
    rule: Rule,
    merit: f32,
    tracks: usize,
    verdicts: Verdicts,
}

/// Merit is final IDF1, with some credit for first decisions, on which consumers act, and for pair
/// precision, which one runaway identity ruins.
fn try_rule(rule: Rule, folds: &[Labelled], base: &Calibration) -> Trial {
    let calibration = Calibration {
        rule: Some(rule),
        ..base.clone()
    };
    let replay = |fold: &Labelled| fold.recording.replay(&Settings::default(), &calibration);
    let outcomes: Vec<_> = folds.par_iter().map(replay).collect();
    let (mut merit, mut tracks, mut verdicts) = (0.0, 0, Verdicts::default());
    for (fold, outcome) in folds.iter().zip(outcomes) {
        let truth = fold.truth(&outcome);
        verdicts.judge(&outcome.events, &truth);
        let report = outcome.fold.report(truth);
        let (first, last) = (report.first, report.last);
        let lag = (last.idf1 - first.idf1 - MAX_LAG).max(0.0);
        let score = last.idf1 + 0.3 * first.idf1 + 0.2 * last.pair_precision.min(88.0) - lag;
        merit += score as f32 * report.tracks as f32;
        tracks += report.tracks;
    }
    Trial {
        rule,
        merit: merit / tracks.max(1) as f32,
        tracks,
        verdicts,
    }
}

/// The rule with its probabilities corrected by a trial's verdicts.
fn made_honest(trial: &Trial) -> Rule {
    Rule {
        linked: refit(trial.rule.linked, &trial.verdicts.linked),
        new: refit(trial.rule.new, &trial.verdicts.new),
        revised: refit(trial.rule.revised, &trial.verdicts.revised),
        ..trial.rule
    }
}

pub fn fit_rule(folds: &[Labelled], base: &Calibration, progress: &dyn Progress) -> Rule {
    progress.begin("Fitting the decision rule", PASSES.len() * moves().len());
    let mut best = try_rule(default_rule(), folds, base);
    let least_gain = LEAST_GAIN * (1000.0 / best.tracks.max(1) as f32).sqrt();
    for step in PASSES {
        best = try_rule(made_honest(&best), folds, base);
        for direction in moves() {
            for step in [step, -step] {
                let trials = std::iter::repeat_with(|| {
                    let trial = try_rule(moved(best.rule, direction, step), folds, base);
                    let gained = trial.merit > best.merit + least_gain;
                    gained.then(|| best = trial)
                });
                if trials.take(3).map_while(|gained| gained).count() > 0 {
                    break;
                }
            }
            progress.advance(1);
        }
    }
    // New curves change which links are made, so they are corrected once more on those.
    made_honest(&try_rule(made_honest(&best), folds, base))
}
