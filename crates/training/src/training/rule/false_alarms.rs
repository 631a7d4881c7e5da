//! A detector's brief mistakes: a box on a bag, a shadow, or part of a group. They are no one.

use super::rng::Rng;
use super::shot::Shot;
use crate::domain::BoundingBox;
use crate::identity::vector::add_scaled;

/// The person that a false alarm shows.
pub const NO_ONE: usize = usize::MAX;
/// Where there are any, one comes for between this many crops of people.
const CROPS_APART: (f32, f32) = (200.0, 2000.0);
const MOST_CROPS: usize = 15;
const STEP_SECONDS: f32 = 0.2;

/// Adds some to a site whose crops come from a tracker. Each appears beside someone, and looks about
/// as much like them as a stranger does.
pub fn add(shots: &mut Vec<Shot>, rng: &mut Rng) {
    let (real, mut alarms) = (&shots[..], Vec::new());
    for number in 0..(real.len() as f32 / rng.scale(CROPS_APART.0, CROPS_APART.1)).round() as usize
    {
        let beside = &rng.pick(real).crop;
        let mut look = beside.embedding.as_slice().to_vec();
        add_difference(&mut look, 1.0, real, rng);
        let position = beside.position.map(|place| near(place, rng));
        for step in 0..rng.count(1, MOST_CROPS) {
            let (mut crop, mut seen) = (beside.clone(), look.clone());
            add_difference(&mut seen, 0.3, real, rng);
            crop.track = format!("false-{number}").parse().ok();
            crop.time = beside.time.shifted(step as f32 * STEP_SECONDS);
            (crop.embedding, crop.position, crop.end) = (seen.into(), position, false);
            alarms.push(Shot {
                person: NO_ONE,
                crop,
            });
        }
    }
    shots.extend(alarms);
    shots.sort_by_key(|shot| shot.crop.time);
}

/// Adds a multiple of the difference between two of the site's crops.
fn add_difference(values: &mut [f32], factor: f32, shots: &[Shot], rng: &mut Rng) {
    for factor in [factor, -factor] {
        add_scaled(values, factor, rng.pick(shots).crop.embedding.as_slice());
    }
}

fn near(place: BoundingBox, rng: &mut Rng) -> BoundingBox {
    let (height, size) = (place.h as f32, rng.between(0.4, 1.1));
    BoundingBox {
        x: place.x + (0.5 * height * rng.normal()) as i32,
        y: place.y + (0.2 * height * rng.normal()) as i32,
        w: (size * place.w as f32).max(1.0) as u32,
        h: (size * height).max(1.0) as u32,
    }
}
