//! What sends crops on a drawn site where a track has few of them.

use super::optics::Optics;
use super::people::{Pass, People};
use super::rng::Rng;
use super::shot::Shot;

/// Turns passes into the crops that one kind of producer would send.
pub struct Producer<'a> {
    optics: Optics<'a>,
    /// It sends one crop a track; it says when a track ends.
    snapshots: bool,
    ends: bool,
    /// The probability that it gives a track the id of the camera's last.
    pub reuse: f32,
    /// Each track's camera, start and end, and its crops.
    tracks: Vec<(usize, f64, f64, Vec<Shot>)>,
}

impl<'a> Producer<'a> {
    pub fn draw(people: &'a People, cameras: usize, plain: f32, rng: &mut Rng) -> Self {
        Self {
            optics: Optics::draw(people, cameras, rng.chance(plain), rng),
            snapshots: rng.chance(0.3),
            ends: rng.chance(0.3),
            reuse: rng.sometimes(0.1, 0.0, 0.3),
            tracks: Vec::new(),
        }
    }

    /// It sends every crop as the model embedded it, and gives each track an id of its own.
    pub fn plain(people: &'a People, rng: &mut Rng) -> Self {
        Self {
            optics: Optics::draw(people, people.cameras.len(), true, rng),
            snapshots: false,
            ends: false,
            reuse: 0.0,
            tracks: Vec::new(),
        }
    }

    /// Shows a person on a camera, with the crops of a pass that is moved to begin at `start`.
    pub fn show(&mut self, person: usize, camera: usize, pass: &Pass, start: f64, rng: &mut Rng) {
        let (look, light) = (self.optics.person(person), self.optics.light(camera, rng));
        let crops = if self.snapshots {
            &pass.crops[pass.crops.len() / 2..][..1]
        } else {
            &pass.crops
        };
        let time = |seconds: f64| start + seconds - pass.start();
        let shot = |(seconds, change): &(f64, Vec<f32>)| {
            let embedding = self.optics.see(&look, change, &light, rng);
            Shot::new(person, camera, time(*seconds), embedding, light.quality)
        };
        let shots = crops.iter().map(shot).collect();
        self.tracks.push((camera, start, time(pass.end()), shots));
    }

    pub fn finish(mut self, rng: &mut Rng) -> Vec<Shot> {
        self.tracks.sort_by(|a, b| {
            (a.0, a.1)
                .partial_cmp(&(b.0, b.1))
                .expect("times are numbers")
        });
        let (mut all, mut id, mut free_from) = (Vec::new(), 0, 0.0);
        for (_, start, end, mut shots) in self.tracks {
            id += usize::from(start <= free_from || !rng.chance(self.reuse));
            free_from = end;
            if let Some(last) = shots.last_mut() {
                last.crop.end = self.ends;
            }
            all.extend(shots.into_iter().map(|shot| shot.tracked(id, None)));
        }
        all
    }
}
