//! How feeds, sinks and the API reach a running pipeline.

use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::{oneshot, watch};

use super::dating::Dated;
use super::intake::LaneId;
use super::job::Job;
use super::{
    Alarm, Backlog, Fault, FrameFate, Gauge, Outcome, Payload, Rejection, Shared, Status,
    Submission, lock,
};
use crate::config::Config;
use crate::domain::{CameraId, CropRef, EventId};
use crate::engine::Mode;
use crate::model::Model;
use crate::store::Reader;

/// The way in to a pipeline. Clones are cheap, and no call blocks the thread.
#[derive(Clone)]
pub struct Handle(pub(super) Arc<Shared>);

/// The outcome of a queued item, to come.
pub struct Ticket(oneshot::Receiver<Outcome>);

impl Ticket {
    fn new() -> (impl FnOnce(Outcome) + Send + 'static, Self) {
        let (send, receive) = oneshot::channel();
        (|outcome| drop(send.send(outcome)), Self(receive))
    }

    fn several(count: usize) -> (Vec<impl FnOnce(Outcome) + Send + 'static>, Vec<Self>) {
        (0..count).map(|_| Self::new()).unzip()
    }

    /// Waits until the item is committed or refused. Giving up the wait does not withdraw it.
    pub async fn outcome(self) -> Outcome {
        self.0.await.unwrap_or(Err(Rejection::Stopping))
    }
}

/// Handing in crops.
impl Handle {
    /// Waits for the commit, but is [`Rejection::Busy`] at once, and counted, if there is no room.
    pub async fn try_submit(&self, item: Submission) -> Outcome {
        self.try_submit_group(vec![item]).await?.remove(0)
    }

    /// The same for a group, of which each item has its own outcome.
    pub async fn try_submit_group(
        &self,
        items: Vec<Submission>,
    ) -> Result<Vec<Outcome>, Rejection> {
        let (replies, tickets) = Ticket::several(items.len());
        if let Err(refused) = self.offer_group(items, replies) {
            let (rejection, items) = *refused;
            self.count_refusals(&items[0].camera, &rejection, items.len() as u64);
            return Err(rejection);
        }
        Ok(join_all(tickets.into_iter().map(Ticket::outcome)).await)
    }

    /// Waits for room only, so that a feed can keep many items in flight, in order.
    pub async fn enqueue(&self, item: Submission) -> Result<Ticket, Rejection> {
        Ok(self.enqueue_group(vec![item]).await?.remove(0))
    }

    /// The same for a group: items of one camera and timing that are committed together. Those
    /// that hold clones of one image share its decoding.
    pub async fn enqueue_group(
        &self,
        mut items: Vec<Submission>,
    ) -> Result<Vec<Ticket>, Rejection> {
        loop {
            let emptied = self.0.intake.emptied.notified();
            let (replies, tickets) = Ticket::several(items.len());
            match self.offer_group(items, replies).map_err(|refused| *refused) {
                Ok(()) => return Ok(tickets),
                Err((Rejection::Busy, returned)) => items = returned,
                Err((rejection, _)) => return Err(rejection),
            }
            emptied.await;
        }
    }

    /// Queues an item if that can be done at once, or gives it back uncounted. If it is queued,
    /// `reply` is called exactly once, on the committer's thread, and must not block.
    pub fn offer(
        &self,
        item: Submission,
        reply: impl FnOnce(Outcome) + Send + 'static,
    ) -> Result<(), Box<(Rejection, Submission)>> {
        self.offer_group(vec![item], vec![reply])
            .map_err(|refused| {
                let (rejection, mut items) = *refused;
                Box::new((rejection, items.remove(0)))
            })
    }

