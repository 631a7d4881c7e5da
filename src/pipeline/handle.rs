//! How feeds, sinks and the API reach a running pipeline.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use crossbeam_channel::TrySendError;
use tokio::sync::{oneshot, watch};

use super::clock::{Clock, Dated, shifted};
use super::committer::Committer;
use super::intake::{Job, LaneId, Reply};
use super::{Alarm, Gauge, Outcome, Payload, Rejection, Shared, Status, Submission, Timing, lock};
use crate::config::{Config, Period};
use crate::crop::{self, Refusal, Rules};
use crate::domain::{BoundingBox, CameraId, CropRef, EventId, IdentityId, Timestamp};
use crate::identity::{Likeness, LinkReport};
use crate::model::Model;
use crate::store::{Action, Reader};

/// The way in to a pipeline. Clones are cheap, and no call blocks the thread.
#[derive(Clone)]
pub struct Handle(pub(super) Arc<Shared>);

/// While one exists, the matcher's time follows [`Timing::Backlog`] items and not the host clock,
/// so nothing expires. Hold it only while there is a backlog to read.
pub struct Backlog(Arc<Shared>);

impl Drop for Backlog {
    fn drop(&mut self) {
        if self.0.backlogs.fetch_sub(1, Ordering::SeqCst) == 1 {
            // Wakes the committer, which then looks at the clock.
            let _ = self.0.commands.try_send(Box::new(|_| {}));
        }
    }
}

/// The outcome of a queued item, to come.
pub struct Ticket(oneshot::Receiver<Outcome>);

impl Ticket {
    fn new() -> (impl FnOnce(Outcome) + Send + 'static, Self) {
        let (send, receive) = oneshot::channel();
        (|outcome| drop(send.send(outcome)), Self(receive))
    }

    /// Waits until the item is committed or refused. Giving up the wait does not withdraw it.
    pub async fn outcome(self) -> Outcome {
        self.0.await.unwrap_or(Err(Rejection::Stopping))
    }
}

impl Shared {
    /// The clock, newly read, unless this is a recording.
    pub(super) fn clock(&self) -> Option<Clock> {
        let mut clock = lock(self.clock.as_ref()?);
        if let Some(millis) = clock.read() {
            let way = if millis > 0 { "forward" } else { "back" };
            let length = Period::seconds((millis.unsigned_abs() + 500) / 1000);
            let message = format!(
                "the host clock stepped {way}: by {length}; no identity expires early or late for it"
            );
            self.board.notice("clock", message);
        }
        Some(*clock)
    }
}

/// Handing in crops.
impl Handle {
    /// Waits for room, and then for the commit.
    pub async fn submit(&self, item: Submission) -> Outcome {
        self.enqueue(item).await?.outcome().await
    }

    /// Waits for the commit, but is [`Rejection::Busy`] at once, and counted, if there is no room.
    pub async fn try_submit(&self, item: Submission) -> Outcome {
        let (reply, ticket) = Ticket::new();
        if let Err(refused) = self.offer(item, reply) {
            let (rejection, item) = *refused;
            self.count_refusals(&item.camera, &rejection, 1);
            return Err(rejection);
        }
        ticket.outcome().await
    }

    /// Waits for room only, so that a feed can keep many items in flight, in order.
    pub async fn enqueue(&self, mut item: Submission) -> Result<Ticket, Rejection> {
        loop {
            let emptied = self.0.intake.emptied.notified();
            let (reply, ticket) = Ticket::new();
            match self.offer(item, reply).map_err(|refused| *refused) {
                Ok(()) => return Ok(ticket),
                Err((Rejection::Busy, returned)) => item = returned,
                Err((rejection, _)) => return Err(rejection),
            }
            emptied.await;
        }
    }

