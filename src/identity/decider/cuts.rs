//! Cutting a track that has switched person.

use super::Decider;
use crate::domain::EndReason;
use crate::identity::evidence::{Companions, Continuation};
use crate::identity::gallery::TrackSlot;
use crate::identity::policy::{FloorCut, Question};
use crate::identity::settings::MatcherPart;

/// An open track is compared with those on other cameras once in so many samples.
const SAMPLES_BETWEEN: u32 = 3;
/// On a camera with a map, the part after a cut is at least this long.
const SHORTEST_SECONDS: f64 = 0.8;

impl Decider {
    /// Cuts a track whose switch has lasted so many seconds, and gives the track that goes on.
    pub(super) fn cut_if_switched(&mut self, slot: TrackSlot, lasted: f64) -> Option<TrackSlot> {
        if !self.uses(MatcherPart::Cuts) {
            return None;
        }
        let is_last_look = lasted == 0.0;
        // The last few boxes often drift onto a neighbour. By themselves they would be no one.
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
        if !self.cuts(Question::Cut, &change, change.values()) {
            return None;
        }
        let companions = Companions::of(self.gallery(), &self.gallery()[slot]);
        self.floor_agrees(&change, &companions)
            .then_some(change.place)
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
