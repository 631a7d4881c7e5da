//! Trials: which crops of a labelled set are trained on, which are probes, and which the gallery.
//!
//! Distractors are always in the gallery and never trained on. A tested crop with no role is both a
//! probe and in the gallery.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use super::table::read_text;
use super::{DatasetError, Fault, LabelledSet, Place, Role};

/// One trial, as indices into the set's items.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Split {
    pub train: Vec<usize>,
    pub probes: Vec<usize>,
    pub gallery: Vec<usize>,
}

impl LabelledSet {
    /// One trial for each line of a file that lists the training people. Lines that begin with `#`
    /// are comments. A number may have lost its leading zeros, as spreadsheets do to them.
    pub fn splits_from(&self, file: &Path) -> Result<Vec<Split>, DatasetError> {
        let (place, people) = (Place::of(file), self.people());
        let exact: HashSet<&str> = people.iter().copied().collect();
        let mut by_number = HashMap::<u64, Vec<&str>>::new();
        for person in people {
            if let Ok(number) = person.parse() {
                by_number.entry(number).or_default().push(person);
            }
        }
        let find = |name: &str| {
            let numbered = || {
                by_number
                    .get(&name.parse().ok()?)
                    .filter(|all| all.len() == 1)
            };
            let found = exact.get(name).or_else(|| numbered()?.first());
            found.copied().ok_or_else(|| Fault::UnknownPerson {
                person: name.chars().take(64).collect(),
                data: self.place.file.to_path_buf(),
            })
        };
        let mut splits = Vec::new();
        for (line, number) in read_text(&place)?.lines().zip(1..) {
            let mut names = Vec::new();
            // Spaces separate names too, unless they are part of one.
            for field in line.split([',', ';', '\t']) {
                match field.trim().trim_matches('"') {
                    name if exact.contains(name) => names.push(name),
                    several => names.extend(several.split_whitespace()),
                }
            }
            if names
                .first()
                .is_none_or(|name| name.starts_with('#') && !exact.contains(name))
            {
                continue;
            }
            let training: Result<_, _> = names.into_iter().map(find).collect();
            let split = training.and_then(|training| self.split(&training));
            splits.push(split.map_err(|fault| place.at(number).error(fault))?);
        }
        if splits.is_empty() {
            return Err(place.error(Fault::NoTrials));
        }
        Ok(splits)
    }

    /// The one trial that the role `train` gives.
    pub fn split_by_role(&self) -> Result<Split, DatasetError> {
        let trained = self
            .items
            .iter()
            .filter(|item| item.role == Some(Role::Train));
        let training: HashSet<&str> = trained.filter_map(|item| item.person.as_deref()).collect();
        for item in &self.items {
            if let (Some(person), Some(Role::Probe | Role::Gallery)) = (&item.person, item.role)
                && training.contains(person.as_str())
            {
                let person = person.clone();
                return Err(item.place.error(Fault::TrainedAndTested { person }));
            }
        }
        self.split(&training)
            .map_err(|fault| self.place.error(fault))
    }

    /// Trials that each train on a seeded random half of the people.
    pub fn random_halves(&self, trials: usize, seed: u64) -> Result<Vec<Split>, DatasetError> {
        let (mut people, mut rng) = (self.people(), ChaCha8Rng::seed_from_u64(seed));
        people.sort_unstable();
        let trial = |_| {
            people.shuffle(&mut rng);
            let training = people[..people.len() / 2].iter().copied().collect();
            self.split(&training)
                .map_err(|fault| self.place.error(fault))
        };
        (0..trials).map(trial).collect()
    }

    /// A closed set: each person's first images are trained on and form the gallery, and the rest
    /// are probes.
    pub fn closed_split(&self, first: usize) -> Result<Split, DatasetError> {
        let (mut split, mut counts) = (Split::default(), HashMap::<&str, usize>::new());
        for (index, item) in self.items.iter().enumerate() {
            let Some(person) = &item.person else {
                split.gallery.push(index);
                continue;
            };
            let count = counts.entry(person).or_default();
            *count += 1;
            if *count <= first {
                split.train.push(index);
                split.gallery.push(index);
            } else {
                split.probes.push(index);
            }
        }
        for item in &self.items {
            if let Some(person) = item.person.clone()
                && let images = counts[person.as_str()]
                && images <= first
            {
                return Err(item.place.error(Fault::TooFewImages {
                    person,
                    images,
                    first,
                }));
            }
        }
        if counts.len() < 2 {
            let (training, tested) = (counts.len(), counts.len());
            return Err(self.place.error(Fault::TooFewPeople { training, tested }));
        }
        Ok(split)
    }

    fn split(&self, training: &HashSet<&str>) -> Result<Split, Fault> {
        let (mut split, mut tested) = (Split::default(), HashSet::new());
        for (index, item) in self.items.iter().enumerate() {
            match item.person.as_deref() {
                None if item.role == Some(Role::Train) => {}
                None => split.gallery.push(index),
                Some(person) if training.contains(person) => split.train.push(index),
                Some(person) => {
                    tested.insert(person);
                    if item.role != Some(Role::Gallery) {
                        split.probes.push(index);
                    }
                    if item.role != Some(Role::Probe) {
                        split.gallery.push(index);
                    }
                }
            }
        }
        match (training.len(), tested.len()) {
            (2.., 2..) => Ok(split),
            (training, tested) => Err(Fault::TooFewPeople { training, tested }),
        }
    }
}
