//! Crops from Frigate: its MQTT messages say when to fetch, and its HTTP API gives the frames.
//!
//! Any message can be lost, so messages only lower the latency. The source of truth is Frigate's
//! own list of events, which [`catch_up`] reads. Each item has an idempotency key, so whatever
//! comes both ways, or again after a restart, has no second effect.

mod catch_up;
mod items;
mod labels;
mod pictures;
mod reports;
mod server;
mod tracks;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Notify;

use self::reports::Message;
use self::server::Server;
use self::tracks::Tracks;
use crate::client::mqtt::{Connection, Incoming};
use crate::client::{ClientError, Retry};
use crate::config::{Broker, Config, Frigate, FrigateFeed};
use crate::domain::CameraId;
use crate::pipeline::{Backlog, Handle, Rejection, Timing, settings};

/// How long an idempotency key lasts, and so how far back the list is ever read.
const REMEMBERED: Duration = Duration::from_secs(24 * 3600);
const FETCHES: usize = 8;
/// An open track gets this many signs of life in each `matching.track_gap`.
const SIGNS_A_GAP: u32 = 4;
/// So that a reload which shortens the gap is soon followed.
const LONGEST_BETWEEN_SIGNS: Duration = Duration::from_secs(5);
const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// Frigate limits failed logins.
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// One Frigate server, and the cameras that it feeds.
#[derive(Debug, Clone, PartialEq)]
pub struct FrigateSetup {
    pub server: Frigate,
    pub broker: Broker,
    /// By their names in Frigate.
    pub cameras: BTreeMap<String, Camera>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Camera {
    id: CameraId,
    filter: FrigateFeed,
}

struct Feed<'a> {
    source: &'a FrigateSetup,
    handle: &'a Handle,
    server: Server<'a>,
    tracks: Mutex<Tracks>,
    /// Whether the server may say which frame a picture is.
    dates_frames: AtomicBool,
    has_job: Notify,
    may_have_missed: Notify,
}

impl FrigateSetup {
    pub fn of(config: &Config, server: &Frigate) -> Self {
        let cameras = config.cameras.iter().filter_map(|camera| {
            let feed = (camera.frigate.as_ref())
                .filter(|frigate| frigate.server.as_ref() == Some(&server.id))?;
            let (id, filter) = (camera.id.clone(), feed.clone());
            Some((feed.camera.clone()?, Camera { id, filter }))
        });
        Self {
            server: server.clone(),
            broker: config.broker(&server.broker).clone(),
            cameras: cameras.collect(),
        }
    }

    fn name(&self) -> String {
        format!("frigate {}", self.server.id)
    }

    /// Runs until it is dropped, which is safe at any point.
    pub async fn run(&self, handle: &Handle, backlog: Backlog) {
        let feed = Feed {
            source: self,
            handle,
            server: Server::new(&self.server),
            tracks: Mutex::default(),
            dates_frames: AtomicBool::new(true),
            has_job: Notify::new(),
            may_have_missed: Notify::new(),
        };
        let fetch = async {
            let first = feed.catch_up(Some(backlog)).await;
            tokio::join!(feed.work(), feed.keep_up(first))
        };
        tokio::join!(feed.listen(), fetch, feed.keep_alive(), feed.label());
    }
}

fn malformed(cause: &dyn std::fmt::Display) -> Rejection {
    Rejection::Other {
        reason: "malformed",
        message: format!(
            "it is not an event of Frigate's: {:.256}",
            cause.to_string()
        ),
    }
}

impl Feed<'_> {
    fn tracks(&self) -> MutexGuard<'_, Tracks> {
        self.tracks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn listen(&self) {
        let mut retry = Retry::new(self.handle, self.source.name());
        loop {
            let Err(failure) = self.session(&mut retry).await;
            retry.failed(failure).await;
        }
    }

    async fn session(&self, retry: &mut Retry) -> Result<Infallible, ClientError> {
        let FrigateSetup { server, broker, .. } = self.source;
        let topics = ["events", "available"].map(|leaf| format!("{}/{leaf}", server.prefix));
        let role = format!("frigate-{}", server.id);
        let mut mqtt = Connection::subscriber(self.handle, broker, &role, &topics).await?;
        loop {
            let message = match mqtt.next().await? {
                Incoming::Message(message) => message,
                Incoming::Refused(failure) => return Err(failure),
                Incoming::Subscribed => {
                    retry.working();
                    self.may_have_missed.notify_one();
                    continue;
                }
            };
            mqtt.acknowledge(&message);
            if message.topic == topics[0] {
                if let Err(why) = self.hear(&message.payload) {
                    self.handle.count_dropped(&self.source.name(), &why);
                }
            } else if message.payload == "online" {
                // It may have been upgraded.
                self.dates_frames.store(true, Ordering::Relaxed);
                self.may_have_missed.notify_one();
            } else {
                retry
                    .alarm()
                    .notice("Frigate has left the broker: check that it is running");
            }
        }
    }

    fn hear(&self, bytes: &[u8]) -> Result<(), Rejection> {
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(malformed(&"it is past the limit of 1 MiB"));
        }
        let message: Message = serde_json::from_slice(bytes).map_err(|error| malformed(&error))?;
        let object = &message.after;
        if let Some(camera) = self.source.cameras.get(&object.camera)
            && object.label == "person"
            && !object.false_positive
        {
            self.tracks().hear(camera, message, Instant::now());
            self.has_job.notify_one();
        }
        Ok(())
    }

    /// A job that fails is left to the next reading of the list, which also reports the fault.
    async fn work(&self) {
        let mut jobs = FuturesUnordered::new();
        loop {
            while jobs.len() < FETCHES
                && let Some(job) = self.tracks().next_job()
            {
                jobs.push(self.perform(job, &Timing::Live));
            }
            tokio::select! {
                Some(done) = jobs.next() => if done.is_err() {
                    self.may_have_missed.notify_one();
                },
                () = self.has_job.notified() => {}
            }
        }
    }

    /// Frigate may be silent about someone for longer than `matching.track_gap`.
    async fn keep_alive(&self) {
        loop {
            let gap = settings(&self.handle.config()).track_gap;
            tokio::time::sleep((gap / SIGNS_A_GAP).min(LONGEST_BETWEEN_SIGNS)).await;
            self.tracks().keep_alive(Instant::now());
            self.has_job.notify_one();
        }
    }

    async fn keep_up(&self, mut last: Result<(), ClientError>) {
        let mut retry =
            Retry::new(self.handle, self.source.name()).waiting_at_most(LONGEST_BACKOFF);
        loop {
            match last {
                Ok(()) => {
                    retry.working();
                    let rescan = self.source.server.rescan.0;
                    let _ = tokio::time::timeout(rescan, self.may_have_missed.notified()).await;
                }
                Err(failure) => retry.failed(failure).await,
            }
            last = self.catch_up(None).await;
        }
    }
}
