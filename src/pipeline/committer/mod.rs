//! The one thread that owns the matcher and the store.
//!
//! It applies batches to the matcher as they come, and commits as soon as no more are on their
//! way. So an idle daemon adds no wait, and a busy one spreads each `fsync` over many crops.
//!
//! If a commit fails, the matcher is ahead of the store. Everything in that commit is refused as
//! temporary, and so is all that follows, until the store takes writes again and the matcher has
//! been read back from it. A panic is treated in the same way.

mod answers;
mod apply;
mod camera_clocks;
mod commands;
mod corrections;
mod edge;
mod learner;
mod learning;
mod odd_ids;
mod searches;
mod spans;
mod undo;
mod upkeep;
mod watching;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, never, select};
use tokio::sync::oneshot;

use self::answers::Answer;
use self::camera_clocks::CameraClocks;
pub use self::commands::{Command, Responder};
pub use self::corrections::{Corrected, Declined};
use self::edge::Edge;
pub use self::learner::Learner;
pub use self::learning::{Order, Switch};
use self::searches::Searches;
pub use self::searches::Sought;
use self::upkeep::Upkeep;
use super::clock::to_host_time;
use super::workers::Slot;
use super::{Alarm, Options, Rejection, Shared, lock};
use crate::domain::{CameraId, EventKind, Timestamp, TrackKey};
use crate::identity::Matcher;
use crate::store::{Commit, Store, StoreError, Times};

/// The longest that a live crop waits for others to share its commit.
const LIVE_WAIT: Duration = Duration::from_millis(20);
/// The same for a backlog, where no one is waiting for a single answer.
const BACKLOG_WAIT: Duration = Duration::from_millis(500);
const ITEMS_A_COMMIT: usize = 2048;
/// How often the thread wakes with nothing due, to look at the clock and save positions.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// What a host does with its sightings.
enum Role {
    /// A single host or a hub matches them.
    Matching,
    Edge(Edge),
}

/// Changes that can wait for the next commit.
#[derive(Default, Clone)]
pub struct Deferred {
    pub positions: BTreeMap<String, String>,
    pub horizons: BTreeMap<CameraId, Timestamp>,
}

pub struct Committer {
    shared: Arc<Shared>,
    store: Store,
    matcher: Matcher,
    learner: Learner,
    role: Role,
    keep_all_events: bool,
    commit: Commit,
    /// The tracks that the items in `commit` joined.
    heard: BTreeSet<TrackKey>,
    /// Those that wait for `commit`.
    answers: Vec<Answer>,
    /// When `commit` must be written at the latest, once it holds an item.
    due: Option<Instant>,
    last_commit: Instant,
    times: Times,
    searches: Searches,
    camera_clocks: CameraClocks,
    upkeep: Upkeep,
    store_alarm: Alarm,
    drained: Option<oneshot::Sender<()>>,
    stopping: bool,
}

impl Committer {
    pub fn new(
        shared: Arc<Shared>,
        store: Store,
        matcher: Matcher,
        learner: Learner,
        options: Options,
        drained: oneshot::Sender<()>,
    ) -> Result<Self, StoreError> {
        let role = match options.spool {
            Some(spool) => Role::Edge(Edge {
                spool,
                bytes: store.spooled_bytes()?,
                alarm: Alarm::new(shared.clone(), "spool".to_owned()),
            }),
            None => Role::Matching,
        };
        Ok(Self {
            times: store.progress()?.1,
            searches: Searches::default(),
            camera_clocks: CameraClocks::default(),
            store_alarm: Alarm::new(shared.clone(), "store".to_owned()),
            shared,
            store,
            matcher,
            learner,
            role,
            keep_all_events: options.keep_all_events,
            commit: Commit::default(),
            heard: BTreeSet::new(),
            answers: Vec::new(),
            due: None,
            last_commit: Instant::now(),
            upkeep: Upkeep::new(),
            drained: Some(drained),
            stopping: false,
        })
    }

    pub fn run(mut self, mut slots: Receiver<Slot>, commands: &Receiver<Command>) {
        let mut slot = None;
        let _ = self.follow_learning_switch();
        while !self.stopping || self.drained.is_some() {
            let step = AssertUnwindSafe(|| self.step(&mut slots, &mut slot, commands));
            if let Err(panic) = catch_unwind(step) {
                self.fail(Rejection::panicked(&*panic).to_string());
            }
        }
        let _ = self.flush();
        self.shared.reader.close();
    }

    fn step(
        &mut self,
        slots: &mut Receiver<Slot>,
        slot: &mut Option<Slot>,
        commands: &Receiver<Command>,
    ) {
        let (no_slot, no_batch) = (never(), never());
        let (next, batch) = match slot {
            Some(batch) => (&no_slot, &*batch),
            None => (&*slots, &no_batch),
        };
        select! {
            recv(next) -> booked => match booked {
                Ok(booked) => return *slot = Some(booked),
                Err(_) => {
                    *slots = never();
                    let drained = self.drained.take();
                    let _ = self.flush();
                    drop(drained);
                }
            },
            recv(batch) -> jobs => {
                *slot = None;
                let jobs = jobs.unwrap_or_default();
                self.shared.intake.in_flight.fetch_sub(jobs.len(), Ordering::SeqCst);
                self.tick();
                self.apply(jobs);
            },
            recv(commands) -> command => {
                self.tick();
                if let Ok(command) = command {
                    self.obey(command);
                }
            },
            default(self.patience()) => self.tick(),
        }
        self.search_on();
        if self.should_commit() {
            let _ = self.flush();
        }
        if self.due.is_none() {
            self.keep_up();
        }
    }

