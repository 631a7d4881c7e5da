//! Asking what reports and quality figures need to know of a track that has ended.

use super::Decider;
use crate::identity::evidence::Extent;
use crate::identity::gallery::TrackSlot;
use crate::identity::policy::{Census, Question, Weighed, Weighing, probability};
use crate::identity::review::{CountEvidence, Review};

impl Decider {
    /// Notes what the store needs for its reports.
    pub(super) fn note_count_evidence(&mut self, slot: TrackSlot, weighing: &Weighing) {
        if self.reviews.is_some() && !self.gallery()[slot].is_open() {
            let [novelty, elsewhere] =
                Question::CENSUS.map(|question| self.ask_census(question, slot, weighing));
            let count_evidence = CountEvidence { novelty, elsewhere };
            self.count_evidence
                .push((self.gallery()[slot].key, count_evidence));
        }
    }

    /// It must follow [`Self::note_count_evidence`] for the same track.
    pub(super) fn note_review(&mut self, slot: TrackSlot, weighing: &Weighing) {
        if let (Some(reviews), Some((_, count_evidence))) =
            (&mut self.reviews, self.count_evidence.last())
        {
            reviews.extend(Review::of(
                self.editor.gallery(),
                slot,
                weighing,
                count_evidence.elsewhere,
            ));
        }
    }

    /// `weighing` is what the track has just been decided by.
    fn ask_census(&mut self, question: Question, slot: TrackSlot, weighing: &Weighing) -> f32 {
        let gallery = self.editor.gallery();
        let identity = gallery[slot].identity.expect("it has just been decided");
        let is_own = |answer: &Weighed| answer.candidate.is_now(gallery, identity);
        let inputs = Census::inputs(weighing, &Extent::of(gallery, slot, identity), is_own);
        let answer = probability(self.rule.ask(question, &inputs));
        self.transcript.track(&self.editor, question, slot, inputs);
        answer
    }
}
