//! Carries the gallery over to a model that shares the first values of its embeddings with the last.

use std::collections::HashMap;

use super::{Editor, Record};
use crate::domain::TrackKey;
use crate::identity::gallery::vector::{Direction, length, normalise, scale};
use crate::identity::gallery::{Looks, View};

pub struct Rewrite {
    /// How many values stay, and how many there are to be in all.
    pub shared: usize,
    pub dimensions: usize,
    /// The values that follow each track's shared ones, once those are at unit length. A track
    /// that is not here gets zeroes.
    pub added: HashMap<TrackKey, Vec<f32>>,
    /// A camera that is not here learns its look afresh.
    pub looks: Looks,
}

impl Rewrite {
    /// A track's vector under the new model, at the length that it had.
    fn of(&self, track: TrackKey, old: &[f32]) -> Vec<f32> {
        let mut values = old[..self.shared].to_vec();
        normalise(&mut values);
        values.extend(self.added.get(&track).into_iter().flatten());
        values.resize(self.dimensions, 0.0);
        normalise(&mut values);
        scale(&mut values, length(old));
        values
    }
}

impl Editor {
    pub fn rewrite(&mut self, mut rewrite: Rewrite) {
        for slot in Vec::from_iter(self.gallery.tracks.keys()) {
            let track = self.track_mut(slot);
            let (key, samples) = (track.key, &mut track.samples);
            let recent = samples
                .recent
                .iter_mut()
                .map(|sample| &mut sample.direction);
            for direction in recent.chain([&mut track.appearance.direction]) {
                *direction = Direction::of(&rewrite.of(key, &direction.unit()));
            }
            if !samples.earlier.values.is_empty() {
                samples.earlier.values = rewrite.of(key, &samples.earlier.values);
            }
        }
        for camera in self.gallery.camera_indexes() {
            for colourless in [false, true] {
                let name = (self.gallery[camera].id.clone(), colourless);
                let look = rewrite.looks.0.remove(&name).unwrap_or_default();
                *self.look_mut(View { camera, colourless }) = look;
            }
        }
        self.gallery.dimensions = Some(rewrite.dimensions);
        self.journal.note(Record::Counters);
        (0..self.gallery.zones.len()).for_each(|zone| self.pool_looks(zone));
    }
}