    fn follows_host_clock(&self) -> bool {
        self.shared.clock.is_some() && self.outage().is_ok()
    }

    /// How long to wait for the next batch or command.
    fn patience(&self) -> Duration {
        if !self.searches.is_empty() {
            return Duration::ZERO;
        }
        if let Some(due) = self.due {
            return due.saturating_duration_since(Instant::now());
        }
        let deadline = self
            .matcher
            .next_deadline()
            .filter(|_| self.follows_host_clock());
        let seconds = deadline.map_or(f64::MAX, |deadline| deadline.seconds_since(self.times.now));
        Duration::from_secs_f64(seconds.clamp(0.001, self.upkeep.patience().as_secs_f64()))
    }

    fn tick(&mut self) {
        if let Some(clock) = self.shared.clock() {
            (self.times.now, self.times.skew) = (clock.steady(), clock.skew);
        }
        if self.follows_host_clock() {
            for camera in self.shared.senders.tick(self.times.now) {
                self.matcher.hold_tracks(&camera);
            }
            self.matcher
                .tick_beside(self.times.now, &self.shared.backlogs.open());
        }
    }

    fn should_commit(&mut self) -> bool {
        if let Some(due) = self.due {
            let more_are_coming = self.shared.intake.in_flight.load(Ordering::SeqCst) > 0;
            return !more_are_coming
                || self.answers.len() >= ITEMS_A_COMMIT
                || Instant::now() >= due;
        }
        self.collect_events();
        !self.commit.events.is_empty()
            || self.last_commit.elapsed() >= HEARTBEAT
                && !lock(&self.shared.deferred).positions.is_empty()
    }

    fn collect_events(&mut self) {
        for mut event in self.matcher.take_events() {
            if let EventKind::TrackEnded(track) = &event.kind {
                self.learner.end(track);
            }
            to_host_time(&mut event, self.times.skew);
            self.commit.events.push(event);
        }
        self.collect_reviews();
    }

    fn outage(&self) -> Result<(), Rejection> {
        match lock(&self.shared.outage).clone() {
            Some(cause) => Err(Rejection::Unavailable { cause }),
            None => Ok(()),
        }
    }

    /// Commits what has gathered, and only then answers and publishes it.
    fn flush(&mut self) -> Result<(), Rejection> {
        self.collect_events();
        if let Err(rejection) = self.outage() {
            self.abandon(&rejection);
            return Err(rejection);
        }
        let start = Instant::now();
        self.learner.save(&mut self.commit.learning);
        self.save_quality();
        self.collect_spans();
        self.save_refusals();
        let mut commit = std::mem::take(&mut self.commit);
        let changes = self.matcher.take_changes().into_iter();
        commit
            .records
            .extend(changes.map(|change| (change.key, change.value)));
        commit.embeddings = self.matcher.take_past();
        let deferred = std::mem::take(&mut *lock(&self.shared.deferred));
        commit.positions.extend(deferred.positions.clone());
        commit.horizons.extend(deferred.horizons.clone());
        self.times.tick = self.matcher.watermark();
        if self.shared.clock.is_none() {
            self.times.now = self.times.tick;
        }

        if !commit.is_empty() {
            let last_event = self.store.commit(&commit, self.times).map_err(|failure| {
                self.defer_again(deferred);
                self.fail(failure.to_string())
            })?;
            self.last_commit = Instant::now();
            self.upkeep.committed();
            let mut posts = self.shared.board.posts();
            posts.identities = self.matcher.len();
            posts.learning = self.learner.state.clone();
            posts.stages.commit.add(1, start.elapsed());
            commit
                .events
                .iter()
                .for_each(|event| posts.count_event(event));
            drop(posts);
            self.shared
                .last_event
                .send_if_modified(|id| std::mem::replace(id, last_event) != last_event);
            self.shared
                .spooled
                .send_if_modified(|()| !commit.spool.is_empty());
        }
        self.answer_all();
        Ok(())
    }

    fn defer_again(&self, older: Deferred) {
        let mut deferred = lock(&self.shared.deferred);
        let newer = std::mem::replace(&mut *deferred, older);
        deferred.positions.extend(newer.positions);
        deferred.horizons.extend(newer.horizons);
    }

    /// Begins an outage, which [`Self::keep_up`] ends.
    fn fail(&mut self, cause: String) -> Rejection {
        self.store_alarm.raise(&cause);
        *lock(&self.shared.outage) = Some(cause.clone());
        self.upkeep.failed();
        let rejection = Rejection::Unavailable { cause };
        self.abandon(&rejection);
        rejection
    }

    fn abandon(&mut self, rejection: &Rejection) {
        self.commit = Commit::default();
        for answer in &mut self.answers {
            if !matches!(answer.outcome, Err(Rejection::Internal { .. })) {
                answer.outcome = Err(rejection.clone());
            }
        }
        self.answer_all();
    }
}