    /// Queues an item if that can be done at once, or gives it back uncounted. If it is queued,
    /// `reply` is called exactly once, on the committer's thread, and must not block.
    pub fn offer(
        &self,
        mut item: Submission,
        reply: impl FnOnce(Outcome) + Send + 'static,
    ) -> Result<(), Box<(Rejection, Submission)>> {
        let config = self.config();
        let Some(camera) = config.camera(&item.camera) else {
            return Err(Box::new((
                Rejection::UnknownCamera {
                    camera: item.camera.clone(),
                },
                item,
            )));
        };
        if let Some(cause) = lock(&self.0.outage).clone() {
            return Err(Box::new((Rejection::Unavailable { cause }, item)));
        }
        let offset = match &item.payload {
            Payload::Image(image) if image.len() > crop::MAX_BYTES => {
                let bytes = image.len() as u64;
                item.payload = Payload::Refused(Refusal::TooManyBytes { bytes }.into());
                0
            }
            Payload::Image(_) => camera.clock_offset.millis,
            _ => 0,
        };
        let clock = self.0.clock();
        self.0.intake.push(LaneId::of(&item), item, |mut item| {
            item.time = item.time.map(|time| shifted(time, offset));
            let mut job = self.job(item, reply);
            if let Some(clock) = clock {
                date(&mut job, &clock, config.gallery.retention);
            }
            job
        })
    }

    fn job(&self, item: Submission, reply: impl FnOnce(Outcome) + Send + 'static) -> Job {
        Job {
            _backlog: (item.timing == Timing::Backlog).then(|| self.backlog()),
            item,
            redated: false,
            delay: None,
            thumbnail: None,
            descriptor: None,
            reply: Reply::new(reply),
        }
    }

    /// Holds back the host clock. Take it before the pipeline's first one is dropped, or the
    /// matcher's time will already be the present, from which it never goes back.
    pub fn backlog(&self) -> Backlog {
        self.0.backlogs.fetch_add(1, Ordering::SeqCst);
        Backlog(self.0.clone())
    }

    /// Returns once an empty item has been through a worker and the committer.
    pub async fn probe(&self) {
        let (reply, ticket) = Ticket::new();
        let item = Submission::new(self.config().cameras[0].id.clone(), Payload::Nothing);
        if self
            .0
            .intake
            .push(LaneId::Probe, item, |item| self.job(item, reply))
            .is_ok()
        {
            let _ = ticket.outcome().await;
        }
    }
}

/// Puts a job's time on the steady timeline, or refuses it as too late.
fn date(job: &mut Job, clock: &Clock, retention: Period) {
    let Some(time) = job.item.time.replace(clock.steady()) else {
        return;
    };
    job.delay = Some(clock.host.seconds_since(time));
    match clock.date(time, retention.0) {
        Dated::At(time) => job.item.time = Some(time),
        Dated::Ahead => job.redated = true,
        Dated::TooLate if job.item.timing != Timing::Live => {
            job.item.time = Some(shifted(time, clock.skew))
        }
        Dated::TooLate if matches!(job.item.payload, Payload::Refused(_) | Payload::Nothing) => {}
        Dated::TooLate => {
            job.item.payload = Payload::Refused(Rejection::TooLate { time, retention })
        }
    }
}

