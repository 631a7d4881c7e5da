//! Does for the engine what the service's loop does, and crashes when it is told to.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use reidd_vision::descriptor::Source;
use reidd_vision::model::Model;
use tempfile::TempDir;

use super::Tally;
use super::consumer::Consumer;
use super::feed::{DIMENSIONS, Feed};
use crate::Store;
use crate::domain::{Event, EventId, EventKind, Skew, StoreId, Timestamp};
use crate::engine::{
    Commit, Context, Effect, Engine, FitOrder, Input, Mode, Reply, RequestId, Settings, Setup,
    SpoolSettings, Transaction,
};

/// The share of commits that the host crashes just before, and again just after.
const CRASH_RATE: f64 = 0.003;
const START_MILLIS: i64 = 1_700_000_000_000;

pub struct Host {
    pub random: ChaCha8Rng,
    pub store: Store,
    pub dir: TempDir,
    pub engine: Engine,
    pub setup: Setup,
    pub context: Context,
    pub crash_rate: f64,
    pub has_just_restarted: bool,
    pub feed: Feed,
    pub consumer: Consumer,
    /// The requests since the last crash that have been sent, each with its reply once it has come.
    pub replies: BTreeMap<RequestId, Option<Reply>>,
    /// It has been ordered, and has not ended.
    pub fit: Option<Box<FitOrder>>,
    pub tally: Tally,
}

/// Models differ by their name alone.
pub fn model(name: &str) -> Model {
    let (name, length) = (name.to_owned(), DIMENSIONS);
    Model::untrained(Source::Vectors { name, length }.into()).unwrap()
}

impl Host {
    pub fn new(seed: u64, settings: Settings, spool: Option<SpoolSettings>) -> Self {
        let (mut random, dir) = (
            ChaCha8Rng::seed_from_u64(seed),
            tempfile::tempdir().unwrap(),
        );
        let store = Store::open(dir.path(), "simulation", StoreId(1)).unwrap();
        // It is the process that crashes, and not the disk.
        store.db.pragma_update(None, "synchronous", "OFF").unwrap();
        let setup = Setup {
            model: model("first"),
            settings,
            mode: Mode::Live,
            spool,
            seed,
            fit_is_running: false,
        };
        let context = Context {
            now: Skew::ZERO.to_steady(Timestamp::from_millis(START_MILLIS)),
            ..Context::default()
        };
        let mut host = Self {
            engine: Engine::restore(setup.clone(), &context, &store).unwrap(),
            feed: Feed::new(&mut random),
            random,
            store,
            dir,
            setup,
            context,
            crash_rate: CRASH_RATE,
            has_just_restarted: false,
            consumer: Consumer::default(),
            replies: BTreeMap::new(),
            fit: None,
            tally: Tally::new(),
        };
        host.step(Input::Resume);
        // A crash in that first step leaves nothing to check.
        host.has_just_restarted = false;
        host
    }

    pub fn count(&mut self, kind: &'static str) {
        *self.tally.entry(kind).or_default() += 1;
    }

    pub fn wait(&mut self, span: Duration) {
        self.context.now = self.context.now + span;
        self.context.uptime += span;
    }

    /// Says whether the host lived through it.
    pub fn step(&mut self, mut input: Input) -> bool {
        loop {
            let output = self.engine.step(input, &self.context, &self.store).unwrap();
            let Some(transaction) = output.transaction else {
                return true;
            };
            if self.random.random_bool(self.crash_rate) {
                self.crash("crash before a commit");
                return false;
            }
            self.commit(&transaction.commit);
            if self.random.random_bool(self.crash_rate) {
                self.crash("crash after a commit");
                return false;
            }
            self.deliver(transaction);
            input = Input::Resume;
        }
    }

    /// The store is given the commit as a standby host would have it.
    fn commit(&mut self, commit: &Commit) {
        let copy: Commit = postcard::from_bytes(&postcard::to_stdvec(commit).unwrap()).unwrap();
        assert_eq!(copy, *commit);
        if !copy.is_empty() {
            self.store.commit(&copy).unwrap();
        }
        // An erasure redacts events of its own commit too, so the consumer reads the commit first.
        let mut published = self
            .events_after(self.consumer.last_event)
            .into_iter()
            .peekable();
        for occurrence in &commit.events {
            let mut event = published.next().expect("each event is published");
            // Only the store's copy of a visit has its sightings.
            if !matches!(event.occurrence.kind, EventKind::VisitEnded(_)) {
                event.occurrence = occurrence.clone();
            }
            self.consume(&event);
            if let EventKind::Erased(_) = occurrence.kind {
                while let Some(event) = published.next_if(|event| event.occurrence.is_restatement())
                {
                    self.consume(&event);
                }
            }
        }
        assert_eq!(published.next(), None);
    }

    fn consume(&mut self, event: &Event) {
        self.count(event.occurrence.kind.name());
        if matches!(&event.occurrence.kind, EventKind::TrackEnded(track) if track.next.is_some()) {
            self.count("cut track");
        }
        self.consumer.fold(event);
    }

    fn deliver(&mut self, transaction: Transaction) {
        for effect in transaction.effects {
            match effect {
                Effect::Fit(order) => {
                    assert!(self.fit.replace(order).is_none(), "two fits at once")
                }
                Effect::Scrub => assert!(self.store.empty_write_ahead_log().unwrap()),
                Effect::FitJudged { .. } | Effect::SpoolFull { .. } => {}
            }
        }
        for outcome in transaction.outcomes {
            if outcome.as_ref().is_ok_and(|accepted| accepted.repeat) {
                self.count("repeat");
            }
            self.feed.answer(outcome);
        }
        for (id, reply) in transaction.replies {
            let earlier = self.replies.insert(id, Some(reply));
            assert!(matches!(earlier, Some(None)), "{id:?} was not waiting");
        }
    }

    /// All that is not in the store is lost. Half of the time it is only an outage, which any fit
    /// outlives.
    pub fn crash(&mut self, kind: &'static str) {
        self.count(kind);
        self.feed.lose_connection();
        self.replies.clear();
        self.fit.take_if(|_| self.random.random_bool(0.5));
        self.setup.fit_is_running = self.fit.is_some();
        self.setup.seed = self.random.random();
        self.engine = Engine::restore(self.setup.clone(), &self.context, &self.store).unwrap();
        self.step(Input::Resume);
        self.has_just_restarted = true;
    }

    pub fn events(&self) -> Vec<Event> {
        self.events_after(EventId::new(0))
    }

    fn events_after(&self, after: EventId) -> Vec<Event> {
        let sql = "SELECT line FROM events WHERE id > ? ORDER BY id";
        let mut statement = self.store.db.prepare_cached(sql).unwrap();
        let lines = statement
            .query_map([after], |row| row.get::<_, String>(0))
            .unwrap();
        lines
            .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
            .collect()
    }
}
