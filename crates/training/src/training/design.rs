//! From labelled crops to the rows that a method is fitted to.
//!
//! A row is the mean of a group of normalised descriptors of one person on one camera. The tuned
//! recipe makes a group of each track. Where there would be too many rows to fit, any recipe makes
//! larger groups, and in the end leaves out the last people. So memory and time are bounded.

use std::collections::{BTreeMap, HashMap};

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use super::{Described, Recipe, TrainingError};
use crate::dataset::Item;
use crate::descriptor::Normaliser;
use crate::metric::{self, Classes, FitError, Projection, Samples};
use crate::model::Model;

/// The most bytes of rows.
const MAX_BYTES: usize = 1_250_000_000;
/// The normaliser's means are taken over at most this many crops, evenly spread.
const NORMALISER_CROPS: usize = 2000;
/// The length of a blended direction, as a multiple of a training row's distance from the mean.
const BLEND_LENGTH: f32 = 1.2;

/// A labelled crop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Example {
    /// Its place in the [`Described`].
    pub crop: usize,
    pub person: usize,
    /// `None` if it is not known.
    pub camera: Option<usize>,
    /// Need only differ from the person's other tracks on that camera.
    pub track: Option<usize>,
}

impl Example {
    /// One for each item, with no tracks. Each distractor is a person of their own.
    pub fn of(items: &[Item]) -> Vec<Self> {
        let people =
            (items.iter().enumerate()).map(|(crop, item)| item.person.as_ref().ok_or(crop));
        let people = Classes::new(people);
        let cameras = Classes::new(items.iter().map(|item| &item.camera));
        let example = |(crop, item): (usize, &Item)| Self {
            crop,
            person: people.labels()[crop],
            camera: item.camera.as_ref().map(|_| cameras.labels()[crop]),
            track: None,
        };
        items.iter().enumerate().map(example).collect()
    }
}

/// Rows ready for a method, and what was learnt on the way to them.
pub struct Design {
    pub normaliser: Normaliser,
    /// What each of the descriptor's values was multiplied by.
    weights: Array1<f32>,
    rows: Array2<f32>,
    /// The first example of each row. The rows beyond are blended directions.
    heads: Vec<Example>,
}

impl Design {
    pub fn new(
        described: &Described,
        examples: &[Example],
        recipe: &Recipe,
    ) -> Result<Self, TrainingError> {
        let (descriptor, length) = (described.descriptor(), described.descriptor().len());
        let directions = if recipe.blend {
            let bundled = Model::bundled();
            let fits = super::recipe::can_blend(descriptor, recipe.method);
            (bundled.linear_weights().filter(|_| fits)).ok_or(TrainingError::CannotBlend)?
        } else {
            Array2::zeros((length, 0))
        };
        let normaliser = fit_normaliser(described, examples);
        let weights = recipe.weights(descriptor);

        let limit = recipe.max_rows().min(MAX_BYTES / 4 / length);
        let groups = group(examples, recipe.tuned, limit);
        let mut rows = Array2::zeros((groups.len() + directions.ncols(), length));
        let values = rows.as_slice_mut().expect("a new array is dense");
        (values.par_chunks_mut(length).zip(&groups)).for_each(|(row, group)| {
            let crops = group.iter().map(|example| example.crop);
            (described.mean(crops, recipe.tuned, &normaliser) * &weights).assign_to(row);
        });

        let (own, mut blended) = rows.view_mut().split_at(Axis(0), groups.len());
        if let Some(mean) = own.mean_axis(Axis(0)).filter(|_| recipe.blend) {
            let squares = own.outer_iter().map(|row| (&row - &mean).pow2().sum());
            let reach = BLEND_LENGTH * (squares.sum::<f32>() / groups.len() as f32).sqrt();
            for (mut row, direction) in blended.outer_iter_mut().zip(directions.columns()) {
                let direction: Array1<f32> = &direction / &weights;
                row.assign(&(&direction * (reach / direction.dot(&direction).sqrt()) + &mean));
            }
        }
        Ok(Self {
            normaliser,
            weights,
            rows,
            heads: groups.iter().map(|group| group[0]).collect(),
        })
    }

