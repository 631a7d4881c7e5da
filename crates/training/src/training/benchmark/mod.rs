//! `reidd eval`: methods, or a stored model, over the trials of a benchmark.
//!
//! Each crop is described once. Everything learnt, the normaliser's means included, comes from a
//! trial's training crops alone. Methods share a trial's Gram matrix, and trials run side by side as
//! far as cores and memory allow.

mod chart;
mod report;
mod summary;
mod trial;

use std::sync::Mutex;
use std::time::Instant;

use ndarray::{Array2, Axis};
use rayon::prelude::*;

pub use report::report;
pub use summary::{HeldOutScore, Summary, score_held_out};
use trial::Score;
pub use trial::{Protocol, Shots};

use super::described::embed_items;
use super::design::Design;
use super::{Described, Example, Recipe, TrainingError};
use crate::dataset::{LabelledSet, Split};
use crate::descriptor::{Descriptor, Normaliser};
use crate::domain::Progress;
use crate::metric::{Method, Projection};
use crate::model::Model;

/// The most bytes of descriptors that the trials running side by side may hold.
const SHARED_BYTES: usize = 2 << 30;
/// Crops projected at once.
const BATCH: usize = 256;

/// A data set and how it is tested.
pub struct Benchmark {
    pub set: LabelledSet,
    /// At least one. A list of pairs has one, whose gallery is every tested crop.
    pub splits: Vec<Split>,
    pub protocol: Protocol,
}

/// How one method or model fared.
pub struct Entry {
    method: String,
    descriptor: Descriptor,
    /// One for each split.
    trials: Vec<Outcome>,
}

struct Outcome {
    score: Score,
    dimensions: usize,
    /// Seconds from descriptors to projection. A stored model has none.
    training_seconds: Option<f64>,
}

impl Benchmark {
    /// Fits and scores each recipe on each split.
    pub fn compare(
        &self,
        descriptor: &Descriptor,
        recipes: &[Recipe],
        progress: &dyn Progress,
    ) -> Result<Vec<Entry>, TrainingError> {
        let mirror = recipes.iter().any(|recipe| recipe.tuned);
        let described = Described::read(descriptor, &self.set.items, mirror, progress)?;
        let trials = self.splits.len();
        progress.begin("Training and testing", trials * recipes.len());
        let bytes = 8 * self.set.items.len() * described.descriptor().len();
        let outcomes = side_by_side(trials, SHARED_BYTES / bytes, |trial| {
            self.run(trial, &described, recipes, progress)
        });
        let mut entries = Vec::from_iter(recipes.iter().map(|recipe| Entry {
            method: recipe.method.to_string(),
            descriptor: described.descriptor().clone(),
            trials: Vec::new(),
        }));
        for trial in outcomes {
            for (entry, outcome) in entries.iter_mut().zip(trial?) {
                entry.trials.push(outcome);
            }
        }
        Ok(entries)
    }

    /// Scores a stored model on each split's tested crops, embedded as the daemon would.
    pub fn test(&self, model: &Model, progress: &dyn Progress) -> Result<Entry, TrainingError> {
        let crops = tested(&self.splits);
        let items = Vec::from_iter(crops.iter().map(|&crop| self.set.items[crop].clone()));
        let embeddings = embed_items(model, &items, progress)?;
        let points = Array2::from_shape_fn((crops.len(), model.dimensions()), |(row, column)| {
            embeddings[row].as_slice()[column]
        });
        let outcome = |trial| {
            Ok(Outcome {
                score: self.score(trial, &crops, points.view())?,
                dimensions: model.dimensions(),
                training_seconds: None,
            })
        };
        Ok(Entry {
            method: model.provenance().method.clone(),
            descriptor: model.descriptor().clone(),
            trials: (0..self.splits.len())
                .map(outcome)
                .collect::<Result<_, TrainingError>>()?,
        })
    }

