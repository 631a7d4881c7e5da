//! From crops to committed events.
//!
//! ```text
//! Handle ──► intake ──► workers ×N ──► committer: matcher, then one transaction ──► replies
//! ```
//!
//! Crops reach the matcher in the order in which they left the intake, whatever the number of
//! workers. Nothing is answered or published until its transaction is durable. Every queue is
//! bounded, so a slow stage pushes back as far as the feed.

mod allowance;
mod backlog;
mod board;
mod clock;
mod committer;
mod dating;
mod fitting;
mod handle;
mod intake;
mod learnt;
mod quality;
mod reach;
mod refusals;
mod requests;
mod senders;
mod startup;
mod status;
mod submission;
mod suspects;
mod thinning;
mod workers;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use tokio::sync::{Semaphore, oneshot, watch};

use self::allowance::Allowance;
pub use self::backlog::Backlog;
use self::backlog::Backlogs;
use self::board::Board;
pub use self::board::{Alarm, Gauge};
use self::clock::Clock;
pub use self::clock::host_time;
use self::committer::{Command, Committer, Deferred, Learner};
pub use self::committer::{Corrected, Declined};
pub use self::handle::{Handle, Ticket};
use self::intake::Intake;
pub use self::learnt::LearningStatus;
pub use self::reach::Reach;
pub use self::requests::Probe;
use self::senders::Senders;
pub use self::startup::{StartError, check_gallery, choose_model, settings, start_network};
pub use self::status::*;
pub use self::submission::*;
use self::suspects::Suspects;
use self::thinning::Thinner;
use crate::config::Config;
use crate::domain::{EventId, StoreId};
use crate::model::Model;
use crate::quality::Monitor;
use crate::store::{Reader, Store};

/// Commands that may wait for the committer at once.
const COMMANDS: usize = 256;

/// How a pipeline differs from the service on a single host, which is the default.
pub struct Options {
    /// Take time from the crops alone, and never from the host clock.
    pub recorded: bool,
    /// Keep every event, whatever `events.retention` and `events.max_bytes` say.
    pub keep_all_events: bool,
    /// The id of the store, if it is new.
    pub store: StoreId,
    /// Picks identity ids, together with the model.
    pub seed: u64,
    /// Write sightings to the store's spool instead of matching them.
    pub spool: Option<Spool>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            recorded: false,
            keep_all_events: false,
            store: StoreId(rand::random()),
            seed: rand::random(),
            spool: None,
        }
    }
}

/// What the handles and the threads have in common.
struct Shared {
    config: watch::Sender<Arc<Config>>,
    /// As configured. The committer adds anything learnt to its embeddings.
    model: Model,
    monitor: Mutex<Monitor>,
    /// As of the last change of its limits.
    reach: Mutex<Reach>,
    reader: Reader,
    intake: Intake,
    allowance: Allowance,
    suspects: Suspects,
    board: Board,
    /// `None` for a recording.
    clock: Option<Mutex<Clock>>,
    commands: crossbeam_channel::Sender<Command>,
    deferred: Mutex<Deferred>,
    backlogs: Arc<Backlogs>,
    senders: Senders,
    /// `None` where every crop is described.
    thinner: Option<Mutex<Thinner>>,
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
    /// Opens the store, restores the gallery and starts the threads. The gallery stays as the
    /// last run left it until the [`Backlog`] is dropped, by when each feed should have its own.
    pub fn start(config: Arc<Config>, options: Options) -> Result<(Self, Backlog), StartError> {
        let mut store = Store::open(&config.state_dir, &config.site, options.store)?;
        let (model, matcher, reach) = startup::resume(&mut store, &config, options.seed)?;
        let (last_event, times) = store.progress()?;
        let learner = Learner::restore(&store.reader(), &model, &matcher)?;
        let (commands, orders) = crossbeam_channel::bounded(COMMANDS);
        let thins = config.network.thinning && model.descriptor().network().is_some();
        let (backlogs, clock) = (Backlogs::new(commands.clone()), Clock::resume(times));
        let shared = Arc::new(Shared {
            thinner: thins.then(Mutex::default),
            senders: Senders::restore(&store.reader(), &config, backlogs.clone(), clock.steady())?,
            backlogs,
            model,
            monitor: Mutex::new(quality::restore(&store.reader(), &config)?),
            reach: Mutex::new(reach),
            reader: store.reader(),
            intake: Intake::new(config.worker_count()),
            allowance: Allowance::default(),
            suspects: Suspects::load(&config.state_dir, options.recorded),
            board: Board::new(store.id(), &matcher, &config, times.skew),
            clock: (!options.recorded).then(|| Mutex::new(clock)),
            commands,
            deferred: Mutex::default(),
            outage: Mutex::default(),
            last_event: watch::Sender::new(last_event),
            spooled: watch::Sender::new(()),
            searching: Semaphore::new(1),
            config: watch::Sender::new(config.clone()),
        });
        shared.board.posts().learning = learner.state.clone();
        (shared.board.posts()).restore_refusals(&shared.reader)?;
        let handle = Handle(shared.clone());
        let (name, value) = reach.position();
        handle.save_position(name, value);
        let backlog = handle.backlog();
        let (tell_drained, drained) = oneshot::channel();
        let committer = Committer::new(
            shared.clone(),
            store,
            matcher,
            learner,
            options,
            tell_drained,
        )?;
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
            let _ = shared.commands.send(Command::Stop);
            let _ = committer.join();
        }
    }
}
