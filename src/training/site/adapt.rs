//! Self-training: a site model from a stream with no labels.
//!
//! The matcher links the stream, and its identities that cross cameras stand in for people. A
//! model fitted to those would only repeat them, mistakes included. So each half of the stream is
//! linked again with a model fitted to the other half, and the final model learns from the result.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::Serialize;

use super::Footage;
use super::recording::{Pass, Recording};
use super::transits::transits;
use crate::domain::{Flag, IdentityId, Progress};
use crate::identity::Settings;
use crate::metric::{Classes, Method};
use crate::model::{Calibration, Model};
use crate::training::train::can_blend;
use crate::training::{Example, Recipe, TrainingError, fit_model};

/// With fewer identities across cameras than this, a site model is no better than the bundled one.
const FEWEST_PEOPLE: usize = 30;
/// How often the halves are linked again.
const ROUNDS: usize = 2;
/// Some labels are wrong, so a person's crops are drawn together less tightly than in `train`.
const RELAXATION: f64 = 4.0;

#[derive(Debug, thiserror::Error)]
pub enum AdaptError {
    #[error(
        "there is too little to learn from: of {tracks} tracks on {cameras} cameras, {people} \
         people were followed from one camera to another, and at least {FEWEST_PEOPLE} are needed. \
         Record for longer; until then the present model serves as well"
    )]
    TooLittle {
        tracks: usize,
        cameras: usize,
        people: usize,
    },
    #[error(
        "the kept descriptors are not those of {descriptor}; leave out --model, so that the daemon's is used"
    )]
    OtherDescriptor { descriptor: String },
    #[error(transparent)]
    Training(#[from] TrainingError),
}

/// What `adapt` found in the stream.
#[derive(Debug, Serialize)]
pub struct Findings {
    pub crops: usize,
    /// Crops that could not be read.
    pub unreadable: usize,
    pub cameras: usize,
    pub tracks: usize,
    /// The identities seen on two cameras or more, which stood in for people.
    pub people: usize,
    /// The crops of those, which the model was fitted to.
    pub crops_used: usize,
    /// The busiest first.
    pub links: Vec<FoundLink>,
}

#[derive(Debug, Serialize)]
pub struct FoundLink {
    pub from: String,
    pub to: String,
    pub transits: u32,
    pub median_seconds: f32,
}

/// Tracks with the identities that the matcher gave them. Crops are numbered as in the footage.
type Linked = Vec<(Pass, IdentityId, usize)>;

struct Run<'a> {
    footage: &'a Footage,
    settings: Settings,
    recipe: Recipe,
    progress: &'a dyn Progress,
}

impl Run<'_> {
    /// Links a part of the footage, whose number keeps its identities apart from the others'.
    fn link(
        &self,
        part: usize,
        crops: Range<usize>,
        model: &Model,
        calibration: &Calibration,
    ) -> Linked {
        let embeddings =
            self.footage
                .described
                .embed(model, &Vec::from_iter(crops.clone()), self.progress);
        let recording = Recording::new(&self.footage.sightings[crops.clone()], embeddings);
        self.progress.begin("Linking", 1);
        let outcome = recording.replay(&self.settings, calibration);
        let linked = outcome.passes.into_iter().filter_map(|mut pass| {
            pass.crops.iter_mut().for_each(|crop| *crop += crops.start);
            Some((outcome.fold.identity(&pass.key)?, pass))
        });
        linked
            .map(|(identity, pass)| (pass, identity, part))
            .collect()
    }

    /// The sound crops of the identities that cross cameras.
    fn examples(&self, linked: &Linked) -> Vec<Example> {
        let sound = |crop: &usize| {
            let quality = self.footage.sightings[*crop].quality;
            !quality.has(Flag::CutOff) && !quality.has(Flag::Colourless)
        };
        let people = Classes::new(linked.iter().map(|(_, identity, part)| (identity, part)));
        let cameras = Classes::new(linked.iter().map(|(pass, ..)| &pass.camera));
        let (mut examples, mut seen_on) = (Vec::new(), HashMap::<_, HashSet<_>>::new());
        for (track, (pass, ..)) in linked.iter().enumerate() {
            let (person, camera) = (people.labels()[track], Some(cameras.labels()[track]));
            for crop in pass.crops.iter().copied().filter(sound) {
                seen_on.entry(person).or_default().insert(camera);
                examples.push(Example {
                    crop,
                    person,
                    camera,
                    track: Some(track),
                });
            }
        }
        examples.retain(|example| seen_on[&example.person].len() >= 2);
        examples
    }

    fn fit(&self, examples: &[Example]) -> Result<Model, TrainingError> {
        let data = vec![format!("{} (self-labelled)", self.footage.name)];
        fit_model(
            &self.footage.described,
            examples,
            &self.recipe,
            data,
            self.progress,
        )
    }

    fn calibration(&self, linked: &Linked) -> Calibration {
        let passes = linked
            .iter()
            .map(|(pass, identity, part)| (pass, (identity, part)));
        Calibration {
            transits: transits(passes, self.settings.retention),
            ..Calibration::default()
        }
    }
}

