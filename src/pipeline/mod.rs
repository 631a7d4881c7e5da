//! From crops to committed events.
//!
//! ```text
//! Handle ──► intake ──► workers ×N ──► committer: matcher, then one transaction ──► replies
//! ```
//!
//! Crops reach the matcher in the order in which they left the intake, whatever the number of
//! workers. Nothing is answered or published until its transaction is durable. Every queue is
//! bounded, so a slow stage pushes back as far as the feed.

mod board;
mod clock;
mod committer;
mod handle;
mod intake;
mod startup;
mod status;
mod submission;
mod workers;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use tokio::sync::{Semaphore, oneshot, watch};

use self::board::Board;
pub use self::board::{Alarm, Gauge};
use self::clock::Clock;
pub use self::clock::host_time;
use self::committer::{Command, Committer, Deferred};
pub use self::handle::{Backlog, Handle, Ticket};
use self::intake::Intake;
pub use self::startup::{StartError, choose_model, settings};
pub use self::status::*;
pub use self::submission::*;
use crate::config::Config;
use crate::domain::{EventId, StoreId};
use crate::model::Model;
use crate::store::{Reader, Store};

/// Commands that may wait for the committer at once.
const COMMANDS: usize = 256;

/// How a pipeline differs from the service on a single host, which is the default.
pub struct Options {
    /// Take time from the crops alone, and never from the host clock.
    pub recorded: bool,
    /// Keep every event, whatever `events.retention` and `events.max_bytes` say.
    pub keep_all_events: bool,
    /// Picks identity ids, and the id of a new store.
    pub seed: u64,
    /// Write sightings to the store's spool instead of matching them.
    pub spool: Option<Spool>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            recorded: false,
            keep_all_events: false,
            seed: rand::random(),
            spool: None,
        }
    }
}

/// What the handles and the threads have in common.
struct Shared {
    config: watch::Sender<Arc<Config>>,
    model: Model,
    reader: Reader,
    intake: Intake,
    board: Board,
    /// `None` for a recording.
    clock: Option<Mutex<Clock>>,
    commands: crossbeam_channel::Sender<Command>,
    deferred: Mutex<Deferred>,
    /// While there is any [`Backlog`], the host clock does not tick the matcher.
    backlogs: AtomicUsize,
    /// Why nothing can be committed at present.
    outage: Mutex<Option<String>>,
    last_event: watch::Sender<EventId>,
    spooled: watch::Sender<()>,
    /// Searches decode outside the workers, one at a time.
    searching: Semaphore,
}

/// Nothing guarded here can be left half changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The running threads. Dropping this finishes the crops taken, commits, and closes the store.
pub struct Pipeline {
    handle: Handle,
    drained: Option<oneshot::Receiver<()>>,
    workers: Vec<JoinHandle<()>>,
    committer: Option<JoinHandle<()>>,
}

impl Pipeline {
    /// Opens the store, restores the gallery and starts the threads. The matcher's time stays
    /// where the last run left it until the [`Backlog`] is dropped.
    pub fn start(config: Arc<Config>, options: Options) -> Result<(Self, Backlog), StartError> {
        let mut store = Store::open(
            &config.state_dir,
            &config.site,
            StoreId(options.seed as u32),
        )?;
        let (model, matcher) = startup::resume(&mut store, &config, options.seed)?;
        let (last_event, times) = store.progress()?;
        let (commands, orders) = crossbeam_channel::bounded(COMMANDS);
        let shared = Arc::new(Shared {
            model,
            reader: store.reader(),
            intake: Intake::new(config.worker_count()),
            board: Board::new(store.id(), &matcher, &config),
            clock: (!options.recorded).then(|| Mutex::new(Clock::resume(times))),
            commands,
            deferred: Mutex::default(),
            backlogs: AtomicUsize::new(0),
            outage: Mutex::default(),
            last_event: watch::Sender::new(last_event),
            spooled: watch::Sender::new(()),
            searching: Semaphore::new(1),
            config: watch::Sender::new(config.clone()),
        });
        let handle = Handle(shared.clone());
        let backlog = handle.backlog();
        let (tell_drained, drained) = oneshot::channel();
        let committer = Committer::new(shared.clone(), store, matcher, options, tell_drained)?;
        let mut pipeline = Self {
            handle,
            drained: Some(drained),
            workers: Vec::new(),
            committer: None,
        };
        let batches = workers::start(&shared, config.worker_count(), &mut pipeline.workers)?;
        let thread = std::thread::Builder::new().name("matcher".into());
        pipeline.committer = Some(thread.spawn(move || committer.run(batches, &orders))?);
        Ok((pipeline, backlog))
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Refuses new crops, and waits until those already taken are committed and answered.
    pub async fn drain(&mut self) {
        self.handle.0.intake.close();
        if let Some(drained) = self.drained.take() {
            let _ = drained.await;
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let shared = &self.handle.0;
        shared.intake.close();
        for worker in self.workers.drain(..) {
            let _ = worker.join();
        }
        if let Some(committer) = self.committer.take() {
            let _ = shared.commands.send(Box::new(Committer::stop));
            let _ = committer.join();
        }
    }
}
