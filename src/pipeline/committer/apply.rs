//! What each item does to the matcher and to the open commit, and how it is answered.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::{BACKLOG_WAIT, Committer, LIVE_WAIT};
use crate::domain::{CameraId, CropRef, Flag, Observation, Quality, Timestamp};
use crate::pipeline::clock::shifted;
use crate::pipeline::intake::{Job, Reply};
use crate::pipeline::{
    Accepted, Mark, Once, Outcome, Payload, Rejection, Sighting, Timing, host_time,
};
use crate::store::{KeptDescriptor, KeyMark, StoreError, Thumbnail};

/// An outcome that is held back until its commit is durable, with what to count for it.
pub struct Answer {
    pub outcome: Outcome,
    reply: Reply,
    camera: CameraId,
    /// `None` if the item was no crop. The reference is kept only for a refusal.
    crop: Option<(CropRef, Quality)>,
    redated: bool,
    delay: Option<f64>,
}

impl Committer {
    pub(super) fn apply(&mut self, jobs: Vec<Job>) {
        let (start, count) = (Instant::now(), jobs.len());
        for mut job in jobs {
            let wait = if job.item.timing == Timing::Backlog {
                BACKLOG_WAIT
            } else {
                LIVE_WAIT
            };
            let crop = match &job.item.payload {
                Payload::Nothing => None,
                Payload::Embedded(_, quality) => Some((CropRef::default(), *quality)),
                Payload::Image(_) | Payload::Refused(_) => {
                    Some((job.item.crop.clone(), Quality::default()))
                }
            };
            let outcome = self.outage().and_then(|()| self.apply_once(&mut job));
            if !outcome.as_ref().is_err_and(Rejection::is_temporary) {
                match job.item.mark {
                    Some(Mark::File(mark)) => {
                        self.commit.files.push((job.item.camera.clone(), mark))
                    }
                    Some(Mark::Position { name, value }) => {
                        drop(self.commit.positions.insert(name, value))
                    }
                    None => {}
                }
            }
            let Job {
                redated,
                delay,
                reply,
                ..
            } = job;
            self.answers.push(Answer {
                outcome,
                reply,
                camera: job.item.camera,
                crop,
                redated,
                delay,
            });
            self.due = Some(self.due.map_or(start + wait, |due| due.min(start + wait)));
        }
        self.shared
            .board
            .time(|stages| stages.matching.add(count, start.elapsed()));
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
            track: accepted.track.clone(),
        };
        self.commit.keys.insert(once.digest, mark);
        Ok(accepted)
    }

    fn repeat_of(&mut self, once: &Once) -> Result<Option<Accepted>, Rejection> {
        let look_up = || {
            let track = match self.commit.keys.get(&once.digest) {
                Some(mark) => Some(mark.track.clone()),
                None => self.store.key(&once.digest)?,
            };
            let Some(track) = track else { return Ok(None) };
            let identity = track
                .as_ref()
                .map_or(Ok(None), |(_, key)| self.store.identity_of(*key))?;
            Ok(Some(Accepted {
                track,
                identity,
                repeat: true,
            }))
        };
        look_up().map_err(|failure: StoreError| self.fail(failure.to_string()))
    }

    fn apply_new(&mut self, job: &mut Job) -> Outcome {
        let item = &mut job.item;
        let (camera, time) = (item.camera.clone(), item.time.unwrap_or(self.matcher.now()));
        if item.timing == Timing::Backlog && !matches!(item.payload, Payload::Refused(_)) {
            // A crop may be dated a little ahead, and the matcher's time never goes back.
            let latest = if self.shared.clock.is_some() {
                self.times.now
            } else {
                Timestamp::MAX
            };
            self.matcher.tick(time.min(latest));
        }
        let host_time = shifted(time, -self.times.skew);
        let (embedding, quality) = match std::mem::replace(&mut item.payload, Payload::Nothing) {
            Payload::Embedded(embedding, quality) => (embedding, quality),
            Payload::Refused(rejection) => return Err(rejection),
            Payload::Image(_) => unreachable!("the workers leave no image"),
            Payload::Nothing => {
                match item.track.take().filter(|_| item.end) {
                    Some(track) if self.options.spool.is_some() => self.spool(Sighting::End {
                        camera,
                        track,
                        time: host_time,
                    })?,
                    Some(track) => drop(self.matcher.end_track(&camera, &track)),
                    None => {}
                }
                return Ok(Accepted::default());
            }
        };
        let (track, crop, end) = (item.track.take(), std::mem::take(&mut item.crop), item.end);
        let observation = Observation {
            camera: camera.clone(),
            track,
            time,
            embedding,
            quality,
            crop,
            end,
        };
        if self.options.spool.is_some() {
            let observation = Observation {
                time: host_time,
                ..observation
            };
            return self
                .spool(Sighting::Crop {
                    observation,
                    timing: item.timing,
                })
                .map(|()| Accepted::default());
        }

        let receipt = match catch_unwind(AssertUnwindSafe(|| self.matcher.observe(observation))) {
            Ok(Ok(receipt)) => receipt,
            Ok(Err(unfit)) => {
                return Err(Rejection::Other {
                    reason: "bad_embedding",
                    message: unfit.to_string(),
                });
            }
            // The others in this commit may be sent again, but this crop must not be.
            Err(panic) => {
                let rejection = Rejection::panicked(&*panic);
                self.fail(rejection.to_string());
                return Err(rejection);
            }
        };
        let track_key = receipt.track_key;
        let flagged = quality != Quality::default();
        self.commit
            .thumbnails
            .extend(job.thumbnail.take().map(|jpeg| Thumbnail {
                track_key,
                flagged,
                jpeg,
            }));
        let kept = |bytes| KeptDescriptor {
            camera,
            track_key,
            time: host_time,
            quality,
            bytes,
        };
        self.commit
            .descriptors
            .extend(job.descriptor.take().map(kept));
        Ok(Accepted {
            track: Some((receipt.track, track_key)),
            identity: receipt.identity,
            repeat: false,
        })
    }

    fn spool(&mut self, sighting: Sighting) -> Result<(), Rejection> {
        let Some(spool) = &self.options.spool else {
            return Ok(());
        };
        if self.spooled_bytes >= spool.max_bytes {
            let cause = format!(
                "the spool has reached its limit of {} bytes: bring the broker back",
                spool.max_bytes
            );
            self.spool_alarm.raise(&cause);
            return Err(Rejection::Unavailable { cause });
        }
        let message = (spool.encode)(&self.shared.model, sighting);
        self.spooled_bytes += message.len() as u64;
        self.commit.spool.push(message);
        Ok(())
    }

    /// Counts first, so that whoever is answered finds their crop in the status.
    pub(super) fn answer_all(&mut self) {
        self.due = None;
        let (mut posts, now) = (self.shared.board.posts(), host_time());
        for Answer {
            outcome,
            camera,
            crop,
            redated,
            delay,
            ..
        } in &self.answers
        {
            let Some((crop, quality)) = crop else {
                continue;
            };
            let tally = posts.camera(camera);
            tally.delay_seconds = delay.or(tally.delay_seconds);
            match outcome {
                Ok(accepted) if accepted.repeat => tally.repeated += 1,
                Ok(_) => {
                    tally.accepted += 1;
                    tally.colourless += u64::from(quality.has(Flag::Colourless));
                    tally.redated += u64::from(*redated);
                    tally.last_crop = Some(now);
                }
                Err(Rejection::Unfinished) => {}
                Err(rejection) => posts.refuse(camera, crop, rejection, 1),
            }
        }
        drop(posts);
        for answer in self.answers.drain(..) {
            answer.reply.send(answer.outcome);
        }
    }
}
