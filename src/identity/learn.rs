//! What the matcher learns from its own decisions, and when.
//!
//! Appearance is learnt as a track ends. Transits wait for its review, since what follows a
//! track often shows who it was. Both count every candidate by its probability, so a link that was
//! too unsure to report still teaches a little.

use super::appearance::View;
use super::ballot::Ballot;
use super::cameras::CameraIndex;
use super::gallery::TrackSlot;
use super::graph::Node;
use super::track::Stage;
use super::{Matcher, Part};

/// A candidate less likely than this teaches nothing about transits.
const NEGLIGIBLE: f32 = 0.02;

impl Matcher {
    /// Learns from a track that has all its crops.
    pub(super) fn learn_appearance(&mut self, slot: TrackSlot, ballot: &Ballot) {
        let view = View::of(self.gallery.track(slot));
        if self.uses(Part::Scales) {
            self.scales.learn(view, ballot.tallies());
        }

        // A look is of people, not of visits: someone who passes all day goes into it once.
        let siblings = self
            .gallery
            .owner(slot)
            .map(|owner| self.gallery.identity(owner));
        let counted = siblings
            .into_iter()
            .flat_map(|owner| &owner.tracks)
            .any(|&other| {
                let other = self.gallery.track(other);
                View::of(other) == view && !other.is_open()
            });
        if !counted && self.uses(Part::Centring) {
            let track = self.gallery.track_mut(slot);
            track.awaits_edition = Some(self.appearance.edition(view).number);
            self.appearance.enlist(track);
            self.appearance.learn_if_due(&self.gallery, view);
        }
    }

    /// Drops what was learnt of a camera's pictures.
    pub(super) fn forget_appearance(&mut self, camera: CameraIndex) {
        for colourless in [false, true] {
            self.appearance.reset(View { camera, colourless });
            self.scales.reset(View { camera, colourless });
        }
    }

    /// Reviews a track, and learns from where its person came from.
    pub(super) fn settle(&mut self, slot: TrackSlot) {
        self.gallery.track_mut(slot).stage = Stage::Settled;
        let ballot = self.decide(slot);
        let track = self.gallery.track(slot);
        let origins: Vec<_> = (ballot.candidates.iter())
            .filter(|candidate| candidate.probability > NEGLIGIBLE)
            .filter_map(|candidate| {
                let previous = self.gallery.track(candidate.previous?);
                Some((
                    previous.camera,
                    track.transit_from(previous),
                    candidate.probability,
                ))
            })
            .collect();
        if self.uses(Part::Transits) {
            self.graph.learn(track.camera, &origins);
        }
        self.gallery
            .owner(slot)
            .inspect(|&owner| self.question_misfit(slot, owner));
        self.gallery.owner(slot).inspect(|&owner| self.trim(owner));
    }

    /// Starts a camera that nothing has been learnt of from the transits that came with the model.
    pub(super) fn seed_transits(&mut self, camera: CameraIndex) {
        if !self.graph.node(camera).is_blank() || !self.uses(Part::Transits) {
            return;
        }
        let id = &self.cameras.get(camera).id;
        if let Some(known) = self.transits.iter().find(|known| known.camera == *id) {
            let node = Node::known(known, |to| self.cameras.find_or_add(to));
            self.graph.set_node(camera, node);
        }
    }
}
