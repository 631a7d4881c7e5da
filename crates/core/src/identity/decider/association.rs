//! When the association solver runs, and which decisions are made again after it.

use super::Decider;
use crate::identity::association;
use crate::identity::gallery::{CameraIndex, Stage, TrackSlot};
use crate::identity::settings::MatcherPart;

/// A settled track is decided again once the probability of a predecessor has changed by this much.
const WORTH_A_REVISIT: f32 = 0.2;
/// One solution leads to at most this many such decisions, the greatest changes first.
const MOST_REVISITS: usize = 24;

impl Decider {
    /// An open track's appearance keeps changing, so it is associated again at each decision. On a
    /// camera with a floor map, once is enough.
    pub(super) fn needs_association(&self, slot: TrackSlot) -> bool {
        let track = &self.gallery()[slot];
        track.association.is_none() || track.is_open() && !self.is_on_mapped_camera(slot)
    }

    /// Finds a track's predecessors, by what is known of it so far.
    pub(super) fn associate(&mut self, slot: TrackSlot) {
        let association = association::associate(self.editor.gallery(), &mut self.vectors, slot);
        self.editor.place_track(slot, association);
    }

    pub(super) fn solve_if_due(&mut self, camera: CameraIndex) {
        if association::is_due(self.gallery(), camera) {
            self.solve(camera);
        }
    }

    /// Solves each zone that has any new track, as at the end of a recording.
    pub fn solve_all(&mut self) {
        for camera in self.gallery().camera_indexes() {
            if self.gallery().unsolved(camera).next().is_some() {
                self.solve(camera);
            }
        }
    }

    fn solve(&mut self, camera: CameraIndex) {
        self.vectors.trim();
        let Some(solution) = association::solve(self.editor.gallery(), &mut self.vectors, camera)
        else {
            return;
        };
        let mut changed = self.editor.keep_solution(camera, solution);
        if !self.uses(MatcherPart::Revisions) {
            return;
        }
        let gallery = self.gallery();
        changed.retain(|&(slot, change)| {
            let track = &gallery[slot];
            change >= WORTH_A_REVISIT
                && track.stage == Stage::Settled
                && !gallery.is_of_another_time(track)
        });
        changed.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (slot, _) in changed.into_iter().take(MOST_REVISITS) {
            self.decide(slot);
        }
    }
}
