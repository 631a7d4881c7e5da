//! A camera's look of few people could give one of them away: a look of one is that person's
//! embedding. So it must not outlive them. When one leaves the gallery, by expiry or erasure, it is
//! made again from those who remain.

use std::collections::{BTreeSet, HashSet};

use super::Editor;
use crate::domain::Timestamp;
use crate::identity::gallery::{CameraIndex, IdentitySlot, Look, Track, View};

/// A look of this many people identifies none of them, so it is not rebuilt.
const ANONYMOUS: f32 = 16.0;

fn views(camera: CameraIndex) -> [View; 2] {
    [false, true].map(|colourless| View { camera, colourless })
}

impl Editor {
    /// The cameras whose looks an identity may be in. Where its released tracks were is not known.
    pub(super) fn cameras_of(&self, slot: IdentitySlot) -> BTreeSet<CameraIndex> {
        let (gallery, identity) = (&self.gallery, &self.gallery[slot]);
        let mut cameras =
            BTreeSet::from_iter(identity.tracks.iter().map(|&track| gallery[track].camera));
        if identity.released > 0 {
            match cameras.first() {
                Some(&camera) => cameras.extend(&gallery.zone(camera).cameras),
                None => cameras.extend(gallery.camera_indexes()),
            }
        }
        cameras
    }

    /// Makes these cameras' small looks again, once someone whom they saw has left.
    pub(super) fn relearn_small_looks(&mut self, cameras: BTreeSet<CameraIndex>) {
        for view in cameras.into_iter().flat_map(views) {
            if self.is_small(view) {
                self.relearn(view, &self.held_units(view));
            }
        }
    }

    /// Makes again any small look that has more people than the gallery accounts for.
    pub fn forget_departed(&mut self) {
        for view in self.gallery.camera_indexes().flat_map(views) {
            if self.is_small(view) {
                let units = self.held_units(view);
                if self.gallery.look(view).people > units.len() as f32 {
                    self.relearn(view, &units);
                }
            }
        }
    }

    fn is_small(&self, view: View) -> bool {
        let people = self.gallery.look(view).people;
        people > 0.0 && people < ANONYMOUS
    }

    /// The unit vectors of the people in a look who are still in the gallery. If a person's first
    /// track has been dropped, a later one is used.
    fn held_units(&self, view: View) -> Vec<Vec<f32>> {
        let (gallery, waiting) = (&self.gallery, &self.gallery.zone(view.camera).waiting);
        let tracks = gallery
            .after(view.camera, Timestamp::MIN)
            .map(|slot| &gallery[slot]);
        let mut regulars = HashSet::new();
        let mut is_in_look = |track: &Track| match track.identity {
            Some(regular) if gallery[regular].released > 0 => {
                !track.path.is_still() && regulars.insert(regular)
            }
            _ => track.learnt && !waiting.contains(&track.key),
        };
        tracks
            .filter(|track| track.view() == view && is_in_look(track))
            .map(|track| track.appearance.direction.unit())
            .collect()
    }

    fn relearn(&mut self, view: View, units: &[Vec<f32>]) {
        let look = self.look_mut(view);
        *look = Look::default();
        if !units.is_empty() {
            look.learn(units);
        }
        self.pool_looks(self.gallery[view.camera].zone);
    }
}
