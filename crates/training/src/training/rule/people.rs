//! The real crops that sites are drawn from.
//!
//! Each embedding is taken apart into its camera's mean, its person's mean and the rest, so that a
//! site can put the parts together in other proportions.

use std::collections::BTreeMap;

use super::rng::Rng;
use crate::identity::vector::{add_scaled, normalise};

/// A person's crops on one camera are one pass, unless they are further apart than this.
const PASS_SECONDS: f64 = 30.0;
/// A set that a network embedded is drawn this often, against one that the default features did.
const NETWORK_WEIGHT: f32 = 0.25;

/// One labelled crop. People and cameras are numbered from 0.
pub struct Labelled {
    pub person: usize,
    pub camera: usize,
    pub seconds: Option<f64>,
    pub embedding: Vec<f32>,
}

/// One person's crops on one camera.
#[derive(Clone)]
pub struct Pass {
    pub camera: usize,
    /// Each crop's time, and what is left of it without its camera and its person.
    pub crops: Vec<(f64, Vec<f32>)>,
}

impl Pass {
    pub fn start(&self) -> f64 {
        self.crops[0].0
    }

    pub fn end(&self) -> f64 {
        self.crops[self.crops.len() - 1].0
    }
}

#[derive(Clone)]
pub struct Person {
    pub mean: Vec<f32>,
    /// In order of time.
    pub passes: Vec<Pass>,
}

/// One data set.
#[derive(Clone)]
pub struct People {
    /// A data set that is embedded by several models has the same name each time.
    pub name: String,
    /// Whether a neural network embedded it.
    pub by_network: bool,
    /// Whether its times are real. If not, a pass's crops are a second apart.
    pub timed: bool,
    pub mean: Vec<f32>,
    /// What each camera adds to that mean.
    pub cameras: Vec<Vec<f32>>,
    /// Those with most passes first.
    pub all: Vec<Person>,
}

pub fn mean_of<'a>(vectors: impl IntoIterator<Item = &'a Vec<f32>>) -> Vec<f32> {
    let vectors = Vec::from_iter(vectors);
    let mut mean = vec![0.0; vectors.first().map_or(0, |first| first.len())];
    for vector in &vectors {
        add_scaled(&mut mean, (vectors.len() as f32).recip(), vector);
    }
    mean
}

impl People {
    /// Crops with times must be in their order.
    pub fn new(name: String, by_network: bool, mut crops: Vec<Labelled>) -> Self {
        crops
            .iter_mut()
            .for_each(|crop| normalise(&mut crop.embedding));
        let mean = mean_of(crops.iter().map(|crop| &crop.embedding));
        let camera_mean = |camera| {
            let own = crops.iter().filter(|crop| crop.camera == camera);
            let mut own = mean_of(own.map(|crop| &crop.embedding));
            add_scaled(&mut own, -1.0, &mean);
            own
        };
        let count = crops.iter().map(|crop| crop.camera + 1).max().unwrap_or(0);
        let cameras: Vec<_> = (0..count).map(camera_mean).collect();
        let timed = crops.iter().all(|crop| crop.seconds.is_some());
        let mut by_person = BTreeMap::<_, Vec<_>>::new();
        for mut crop in crops {
            add_scaled(&mut crop.embedding, -1.0, &mean);
            add_scaled(&mut crop.embedding, -1.0, &cameras[crop.camera]);
            by_person.entry(crop.person).or_default().push(crop);
        }
        let mut all: Vec<_> = by_person.into_values().map(Person::new).collect();
        all.sort_by_key(|person| std::cmp::Reverse(person.passes.len()));
        Self {
            name,
            by_network,
            timed,
            mean,
            cameras,
            all,
        }
    }

    /// One of the sets that suit, if any does.
    pub fn pick<'a>(
        sets: &'a [Self],
        suits: impl Fn(&Self) -> bool,
        rng: &mut Rng,
    ) -> Option<&'a Self> {
        let suitable = Vec::from_iter(sets.iter().filter(|set| suits(set)));
        let weight = |set: &&Self| if set.by_network { NETWORK_WEIGHT } else { 1.0 };
        rng.pick_weighted(&suitable, weight).copied()
    }

    /// Whether it shows how someone's crops change within one pass, which drawn video needs.
    pub fn has_long_passes(&self) -> bool {
        self.all[0].passes.iter().any(|pass| pass.crops.len() > 2)
    }

    /// This many people, none twice, from among the first `among`.
    pub fn draw(&self, count: usize, among: usize, rng: &mut Rng) -> Vec<usize> {
        let mut people = Vec::from_iter(0..among.max(count).min(self.all.len()));
        rng.shuffle(&mut people);
        people.truncate(count);
        people
    }

    pub fn any_pass(&self, rng: &mut Rng) -> &Pass {
        let person = rng.pick(&self.all);
        rng.pick(&person.passes)
    }

    /// How some crop differs from another of its pass, at the size of one crop's own change.
    pub fn any_change(&self, rng: &mut Rng) -> Vec<f32> {
        let mut change = vec![0.0; self.mean.len()];
        if let Some(pass) = (0..100)
            .map(|_| self.any_pass(rng))
            .find(|pass| pass.crops.len() > 1)
        {
            let place = rng.below(pass.crops.len() - 1);
            let size = if rng.chance(0.5) { 0.7 } else { -0.7 };
            add_scaled(&mut change, size, &pass.crops[place].1);
            add_scaled(&mut change, -size, &pass.crops[place + 1].1);
        }
        change
    }
}

impl Person {
    fn new(crops: Vec<Labelled>) -> Self {
        let mean = mean_of(crops.iter().map(|crop| &crop.embedding));
        let mut passes = Vec::<Pass>::new();
        for (place, mut crop) in crops.into_iter().enumerate() {
            add_scaled(&mut crop.embedding, -1.0, &mean);
            let seconds = crop.seconds.unwrap_or(place as f64);
            let open = |pass: &&mut Pass| {
                pass.camera == crop.camera && seconds - pass.end() <= PASS_SECONDS
            };
            match passes.iter_mut().find(open) {
                Some(pass) => pass.crops.push((seconds, crop.embedding)),
                None => passes.push(Pass {
                    camera: crop.camera,
                    crops: vec![(seconds, crop.embedding)],
                }),
            }
        }
        Self { mean, passes }
    }
}
