//! Keeps what learning needs of each track, orders fits, and switches between learnt models.
//!
//! A switch rewrites the gallery's vectors, so no identity expires. It is one commit with its event.

use super::commit::{LearningChanges, SavedModels};
use super::draft::Draft;
use super::fitting::{FitOrder, FitResult, ModelSwitch};
use super::input::Settings;
use super::output::{Declined, Effect, RequestError};
use super::rejection::Rejection;
use super::stored::{ReadError, Stored};
use super::{Setup, SetupError};
use crate::domain::{
    Embedding, EventKind, ModelChange, ModelChangeReason, Observation, Occurrence, Sketch,
    TrackKey, TrackSummary,
};
use crate::identity::{Matcher, Review, Rewrite};
use crate::learning::{
    Accumulator, Attempted, CropFeatures, Learnt, Link, MAX_TRACKS, Models, Preparation, State,
};
use crate::model::{Addition, Model};

pub struct Learner {
    pub state: State,
    pub models: Models,
    /// Work that was begun in an earlier generation may rest on someone since erased, or on a model
    /// since given up. It is dropped.
    pub generation: u64,
    pub is_fitting: bool,
    is_enabled: bool,
    /// As configured.
    model: Model,
    accumulator: Accumulator,
    /// As last committed.
    saved: State,
    /// The tracks kept when the latest fit began. Any that come meanwhile count towards the next.
    tracks_at_start: u64,
}

impl Learner {
    /// One that has learnt nothing.
    pub fn new(setup: &Setup) -> Self {
        Self {
            state: State::default(),
            models: Models::default(),
            generation: setup.seed,
            is_fitting: setup.fit_is_running,
            is_enabled: false,
            model: setup.model.clone(),
            accumulator: Accumulator::default(),
            saved: State::default(),
            tracks_at_start: 0,
        }
    }

    pub fn restore(
        &mut self,
        matcher: &mut Matcher,
        stored: &dyn Stored,
    ) -> Result<(), SetupError> {
        let learning = stored.learning()?;
        let read = |bytes: Option<Vec<u8>>| {
            let read = bytes.map(|bytes| Addition::from_bytes(&bytes, self.model.descriptor()));
            (read.transpose()).map_err(|cause| SetupError::KeptModel { cause })
        };
        self.models = Models {
            current: read(learning.models.current)?,
            previous: read(learning.models.previous)?,
        };
        self.calibrate(self.models.current.as_ref(), matcher);
        self.saved = learning.state.clone();
        self.state = learning.state;
        for (key, _) in matcher.track_keys().filter(|(_, is_open)| *is_open) {
            if let Some(means) = stored.track_means(key)? {
                self.accumulator.resume(key, &means);
            }
        }
        Ok(())
    }

    /// Once learning is off, nothing of it stays. The store's pruning deletes the sketches.
    pub fn set_enabled(
        &mut self,
        enabled: bool,
        matcher: &mut Matcher,
        draft: &mut Draft,
        stored: &dyn Stored,
    ) -> Result<(), ReadError> {
        self.is_enabled = enabled;
        if enabled {
            return Ok(());
        }
        self.accumulator = Accumulator::default();
        if self.state != State::default() {
            let preparation = Preparation::new(&stored.kept_tracks(MAX_TRACKS)?, None);
            self.reset(preparation, matcher, draft, stored)?;
            self.state = State::default();
            draft.require_commit();
        }
        Ok(())
    }

    /// Turns an embedding of the configured model into one of the model in force.
    pub fn extend(&self, embedding: &mut Embedding, sketch: Option<&Sketch>) {
        if let Some(addition) = &self.models.current {
            *embedding = addition.extend(embedding.as_slice(), sketch);
        }
    }

    /// Readies an observation for the matcher. Gives what to [`keep`](Self::keep) of it.
    pub fn prepare(&self, crop: &mut Observation, sketch: Option<Sketch>) -> Option<CropFeatures> {
        let sketch = sketch.filter(|_| self.is_enabled);
        let to_keep = (sketch.clone())
            .map(|sketch| CropFeatures::new(crop.time, crop.quality, &crop.embedding, sketch));
        self.extend(&mut crop.embedding, sketch.as_ref());
        to_keep
    }

    pub fn keep(&mut self, track: TrackKey, crop: CropFeatures) {
        self.accumulator.add(track, crop);
    }

    pub fn end_track(&mut self, track: &TrackSummary) {
        self.state.tracks += u64::from(self.accumulator.end(track));
    }

    pub fn note_review(&self, review: &Review, draft: &mut Draft) {
        if self.is_enabled {
            draft.commit.learning.links.extend(Link::of_review(review));
        }
    }

    pub fn note_event(&self, event: &Occurrence, draft: &mut Draft) {
        if self.is_enabled {
            draft.commit.learning.links.extend(Link::of_event(event));
        }
    }

    pub fn save(&mut self, changes: &mut LearningChanges) {
        changes.tracks = self.accumulator.take_changes();
        if self.state != self.saved {
            self.saved = self.state.clone();
            changes.state = Some(self.state.clone());
        }
    }

    /// Drops any fit or switch that is being prepared.
    pub fn next_generation(&mut self) {
        self.generation = self.generation.wrapping_add(1);
    }

    pub fn pin(&mut self, pinned: bool) {
        self.state.pinned = pinned;
        self.next_generation();
    }