    fn offer_group(
        &self,
        mut items: Vec<Submission>,
        replies: Vec<impl FnOnce(Outcome) + Send + 'static>,
    ) -> Result<(), Box<(Rejection, Vec<Submission>)>> {
        let config = self.config();
        let Some(first) = items.first() else {
            return Ok(());
        };
        let lane = LaneId::of(first);
        let Some(camera) = config.camera(&first.camera) else {
            let camera = first.camera.clone();
            return Err(Box::new((Rejection::UnknownCamera { camera }, items)));
        };
        if let Err(rejection) = self.0.committer.availability() {
            return Err(Box::new((rejection, items)));
        }
        items.iter_mut().for_each(Submission::refuse_if_too_large);
        self.0.viewfinders.offer_upload(&camera.id, &items);
        let (clock, mut replies) = (self.0.clock.read(&self.0.board), replies.into_iter());
        let now = items[0].timing.queued_at().unwrap_or(clock.steady());
        let arrival = lock(&self.0.spacing).arrival(&items, now);
        self.0.intake.push(lane, items, |mut item, filling| {
            // It may be spelt another way.
            item.camera = camera.id.clone();
            if let Err(nonsense) = item.check_span() {
                item.payload = Payload::Refused(nonsense.into());
            }
            if !item.relayed {
                item.shift(camera.clock_offset.millis);
            }
            // A backlog or a recording fills any queue, and can wait.
            let (dated, can_wait) = match self.0.mode {
                Mode::Live => {
                    let dated = Dated::on_arrival(&item, clock, arrival, config.gallery.retention);
                    (dated, item.timing.backlog().is_some())
                }
                Mode::Replay => (Dated::as_recorded(&item), true),
            };
            let mut job = Job::new(item, dated, replies.next().expect("each item has a reply"));
            if let Some(thinner) = &self.0.thinner {
                let overloaded = filling && !can_wait;
                let thinned = lock(thinner).judge(&job.header, job.work.is_on_pixels(), overloaded);
                if let Some(why) = thinned {
                    job.thin(why);
                }
            }
            job
        })
    }

    /// Begins a backlog. Until its first item, the gallery is kept as it is.
    pub fn backlog(&self) -> Backlog {
        self.0.backlogs.begin()
    }

    /// Returns once an empty item has been through a worker and the committer.
    pub async fn probe(&self) {
        let (mut replies, mut tickets) = Ticket::several(1);
        let item = Submission::new(self.config().cameras[0].id.clone(), Payload::Nothing);
        let job = |item, _| {
            let dated = Dated::as_recorded(&item);
            Job::new(item, dated, replies.remove(0))
        };
        if self.0.intake.push(LaneId::Probe, vec![item], job).is_ok() {
            let _ = tickets.remove(0).outcome().await;
        }
    }
}

/// Looking and reporting.
impl Handle {
    /// The configuration in force.
    pub fn config(&self) -> Arc<Config> {
        self.0.config()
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
        self.0.committer.last_event.subscribe()
    }

    /// Changes whenever messages are committed to the spool.
    pub fn spooled(&self) -> watch::Receiver<()> {
        self.0.committer.spooled.subscribe()
    }

    pub fn status(&self) -> Status {
        self.0.status()
    }

    pub fn faults(&self) -> Vec<Fault> {
        self.0.board.counters().faults.values().cloned().collect()
    }

    /// How many events of a type have been committed since the daemon started.
    pub fn events_committed(&self, kind: &str) -> u64 {
        self.0
            .board
            .counters()
            .events
            .get(kind)
            .copied()
            .unwrap_or(0)
    }

    /// A fault of its own for a feed or sink, named as in `folder lobby`.
    pub fn alarm(&self, component: impl Into<String>) -> Alarm {
        Alarm::new(self.0.clone(), component.into())
    }

    /// A place in the status for a follower.
    pub fn gauge(&self, name: impl Into<String>) -> Gauge {
        Gauge::new(self.0.clone(), name.into())
    }

    /// The last event that the first follower of this name has delivered.
    pub fn cursor_of(&self, follower: &str) -> Option<EventId> {
        self.0.board.counters().cursor_of(follower)
    }

    /// Counts crops that were turned away without being handed in.
    pub fn count_refusals(&self, camera: &CameraId, rejection: &Rejection, count: u64) {
        match self.config().camera(camera) {
            Some(_) => {
                self.0
                    .board
                    .counters()
                    .refuse(camera, &CropRef::default(), rejection, count)
            }
            None => self.count_dropped(
                "intake",
                &Rejection::UnknownCamera {
                    camera: camera.clone(),
                },
            ),
        }
    }

    /// Counts a frame of a camera's video, unless a reload has removed the camera.
    pub fn count_frame(&self, camera: &CameraId, fate: FrameFate) {
        if self.config().camera(camera).is_some() {
            self.0.board.counters().camera(camera).frames.add(fate);
        }
    }

    /// Counts a message that a feed could not put down to any camera.
    pub fn count_dropped(&self, feed: &str, rejection: &Rejection) {
        self.count_all_dropped(feed, rejection, 1);
    }

    /// The same for several.
    pub fn count_all_dropped(&self, feed: &str, rejection: &Rejection, count: u64) {
        self.0.board.counters().drop_message(feed, rejection, count);
    }

    /// Counts a reload, with the reason if it was rejected.
    pub fn count_reload(&self, error: Option<String>) {
        let reloads = &mut self.0.board.counters().reloads;
        *(if error.is_some() {
            &mut reloads.rejected
        } else {
            &mut reloads.applied
        }) += 1;
        reloads.error = error;
    }
}