    fn run(
        &self,
        trial: usize,
        described: &Described,
        recipes: &[Recipe],
        progress: &dyn Progress,
    ) -> Result<Vec<Outcome>, TrainingError> {
        let all = Example::of(&self.set.items);
        let examples = Vec::from_iter(self.splits[trial].train.iter().map(|&crop| all[crop]));
        let crops = tested(&self.splits[trial..=trial]);
        let mut outcomes = Vec::new();
        for alike in recipes.chunk_by(|a, b| a.has_same_rows(b, examples.len())) {
            let design = Design::new(described, &examples, &alike[0])?;
            let started = Instant::now();
            let samples = design.samples();
            if alike.iter().any(|recipe| recipe.method != Method::None) {
                samples.gram();
            }
            let shared = started.elapsed();
            for recipe in alike {
                let (method, started) = (recipe.method, Instant::now());
                let projection = design.fit(&samples, recipe).map_err(|cause| {
                    let data = self.set.place.to_string();
                    TrainingError::Fit {
                        method,
                        data,
                        cause,
                    }
                })?;
                let seconds = (shared + started.elapsed()).as_secs_f64();
                let points = project(
                    described,
                    &crops,
                    recipe.tuned,
                    &design.normaliser,
                    &projection,
                );
                outcomes.push(Outcome {
                    score: self.score(trial, &crops, points.view())?,
                    dimensions: points.ncols(),
                    training_seconds: Some(if method == Method::None { 0.0 } else { seconds }),
                });
                progress.advance(1);
            }
        }
        Ok(outcomes)
    }
}

/// Every probe and gallery crop of these splits, once and in order.
fn tested(splits: &[Split]) -> Vec<usize> {
    let sides = splits
        .iter()
        .flat_map(|split| [&split.probes, &split.gallery]);
    let mut crops = Vec::from_iter(sides.flatten().copied());
    crops.sort_unstable();
    crops.dedup();
    crops
}

/// With `mirror`, each crop is averaged with its mirror image, as the training crops were.
fn project(
    described: &Described,
    crops: &[usize],
    mirror: bool,
    normaliser: &Normaliser,
    projection: &Projection,
) -> Array2<f32> {
    let length = described.descriptor().len();
    let embed = |batch: &[usize]| {
        let mut rows = Array2::zeros((batch.len(), length));
        for (row, &crop) in rows.outer_iter_mut().zip(batch) {
            described.mean([crop], mirror, normaliser).assign_to(row);
        }
        projection.apply(rows.view())
    };
    let mut points = Array2::zeros((crops.len(), embed(&[]).ncols()));
    let parts = points
        .axis_chunks_iter_mut(Axis(0), BATCH)
        .zip(crops.chunks(BATCH));
    parts
        .par_bridge()
        .for_each(|(mut part, batch)| part.assign(&embed(batch)));
    points
}

/// Runs numbered jobs, at most `most` at once, and gives their results in order. Each job has cores
/// of its own, so that its training time is not that of a neighbour's work too.
fn side_by_side<T: Send>(jobs: usize, most: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let cores = rayon::current_num_threads();
    let lanes = jobs.min(most).clamp(1, cores);
    let (queue, results) = (Mutex::new(0..jobs), Mutex::new(Vec::new()));
    let next = || queue.lock().expect("no job holds the lock").next();
    std::thread::scope(|scope| {
        for _ in 0..lanes {
            scope.spawn(|| {
                let pool = rayon::ThreadPoolBuilder::new()
                    .num_threads(cores / lanes)
                    .build();
                while let Some(number) = next() {
                    let result = match &pool {
                        Ok(pool) => pool.install(|| job(number)),
                        Err(_) => job(number),
                    };
                    results
                        .lock()
                        .expect("no job holds the lock")
                        .push((number, result));
                }
            });
        }
    });
    let mut results = results.into_inner().expect("no job holds the lock");
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}