    pub fn order_fit_if_due(&mut self, settings: &Settings, draft: &mut Draft) {
        let state = &self.state;
        if !self.is_enabled || self.is_fitting || state.pinned || state.tracks_to_go() > 0 {
            return;
        }
        (self.is_fitting, self.tracks_at_start) = (true, state.tracks);
        let through = state.current.as_ref().map(|learnt| learnt.fitted_through);
        draft.effects.push(Effect::Fit(Box::new(FitOrder {
            generation: self.generation,
            model: self.model.clone(),
            present: self.models.current.clone().zip(through),
            settings: settings.matcher.clone(),
        })));
    }

    pub fn finish_fit(
        &mut self,
        result: FitResult,
        matcher: &mut Matcher,
        draft: &mut Draft,
        stored: &dyn Stored,
    ) -> Result<(), ReadError> {
        self.is_fitting = false;
        if result.generation != self.generation {
            return Ok(());
        }
        let (time, taken) = (draft.host_time(), result.winner.is_some());
        let reason = result.reason.clone();
        draft.effects.push(Effect::FitJudged { taken, reason });
        self.state.tracks_tried = self.tracks_at_start;
        self.state.last_attempt = Some(Attempted {
            time,
            taken,
            reason: result.reason,
            verdict: result.verdict,
        });
        if let Some(winner) = result.winner {
            let learnt = Learnt {
                checksum: winner.checksum,
                time,
                people: winner.addition.provenance().people,
                fitted_through: winner.fitted_through,
            };
            self.rewrite_gallery(Some(&winner.addition), winner.preparation, matcher, stored)?;
            self.put_in_force(
                Some((learnt, winner.addition)),
                ModelChangeReason::Learnt,
                draft,
            );
        }
        Ok(())
    }

    pub fn switch(
        &mut self,
        switch: ModelSwitch,
        matcher: &mut Matcher,
        draft: &mut Draft,
        stored: &dyn Stored,
    ) -> Result<(), RequestError> {
        if switch.generation != self.generation {
            return Err(Declined::from(Rejection::Busy).into());
        }
        if switch.revert {
            let addition = self.models.previous.clone();
            self.rewrite_gallery(addition.as_ref(), switch.preparation, matcher, stored)?;
            let previous = self.state.previous.clone().zip(addition);
            self.put_in_force(previous, ModelChangeReason::Reverted, draft);
            // Or the next fit would undo it.
            self.state.pinned = true;
        } else {
            self.reset(switch.preparation, matcher, draft, stored)?;
        }
        Ok(())
    }

    /// Goes back to the configured model, and drops both learnt ones.
    fn reset(
        &mut self,
        preparation: Preparation,
        matcher: &mut Matcher,
        draft: &mut Draft,
        stored: &dyn Stored,
    ) -> Result<(), ReadError> {
        if self.models.current.is_some() {
            self.rewrite_gallery(None, preparation, matcher, stored)?;
            self.put_in_force(None, ModelChangeReason::Reset, draft);
        }
        self.next_generation();
        (self.state.previous, self.models.previous) = (None, None);
        draft.commit.learning.models = Some(SavedModels::default());
        Ok(())
    }

    /// Carries the gallery over to another learnt model, or with `None` to the configured one.
    fn rewrite_gallery(
        &self,
        addition: Option<&Addition>,
        Preparation { looks, mut added }: Preparation,
        matcher: &mut Matcher,
        stored: &dyn Stored,
    ) -> Result<(), ReadError> {
        if let Some(addition) = addition {
            // The preparation could not know the tracks that are open, or have ended since.
            for (key, _) in matcher.track_keys() {
                if added.contains_key(&key) {
                    continue;
                }
                let means = match self.accumulator.means(key) {
                    Some(open) => Some(open),
                    None => stored.track_means(key)?,
                };
                added.insert(
                    key,
                    addition.values(means.as_ref().map(|means| &means.sketch)),
                );
            }
        }
        let shared = self.model.dimensions();
        matcher.rewrite(Rewrite {
            shared,
            dimensions: shared + addition.map_or(0, Addition::dimensions),
            added,
            looks,
        });
        self.calibrate(addition, matcher);
        Ok(())
    }

    /// The configured model may be a site model too, as `reidd adapt` writes.
    fn calibrate(&self, learnt: Option<&Addition>, matcher: &mut Matcher) {
        matcher.calibrate(learnt.is_some() || self.model.calibration().has_addition);
    }

    /// Records and announces the model that the gallery has just been rewritten for.
    fn put_in_force(
        &mut self,
        next: Option<(Learnt, Addition)>,
        reason: ModelChangeReason,
        draft: &mut Draft,
    ) {
        self.next_generation();
        let (learnt, addition) = next.unzip();
        let (state, models) = (&mut self.state, &mut self.models);
        state.previous = std::mem::replace(&mut state.current, learnt);
        models.previous = std::mem::replace(&mut models.current, addition);
        draft.commit.shorten_embeddings = Some(self.model.dimensions());
        draft.commit.learning.models = Some(SavedModels {
            current: models.current.as_ref().map(Addition::to_bytes),
            previous: models.previous.as_ref().map(Addition::to_bytes),
        });
        let [from, to] = [&state.previous, &state.current].map(|learnt| match learnt {
            Some(learnt) => learnt.checksum.clone(),
            None => self.model.checksum().to_owned(),
        });
        draft.emit(
            None,
            EventKind::ModelChanged(ModelChange::new(from, to, reason)),
        );
    }
}
