//! Scoring one trial's embeddings by the benchmark's protocol.

use std::collections::HashSet;

use ndarray::{Array2, ArrayView2, Axis};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use super::Benchmark;
use crate::dataset::Pair;
use crate::eval::ranking::{Label, Ranking, Side};
use crate::eval::verification::Roc;
use crate::metric::{Classes, squared_distances};
use crate::training::{Example, TrainingError};

/// Probes shown in the report.
const STRIPS: usize = 8;
/// Answers shown beside each.
const ANSWERS: usize = 10;
/// About how many probe and gallery pairs a ranking's ROC rests on.
const ROC_PAIRS: usize = 2_000_000;

/// What is asked of the embeddings.
#[derive(Debug, Clone, PartialEq)]
pub enum Protocol {
    /// Rank a gallery of people who were not trained on.
    Ranking { shots: Shots, seed: u64 },
    /// Recognise new images of the training people.
    ClosedSet,
    /// Tell whether each pair is of one person.
    Pairs(Vec<Pair>),
}

/// What stands for a person on a camera, among the probes and in the gallery.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shots {
    /// Each of their images, by itself.
    All,
    /// One image, drawn at random for each trial.
    Single,
    /// The mean of their images' embeddings.
    Multi,
}

pub enum Score {
    Ranked {
        ranking: Ranking,
        gallery: usize,
        /// Only the first trial has one.
        sample: Option<Sample>,
    },
    Verified(Roc),
}

/// What the report shows of one trial.
pub struct Sample {
    pub roc: Roc,
    pub strips: Vec<Strip>,
}

/// A probe and its nearest answers, as indices into the set's items.
pub struct Strip {
    pub probe: usize,
    pub rank: usize,
    /// Each with whether it is right.
    pub answers: Vec<(usize, bool)>,
}

/// One side of a ranking. Each entry has a crop to show for it.
struct Lineup {
    crops: Vec<usize>,
    labels: Vec<Label>,
    points: Array2<f32>,
}

impl Lineup {
    fn side(&self) -> Side<'_> {
        Side {
            points: self.points.view(),
            labels: &self.labels,
        }
    }
}

/// An unknown camera is one that no other crop has.
pub fn label(example: &Example) -> Label {
    Label {
        person: Some(example.person),
        camera: example.camera.unwrap_or(usize::MAX - example.crop),
    }
}

impl Benchmark {
    /// `points` holds the embedding of each of the sorted `crops`.
    pub(super) fn score(
        &self,
        trial: usize,
        crops: &[usize],
        points: ArrayView2<f32>,
    ) -> Result<Score, TrainingError> {
        let point = |crop: &usize| points.row(crops.binary_search(crop).expect("it was embedded"));
        let mut examples = Example::of(&self.set.items);
        let (shots, seed) = match &self.protocol {
            Protocol::Pairs(pairs) => {
                let apart = |[a, b]: &[usize; 2]| (&point(a) - &point(b)).pow2().sum();
                let pairs = pairs.iter().map(|pair| (apart(&pair.items), pair.same));
                return Ok(Score::Verified(Roc::of(pairs.collect())));
            }
            Protocol::ClosedSet => {
                examples
                    .iter_mut()
                    .for_each(|example| example.camera = None);
                (Shots::All, 0)
            }
            Protocol::Ranking { shots, seed } => (*shots, *seed),
        };

        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(1 + trial as u64);
        let mut drawn = HashSet::new();
        let mut line_up = |crops: &[usize]| {
            let view = |&crop: &usize| {
                let Example { person, camera, .. } = examples[crop];
                (person, camera, (shots == Shots::All).then_some(crop))
            };
            let mut groups = Classes::new(crops.iter().map(view)).members();
            for group in &mut groups {
                group.iter_mut().for_each(|member| *member = crops[*member]);
                if shots == Shots::Single {
                    // Where the cameras are not known, a probe needs another image in the gallery.
                    let mut fresh = group.clone();
                    fresh.retain(|crop| !drawn.contains(crop));
                    *group = vec![*fresh.choose(&mut rng).unwrap_or(&group[0])];
                    drawn.insert(group[0]);
                }
            }
            let mut means = Array2::zeros((groups.len(), points.ncols()));
            for (mut mean, group) in means.outer_iter_mut().zip(&groups) {
                (group.iter())
                    .for_each(|crop| mean.scaled_add(1.0 / group.len() as f32, &point(crop)));
            }
            Lineup {
                crops: groups.iter().map(|group| group[0]).collect(),
                labels: groups
                    .iter()
                    .map(|group| label(&examples[group[0]]))
                    .collect(),
                points: means,
            }
        };
        let split = &self.splits[trial];
        let (gallery, probes) = (line_up(&split.gallery), line_up(&split.probes));
        let ranking = Ranking::of(probes.side(), gallery.side());
        if ranking.scored() == 0 {
            let place = self.set.place.clone();
            return Err(TrainingError::NoMatches { place });
        }
        Ok(Score::Ranked {
            sample: (trial == 0).then(|| sample(&probes, &gallery, &ranking)),
            gallery: gallery.crops.len(),
            ranking,
        })
    }
}

/// The probes are evenly spaced, whatever their outcome.
fn sample(probes: &Lineup, gallery: &Lineup, ranking: &Ranking) -> Sample {
    let spaced = |count: usize| {
        let scored =
            (ranking.0.iter().enumerate()).filter_map(|(row, found)| Some((row, (*found)?.rank)));
        let step = ranking.scored().div_ceil(count);
        let (rows, ranks): (Vec<usize>, Vec<usize>) = scored.step_by(step).unzip();
        let points = probes.points.select(Axis(0), &rows);
        let distances = squared_distances(points.view(), gallery.points.view());
        (rows.into_iter().zip(ranks).enumerate()).map(move |(index, (row, rank))| {
            let answers = gallery
                .labels
                .iter()
                .zip(&gallery.crops)
                .zip(distances.row(index));
            let judged = answers.filter_map(|((&label, &crop), &far)| {
                Some((far, probes.labels[row].judge(label)?, crop))
            });
            (probes.crops[row], rank, Vec::from_iter(judged))
        })
    };
    let strips = spaced(STRIPS).map(|(probe, rank, mut answers)| {
        answers.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let nearest = answers.into_iter().take(ANSWERS);
        Strip {
            probe,
            rank,
            answers: nearest.map(|(_, right, crop)| (crop, right)).collect(),
        }
    });
    let pairs = spaced(ROC_PAIRS.div_ceil(gallery.crops.len())).flat_map(|(_, _, answers)| answers);
    Sample {
        roc: Roc::of(pairs.map(|(far, right, _)| (far, right)).collect()).thinned(),
        strips: strips.collect(),
    }
}
