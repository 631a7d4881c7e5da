//! A calibration from people whom the model that embedded them had not seen.

use std::collections::BTreeMap;

use super::recording::{Recording, Sighting};
use super::search::{Labelled, fit_rule};
use super::transits::transits;
use crate::dataset::{LabelledSet, Row};
use crate::domain::Progress;
use crate::identity::{Settings, separation};
use crate::model::Calibration;
use crate::training::HeldOut;

/// The rule is fitted to this many crops of a fold at most, which bounds the time it takes.
const MAX_CROPS: usize = 10_000;

/// Any labelled set gives the model's separation. Streams give the rule and the transits too.
pub fn calibrate(sets: &[LabelledSet], folds: &[HeldOut], progress: &dyn Progress) -> Calibration {
    let labelled = folds.iter().map(|fold| {
        let examples = fold.examples.iter().zip(&fold.embeddings);
        examples
            .map(|(example, embedding)| (example.person, example.camera, embedding))
            .collect()
    });
    let mut calibration = Calibration {
        separation: separation(labelled),
        ..Calibration::default()
    };
    let streams = streams(sets, folds);
    if streams.is_empty() {
        return calibration;
    }
    let settings = Settings::default();
    let outcomes: Vec<_> = streams
        .iter()
        .map(|s| s.recording.replay(&settings, &calibration))
        .collect();
    let passes = streams.iter().zip(&outcomes).flat_map(|(stream, outcome)| {
        outcome
            .passes
            .iter()
            .map(|pass| (pass, stream.people[pass.crops[0]]))
    });
    calibration.transits = transits(passes, settings.retention);
    calibration.rule = Some(fit_rule(&streams, &calibration, progress));
    calibration
}

/// Each fold's part of each set that is a stream.
fn streams(sets: &[LabelledSet], folds: &[HeldOut]) -> Vec<Labelled> {
    let rows = sets.iter().enumerate().flat_map(|(number, set)| {
        (0..set.items.len()).map(move |item| Some((number, &set.stream.as_ref()?.rows[item])))
    });
    let rows: Vec<Option<(usize, &Row)>> = rows.collect();
    let mut parts = BTreeMap::<_, (Vec<_>, Vec<_>, Vec<_>)>::new();
    for (number, fold) in folds.iter().enumerate() {
        for (place, example) in fold.examples.iter().enumerate().take(MAX_CROPS) {
            let Some((set, row)) = rows[example.crop] else {
                continue;
            };
            let (sightings, embeddings, people) = parts.entry((number, set)).or_default();
            sightings.push(Sighting::of(row, fold.qualities[place]));
            embeddings.push(fold.embeddings[place].clone());
            people.push(example.person);
        }
    }
    let labelled = |(sightings, embeddings, people): (Vec<_>, Vec<_>, _)| Labelled {
        recording: Recording::new(&sightings, embeddings),
        people,
    };
    parts.into_values().map(labelled).collect()
}
