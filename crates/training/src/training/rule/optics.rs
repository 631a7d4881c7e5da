//! How one drawn site sees its people: its cameras' looks, and the kind of model that it runs.
//!
//! Many sites see the real embeddings as they are. The others stand for what the training data
//! lacks: other cameras, better and worse models, uniforms, fashions and flagged crops.

use super::people::People;
use super::rng::Rng;
use crate::domain::{Flag, Quality};
use crate::identity::vector::{add_scaled, length, normalise, scale};

pub struct Optics<'a> {
    pub people: &'a People,
    /// What every embedding shares.
    shared: Vec<f32>,
    /// How much of a person's mean shows, and of a direction that is theirs alone.
    person: f32,
    signature: f32,
    wardrobe: Wardrobe,
    /// How much shows of what differs between their crops.
    change: f32,
    /// The lengths of isotropic noise: for each pass, and for each crop.
    grain: [f32; 2],
    /// A factor for each coordinate, as a whitened model has.
    stretch: Vec<f32>,
    cameras: Vec<Camera>,
    seed: u64,
}

/// Where many dress alike, as in dark winter coats.
struct Wardrobe {
    /// The people whose looks are copied.
    outfits: Vec<usize>,
    /// The share of people who copy one, and how much of their own look remains.
    share: f32,
    own: f32,
}

struct Camera {
    offset: Vec<f32>,
    /// The directions in which its light and background vary from pass to pass.
    axes: [Vec<f32>; 2],
    /// The share of its passes that have this flag.
    flag: (Flag, f32),
}

/// How one pass before one camera differs from any other.
pub struct Light {
    offset: Vec<f32>,
    pub quality: Quality,
}

fn random_direction(dimensions: usize, rng: &mut Rng) -> Vec<f32> {
    let mut direction = Vec::from_iter((0..dimensions).map(|_| rng.normal()));
    normalise(&mut direction);
    direction
}

fn add_noise(values: &mut [f32], length: f32, rng: &mut Rng) {
    if length > 0.0 {
        add_scaled(values, length, &random_direction(values.len(), rng));
    }
}

impl<'a> Optics<'a> {
    /// With `plain`, the embeddings stay as the model gave them.
    pub fn draw(people: &'a People, cameras: usize, plain: bool, rng: &mut Rng) -> Self {
        let (dimensions, odd) = (people.mean.len(), f32::from(!plain));
        let (mut person, mut signature, mut change, mut shared) =
            (1.0, 0.0, 1.0, people.mean.clone());
        let (mut grain, mut casts, mut used) = ([0.0; 2], 1.0, dimensions);
        match rng.between(0.0, odd) {
            // A model that spreads people, and its errors, evenly over its coordinates.
            0.8.. => {
                (person, signature, change) = (0.0, 1.0, rng.sometimes(0.3, 0.0, 0.8));
                grain = [rng.sometimes(0.6, 0.0, 0.9), rng.scale(0.05, 1.0)];
                (casts, used) = (rng.sometimes(0.6, 0.0, 4.0), rng.count(8, 2 * dimensions));
                scale(&mut shared, rng.sometimes(0.4, 0.0, 2.0));
            }
            // A better model, and pictures that hardly change.
            0.6.. => (person, signature) = (rng.between(0.8, 1.8), rng.sometimes(0.7, 0.1, 0.9)),
            0.44.. => (signature, change) = (rng.sometimes(0.5, 0.3, 1.0), rng.scale(0.03, 0.8)),
            // Uniforms.
            0.32.. => {
                change = rng.scale(0.1, 1.0);
                person = change * rng.between(0.0, 0.8);
                add_scaled(&mut shared, 1.0, &rng.pick(&people.all).mean);
            }
            _ => {}
        }
        scale(&mut shared, 1.0 - rng.sometimes(0.3 * odd, 0.0, 1.0));
        add_scaled(
            &mut shared,
            rng.sometimes(0.25 * odd, 0.3, 2.0),
            &random_direction(dimensions, rng),
        );

        let whitening = rng.sometimes(0.3 * odd, 0.2, 0.8);
        let spread = |place: usize| {
            length(&Vec::from_iter(
                people.all.iter().map(|person| person.mean[place]),
            ))
        };
        let spreads: Vec<_> = (0..dimensions).map(|place| spread(place) + 1e-6).collect();
        let mut stretch: Vec<_> = spreads
            .iter()
            .map(|spread| spread.powf(-whitening))
            .collect();
        stretch
            .iter_mut()
            .skip(used)
            .for_each(|factor| *factor = 0.0);
        let after = Vec::from_iter(spreads.iter().zip(&stretch).map(|(a, b)| a * b));
        scale(&mut stretch, length(&spreads) / length(&after));

        let (offsets, axes) = (
            rng.sometimes(0.7 * odd, 0.0, 0.9),
            rng.sometimes(0.5 * odd, 0.0, 0.5),
        );
        let flagged = rng.sometimes(0.25 * odd, 0.1, 0.6);
        let camera = |number: usize| {
            let mut like_a_person = |size: f32| {
                let mut direction = rng.pick(&people.all).mean.clone();
                add_scaled(&mut direction, -1.0, &rng.pick(&people.all).mean);
                scale(&mut direction, 0.7 * size);
                direction
            };
            let (mut offset, axes) = (like_a_person(offsets), [axes; 2].map(&mut like_a_person));
            add_scaled(
                &mut offset,
                1.0,
                &people.cameras[number % people.cameras.len()],
            );
            scale(&mut offset, casts);
            let flag = *rng.pick(&[Flag::Tiny, Flag::CutOff, Flag::Colourless]);
            Camera {
                offset,
                axes,
                flag: (flag, rng.sometimes(flagged, 0.1, 1.0)),
            }
        };
        Self {
            cameras: (0..cameras).map(camera).collect(),
            wardrobe: Wardrobe {
                outfits: people.draw(rng.count(2, 30), people.all.len(), rng),
                share: rng.sometimes(0.35 * odd, 0.3, 1.0),
                own: rng.between(0.35, 0.8),
            },
            seed: rng.below(1 << 30) as u64,
            people,
            shared,
            person,
            signature,
            change,
            grain,
            stretch,
        }
    }

