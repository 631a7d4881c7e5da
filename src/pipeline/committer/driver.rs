//! Steps the engine, and carries out what it gives: first the commit, then the effects, then the
//! replies.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::answers::Answers;
use super::link::Command;
use crate::config::Config;
use crate::engine::{
    Commit, Context, Effect, Engine, Failure, FitOrder, FitResult, Input, Mode, PositionKey, Reply,
    Request, RequestId, Setup, Stored, Task, Transaction,
};
use crate::pipeline::workers::Batch;
use crate::pipeline::{Alarm, Rejection, Shared, StartError, fitting, lock, startup};
use crate::store::{Store, StoreError};

pub struct Driver {
    shared: Arc<Shared>,
    pub(super) store: Store,
    engine: Engine,
    /// What an engine would be restored with now.
    setup: Setup,
    answers: Answers,
    /// Those who wait for the reply to a request.
    askers: HashMap<RequestId, oneshot::Sender<Reply>>,
    requests_so_far: u64,
    /// When the store was last written.
    pub(super) last_commit: Instant,
    /// Whether an erasure may have yet to be cleared from the files.
    pub(super) needs_scrubbing: bool,
    store_alarm: Alarm,
    spool_alarm: Alarm,
}

impl Driver {
    pub fn new(shared: Arc<Shared>, store: Store, engine: Engine, setup: Setup) -> Self {
        Self {
            answers: Answers::new(shared.clone()),
            store_alarm: Alarm::new(shared.clone(), "store".to_owned()),
            spool_alarm: Alarm::new(shared.clone(), "spool".to_owned()),
            shared,
            store,
            engine,
            setup,
            askers: HashMap::new(),
            requests_so_far: 0,
            last_commit: Instant::now(),
            needs_scrubbing: true,
        }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Whether no item waits for a commit.
    pub fn is_idle(&self) -> bool {
        self.answers.is_empty()
    }

    /// How long the engine can go without a step.
    pub fn timeout(&self) -> Duration {
        match self.shared.committer.availability() {
            Ok(()) => self.engine.timeout(self.shared.clock.uptime()),
            Err(_) => Duration::MAX,
        }
    }

    pub fn take_batch(&mut self, batch: Batch) {
        // A backlog stays open until the engine has taken its items.
        let (mut items, mut backlogs) = (Vec::with_capacity(batch.len()), Vec::new());
        for (item, mut arrival) in batch {
            backlogs.extend(arrival.backlog.take());
            self.answers.expect(&item, arrival);
            items.push(item);
        }
        self.step(Input::Items(items));
        drop(backlogs);
    }

    pub fn request(&mut self, request: Request, to: oneshot::Sender<Reply>) {
        self.requests_so_far += 1;
        let id = RequestId(self.requests_so_far);
        self.askers.insert(id, to);
        self.step(Input::Task(Task::Request(id, request)));
    }

    pub fn cancel_abandoned_requests(&mut self) {
        let abandoned = Vec::from_iter(self.askers.extract_if(|_, to| to.is_closed()));
        for (id, _) in abandoned {
            self.step(Input::Cancel(id));
        }
    }

    pub fn finish_fit(&mut self, result: Box<FitResult>) {
        self.setup.fit_is_running = false;
        self.step(Input::Task(Task::Fitted(result)));
    }

    /// All that came before is committed first, so feeds and sinks that are started afresh will read
    /// back the positions that they saved.
    pub fn reconfigure(&mut self, config: Arc<Config>) -> Result<(), Rejection> {
        let settings = startup::engine_settings(&config);
        self.step(Input::Task(Task::Reconfigure(settings.clone().into())));
        self.shared.committer.availability()?;
        self.setup.settings = settings;
        self.answers.reconfigure(&config);
        self.shared.reconfigure(config);
        Ok(())
    }

    /// This works in an outage too, since it makes room.
    pub fn unspool(&mut self, through: i64) -> Result<(), Rejection> {
        let bytes =
            (self.store.unspool(through)).map_err(|failure| self.fail(failure.to_string()))?;
        self.spool_alarm.clear();
        self.step(Input::Unspooled { bytes });
        Ok(())
    }

    /// Gives the engine an input, and goes on until it has nothing more to commit.
    pub fn step(&mut self, input: Input) {
        if let Err(rejection) = self.shared.committer.availability() {
            self.refuse_all(&rejection);
            return;
        }
        let (context, mut inputs) = (self.context(), VecDeque::from([input]));
        while let Some(input) = inputs.pop_front() {
            let transaction = match self.step_engine(input, &context) {
                Ok(Some(transaction)) => transaction,
                Ok(None) => continue,
                Err(failure) => {
                    if let Failure::Panic { place, rejection } = &failure {
                        self.answers.refuse_one(*place, rejection.clone());
                    }
                    self.fail(failure.to_string());
                    return;
                }
            };
            inputs.push_front(Input::Resume);
            if let Err(failure) = self.carry_out(transaction, &mut inputs) {
                self.fail(failure.to_string());
                return;
            }
        }
    }

    fn context(&self) -> Context {
        let shared = &self.shared;
        let context = shared.clock.read(&shared.board).context();
        Context {
            uptime: shared.clock.uptime(),
            // This may begin backlogs, so it comes before they are listed.
            newly_behind: shared.senders.tick(context.now),
            backlogs: shared.backlogs.open(),
            more_items_are_coming: shared.intake.in_flight.load(Ordering::SeqCst) > 0,
            positions_are_unsaved: !lock(&shared.committer.unsaved).positions.is_empty(),
            ..context
        }
    }

    fn step_engine(
        &mut self,
        input: Input,
        context: &Context,
    ) -> Result<Option<Transaction>, Failure> {
        let start = Instant::now();
        let items = match &input {
            Input::Items(items) => items.len(),
            _ => 0,
        };
        let output = self.engine.step(input, context, &self.store)?;
        if items > 0 {
            (self.shared.board).time(|stages| stages.matching.add(items, start.elapsed()));
        }
        let mut monitor = lock(&self.shared.monitor);
        for sample in output.samples {
            monitor.see(sample);
        }
        Ok(output.transaction)
    }

    /// Adds to `inputs` the result of any effect that is waited for.
    fn carry_out(
        &mut self,
        transaction: Transaction,
        inputs: &mut VecDeque<Input>,
    ) -> Result<(), StoreError> {
        self.commit(transaction.commit)?;
        for effect in transaction.effects {
            match effect {
                Effect::Fit(order) => {
                    let result = self.start_fit(order);
                    inputs.extend(result.map(|result| Input::Task(Task::Fitted(result.into()))));
                }
                Effect::FitJudged {
                    taken: true,
                    reason,
                } => {
                    tracing::info!("learning: a new model is taken: {reason}");
                }
                Effect::FitJudged {
                    taken: false,
                    reason,
                } => {
                    tracing::info!("learning: the model is kept: {reason}");
                }
                Effect::Scrub => {
                    self.shared.viewfinders.drop_frames();
                    self.scrub();
                }
                Effect::SpoolFull { cause } => self.spool_alarm.raise(cause),
            }
        }
        self.answers.send(transaction.outcomes);
        for (id, reply) in transaction.replies {
            if let Some(to) = self.askers.remove(&id) {
                let _ = to.send(reply);
            }
        }
        Ok(())
    }

    /// Stores a commit, together with any unsaved positions, and then publishes it.
    fn commit(&mut self, mut commit: Commit) -> Result<(), StoreError> {
        let (start, link) = (Instant::now(), &self.shared.committer);
        self.shared.save_refusals();
        for (camera, counts) in lock(&self.shared.monitor).take_changes() {
            commit
                .positions
                .insert(PositionKey::Quality(camera), counts);
        }
        let unsaved = std::mem::take(&mut *lock(&link.unsaved));
        unsaved.add_to(&mut commit);
        if commit.is_empty() {
            return Ok(());
        }
        let last_event = match self.store.commit(&commit) {
            Ok(last_event) => last_event,
            Err(failure) => {
                link.keep_unsaved(unsaved);
                return Err(failure);
            }
        };
        self.last_commit = Instant::now();

        let mut counters = self.shared.board.counters();
        counters.show_engine(&self.engine);
        counters.stages.commit.add(1, start.elapsed());
        for event in &commit.events {
            counters.count_event(event);
        }
        drop(counters);
        (link.last_event).send_if_modified(|id| std::mem::replace(id, last_event) != last_event);
        link.spooled.send_if_modified(|()| !commit.spool.is_empty());
        for entry in &commit.audit {
            let subject = (entry.identity).map_or("the store".to_owned(), |id| id.to_string());
            tracing::info!(
                "audit: {} of {subject} by {:?}",
                entry.action.name(),
                entry.actor
            );
        }
        Ok(())
    }

    /// Gives the result, unless it will come as a command.
    fn start_fit(&mut self, order: Box<FitOrder>) -> Option<FitResult> {
        let (reader, site) = (
            self.shared.reader.clone(),
            self.shared.config().site.clone(),
        );
        let generation = order.generation;
        let fit = move || fitting::run(&order, &reader, &site);
        if self.setup.mode == Mode::Replay {
            return Some(fit());
        }
        let commands = self.shared.committer.commands.clone();
        let started = fitting::in_background(move || {
            let _ = commands.send(Command::Fitted(fit().into()));
        });
        self.setup.fit_is_running = started.is_ok();
        started
            .err()
            .map(|failure| FitResult::failed(generation, failure))
    }

    /// A failure here is no outage, since commits may well go on. Upkeep tries again until it works.
    pub(super) fn scrub(&mut self) {
        let obstacle = match self.store.empty_write_ahead_log() {
            Ok(true) => None,
            Ok(false) => Some("a long read of the store is in the way".to_owned()),
            Err(failure) => Some(failure.to_string()),
        };
        self.needs_scrubbing = obstacle.is_some();
        if let Some(obstacle) = obstacle {
            self.store_alarm.notice(format!(
                "erased data may still be in the state files: {obstacle}; trying again"
            ));
        }
    }

    /// Begins an outage, which [`Self::recover`] ends.
    pub fn fail(&mut self, cause: String) -> Rejection {
        self.store_alarm.raise(&cause);
        *lock(&self.shared.committer.outage) = Some(cause.clone());
        let rejection = Rejection::Unavailable { cause };
        self.refuse_all(&rejection);
        rejection
    }

    fn refuse_all(&mut self, rejection: &Rejection) {
        self.answers.refuse_all(rejection);
        for (_, to) in self.askers.drain() {
            let _ = to.send(Err(rejection.clone().into()));
        }
    }

    /// Ends any outage, if the store takes writes again.
    pub(super) fn recover(&mut self) -> Result<(), StartError> {
        let link = &self.shared.committer;
        if link.availability().is_ok() {
            return Ok(());
        }
        self.store.probe()?;
        self.setup.seed = rand::random();
        let context = Context {
            uptime: self.shared.clock.uptime(),
            ..self.shared.clock.read(&self.shared.board).context()
        };
        self.engine = Engine::restore(self.setup.clone(), &context, &self.store)?;
        // A commit that failed only in its sync may have taken effect.
        link.last_event.send_replace(self.store.last_event()?);
        self.shared.board.counters().show_engine(&self.engine);
        *lock(&link.outage) = None;
        self.store_alarm.clear();
        Ok(())
    }
}
