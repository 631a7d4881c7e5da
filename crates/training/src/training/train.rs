//! `reidd train`: fits a model, and scores it on people that a model like it has not seen.
//!
//! Training people fall far closer together than strangers ever will. So the people are dealt into
//! two folds, each fold is embedded by a model fitted to the other, and the score comes from those
//! embeddings. The model itself is then fitted to everyone.

use std::collections::HashSet;

use super::design::Design;
use super::recipe::{all_streams, can_blend};
use super::{Described, Example, Recipe, TrainingError};
use crate::dataset::{Item, LabelledSet};
use crate::descriptor::Descriptor;
use crate::domain::{Embedding, Progress};
use crate::metric::{Classes, Method};
use crate::model::{Calibration, Model, Provenance};

/// One fold of people, embedded by a model that was fitted to the other fold.
pub struct HeldOut {
    /// In their original order.
    pub examples: Vec<Example>,
    pub embeddings: Vec<Embedding>,
}

/// A model, with the folds that it is scored on.
pub struct Trained {
    pub model: Model,
    /// Empty if there were too few people to hold any out.
    pub folds: Vec<HeldOut>,
}

/// Trains on every set. The same name in two sets is two people, or two cameras.
pub fn train(
    sets: &[LabelledSet],
    descriptor: &Descriptor,
    recipe: &Recipe,
    progress: &dyn Progress,
) -> Result<Trained, TrainingError> {
    if recipe.blend && !can_blend(descriptor, recipe.method) {
        return Err(TrainingError::CannotBlend);
    }
    let (mut items, mut examples) = (Vec::<Item>::new(), Vec::new());
    for set in sets {
        let start = items.len();
        let tracks = (set.stream.as_ref()).map(|stream| {
            let tracks = Classes::new(stream.rows.iter().map(|row| &row.track));
            move |crop: usize| {
                stream.rows[crop]
                    .track
                    .as_ref()
                    .map(|_| tracks.labels()[crop])
            }
        });
        // A stream's unlabelled crops may show its labelled people, so they are no distractors.
        let distractors = recipe.tuned && set.stream.is_none();
        let usable = |example: &Example| distractors || set.items[example.crop].person.is_some();
        examples.extend(
            Example::of(&set.items)
                .into_iter()
                .filter(usable)
                .map(|e| Example {
                    crop: start + e.crop,
                    person: start + e.person,
                    camera: e.camera.map(|camera| start + camera),
                    track: tracks.as_ref().and_then(|track_of| track_of(e.crop)),
                }),
        );
        items.extend_from_slice(&set.items);
    }
    let described = Described::read_as_served(descriptor, &items, recipe.tuned, progress)?;
    let names = sets.iter().map(LabelledSet::name).collect();
    let model = fit_model(&described, &examples, recipe, names, progress)?;
    let folds = held_out(&described, &examples, recipe, all_streams(sets), progress)?;
    let transits = super::site::true_transits(sets);
    let model = model.with_calibration(Calibration {
        transits,
        ..Calibration::default()
    });
    Ok(Trained { model, folds })
}

/// Fits a model with the default calibration. `data` names the training data.
pub fn fit_model(
    described: &Described,
    examples: &[Example],
    recipe: &Recipe,
    mut data: Vec<String>,
    progress: &dyn Progress,
) -> Result<Model, TrainingError> {
    let people = HashSet::<usize>::from_iter(examples.iter().map(|e| e.person)).len();
    let (method, crops) = (recipe.method, examples.len());
    progress.begin(
        &format!("Fitting {method} to {crops} crops of {people} people"),
        3,
    );
    let design = Design::new(described, examples, recipe)?;
    let samples = design.samples();
    progress.advance(1);
    if method != Method::None {
        samples.gram();
    }
    progress.advance(1);
    let projection = design
        .fit(&samples, recipe)
        .map_err(|cause| TrainingError::Fit {
            method,
            data: data.join(", "),
            cause,
        })?;
    progress.advance(1);
    if recipe.blend {
        let bundled = Model::bundled();
        data.extend(
            bundled
                .provenance()
                .data
                .iter()
                .map(|name| format!("{name} (blended)")),
        );
    }
    let provenance = Provenance {
        method: method.to_string(),
        data,
        crops,
        people,
        settings: recipe.summary(),
    };
    Ok(Model::assemble(
        described.descriptor().clone(),
        design.normaliser.clone(),
        &projection,
        Calibration::default(),
        provenance,
    )?)
}

/// Two folds of people, or fewer where the other fold is too small to fit a model to. With
/// `in_order` they are the earlier and the later people, so that each fold keeps a stream's traffic.
fn held_out(
    described: &Described,
    examples: &[Example],
    recipe: &Recipe,
    in_order: bool,
    progress: &dyn Progress,
) -> Result<Vec<HeldOut>, TrainingError> {
    let people = Classes::new(examples.iter().map(|example| example.person));
    let run = if in_order {
        people.count().div_ceil(2)
    } else {
        1
    };
    let part = |fold: usize| -> Vec<Example> {
        let labelled = examples.iter().zip(people.labels());
        labelled
            .filter_map(|(&e, person)| (person / run % 2 == fold).then_some(e))
            .collect()
    };
    let mut folds = Vec::new();
    for (examples, others) in [(part(0), part(1)), (part(1), part(0))] {
        let model = match fit_model(described, &others, recipe, Vec::new(), progress) {
            Err(TrainingError::Fit { .. }) => continue,
            outcome => outcome?,
        };
        let crops = Vec::from_iter(examples.iter().map(|example| example.crop));
        folds.push(HeldOut {
            examples,
            embeddings: described.embed(&model, &crops, progress),
        });
    }
    Ok(folds)
}
