//! What one edge has published for one zone, read in order and without repeats.

use std::time::Duration;

use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::message::Acker;
use async_nats::jetstream::stream::Stream;

use super::held::{Held, Obstacle};
use super::progress::Progress;
use crate::client::nats::Connection;
use crate::client::observations::{Batch, CheckIn, DecodeError, Entry};
use crate::client::{ClientError, position};
use crate::domain::Timestamp;
use crate::engine::PositionKey;
use crate::pipeline::{Alarm, Handle, Mark, Payload, Rejection, Submission, Timing};

const BATCHES_A_PULL: usize = 64;
/// A session that fails starts a new consumer, so nothing has to time out to come again.
const NEVER_SOON: Duration = Duration::from_secs(366 * 24 * 3600);
/// The server removes a consumer that no hub has used for this long.
const ABANDONED: Duration = Duration::from_secs(600);

/// An item for the pipeline, and then a message to acknowledge.
pub type Step = (Option<Submission>, Option<Acker>);

pub struct EdgeReader {
    pub subject: String,
    pub messages: pull::Stream,
    /// The store id of its edge.
    edge: String,
    progress: Progress,
    held: Held,
    /// The number of the last entry that this reader took or held.
    latest: i64,
    alarm: Alarm,
    delivered: u64,
}

fn position_key(subject: &str) -> PositionKey {
    let subject = subject.to_owned();
    PositionKey::Hub { subject }
}

impl EdgeReader {
    /// Reads from the oldest message not yet acknowledged. None of this subject's items may be in
    /// the pipeline, or the saved position would be behind.
    pub async fn open(
        handle: &Handle,
        nats: &Connection,
        stream: &Stream,
        subject: String,
    ) -> Result<Self, ClientError> {
        let saved = position(handle, &position_key(&subject)).await?;
        let edge = subject.rsplit('.').next().unwrap_or_default().to_owned();
        let name = crate::client::word(&edge);
        // If there is one and it stays, the check on deliveries in `take` finds that out.
        let _ = stream.delete_consumer(&name).await;
        let config = pull::Config {
            durable_name: Some(name),
            filter_subject: subject.clone(),
            ack_wait: NEVER_SOON,
            inactive_threshold: ABANDONED,
            max_ack_pending: -1,
            ..Default::default()
        };
        let task = format!("hand over the observations of edge {edge}");
        let consumer =
            (stream.create_consumer(config).await).map_err(|error| nats.failed(&task, &error))?;
        let messages = consumer
            .stream()
            .max_messages_per_batch(BATCHES_A_PULL)
            .messages();
        Ok(Self {
            messages: messages.await.map_err(|cause| nats.failed(&task, &cause))?,
            progress: Progress::from_text(&saved.unwrap_or_default()),
            held: Held::default(),
            latest: 0,
            alarm: handle.alarm("hub"),
            delivered: 0,
            subject,
            edge,
        })
    }

    /// Returns a message's steps with their times, and whether the edge has more old entries to
    /// send. `edge` is its latest check-in.
    pub fn take(
        &mut self,
        handle: &Handle,
        nats: &Connection,
        message: Message,
        edge: Option<&CheckIn>,
    ) -> Result<(Vec<(Timestamp, Step)>, bool), ClientError> {
        self.delivered += 1;
        let info = message
            .info()
            .ok()
            .filter(|info| info.consumer_sequence == self.delivered);
        let lost = || nats.refused(format!("skipped a message of edge {}", self.edge));
        let mut more = info.ok_or_else(lost)?.pending > 0;
        if self.held.stops_all() {
            return Ok((Vec::new(), false));
        }
        let (message, acker) = message.split();
        let (mut steps, held_before) = (Vec::new(), self.held.entries);
        match Batch::decode(&message.payload) {
            Ok(batch) => {
                more |= batch.more;
                self.check_for_gap(handle, &batch);
                for (number, entry) in batch.entries {
                    let time = entry.time();
                    let item = self.take_entry(handle, number, entry, edge);
                    steps.extend(item.map(|item| (time, (Some(item), None))));
                }
            }
            Err(error @ DecodeError::Malformed { .. }) => {
                handle.count_dropped("hub", &error.into())
            }
            Err(other_version) => self.held.unreadable = Some(other_version.to_string()),
        }
        if self.held.entries == held_before && self.held.unreadable.is_none() {
            let (time, (item, _)) = steps.pop().unwrap_or((Timestamp::MIN, (None, None)));
            steps.push((time, (item, Some(acker))));
        } else if let Some(cause) = self.held.cause() {
            self.held.bytes += message.payload.len() as u64;
            let edge = &self.edge;
            (self.alarm).raise(format!(
                "observations of edge {edge} wait unread, since {cause}"
            ));
        }
        Ok((steps, more))
    }

