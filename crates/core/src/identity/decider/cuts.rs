//! Cutting a track that has switched person.

use super::Decider;
use crate::domain::{EndReason, Timestamp};
use crate::identity::evidence::{Companions, Continuation, colour_changed, everyone_changed};
use crate::identity::gallery::TrackSlot;
use crate::identity::policy::{FloorCut, Question};
use crate::identity::settings::MatcherPart;

/// An open track is compared with those on other cameras once in this many samples.
const SAMPLES_BETWEEN: u32 = 3;
/// On a camera with a map, the part after a cut is at least this long.
const SHORTEST_SECONDS: f64 = 0.8;
/// If the last crop is this much more like the earlier part than the later part is, the person was only
/// hidden for a moment.
const RECOVERY: f32 = 0.35;
/// The uncertainty, in seconds, of the time of a change of light.
const SETTLING_SECONDS: f32 = 0.3;

impl Decider {
    /// Cuts a track whose switch has lasted this many seconds, and gives the track that goes on.
    pub(super) fn cut_if_switched(&mut self, slot: TrackSlot, lasted: f64) -> Option<TrackSlot> {
        if !self.uses(MatcherPart::Cuts) {
            return None;
        }
        if let Some(time) = colour_changed(&self.gallery()[slot]) {
            self.restart_look(slot, time);
        }
        let is_last_look = lasted == 0.0;
        // The last few boxes often drift onto a neighbour. Cutting there would leave a track too
        // short to identify.
        let lasted = match self.is_on_mapped_camera(slot) {
            true => lasted.max(SHORTEST_SECONDS),
            false => lasted,
        };
        let samples = self.gallery()[slot].appearance.samples;
        let compares = is_last_look || samples.is_multiple_of(SAMPLES_BETWEEN);
        let place = compares
            .then(|| self.change_of_company(slot, lasted))
            .flatten();
        let place = place.or_else(|| self.change_of_look(slot, lasted))?;
        let samples = &self.gallery()[slot].samples;
        if place == 1 && samples.earlier.count == 0 && self.is_on_mapped_camera(slot) {
            // A first box is often on a neighbour too. One crop is too little to identify, so it is
            // only left out of the track's look.
            self.restart_look(slot, samples.recent[place].time);
            return None;
        }
        let next = self.editor.cut(slot, place);
        self.enforce_limits(slot);
        self.close(slot, Some(next), Some(EndReason::Switched));
        self.decide(next);
        Some(next)
    }

    fn change_of_company(&mut self, slot: TrackSlot, lasted: f64) -> Option<usize> {
        let gallery = self.editor.gallery();
        let track = &gallery[slot];
        let companions = Companions::of(gallery, track);
        let place = companions.clearest_change(track, lasted)?;
        let change = Continuation::at_place(gallery, &mut self.vectors, slot, place);
        self.floor_agrees(&change, &companions).then_some(place)
    }

    fn change_of_look(&mut self, slot: TrackSlot, lasted: f64) -> Option<usize> {
        let change =
            Continuation::at_change(self.editor.gallery(), &mut self.vectors, slot, lasted)?;
        let has_recovered = change.continuity.latest > change.continuity.likeness + RECOVERY;
        if has_recovered || !self.cuts(Question::Cut, &change, change.values()) {
            return None;
        }
        let (gallery, track) = (self.gallery(), &self.gallery()[slot]);
        let time = track.samples.recent[change.place].time;
        if everyone_changed(gallery, slot, time) {
            for open in Vec::from_iter(gallery[track.camera].open.values().copied()) {
                self.restart_look(open, time.shifted(SETTLING_SECONDS));
            }
            return None;
        }
        let companions = Companions::of(gallery, track);
        self.floor_agrees(&change, &companions)
            .then_some(change.place)
    }

    /// After a change of light, a track is known by how it looks in the new one. Otherwise the change
    /// would go on looking like a switch.
    fn restart_look(&mut self, slot: TrackSlot, time: Timestamp) {
        self.editor.restart_look(slot, time);
        self.vectors.forget(slot);
    }

    /// Whether a cut stands once geometry is weighed too. With no companions, it does.
    fn floor_agrees(&mut self, change: &Continuation, companions: &Companions) -> bool {
        let Some(parting) = companions.parting(change.place) else {
            return true;
        };
        let gallery = self.editor.gallery();
        let witness = companions.witness(&gallery[change.track], change.place);
        let theirs = witness.and_then(|(other, time)| {
            Continuation::at_time(gallery, &mut self.vectors, other, time)
        });
        let inputs = FloorCut::inputs(&self.rule, &parting, change, theirs.as_ref());
        self.cuts(Question::FloorCut, change, inputs)
    }

    fn cuts(&mut self, question: Question, change: &Continuation, inputs: Vec<f32>) -> bool {
        let cuts = self.policy().cuts(question, &inputs);
        self.transcript
            .place(&self.editor, question, change, || inputs);
        cuts
    }
}