    /// The rows with their labels. A blended direction is a person with one row, and a row with no
    /// known camera has one of its own.
    pub fn samples(&self) -> Samples<'_> {
        let by = |label: fn(&Example) -> Option<usize>| {
            let rows = 0..self.rows.nrows();
            Classes::new(rows.map(|row| self.heads.get(row).and_then(label).ok_or(row)))
        };
        Samples::new(self.rows.view(), by(|e| Some(e.person)), by(|e| e.camera))
    }

    /// Fits a method to [`Self::samples`]. The result takes normalised descriptors, unweighted.
    pub fn fit(&self, samples: &Samples, recipe: &Recipe) -> Result<Projection, FitError> {
        let people = Classes::new(self.heads.iter().map(|head| head.person)).count();
        if people < 2 {
            return Err(FitError::TooFewPeople { people });
        }
        let mut projection = metric::fit(recipe.method, samples, &recipe.settings)?;
        if let Some(stage) = &mut projection.linear {
            stage.weights *= &self.weights.view().insert_axis(Axis(1));
        }
        Ok(projection)
    }
}

fn fit_normaliser(described: &Described, examples: &[Example]) -> Normaliser {
    let step = examples.len().div_ceil(NORMALISER_CROPS).max(1);
    let length = described.descriptor().len();
    let mut rows = Array2::zeros((examples.len().div_ceil(step), length));
    let values = rows.as_slice_mut().expect("a new array is dense");
    (values
        .par_chunks_mut(length)
        .zip(examples.par_iter().step_by(step)))
    .for_each(|(row, example)| row.copy_from_slice(&described.row(example.crop)));
    Normaliser::fit(described.descriptor(), rows.view())
}

/// At most `limit` groups, each of one person and camera. A person with at least two crops gets at
/// least two groups.
fn group(examples: &[Example], by_track: bool, limit: usize) -> Vec<Vec<Example>> {
    let people = Classes::new(examples.iter().map(|example| example.person)).members();
    let with_at_most = |per_camera: usize| {
        let groups = people.iter().flat_map(|members| {
            let (mut units, mut counts) = (HashMap::new(), HashMap::new());
            let mut groups = BTreeMap::<_, Vec<Example>>::new();
            for example in members.iter().map(|&member| examples[member]) {
                let unit = example.track.filter(|_| by_track).ok_or(example.crop);
                let ordinal = *units.entry((example.camera, unit)).or_insert_with(|| {
                    let count = counts.entry(example.camera).or_insert(0_usize);
                    *count += 1;
                    *count
                });
                let key = (example.camera, (ordinal - 1) % per_camera);
                groups.entry(key).or_default().push(example);
            }
            let mut groups = Vec::from_iter(groups.into_values());
            if let [only] = &mut groups[..]
                && only.len() > 1
            {
                let later = only.split_off(only.len() / 2);
                groups.push(later);
            }
            groups
        });
        groups.collect::<Vec<_>>()
    };
    let mut attempts = [usize::MAX, 64, 16, 8, 4, 3, 2]
        .into_iter()
        .map(with_at_most);
    attempts
        .find(|groups| groups.len() <= limit)
        .unwrap_or_else(|| {
            let mut groups = with_at_most(1);
            if groups.len() > limit {
                tracing::warn!(
                    "training on the first {limit} of {} people's views",
                    groups.len()
                );
                groups.truncate(limit);
            }
            groups
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a crop's person; the digits below are its camera and its track.
    fn grouped(by_track: bool, limit: usize) -> Vec<Vec<usize>> {
        let (people, cameras, tracks) = (b"aaaaaabbbbc", b"11111211111", b"11223455556");
        let example = |crop: usize| Example {
            crop,
            person: people[crop].into(),
            camera: Some(cameras[crop].into()),
            track: Some(tracks[crop].into()),
        };
        let groups = group(&Vec::from_iter((0..11).map(example)), by_track, limit);
        groups
            .iter()
            .map(|group| group.iter().map(|e| e.crop).collect())
            .collect()
    }

    #[test]
    fn a_track_is_one_row_unless_it_is_all_there_is_of_a_person() {
        let expected: [&[usize]; 7] = [&[0, 1], &[2, 3], &[4], &[5], &[6, 7], &[8, 9], &[10]];
        assert_eq!(grouped(true, 100), expected);
        assert_eq!(grouped(false, 100).len(), 11);
    }

    #[test]
    fn too_many_rows_are_pooled_before_anyone_is_left_out() {
        for limit in 5..11 {
            let groups = grouped(false, limit);
            assert!(
                groups.len() <= limit && groups.concat().len() == 11,
                "{groups:?}"
            );
        }
        assert_eq!(grouped(false, 4).concat(), Vec::from_iter(0..10));
    }
}