    fn check_for_gap(&self, handle: &Handle, batch: &Batch) {
        let through = self.progress.through;
        if let Some(previous) = batch
            .previous
            .filter(|&previous| through > 0 && previous > through)
        {
            self.count_missed(handle, previous.abs_diff(through));
        }
    }

    fn count_missed(&self, handle: &Handle, count: u64) {
        let message = format!(
            "missed observations: up to {count} of edge {} left the broker unread; if \
             hub.retention is set, raise it or remove it",
            self.edge
        );
        self.alarm.notice(&message);
        let reason = "missed";
        handle.count_all_dropped("hub", &Rejection::Other { reason, message }, count);
    }

    /// There is no item for an entry that is a repeat, or is held.
    fn take_entry(
        &mut self,
        handle: &Handle,
        number: i64,
        entry: Entry,
        edge: Option<&CheckIn>,
    ) -> Option<Submission> {
        if number <= self.latest || self.progress.has_taken(&entry.camera, number) {
            return None;
        }
        self.latest = number;
        let obstacle = Obstacle::find(handle, &entry);
        if let Some(obstacle) = &obstacle
            && !self.held.has_camera(&entry.camera)
            && !edge.is_some_and(|edge| obstacle.is_permanent(number, edge))
        {
            (self.held).add_camera(entry.camera.clone(), number, obstacle.clone());
        }
        if self.held.has_camera(&entry.camera) {
            self.held.entries += 1;
            self.progress.hold(&entry.camera, number);
            return None;
        }
        self.progress.take(&entry.camera, number);
        if obstacle.is_none() && entry.lacks_sketch() && handle.config().learning.enabled {
            handle.alarm(format!("edge {}", self.edge)).notice(
                "it sends no sketches, so this hub learns nothing from its cameras: set \
                 `learning: { enabled: true }` on the edge too",
            );
        }
        let item = match obstacle {
            Some(Obstacle::UnlistedCamera(camera)) => {
                handle.count_dropped("hub", &Rejection::UnknownCamera { camera });
                // This only carries the position.
                Submission::new(handle.config().cameras[0].id.clone(), Payload::Nothing)
            }
            // One of another model is refused, and counted for its camera.
            _ => entry.into_submission(handle.model()),
        };
        Some(Submission {
            // The position must never pass over an item that is not committed.
            in_order: true,
            timing: Timing::Waited,
            mark: Some(Mark::Position {
                key: position_key(&self.subject),
                value: self.progress.to_text(),
            }),
            ..item
        })
    }

    /// What is held, which is not known until a message has been read.
    pub fn held(&self) -> Option<&Held> {
        (self.delivered > 0).then_some(&self.held)
    }

    /// The broker has no message of this edge, so any that were held have expired or been purged.
    pub fn note_emptied(&mut self, handle: &Handle) {
        if !self.held.is_empty() {
            let lost = std::mem::take(&mut self.held).entries;
            if lost > 0 {
                self.count_missed(handle, lost);
            }
            self.alarm.clear();
        }
    }
}
