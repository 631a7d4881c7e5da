//! Scores over all trials, as they are printed. Shares are in percent, to two decimals, and a
//! spread is the sample standard deviation over trials.

use ndarray::{Array1, Array2};
use serde::Serialize;

use super::trial::{Score, label};
use super::{Benchmark, Entry, Protocol};
use crate::descriptor::Descriptor;
use crate::eval::ranking::{Ranking, Side};
use crate::training::HeldOut;

/// The most probes of a held-out fold that are scored.
const HELD_OUT_PROBES: usize = 2000;

/// How one method or model fared.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub method: String,
    pub descriptor: Descriptor,
    pub trials: usize,
    /// Those of the first trial's embeddings.
    pub dimensions: usize,
    /// The mean time of a fit. A stored model has none.
    pub training_seconds: Option<f64>,
    #[serde(flatten)]
    pub ranks: Option<Ranks>,
    #[serde(flatten)]
    pub pairs: Option<Pairs>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Ranks {
    /// How many probes the first trial scored, and against how large a gallery.
    pub probes: usize,
    pub gallery: usize,
    /// For a closed set, the same as `rank1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recognition_rate: Option<f64>,
    pub rank1: f64,
    pub rank5: f64,
    pub rank10: f64,
    pub rank20: f64,
    pub map: f64,
    pub rank1_sd: f64,
    pub rank5_sd: f64,
    pub rank10_sd: f64,
    pub rank20_sd: f64,
    pub map_sd: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Pairs {
    pub pairs: usize,
    /// The equal error rate.
    pub eer: f64,
    /// The area under the ROC.
    pub auc: f64,
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

impl Entry {
    /// The mean and spread of some measure of the trials' rankings.
    pub(super) fn over_trials(&self, measure: impl Fn(&Ranking) -> f64) -> (f64, f64) {
        let values = Array1::from_iter(self.trials.iter().filter_map(|trial| match &trial.score {
            Score::Ranked { ranking, .. } => Some(measure(ranking)),
            Score::Verified(_) => None,
        }));
        let spread = if values.len() > 1 {
            values.std(1.0)
        } else {
            0.0
        };
        (rounded(values.mean().unwrap_or(0.0)), rounded(spread))
    }
}

impl Benchmark {
    /// An entry's figures.
    pub fn summary(&self, entry: &Entry) -> Summary {
        let seconds: Option<f64> = entry
            .trials
            .iter()
            .map(|trial| trial.training_seconds)
            .sum();
        let mut summary = Summary {
            method: entry.method.clone(),
            descriptor: entry.descriptor.clone(),
            trials: entry.trials.len(),
            dimensions: entry.trials[0].dimensions,
            training_seconds: seconds.map(|sum| rounded(sum / entry.trials.len() as f64)),
            ranks: None,
            pairs: None,
        };
        match (&entry.trials[0].score, &self.protocol) {
            (
                Score::Ranked {
                    ranking, gallery, ..
                },
                protocol,
            ) => {
                let [
                    (rank1, rank1_sd),
                    (rank5, rank5_sd),
                    (rank10, rank10_sd),
                    (rank20, rank20_sd),
                ] = [1, 5, 10, 20].map(|rank| entry.over_trials(|ranking| ranking.within(rank)));
                let (map, map_sd) = entry.over_trials(Ranking::mean_average_precision);
                summary.ranks = Some(Ranks {
                    probes: ranking.scored(),
                    gallery: *gallery,
                    recognition_rate: (*protocol == Protocol::ClosedSet).then_some(rank1),
                    rank1,
                    rank5,
                    rank10,
                    rank20,
                    map,
                    rank1_sd,
                    rank5_sd,
                    rank10_sd,
                    rank20_sd,
                    map_sd,
                });
            }
            (Score::Verified(roc), protocol) => {
                summary.pairs = Some(Pairs {
                    pairs: if let Protocol::Pairs(pairs) = protocol {
                        pairs.len()
                    } else {
                        0
                    },
                    eer: rounded(roc.equal_error_rate()),
                    auc: rounded(roc.area()),
                });
            }
        }
        summary
    }
}

impl Summary {
    /// The figures of a table's row, each with its column's heading.
    pub fn cells(&self) -> Vec<(&'static str, String)> {
        let share = |mean: f64, spread: f64| match self.trials {
            1 => format!("{mean:.1}"),
            _ => format!("{mean:.1} ± {spread:.1}"),
        };
        let mut cells = Vec::new();
        if let Some(ranks) = &self.ranks {
            cells.extend([
                (
                    ranks.recognition_rate.map_or("rank-1", |_| "recognised"),
                    share(ranks.rank1, ranks.rank1_sd),
                ),
                ("rank-5", share(ranks.rank5, ranks.rank5_sd)),
                ("rank-10", share(ranks.rank10, ranks.rank10_sd)),
                ("rank-20", share(ranks.rank20, ranks.rank20_sd)),
                ("mAP", share(ranks.map, ranks.map_sd)),
            ]);
        }
        if let Some(Pairs { eer, auc, .. }) = self.pairs {
            cells.extend([
                ("equal error", share(eer, 0.0)),
                ("ROC area", share(auc, 0.0)),
            ]);
        }
        cells.push(("dimensions", self.dimensions.to_string()));
        cells.extend(
            self.training_seconds
                .map(|seconds| ("training", format!("{seconds:.2} s"))),
        );
        cells
    }

    /// What was measured, in a sentence.
    pub fn scope(&self) -> String {
        let what = match (&self.ranks, &self.pairs) {
            (
                Some(Ranks {
                    probes, gallery, ..
                }),
                _,
            ) => format!("{probes} probes against a gallery of {gallery}"),
            (_, pairs) => format!("{} pairs", pairs.as_ref().map_or(0, |found| found.pairs)),
        };
        let trials = match self.trials {
            1 => "1 trial".into(),
            trials => format!("mean and standard deviation of {trials} trials"),
        };
        format!("{}, {what}; percent, {trials}", self.descriptor)
    }
}

/// How well held-out crops find their own person among the rest of their fold.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct HeldOutScore {
    pub rank1: f64,
    pub map: f64,
    pub probes: usize,
}

/// `None` if no held-out person has a match to find.
pub fn score_held_out(folds: &[HeldOut]) -> Option<HeldOutScore> {
    let mut all = Ranking(Vec::new());
    for HeldOut {
        examples,
        embeddings,
        ..
    } in folds
    {
        let length = embeddings.first().map_or(0, |first| first.as_slice().len());
        let every = |step: usize| {
            let labels = Vec::from_iter(examples.iter().step_by(step).map(label));
            let value = |(row, column): (usize, usize)| embeddings[row * step].as_slice()[column];
            (Array2::from_shape_fn((labels.len(), length), value), labels)
        };
        let sides = [examples.len().div_ceil(HELD_OUT_PROBES).max(1), 1].map(every);
        let [probes, gallery] = sides.each_ref().map(|(points, labels)| Side {
            points: points.view(),
            labels,
        });
        all.0.extend(Ranking::of(probes, gallery).0);
    }
    (all.scored() > 0).then(|| HeldOutScore {
        rank1: rounded(all.within(1)),
        map: rounded(all.mean_average_precision()),
        probes: all.scored(),
    })
}
