//! A hub's way in: the observations that edges publish to NATS JetStream.
//!
//! Each entry's number is committed with it, and anything up to that number is skipped, so
//! redelivery has no second effect. A message is acknowledged, and so deleted, once all its entries
//! are committed. One that holds an entry which this hub cannot use stays in the broker, and both
//! hosts show a fault.

mod held;
mod lane;
mod merge;
mod progress;
mod zone;

use std::collections::{BTreeSet, HashMap};
use std::task::Poll;
use std::time::Duration;

use async_nats::Message;
use async_nats::jetstream::message::Acker;
use futures_util::future::try_join_all;
use futures_util::stream::select_all;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use self::lane::{EdgeReader, Step};
use self::merge::{Merge, Next};
use self::zone::{Zone, busy_subjects};
use super::in_flight::InFlight;
use crate::client::nats::Connection;
use crate::client::observations::{CHECK_IN_SUFFIX, Channel, CheckIn, Standing};
use crate::client::{ClientError, Retry, position, read_store};
use crate::config::{Broker, Hub};
use crate::domain::CameraId;
use crate::engine::PositionKey;
use crate::pipeline::{Backlog, Handle, Submission, Timing, host_time};
use crate::store::{Lineage, Reader};

/// How often a hub checks that it owns its zones, and looks for new edges.
const SURVEY: Duration = Duration::from_millis(500);
/// How long expiry is held back for a broker that cannot be reached.
const LONGEST_HOLD: Duration = Duration::from_secs(10);
/// Edges, counted once for each zone.
const MAX_LANES: usize = 4096;
/// What is held of one edge may fill `hub.max_bytes` divided by this, before the edge is paused.
const HELD_SHARE: u64 = 8;

/// The zones of one hub.
#[derive(Debug, Clone, PartialEq)]
pub struct Zones {
    pub broker: Broker,
    pub hub: Hub,
    pub channels: BTreeSet<Channel>,
    /// So that a reload which adds one starts afresh, and reads what was held.
    pub cameras: BTreeSet<CameraId>,
}

/// What outlasts a session.
struct Consumer<'a> {
    handle: &'a Handle,
    hub: &'a Hub,
    zones: Vec<Zone>,
    /// The subjects of those that it owns.
    owned: BTreeSet<String>,
    /// The latest of each edge, by the subject of its observations.
    check_ins: HashMap<String, CheckIn>,
    retry: Retry,
    in_flight: InFlight<Option<Acker>>,
    /// The observations that gathered at the broker or on edges, until all are read.
    backlog: Option<Backlog>,
    /// Whether that is the backlog that this hub started with.
    catching_up: bool,
    last_contact: Instant,
    first_run: bool,
}

impl Zones {
    pub async fn run(&self, handle: &Handle, backlog: Backlog, stop: CancellationToken) {
        let zone = |channel: &Channel| Zone {
            channel: channel.clone(),
            alarm: handle.alarm("hub"),
        };
        let mut consumer = Consumer {
            handle,
            hub: &self.hub,
            zones: self.channels.iter().map(zone).collect(),
            owned: BTreeSet::new(),
            check_ins: HashMap::new(),
            retry: Retry::new(handle, "hub"),
            in_flight: InFlight::new(handle),
            backlog: Some(backlog),
            catching_up: true,
            last_contact: Instant::now(),
            first_run: position(handle, &PositionKey::HubHasRun).await == Ok(None),
        };
        handle.save_position(PositionKey::HubHasRun, String::new());
        loop {
            let session = async {
                let nats = Connection::open(&self.broker, "hub").await?;
                nats.carry(consumer.consume(&nats)).await
            };
            let ended = stop.run_until_cancelled(session).await;
            // The next session reads the saved positions, which must be final by then.
            while consumer.in_flight.next().await.is_some() {}
            let failure = match ended {
                Some(Ok(())) => continue,
                Some(Err(failure)) => failure,
                None => return,
            };
            if consumer.last_contact.elapsed() > LONGEST_HOLD && !consumer.awaits_first_crop() {
                (consumer.backlog, consumer.catching_up) = (None, false);
            }
            stop.run_until_cancelled(consumer.retry.failed(failure))
                .await;
        }
    }
}

