//! Fits NK3ML to the sketches of the identities that reidd is sure of.
//!
//! The settings are those that did best on the later part of Market-1501's training stream, when
//! fitted to the earlier part.

use std::collections::{HashMap, HashSet};

use ndarray::{Array2, ArrayView2, Axis};

use super::{KeptTrack, LearnError};
use crate::domain::Flag;
use crate::metric::{self, Classes, Method, Samples, Settings};
use crate::model::{Addition, Provenance};

/// A track less likely than this to belong to its identity teaches nothing.
const SURE: f32 = 0.7;
/// Fitting holds two or three square matrices of this many rows, at 8 bytes an entry.
const MAX_ROWS: usize = 3600;
/// The most tracks of one identity in the training set.
const MAX_OF_ONE: usize = 16;
const RELAXATION: f64 = 2.0;
/// The matcher evens out each camera's axes itself, so here the strongest are favoured.
const WHITENING: f64 = -0.3;
const DIMENSIONS: usize = 128;
const ANCHORS: usize = 320;
const KERNEL_WIDTH: f64 = 16.0;
/// The added values spread this many times as far as the model's own. More weight finds no more
/// people, and makes links come true less often than stated.
const WEIGHT: f32 = 1.0;

/// The latest sound and sure tracks of those who were seen on two cameras or more.
pub fn training_set<'a>(tracks: impl Iterator<Item = &'a KeptTrack>) -> Vec<&'a KeptTrack> {
    let tracks = Vec::from_iter(tracks);
    let mut first_tracks = HashMap::new();
    for track in &tracks {
        first_tracks.entry(track.identity).or_insert(track.key);
    }
    let is_sound = |track: &&KeptTrack| {
        let quality = track.means.quality;
        let is_sure = match track.probability {
            Some(probability) => probability >= SURE,
            // The others were linked to the first, so it is used only beside one that is sure.
            None => first_tracks[&track.identity] == track.key,
        };
        is_sure && !quality.has(Flag::CutOff) && !quality.has(Flag::Colourless)
    };
    let (mut training_set, mut seen) = (Vec::new(), HashMap::<_, (usize, HashSet<_>)>::new());
    for track in tracks.into_iter().rev().filter(is_sound) {
        let (count, cameras) = seen.entry(track.identity).or_default();
        if *count < MAX_OF_ONE {
            *count += 1;
            cameras.insert(&track.camera);
            training_set.push(track);
        }
    }
    training_set.retain(|track| seen[&track.identity].1.len() >= 2);
    training_set.truncate(MAX_ROWS);
    training_set
}

fn matrix(rows: impl ExactSizeIterator<Item = Vec<f32>>) -> Array2<f32> {
    let count = rows.len();
    let values = Vec::from_iter(rows.flatten());
    Array2::from_shape_vec((count, values.len() / count.max(1)), values)
        .expect("one model gives rows of one length")
}

/// The root mean square distance of some rows from their mean.
fn spread(rows: ArrayView2<f32>) -> f32 {
    rows.var_axis(Axis(0), 0.0).sum().sqrt()
}

/// Training embeddings lie far closer together than unseen ones will, so the held-out `strangers`
/// set the scale.
pub fn fit(
    training_set: &[&KeptTrack],
    strangers: &[KeptTrack],
    name: &str,
) -> Result<Addition, LearnError> {
    let mut rows = matrix(training_set.iter().map(|track| track.means.sketch.unit()));
    let normaliser = Addition::normaliser(rows.view());
    let normalise = |rows: &mut Array2<f32>| {
        for mut row in rows.outer_iter_mut() {
            normaliser.apply(row.as_slice_mut().expect("a new array is dense"));
        }
    };
    normalise(&mut rows);
    let people = Classes::new(training_set.iter().map(|track| track.identity));
    let provenance = Provenance {
        method: Method::Nk3ml.to_string(),
        data: vec![format!("{name} (self-labelled)")],
        crops: training_set
            .iter()
            .map(|track| track.means.crops as usize)
            .sum(),
        people: people.count(),
        settings: [("relaxation".to_owned(), RELAXATION.to_string())].into(),
    };
    let settings = Settings {
        relaxation: RELAXATION,
        kernel_width: KERNEL_WIDTH,
        whitening: WHITENING,
        dimensions: Some(DIMENSIONS),
        anchors: Some(ANCHORS),
        ..Settings::default()
    };
    let cameras = Classes::new(training_set.iter().map(|track| &track.camera));
    let mut projection = metric::fit(
        Method::Nk3ml,
        &Samples::new(rows.view(), people, cameras),
        &settings,
    )
    .map_err(LearnError::Fit)?;

    if strangers.len() > 1 {
        let own = matrix(strangers.iter().map(|track| track.means.embedding.unit()));
        let mut sketches = matrix(strangers.iter().map(|track| track.means.sketch.unit()));
        normalise(&mut sketches);
        let added = projection.apply(sketches.view());
        let gain = WEIGHT * spread(own.view()) / spread(added.view());
        let kernel = projection.kernel.as_mut().expect("NK3ML ends in a kernel");
        kernel.coefficients *= gain;
        kernel.offset *= gain;
    }
    Addition::assemble(normaliser, &projection, provenance).map_err(LearnError::Model)
}
