//! From crops to committed events.
//!
//! ```text
//! Handle ──► intake ──► workers ×N ──► committer: the engine, then one transaction ──► replies
//! ```
//!
//! Crops reach the matcher in the order in which they left the intake, whatever the number of
//! workers. Nothing is answered or published until its transaction is durable. Every queue is
//! bounded, so a slow stage pushes back as far as the feed.

#[allow(unsafe_code)]
mod allocator;
mod allowance;
mod backlog;
mod board;
mod clock;
mod committer;
mod dating;
mod fitting;
mod handle;
mod intake;
mod job;
mod learnt;
mod occupancy;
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
mod viewfinder;
mod workers;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use tokio::sync::{Semaphore, oneshot, watch};

pub use self::allocator::share_heaps;
use self::allowance::Allowance;
pub use self::backlog::Backlog;
use self::backlog::Backlogs;
use self::board::Board;
pub use self::board::{Alarm, Gauge};
pub use self::clock::host_time;
use self::clock::{Clock, Reading};
use self::committer::{Command, Committer, Driver, Link};
pub use self::handle::{Handle, Ticket};
use self::intake::Intake;
pub use self::learnt::LearningStatus;
pub use self::occupancy::InView;
pub use self::reach::Reach;
pub use self::requests::Probe;
use self::senders::Senders;
pub use self::startup::{StartError, check_gallery, choose_model, settings, start_network};
pub use self::status::*;
pub use self::submission::*;
use self::suspects::Suspects;
use self::thinning::Thinner;
pub use self::viewfinder::FrameImage;
use self::viewfinder::Viewfinders;
use crate::config::Config;
use crate::domain::StoreId;
use crate::engine::Stored;
pub use crate::engine::{
    Accepted, Corrected, Declined, IdempotencyKey, Mark, Mode, Observed, Outcome, Rejection,
    SpoolSettings,
};
use crate::model::Model;
use crate::quality::Monitor;
use crate::store::{Reader, Store};

/// How a pipeline differs from the service on a single host, which is the default.
pub struct Options {
    pub mode: Mode,
    /// Keep every event, whatever `events.retention` and `events.max_bytes` say.
    pub keep_all_events: bool,
    /// The id of the store, if it is new.
    pub store: StoreId,
    /// Picks identity ids, together with the model.
    pub seed: u64,
    /// Write observations to the store's spool instead of matching them.
    pub spool: Option<SpoolSettings>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::Live,
            keep_all_events: false,
            store: StoreId(rand::random()),
            seed: rand::random(),
            spool: None,
        }
    }
}

/// What the handles and the threads have in common.
struct Shared {
    mode: Mode,
    config: watch::Sender<Arc<Config>>,
    /// As configured. The engine adds anything learnt to its embeddings.
    model: Model,
    clock: Clock,
    reader: Reader,

    // On the way in.
    backlogs: Arc<Backlogs>,
    senders: Senders,
    /// `None` where every crop is described.
    thinner: Option<Mutex<Thinner>>,
    spacing: Mutex<dating::Spacing>,
    intake: Intake,
    decoding: Decoding,
    committer: Link,

    // What is shown.
    board: Board,
    monitor: Mutex<Monitor>,
    viewfinders: Viewfinders,
    /// As of the last change of its limits.
    reach: Mutex<Reach>,
}

/// What bounds the decoding of pictures.
struct Decoding {
    allowance: Allowance,
    suspects: Suspects,
    /// Searches decode outside the workers, one at a time.
    searches: Semaphore,
}

impl Shared {
    fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    /// Follows a configuration that the engine has taken.
    fn reconfigure(&self, config: Arc<Config>) {
        let reach = lock(&self.reach).under(&config, host_time());
        *lock(&self.reach) = reach;
        (lock(&self.committer.unsaved).positions).extend([reach.position()]);
        (self.board.counters()).keep_cameras(|id| config.camera(id).is_some());
        lock(&self.monitor).keep_cameras(|id| config.camera(id).is_some());
        self.config.send_replace(config);
    }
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
        let now = Reading::resume(store.times()?);
        let (setup, engine, reach) = startup::resume(&mut store, &config, &options, now)?;
        let (reader, model) = (store.reader(), setup.model.clone());
        let (link, commands) = Link::new(store.last_event()?);
        let backlogs = Backlogs::new(link.commands.clone());
        let thins = config.network.thinning && model.descriptor().network().is_some();
        let shared = Arc::new(Shared {
            mode: options.mode,
            config: watch::Sender::new(config.clone()),
            model,
            clock: Clock::new(now),
            senders: Senders::restore(&reader, &config, backlogs.clone(), now.steady())?,
            backlogs,
            thinner: thins.then(Mutex::default),
            spacing: Mutex::default(),
            intake: Intake::new(config.worker_count()),
            decoding: Decoding {
                allowance: Allowance::default(),
                suspects: Suspects::load(&config.state_dir, options.mode),
                searches: Semaphore::new(1),
            },
            committer: link,
            board: Board::new(store.id(), &engine, &config),
            monitor: Mutex::new(quality::restore(&reader, &config)?),
            viewfinders: Viewfinders::default(),
            reach: Mutex::new(reach),
            reader,
        });
        (shared.board.counters()).restore_refusals(&shared.reader)?;
        let handle = Handle(shared.clone());
        let (key, value) = reach.position();
        handle.save_position(key, value);
        let backlog = handle.backlog();
        let (tell_drained, drained) = oneshot::channel();
        let mut pipeline = Self {
            handle,
            drained: Some(drained),
            workers: Vec::new(),
            committer: None,
        };
        let slots = workers::start(&shared, config.worker_count(), &mut pipeline.workers)?;
        let driver = Driver::new(shared.clone(), store, engine, setup);
        let committer =
            Committer::new(shared, driver, options.keep_all_events, slots, tell_drained);
        let thread = std::thread::Builder::new().name("committer".into());
        pipeline.committer = Some(thread.spawn(move || committer.run(&commands))?);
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
            let _ = shared.committer.commands.send(Command::Stop);
            let _ = committer.join();
        }
    }
}
