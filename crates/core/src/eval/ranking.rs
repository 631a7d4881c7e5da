//! Ranking: the cumulative match characteristic (CMC) and mean average precision (mAP).
//!
//! A gallery image of the probe's own person and camera is ignored, and a probe with no match left
//! is not scored. A tie counts against the match.

use ndarray::{ArrayView1, ArrayView2, s};
use rayon::prelude::*;

use super::percent;
use crate::metric::squared_distances;

/// Probes whose distances are held at once.
const BLOCK: usize = 256;

/// What a probe or a gallery image is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label {
    /// A distractor has none.
    pub person: Option<usize>,
    /// A crop whose camera is unknown is given one of its own.
    pub camera: usize,
}

impl Label {
    /// Whether a gallery image is a right or a wrong answer to this probe. `None` if it is ignored.
    pub fn judge(self, answer: Self) -> Option<bool> {
        let right = self.person.is_some() && self.person == answer.person;
        (!right || self.camera != answer.camera).then_some(right)
    }
}

/// Embeddings, one a row, with their labels.
#[derive(Debug, Clone, Copy)]
pub struct Side<'a> {
    pub points: ArrayView2<'a, f32>,
    pub labels: &'a [Label],
}

/// How one probe fared.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Outcome {
    /// The place of its nearest match, from 1.
    pub rank: usize,
    average_precision: f64,
}

/// How every probe fared, in order. A probe that is not scored has `None`.
#[derive(Debug, Clone, PartialEq)]
pub struct Ranking(pub Vec<Option<Outcome>>);

impl Ranking {
    /// Ranks the gallery for each probe by Euclidean distance.
    pub fn of(probes: Side, gallery: Side) -> Self {
        let block = |(index, labels): (usize, &[Label])| {
            let rows = s![index * BLOCK..index * BLOCK + labels.len(), ..];
            let distances = squared_distances(probes.points.slice(rows), gallery.points);
            let outcomes = (labels.iter().zip(distances.outer_iter()))
                .map(|(&probe, distances)| outcome(probe, distances, gallery.labels));
            outcomes.collect::<Vec<_>>()
        };
        let blocks = probes.labels.par_chunks(BLOCK).enumerate();
        Self(blocks.flat_map_iter(block).collect())
    }

    /// How many probes were scored.
    pub fn scored(&self) -> usize {
        self.0.iter().flatten().count()
    }

    /// The share of probes with a match among their `rank` nearest, in percent.
    pub fn within(&self, rank: usize) -> f64 {
        self.mean(|outcome| f64::from(outcome.rank <= rank))
    }

    /// The mean over probes of the mean precision at each match, in percent.
    pub fn mean_average_precision(&self) -> f64 {
        self.mean(|outcome| outcome.average_precision)
    }

    fn mean(&self, value: impl Fn(&Outcome) -> f64) -> f64 {
        percent(
            self.0.iter().flatten().map(value).sum(),
            self.scored() as f64,
        )
    }
}

fn outcome(probe: Label, distances: ArrayView1<f32>, gallery: &[Label]) -> Option<Outcome> {
    let answers = |right| {
        let judged = gallery.iter().zip(distances);
        judged.filter_map(move |(&label, &far)| (probe.judge(label) == Some(right)).then_some(far))
    };
    let mut matches: Vec<f32> = answers(true).collect();
    matches.sort_by(f32::total_cmp);
    // Entry i counts the wrong answers that come after match i - 1 and before match i.
    let mut between = vec![0; matches.len() + 1];
    for wrong in answers(false) {
        between[matches.partition_point(|&right| right < wrong)] += 1;
    }
    let (mut place, mut precisions) = (0, 0.0);
    for (wrong, found) in between.iter().zip(1..=matches.len()) {
        place += wrong + 1;
        precisions += found as f64 / place as f64;
    }
    (!matches.is_empty()).then(|| Outcome {
        rank: between[0] + 1,
        average_precision: precisions / matches.len() as f64,
    })
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    /// Each entry is a place on a line, a person (0 for a distractor) and a camera.
    fn rank(probes: &[(f32, usize, usize)], gallery: &[(f32, usize, usize)]) -> Ranking {
        let [(a, a_labels), (b, b_labels)] = [probes, gallery].map(|side| {
            let labels = side.iter().map(|&(_, person, camera)| Label {
                person: (person > 0).then_some(person),
                camera,
            });
            let points = Array2::from_shape_fn((side.len(), 1), |(i, _)| side[i].0);
            (points, Vec::from_iter(labels))
        });
        let side = |points, labels| Side { points, labels };
        Ranking::of(side(a.view(), &a_labels), side(b.view(), &b_labels))
    }

    #[test]
    fn a_worked_example_scores_as_defined() {
        let gallery = [
            (0., 1, 1),
            (1., 0, 2),
            (2., 1, 2),
            (3., 2, 1),
            (4., 0, 1),
            (5., 1, 3),
        ];
        // The first probe's matches come 2nd and 5th. The third's only image is on its own camera.
        let ranking = rank(&[(0., 1, 1), (3., 2, 2), (3., 2, 1)], &gallery);
        assert_eq!(
            (ranking.scored(), ranking.within(1), ranking.within(2)),
            (2, 50.0, 100.0)
        );
        let expected = 100.0 * ((1.0 / 2.0 + 2.0 / 5.0) / 2.0 + 1.0) / 2.0;
        assert!((ranking.mean_average_precision() - expected).abs() < 1e-9);
    }

    #[test]
    fn a_model_that_tells_nobody_apart_earns_nothing() {
        let ranking = rank(&[(0., 1, 1); 600], &[(0., 1, 2), (0., 2, 2), (0., 3, 2)]);
        assert_eq!(
            (ranking.scored(), ranking.within(2), ranking.within(3)),
            (600, 0.0, 100.0)
        );
    }
}
