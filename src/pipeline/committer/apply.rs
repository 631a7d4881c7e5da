//! What each item does to the matcher, or an edge's spool, and to the open commit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::answers::Answer;
use super::odd_ids::OddId;
use super::{BACKLOG_WAIT, Committer, LIVE_WAIT, Role};
use crate::domain::{CropRef, Extras, Observation, Quality, SignOfLife, Timestamp, TrackKey};
use crate::identity::{BacklogId, EmbeddingError, Matcher, Receipt};
use crate::learning::Shown;
use crate::pipeline::clock::shifted;
use crate::pipeline::intake::Job;
use crate::pipeline::{Accepted, Mark, Observed, Once, Outcome, Payload, Rejection, lock};
use crate::store::{KeptDescriptor, KeyMark, StoreError, Thumbnail};

impl Committer {
    pub(super) fn apply(&mut self, jobs: Vec<Job>) {
        let (start, count) = (Instant::now(), jobs.len());
        for job in jobs {
            let is_live = self.shared.clock.is_some() && job.item.timing.backlog().is_none();
            let latest = start + if is_live { LIVE_WAIT } else { BACKLOG_WAIT };
            let answer = self.apply_job(job);
            self.answers.push(answer);
            self.due = Some(self.due.map_or(latest, |due| due.min(latest)));
            if self.shared.clock.is_none() && self.learns() {
                self.learn_if_due();
            }
        }
        (self.shared.board).time(|stages| stages.matching.add(count, start.elapsed()));
    }

    fn apply_job(&mut self, mut job: Job) -> Answer {
        let crop = match &job.item.payload {
            Payload::Embedded(_, quality) => Some((CropRef::default(), *quality)),
            Payload::Nothing | Payload::SignOfLife => None,
            _ => Some((job.item.crop.clone(), Quality::default())),
        };
        let sent = job.item.track.clone();
        job.item.track.take_if(|id| id.is_placeholder());
        let outcome = self.outage().and_then(|()| self.apply_once(&mut job));
        match (job.item.mark, &outcome) {
            (_, Err(rejection)) if rejection.is_temporary() => {}
            // A marked file would be deleted as read.
            (Some(Mark::File(_)), Err(Rejection::SetAside { .. })) | (None, _) => {}
            (Some(Mark::File(mark)), _) => self.commit.files.push((job.item.camera.clone(), mark)),
            (Some(Mark::Position { name, value }), _) => {
                self.commit.positions.insert(name, value);
            }
        }
        Answer {
            odd_id: OddId::find(sent, &outcome),
            outcome,
            reply: job.reply,
            camera: job.item.camera,
            crop,
            redated: job.redated,
            delay: job.delay,
            thinned: job.thinned,
        }
    }

    fn apply_once(&mut self, job: &mut Job) -> Outcome {
        let Some(once) = job.item.once else {
            return self.apply_new(job);
        };
        if let Some(repeat) = self.repeat_of(&once)? {
            return Ok(repeat);
        }
        let accepted = self.apply_new(job)?;
        let mark = KeyMark {
            expires: self.times.now + once.within,
            track: accepted.track.as_ref().map(|(_, key)| *key),
        };
        self.commit.keys.insert(once.digest, mark);
        Ok(accepted)
    }

    fn repeat_of(&mut self, once: &Once) -> Result<Option<Accepted>, Rejection> {
        let look_up = || {
            let track = match self.commit.keys.get(&once.digest) {
                Some(mark) => Some(mark.track),
                None => self.store.key(&once.digest)?,
            };
            let Some(track) = track else { return Ok(None) };
            let mut accepted = Accepted {
                repeat: true,
                ..Accepted::default()
            };
            if let Some(key) = track {
                let id = self.store.track_id(key)?.or(self.matcher.track_id(key));
                accepted.track = id.map(|id| (id, key));
                accepted.identity = self.store.identity_of(key)?;
            }
            Ok(Some(accepted))
        };
        look_up().map_err(|failure: StoreError| self.fail(failure.to_string()))
    }