    /// Leaves nothing by which to tell one person from another.
    pub fn dress_alike(&mut self) {
        (self.person, self.signature) = (0.0, 0.0);
    }

    /// What stays the same of someone on every camera.
    pub fn person(&self, number: usize) -> Vec<f32> {
        let (mut look, wardrobe) = (self.own_look(number), &self.wardrobe);
        let rng = &mut Rng::new(!(self.seed << 20 | number as u64));
        if rng.chance(wardrobe.share) {
            let outfit = self.own_look(*rng.pick(&wardrobe.outfits));
            scale(&mut look, wardrobe.own);
            add_scaled(&mut look, (1.0 - wardrobe.own.powi(2)).sqrt(), &outfit);
        }
        look
    }

    fn own_look(&self, number: usize) -> Vec<f32> {
        let mut look = self.people.all[number].mean.clone();
        scale(&mut look, self.person);
        let own = random_direction(look.len(), &mut Rng::new(self.seed << 20 | number as u64));
        add_scaled(&mut look, self.signature, &own);
        look
    }

    pub fn light(&self, camera: usize, rng: &mut Rng) -> Light {
        let Camera { offset, axes, flag } = &self.cameras[camera];
        let (mut offset, mut quality) = (offset.clone(), Quality::default());
        axes.iter()
            .for_each(|axis| add_scaled(&mut offset, rng.normal(), axis));
        add_noise(&mut offset, self.grain[0], rng);
        if rng.chance(flag.1) {
            quality = quality.with(flag.0);
        }
        Light { offset, quality }
    }

    /// The embedding of a person, changed as one real crop is.
    pub fn see(&self, person: &[f32], change: &[f32], light: &Light, rng: &mut Rng) -> Vec<f32> {
        let mut values = light.offset.clone();
        add_noise(&mut values, self.grain[1], rng);
        // A flagged crop shows less of the person. Without colour, half of the coordinates say nothing.
        let shown = if light.quality == Quality::default() {
            1.0
        } else {
            0.8
        };
        add_scaled(&mut values, shown, person);
        add_scaled(&mut values, self.change, change);
        let colourless = light.quality.has(Flag::Colourless);
        for (place, value) in values.iter_mut().enumerate() {
            let kept = if colourless && place % 2 == 1 {
                self.people.all[0].mean[place]
            } else {
                *value
            };
            *value = self.shared[place] + self.stretch[place] * kept;
        }
        values
    }
}