impl Consumer<'_> {
    /// A new hub has nothing to expire, so its time can wait to be set by its first observation.
    /// Then edges that begin with a backlog are matched as one host would match it.
    fn awaits_first_crop(&self) -> bool {
        let (config, status) = (self.handle.config(), self.handle.status());
        self.first_run
            && self.catching_up
            && status.last_event.get() == 0
            && status
                .cameras
                .iter()
                .all(|camera| camera.tally.accepted == 0)
            && config
                .cameras
                .iter()
                .all(|camera| camera.silent_after.is_none())
    }

    /// Runs until it fails. `Ok` means that a new session must read the held observations again.
    async fn consume(&mut self, nats: &Connection) -> Result<(), ClientError> {
        let subjects = self.zones.iter().map(|zone| &zone.channel.subject);
        let subscriptions =
            subjects.map(|subject| nats.subscribe(format!("{subject}.*{CHECK_IN_SUFFIX}")));
        let mut check_ins = select_all(try_join_all(subscriptions).await?);
        let store = read_store(self.handle, Reader::lineage).await?;
        let (mut lanes, mut merge) = (Vec::new(), Merge::new(self.hub.wait.0));
        let (mut survey_due, mut turn) = (Instant::now(), 0);
        loop {
            if Instant::now() >= survey_due {
                self.survey(nats, &store, &mut lanes, &mut merge).await?;
                survey_due = Instant::now() + SURVEY;
            }
            let due = self.hand_in(&mut merge).await?;
            let has_room = self.in_flight.has_room();
            let wake = due
                .filter(|_| has_room)
                .map_or(survey_due, |due| due.min(survey_due));
            let receive = std::future::poll_fn(|context| {
                let count = lanes.len();
                for place in (0..count).map(|step| (turn + step) % count) {
                    if merge.has_room(place)
                        && let Poll::Ready(message) = lanes[place].messages.poll_next_unpin(context)
                    {
                        return Poll::Ready((place, message));
                    }
                }
                Poll::Pending
            });
            tokio::select! {
                biased;
                Some(request) = check_ins.next() => {
                    self.answer(nats, request, &lanes).await;
                    if lanes.iter().any(|lane| self.can_give_up(lane)) {
                        return Ok(());
                    }
                }
                (place, message) = receive => {
                    let message = message.ok_or_else(|| nats.refused("ended a consumer"))?;
                    let message = message.map_err(|cause| nats.failed("deliver", &cause))?;
                    let edge = self.check_ins.get(&lanes[place].subject);
                    let (steps, more) = lanes[place].take(self.handle, nats, message, edge)?;
                    merge.push(place, steps, more, Instant::now());
                    turn = place + 1;
                }
                Some(settled) = self.in_flight.next() => acknowledge(settled?).await,
                () = sleep_until(wake) => {}
            }
        }
    }

    /// Answers an edge's check-in. Only the hub that owns the zone does.
    async fn answer(&mut self, nats: &Connection, request: Message, lanes: &[EdgeReader]) {
        let subject = request
            .subject
            .strip_suffix(CHECK_IN_SUFFIX)
            .unwrap_or_default();
        let (zone, _) = subject.rsplit_once('.').unwrap_or_default();
        let (Some(inbox), true) = (request.reply, self.owned.contains(zone)) else {
            return;
        };
        let Some(lane) = lanes.iter().find(|lane| lane.subject == subject) else {
            return nats.reply(inbox, &Standing::default()).await;
        };
        if let Ok(check_in) = serde_json::from_slice(&request.payload) {
            self.check_ins.insert(lane.subject.clone(), check_in);
        }
        if let Some(held) = lane.held() {
            let standing = held.standing(self.hub.max_bytes.0 / HELD_SHARE);
            nats.reply(inbox, &standing).await;
        }
    }

    fn can_give_up(&self, lane: &EdgeReader) -> bool {
        let held = lane.held().filter(|held| !held.is_empty());
        held.is_some_and(|held| {
            (self.check_ins.get(&lane.subject)).is_some_and(|edge| held.can_give_up(edge))
        })
    }

    /// Hands in what is ready, and says when more will be.
    async fn hand_in(&mut self, merge: &mut Merge<Step>) -> Result<Option<Instant>, ClientError> {
        loop {
            // An item must not follow one that failed, or the position would pass over that one.
            while let Some(Some(settled)) = self.in_flight.next().now_or_never() {
                acknowledge(settled?).await;
            }
            if !self.in_flight.has_room() {
                return Ok(None);
            }
            match merge.next(Instant::now(), self.catching_up) {
                Next::Ready((mut item, acker), late) => {
                    if let Some(item) = &mut item {
                        self.set_timing(item, late);
                    }
                    self.in_flight.hand_in(item, acker).await?;
                }
                Next::Due(due) => return Ok(Some(due)),
                Next::Empty => return Ok(None),
            }
        }
    }

    /// An edge's backlog may fit in one message, which then does not say that more will follow.
    fn set_timing(&mut self, item: &mut Submission, late: bool) {
        let long_ago = host_time() - self.handle.config().gallery.retention.0 / 2;
        if late || self.catching_up || item.time.is_some_and(|time| time < long_ago) {
            let backlog = self.backlog.get_or_insert_with(|| self.handle.backlog());
            item.timing = Timing::Backlog(backlog.clone());
        }
    }

    async fn survey(
        &mut self,
        nats: &Connection,
        store: &Lineage,
        lanes: &mut Vec<EdgeReader>,
        merge: &mut Merge<Step>,
    ) -> Result<(), ClientError> {
        let claims = self
            .zones
            .iter()
            .map(|zone| zone.claim(nats, self.hub, store));
        for (zone, stream) in self.zones.iter().zip(try_join_all(claims).await?) {
            let prefix = format!("{}.", zone.channel.subject);
            let Some(stream) = stream else {
                self.owned.remove(&zone.channel.subject);
                if lanes.iter().any(|lane| lane.subject.starts_with(&prefix)) {
                    return Err(nats.refused(format!("has given {} away", zone.channel.zone)));
                }
                continue;
            };
            self.owned.insert(zone.channel.subject.clone());
            let busy = busy_subjects(nats, &stream).await?;
            for lane in lanes.iter_mut() {
                if lane.subject.starts_with(&prefix) && !busy.contains(&lane.subject) {
                    lane.note_emptied(self.handle);
                }
            }
            for subject in busy {
                if lanes.iter().any(|lane| lane.subject == subject) {
                    continue;
                }
                if lanes.len() == MAX_LANES {
                    let limit = format!("the limit of {MAX_LANES}, counting each once a zone");
                    zone.alarm
                        .notice(format!("edges are past {limit}: add a hub"));
                    break;
                }
                lanes.push(EdgeReader::open(self.handle, nats, &stream, subject).await?);
                merge.join(Instant::now());
            }
        }
        self.retry.working();
        self.last_contact = Instant::now();
        if self.backlog.is_some()
            && merge.is_caught_up(self.last_contact)
            && !self.awaits_first_crop()
        {
            (self.backlog, self.catching_up) = (None, false);
        }
        Ok(())
    }
}

/// If this is lost, the message comes again and is skipped.
async fn acknowledge(acker: Option<Acker>) {
    if let Some(acker) = acker {
        let _ = acker.ack().await;
    }
}