/// Requests, which the committer takes between batches.
impl Handle {
    async fn ask<T: Send + 'static>(
        &self,
        request: impl FnOnce(&mut Committer) -> Result<T, Rejection> + Send + 'static,
    ) -> Result<T, Rejection> {
        let (send, receive) = oneshot::channel();
        match self
            .0
            .commands
            .try_send(Box::new(|committer| drop(send.send(request(committer)))))
        {
            Ok(()) => receive.await.unwrap_or(Err(Rejection::Stopping)),
            Err(TrySendError::Full(_)) => Err(Rejection::Busy),
            Err(TrySendError::Disconnected(_)) => Err(Rejection::Stopping),
        }
    }

    /// Erases an identity, live or expired, and records who asked. Gives the identity erased, which
    /// is the successor of a merged one, or `None` if the store knows nothing of it.
    pub async fn forget(
        &self,
        id: IdentityId,
        actor: String,
    ) -> Result<Option<IdentityId>, Rejection> {
        self.ask(move |committer| committer.forget(id, actor)).await
    }

    /// Durably records that personal data is being handed out. Call it before handing it out.
    pub async fn audit(
        &self,
        action: Action,
        identity: Option<IdentityId>,
        actor: String,
    ) -> Result<(), Rejection> {
        self.ask(move |committer| committer.audit(action, identity, actor))
            .await
    }

    /// Who in the gallery looks like a picture, best first. Nothing is stored.
    pub async fn search(
        &self,
        image: Bytes,
        region: Option<BoundingBox>,
        camera: Option<CameraId>,
        limit: usize,
    ) -> Result<Vec<Likeness>, Rejection> {
        if let Some(camera) = camera
            .clone()
            .filter(|id| self.config().camera(id).is_none())
        {
            return Err(Rejection::UnknownCamera { camera });
        }
        let _turn = self.0.searching.acquire().await;
        let shared = self.0.clone();
        let embed = move || {
            crop::decode(&image, region, Rules::Feed)
                .map(|crop| (shared.model.embed(&crop), crop.quality()))
        };
        let (embedding, quality) =
            (tokio::task::spawn_blocking(embed).await).map_err(|failure| {
                Rejection::Internal {
                    cause: failure.to_string(),
                }
            })??;
        self.ask(move |committer| committer.search(&embedding, quality, camera.as_ref(), limit))
            .await
    }

    /// The links stated and learnt.
    pub async fn links(&self) -> Result<Vec<LinkReport>, Rejection> {
        self.ask(|committer| Ok(committer.links())).await
    }

    /// Switches to a configuration that has passed [`Config::check_reload`].
    pub async fn reconfigure(&self, config: Arc<Config>) -> Result<(), Rejection> {
        self.ask(|committer| committer.reconfigure(config)).await
    }

    /// Ends every track and makes every review still to come, as a recording ends.
    pub async fn end_all_tracks(&self) -> Result<(), Rejection> {
        self.ask(Committer::end_all_tracks).await
    }

    /// Deletes the spooled messages up to this one, once another host has them.
    pub async fn unspool(&self, through: i64) -> Result<(), Rejection> {
        self.ask(move |committer| committer.unspool(through)).await
    }

    /// Saves how far a feed or sink has come, within a second and before the pipeline stops. Read
    /// it back with [`Reader::position`].
    pub fn save_position(&self, name: String, value: String) {
        lock(&self.0.deferred).positions.insert(name, value);
    }

    /// Saves a folder feed's position, and with it drops the marks from before its horizon.
    pub fn save_horizon(&self, camera: CameraId, horizon: Timestamp, name: String, value: String) {
        let mut deferred = lock(&self.0.deferred);
        deferred.horizons.insert(camera, horizon);
        deferred.positions.insert(name, value);
    }
}

/// Looking and reporting.
impl Handle {
    /// The configuration in force.
    pub fn config(&self) -> Arc<Config> {
        self.0.config.borrow().clone()
    }

    pub fn model(&self) -> &Model {
        &self.0.model
    }

    /// Its calls block: use them from `spawn_blocking`.
    pub fn reader(&self) -> &Reader {
        &self.0.reader
    }

    /// The id of the last committed event, as it changes.
    pub fn last_event(&self) -> watch::Receiver<EventId> {
        self.0.last_event.subscribe()
    }

    /// Changes whenever messages are committed to the spool.
    pub fn spooled(&self) -> watch::Receiver<()> {
        self.0.spooled.subscribe()
    }

    pub fn status(&self) -> Status {
        self.0.status()
    }

    /// A fault of its own for a feed or sink, named as in `folder lobby`.
    pub fn alarm(&self, component: impl Into<String>) -> Alarm {
        Alarm::new(self.0.clone(), component.into())
    }

    /// A place in the status for a follower.
    pub fn gauge(&self, name: impl Into<String>) -> Gauge {
        Gauge::new(self.0.clone(), name.into())
    }

    /// Counts crops that were turned away without being handed in.
    pub fn count_refusals(&self, camera: &CameraId, rejection: &Rejection, count: u64) {
        match self.config().camera(camera) {
            Some(_) => self
                .0
                .board
                .posts()
                .refuse(camera, &CropRef::default(), rejection, count),
            None => self.count_dropped(
                "intake",
                &Rejection::UnknownCamera {
                    camera: camera.clone(),
                },
            ),
        }
    }

    /// Counts a message that a feed could not put down to any camera.
    pub fn count_dropped(&self, feed: &str, rejection: &Rejection) {
        self.0.board.posts().drop_message(feed, rejection);
    }

    /// Counts a reload, with the reason if it was rejected.
    pub fn count_reload(&self, error: Option<String>) {
        let reloads = &mut self.0.board.posts().reloads;
        *(if error.is_some() {
            &mut reloads.rejected
        } else {
            &mut reloads.applied
        }) += 1;
        reloads.error = error;
    }
}
