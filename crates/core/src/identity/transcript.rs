//! The questions put to the rule, written down so that a better one can be fitted to the true answers.

use super::apply::Editor;
use super::evidence::{Continuation, Pair};
use super::gallery::TrackSlot;
use super::policy::{Competition, FloorMerge, Question, Rule, Weighing};
use crate::domain::{Timestamp, TrackKey};

pub struct Asked {
    pub question: Question,
    pub values: Vec<f32>,
    pub own: Vec<TrackKey>,
    pub theirs: Vec<TrackKey>,
    /// Of a question about a place in a track: the time of the last crop before it.
    pub until: Option<Timestamp>,
    /// Whether the own track has had no decision yet.
    pub first: bool,
    /// The number of events that were waiting to be taken.
    pub events: usize,
}

/// It holds `None`, and costs nothing, unless the rule is being fitted.
#[derive(Default)]
pub struct Transcript(pub Option<Vec<Asked>>);

impl Transcript {
    fn write(
        &mut self,
        editor: &Editor,
        question: Question,
        sets: [&[TrackSlot]; 2],
        values: impl FnOnce() -> Vec<f32>,
    ) -> Option<&mut Asked> {
        let asked = self.0.as_mut()?;
        let [own, theirs] =
            sets.map(|set| set.iter().map(|&slot| editor.gallery()[slot].key).collect());
        asked.push(Asked {
            question,
            values: values(),
            own,
            theirs,
            until: None,
            first: editor.gallery()[sets[0][0]].identity.is_none(),
            events: editor.journal.events.len(),
        });
        asked.last_mut()
    }

    /// Writes down a question about one track.
    pub fn track(
        &mut self,
        editor: &Editor,
        question: Question,
        track: TrackSlot,
        values: Vec<f32>,
    ) {
        self.write(editor, question, [&[track], &[]], || values);
    }

    /// Writes down a merge or a split.
    pub fn pair(
        &mut self,
        editor: &Editor,
        rule: &Rule,
        question: Question,
        sets: [&[TrackSlot]; 2],
        pair: &Pair,
    ) {
        self.write(editor, question, sets, || pair.values());
        if self.0.is_some()
            && let Some(inputs) = FloorMerge::inputs(rule, question, pair)
        {
            self.write(editor, Question::FloorMerge, sets, || inputs);
        }
        self.geometry(editor, sets, &Competition::NONE, pair);
    }

    fn geometry(
        &mut self,
        editor: &Editor,
        sets: [&[TrackSlot]; 2],
        competition: &Competition,
        pair: &Pair,
    ) {
        if self.0.is_some()
            && let Some(inputs) = competition.inputs(pair)
        {
            self.write(editor, Question::Geometry, sets, || inputs);
        }
    }

    pub fn weighing(&mut self, editor: &Editor, track: TrackSlot, weighing: &Weighing) {
        self.write(editor, Question::New, [&[track], &[]], || {
            weighing.asked.clone()
        });
        if let Some(asked) = &weighing.asked_on_floor {
            self.write(editor, Question::FloorNew, [&[track], &[]], || {
                asked.clone()
            });
        }
        for answer in &weighing.answers {
            let sets = [&[track], &answer.candidate.tracks[..]];
            self.write(editor, Question::Link, sets, || {
                answer.candidate.evidence.values()
            });
            self.write(editor, Question::Choice, sets, || answer.asked.clone());
            if let Some(asked) = &answer.asked_on_floor {
                self.write(editor, Question::FloorChoice, sets, || asked.clone());
                self.geometry(
                    editor,
                    sets,
                    &answer.competition,
                    &answer.candidate.evidence,
                );
            }
        }
    }

    /// Writes down a question about a place in a track.
    pub fn place(
        &mut self,
        editor: &Editor,
        question: Question,
        about: &Continuation,
        values: impl FnOnce() -> Vec<f32>,
    ) {
        if let Some(asked) = self.write(editor, question, [&[about.track], &[]], values) {
            asked.until = Some(editor.gallery()[about.track].samples.recent[about.place - 1].until);
        }
    }
}
