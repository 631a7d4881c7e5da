//! The role of a single host or a hub: observations go to the matcher, and its events and changes
//! go to the draft.

use std::collections::BTreeSet;

use super::commit::OpenSpan;
use super::draft::Draft;
use super::input::{Context, Mode};
use super::learner::Learner;
use super::output::{Accepted, Outcome};
use super::rejection::Rejection;
use super::role::{Observed, Progress, Role};
use super::stored::Stored;
use super::{Setup, SetupError};
use crate::domain::{
    CameraId, EventKind, Occurrence, Skew, SteadyTime, Timestamp, TrackId, TrackKey,
};
use crate::identity::{EmbeddingError, Matcher, Receipt};
use crate::presence::{Presence, Sighting};
use crate::quality::Sample;

pub struct Matching {
    pub matcher: Matcher,
    pub learner: Learner,
    pub presence: Presence,
    mode: Mode,
    /// The tracks that items have joined since the last commit.
    joined: BTreeSet<TrackKey>,
}

impl Matching {
    pub fn restore(
        setup: &Setup,
        draft: &mut Draft,
        stored: &dyn Stored,
    ) -> Result<Self, SetupError> {
        let (model, settings) = (&setup.model, &setup.settings);
        let mut matcher = stored.matcher(settings.matcher.clone(), model.calibration())??;
        let is_replay = setup.mode == Mode::Replay;
        let presence = Presence::restore(
            settings.presence.clone(),
            stored.presence()?,
            &matcher,
            is_replay,
        )?;
        let mut learner = Learner::new(setup);
        let kept = stored.model_checksum()?;
        if kept.as_deref() == Some(model.checksum()) {
            learner.restore(&mut matcher, stored)?;
        } else {
            if kept.is_some() {
                matcher.expire_all_for_new_model();
            }
            draft.commit.model = Some((model.checksum().to_owned(), model.to_bytes()));
            draft.require_commit();
        }
        matcher.forget_departed();
        // The store may be a backup, whose seed has since drawn ids that were published.
        // Another model decides otherwise, so a replay with it must not repeat the ids.
        let of_model =
            u64::from_str_radix(&model.checksum()[..16], 16).expect("it is a SHA-256 in hex");
        matcher.reseed(setup.seed ^ of_model);
        learner.set_enabled(settings.learning, &mut matcher, draft, stored)?;
        Ok(Self {
            matcher,
            learner,
            presence,
            mode: setup.mode,
            joined: BTreeSet::new(),
        })
    }

    pub fn tick(&mut self, context: &Context, draft: &mut Draft) {
        for camera in &context.newly_behind {
            self.matcher.hold_tracks(camera);
        }
        let now = context.now.for_matcher();
        self.presence.advance(now, &self.matcher, context.skew);
        self.matcher.tick_beside(now, &context.backlogs);
        self.collect(draft);
    }

    /// Ends every track and every visit, as a recording ends.
    pub fn end_all(&mut self, draft: &mut Draft) {
        self.matcher.end_all_tracks();
        self.collect(draft);
        let events = self.presence.end_all(&self.matcher);
        self.publish(events, draft);
    }

    /// Moves the matcher's events and reviews to the draft.
    pub fn collect(&mut self, draft: &mut Draft) {
        self.collect_after(None, draft);
    }

    fn collect_after(&mut self, sighting: Option<Sighting>, draft: &mut Draft) {
        let (events, assessments) = (self.matcher.take_events(), self.matcher.take_assessments());
        let events = self
            .presence
            .follow(sighting, events, assessments, &self.matcher);
        self.publish(events, draft);
        for review in self.matcher.take_reviews() {
            self.learner.note_review(&review, draft);
            draft.samples.push(Sample::Review(review));
        }
    }

    fn publish(&mut self, events: Vec<Occurrence>, draft: &mut Draft) {
        for mut event in events {
            if let EventKind::TrackEnded(track) = &event.kind {
                self.learner.end_track(track);
            }
            self.learner.note_event(&event, draft);
            move_to_host_time(&mut event, draft.commit.times.skew);
            draft.commit.events.push(event);
        }
    }