    fn apply_new(&mut self, job: &mut Job) -> Outcome {
        let item = &mut job.item;
        let (camera, backlog) = (item.camera.clone(), item.timing.backlog());
        let (time, position) = (
            item.time.unwrap_or(self.matcher.watermark()),
            item.position(),
        );
        let payload = std::mem::replace(&mut item.payload, Payload::Nothing);
        // A refused item's time may be what is wrong with it.
        let moment = (!matches!(payload, Payload::Refused(_))).then_some(time);
        let moment = item.timing.queued_at().or(moment);
        let outcome = match (payload, item.track.clone()) {
            (Payload::Embedded(embedding, quality), track) => {
                let mut observation = Observation::new(camera.clone(), time, embedding);
                observation.track = track;
                observation.quality = quality;
                observation.crop = std::mem::take(&mut item.crop);
                observation.end = item.end;
                observation.position = position;
                observation.first_seen = item.first_seen;
                observation.last_seen = item.last_seen;
                let extras = std::mem::take(&mut item.extras);
                let delay = job.delay.filter(|_| item.timing.is_live());
                let outcome = self.take_crop(observation, extras, delay, backlog, moment);
                if let Ok(accepted) = &outcome {
                    if let Some((_, key)) = accepted.track {
                        self.keep_pictures(job, key, time, quality);
                    }
                    return outcome;
                }
                outcome
            }
            (payload @ (Payload::SignOfLife | Payload::Thinned), Some(track)) => {
                let sign = SignOfLife {
                    camera: camera.clone(),
                    track,
                    time,
                    position,
                    first_seen: item.first_seen,
                    thinned: matches!(payload, Payload::Thinned),
                };
                self.take(Observed::SignOfLife(sign), backlog, moment)
            }
            (Payload::SignOfLife | Payload::Thinned | Payload::Nothing, _) => {
                Ok(Accepted::default())
            }
            (Payload::Refused(rejection), _) => Err(rejection),
            (Payload::Image(_) | Payload::Pixels(_) | Payload::Vector { .. }, _) => {
                unreachable!("workers embed them")
            }
        };
        let is_final = !outcome.as_ref().is_err_and(Rejection::is_temporary);
        if let Some(track) = job.item.track.take()
            && job.item.end
            && is_final
            && self.outage().is_ok()
        {
            self.take(
                Observed::End {
                    camera,
                    track,
                    time,
                },
                backlog,
                moment,
            )?;
        }
        outcome
    }

    fn keep_pictures(
        &mut self,
        job: &mut Job,
        track_key: TrackKey,
        time: Timestamp,
        quality: Quality,
    ) {
        let time = shifted(time, -self.times.skew);
        if let Some(jpeg) = job.thumbnail.take() {
            let flagged = quality != Quality::default();
            (self.commit.thumbnails).push(Thumbnail {
                track_key,
                time,
                flagged,
                jpeg,
            });
        }
        if let Some(bytes) = job.descriptor.take() {
            let camera = job.item.camera.clone();
            (self.commit.descriptors).push(KeptDescriptor {
                camera,
                track_key,
                time,
                quality,
                bytes,
            });
        }
    }

    /// `delay` is that of a live crop that gave its own time.
    fn take_crop(
        &mut self,
        mut crop: Observation,
        extras: Extras,
        delay: Option<f64>,
        backlog: Option<BacklogId>,
        moment: Option<Timestamp>,
    ) -> Outcome {
        self.watch_crop(&crop, delay);
        if let Role::Edge(_) = self.role {
            return self.take(Observed::Crop(crop, extras), backlog, moment);
        }
        let sketch = extras.sketch.filter(|_| self.learns());
        let shown =
            (sketch.clone()).map(|it| Shown::new(crop.time, crop.quality, &crop.embedding, it));
        self.learner.extend(&mut crop.embedding, sketch.as_ref());
        let accepted = self.take(Observed::Crop(crop, Extras::default()), backlog, moment)?;
        if let Some((_, key)) = accepted.track {
            if let Some(shown) = shown {
                self.learner.keeper.add(key, shown);
            }
            if let Some(warmth) = extras.warmth {
                lock(&self.shared.monitor).see_warmth(key, warmth);
            }
        }
        // So that what is kept of a cut track does not depend on when commits fall.
        self.collect_events();
        Ok(accepted)
    }

    /// Does with a sighting what this host's role says. Its source's time moves on to `moment`.
    fn take(
        &mut self,
        sighting: Observed,
        backlog: Option<BacklogId>,
        moment: Option<Timestamp>,
    ) -> Outcome {
        if let Role::Edge(edge) = &mut self.role {
            let (model, skew) = (&self.shared.model, self.times.skew);
            let message = edge.message(model, sighting, backlog.is_some(), skew)?;
            self.commit.spool.push(message);
            return Ok(Accepted::default());
        }
        let (matcher, recorded) = (&mut self.matcher, self.shared.clock.is_none());
        let matched = catch_unwind(AssertUnwindSafe(|| {
            if let Some(moment) = moment.filter(|_| recorded) {
                matcher.tick(moment);
            }
            match backlog {
                Some(id) => matcher.in_backlog(id, moment, |matcher| show(matcher, sighting)),
                None => show(matcher, sighting),
            }
        }));
        match matched {
            Ok(Ok(receipt)) => {
                self.heard.extend(receipt.as_ref().map(|it| it.track_key));
                Ok(Accepted {
                    identity: receipt.as_ref().and_then(|it| it.identity),
                    track: receipt.map(|it| (it.track, it.track_key)),
                    repeat: false,
                })
            }
            Ok(Err(unfit)) => Err(Rejection::Other {
                reason: "bad_embedding",
                message: unfit.to_string(),
            }),
            // The others in this commit may be sent again, but this crop must not be.
            Err(panic) => {
                let rejection = Rejection::panicked(&*panic);
                self.fail(rejection.to_string());
                Err(rejection)
            }
        }
    }
}

fn show(matcher: &mut Matcher, sighting: Observed) -> Result<Option<Receipt>, EmbeddingError> {
    match sighting {
        Observed::Crop(observation, _) => matcher.observe(observation).map(Some),
        Observed::SignOfLife(sign) => Ok(matcher.keep_alive(sign)),
        Observed::End { camera, track, .. } => {
            matcher.end_track(&camera, &track);
            Ok(None)
        }
    }
}