fn people(examples: &[Example]) -> usize {
    HashSet::<usize>::from_iter(examples.iter().map(|example| example.person)).len()
}

/// Fits a site model, starting from `base`. The settings' hard limits govern the linking.
pub fn adapt(
    footage: &Footage,
    base: &Model,
    settings: Settings,
    progress: &dyn Progress,
) -> Result<(Model, Findings), AdaptError> {
    let mut recipe = Recipe::site();
    recipe.blend = can_blend(base.descriptor(), Method::Nk3ml);
    recipe.settings.relaxation = RELAXATION;
    let run = Run {
        footage,
        settings: Settings {
            min_probability: Settings::default().min_probability,
            ..settings
        },
        recipe,
        progress,
    };

    let crops = footage.sightings.len();
    let cameras = HashSet::<_>::from_iter(footage.sightings.iter().map(|s| &s.camera)).len();
    let enough = |linked: &Linked| {
        let examples = run.examples(linked);
        match people(&examples) {
            people @ ..FEWEST_PEOPLE => Err(AdaptError::TooLittle {
                tracks: linked.len(),
                cameras,
                people,
            }),
            _ => Ok(examples),
        }
    };
    let mut linked = run.link(0, 0..crops, base, base.calibration());
    let mut examples = enough(&linked)?;
    for _ in 0..ROUNDS {
        let halves = [0..crops / 2, crops / 2..crops];
        let teachers = halves.clone().map(|half| {
            Vec::from_iter(examples.iter().copied().filter(|e| !half.contains(&e.crop)))
        });
        if teachers
            .iter()
            .any(|examples| people(examples) < FEWEST_PEOPLE)
        {
            break;
        }
        let calibration = run.calibration(&linked);
        linked.clear();
        for (part, (half, teachers)) in halves.into_iter().zip(teachers).enumerate() {
            linked.extend(run.link(part, half, &run.fit(&teachers)?, &calibration));
        }
        examples = enough(&linked)?;
    }
    let calibration = run.calibration(&linked);
    let findings = Findings {
        crops,
        unreadable: footage.unreadable,
        cameras,
        tracks: linked.len(),
        people: people(&examples),
        crops_used: examples.len(),
        links: found_links(&calibration),
    };
    Ok((run.fit(&examples)?.with_calibration(calibration), findings))
}

fn found_links(calibration: &Calibration) -> Vec<FoundLink> {
    let links = calibration.transits.iter().flat_map(|departures| {
        departures.links.iter().map(|link| FoundLink {
            from: departures.camera.to_string(),
            to: link.to.to_string(),
            transits: link.count,
            median_seconds: link.seconds[link.seconds.len() / 2],
        })
    });
    let mut links: Vec<_> = links.collect();
    links.sort_by_key(|link| std::cmp::Reverse(link.transits));
    links
}