    /// Completes the draft's commit with all that has changed since the last.
    pub fn save(&mut self, draft: &mut Draft) {
        let commit = &mut draft.commit;
        self.learner.save(&mut commit.learning);
        let changes = self.matcher.take_changes().into_iter();
        commit.records = changes.map(|change| (change.key, change.value)).collect();
        commit.presence = self.presence.take_changes(commit.times.skew);
        commit.embeddings = self.matcher.take_past();
        commit
            .count_evidence
            .extend(self.matcher.take_count_evidence());
        commit.times.tick = SteadyTime::from_matcher(self.matcher.watermark());
        if self.mode == Mode::Replay {
            commit.times.now = commit.times.tick;
        }

        // No event gives the times of an open track, so they go with commits that are made anyway.
        let mut tracks = std::mem::take(&mut self.joined);
        let decisions = commit
            .events
            .iter()
            .filter_map(|event| event.kind.decision());
        tracks.extend(decisions.map(|decision| decision.track_key));
        for track_key in tracks {
            if let Some((first, last)) = self.matcher.open_span(track_key) {
                commit.spans.push(OpenSpan {
                    track_key,
                    first: commit.times.skew.matcher_to_host(first),
                    last: commit.times.skew.matcher_to_host(last),
                    still_at: self.matcher.still_at(track_key),
                });
            }
        }
        // Time that passes with no one in view is not worth a write of its own.
        if draft.will_write() {
            draft.commit.presence.occupancy = self.presence.take_occupancy_totals();
        }
    }

    /// Returns the sighting that joined a track, if any did.
    fn show(
        &mut self,
        observed: Observed,
        progress: Progress,
    ) -> Result<Option<Sighting>, Rejection> {
        let reached = progress.reached.map(SteadyTime::for_matcher);
        if let (Mode::Replay, Some(time)) = (self.mode, reached) {
            self.presence.advance(time, &self.matcher, Skew::ZERO);
            self.matcher.tick(time);
        }
        let (camera, time, last_seen, position, ends) = match &observed {
            Observed::Crop(crop, _) => (
                &crop.camera,
                crop.time,
                crop.last_seen,
                crop.position,
                crop.end,
            ),
            Observed::SignOfLife(sign) => (&sign.camera, sign.time, None, sign.position, false),
            Observed::End { camera, time, .. } => (camera, *time, None, None, true),
        };
        let camera = camera.clone();
        if ends {
            self.presence.see_end(&camera);
        }
        let shown = match progress.backlog {
            Some(id) => (self.matcher).in_backlog(id, reached, |matcher| show(matcher, observed)),
            None => show(&mut self.matcher, observed),
        };
        let receipt = shown.map_err(|unfit| Rejection::Other {
            reason: "bad_embedding",
            message: unfit.to_string(),
        })?;
        Ok(receipt.map(|receipt| Sighting {
            camera,
            receipt,
            time,
            last_seen,
            position,
        }))
    }
}

impl Role for Matching {
    fn timestamp(&self, time: SteadyTime, _: Skew) -> Timestamp {
        time.for_matcher()
    }

    fn take(&mut self, mut observed: Observed, progress: Progress, draft: &mut Draft) -> Outcome {
        let (mut to_keep, mut warmth) = (None, None);
        if let Observed::Crop(observation, extras) = &mut observed {
            to_keep = self.learner.prepare(observation, extras.sketch.take());
            warmth = extras.warmth;
        }
        let (sighting, mut accepted) = (self.show(observed, progress)?, Accepted::default());
        if let Some(Sighting { receipt, .. }) = &sighting {
            let track = receipt.track_key;
            self.joined.insert(track);
            (accepted.track, accepted.identity) =
                (Some((receipt.track.clone(), track)), receipt.identity);
            if let Some(crop) = to_keep {
                self.learner.keep(track, crop);
            }
            if let Some(warmth) = warmth {
                draft.samples.push(Sample::Warmth { track, warmth });
            }
        }
        // At once, so that what is kept of a cut track does not depend on when commits fall.
        self.collect_after(sighting, draft);
        Ok(accepted)
    }

    fn see_frame(&mut self, camera: &CameraId, size: (u32, u32)) {
        self.presence.see_frame(camera, size);
    }

    fn track_id(&self, key: TrackKey) -> Option<TrackId> {
        self.matcher.track_id(key)
    }
}

fn show(matcher: &mut Matcher, observed: Observed) -> Result<Option<Receipt>, EmbeddingError> {
    match observed {
        Observed::Crop(observation, _) => matcher.observe(observation).map(Some),
        Observed::SignOfLife(sign) => Ok(matcher.keep_alive(sign)),
        Observed::End { camera, track, .. } => {
            matcher.end_track(&camera, &track);
            Ok(None)
        }
    }
}

/// Moves every time in one of the matcher's events from the steady timeline to the host clock.
fn move_to_host_time(event: &mut Occurrence, skew: Skew) {
    event.time = skew.matcher_to_host(event.time);
    match &mut event.kind {
        EventKind::TrackEnded(track) => {
            track.first = skew.matcher_to_host(track.first);
            track.last = skew.matcher_to_host(track.last);
        }
        EventKind::CameraSilent(silence) | EventKind::CameraResumed(silence) => {
            silence.since = skew.matcher_to_host(silence.since);
        }
        _ => {}
    }
}
