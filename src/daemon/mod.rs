//! The service: its parts, and the order in which they start, reload and stop.

mod check;
mod integrations;
mod open;
mod replay;
mod restore;
mod service;
#[cfg(test)]
mod soak;
mod supervisor;

use std::sync::Arc;
use std::time::Duration;

use tokio::task::block_in_place;

pub use self::check::{Checked, check};
use self::integrations::Integrations;
pub use self::open::open;
pub use self::replay::{
    Assignment, Filmed, Footage, Outcomes, Recording, ReplayError, Replayed, Scored, kept, replay,
};
pub use self::restore::{Restored, restore};
pub use self::service::serve;
use self::supervisor::{Task, supervise};
use crate::api::{self, ServeError, Server};
use crate::config::{Config, Problem};
use crate::feed::folder::FolderError;
use crate::pipeline::{self, Handle, Pipeline, Rejection};
use crate::sink::log::{Log, LogError};
use crate::store::StoreError;

/// How long sinks get to deliver the last events. What they miss, they get after the next start.
const SINK_GRACE: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    /// A key, or something that it names, is at fault.
    #[error(transparent)]
    Config(#[from] Problem),
    #[error(transparent)]
    Pipeline(pipeline::StartError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Folders(#[from] FolderError),
    #[error(transparent)]
    Serve(#[from] ServeError),
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error("cannot listen for signals")]
    Signals(#[source] std::io::Error),
}

impl From<pipeline::StartError> for DaemonError {
    fn from(error: pipeline::StartError) -> Self {
        match error {
            pipeline::StartError::Config(problem) => Self::Config(problem),
            other => Self::Pipeline(other),
        }
    }
}

/// A runtime on which a [`Daemon`] can run. Its threads only move bytes, so a few are enough.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    crate::pipeline::share_heaps();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(cores.div_ceil(4))
        .max_blocking_threads(16)
        .enable_all()
        .build()
}

/// A running daemon. It needs a multi-threaded runtime, such as [`runtime`] gives.
pub struct Daemon {
    url: String,
    server: Task<()>,
    integrations: Integrations,
    log: Task<()>,
    pipeline: Pipeline,
}

impl Daemon {
    /// Returns once uploads can be taken. The port opens last.
    pub async fn start(config: Config) -> Result<Self, DaemonError> {
        check::before_start(&config)?;
        let config = Arc::new(config);
        let options = integrations::options(&config);
        // Declared in this order so that a failed start drops the pipeline first. Dropping the
        // backlog would let identities expire.
        let (backlog, pipeline);
        (pipeline, backlog) = block_in_place(|| Pipeline::start(config.clone(), options))?;
        let handle = pipeline.handle();
        let log = start_log(handle).await?;
        let mut integrations = Integrations::new(handle);
        let open = async {
            integrations.start_missing()?;
            tell_of_slips(handle);
            Ok::<_, DaemonError>(Server::bind(&config).await?)
        };
        let server = match open.await {
            Ok(server) => server,
            Err(error) => {
                // A process that exits with a video's thread in ONNX Runtime crashes.
                integrations.stop_feeds().await;
                return Err(error);
            }
        };
        drop(backlog);
        let url = server.url();
        let server = Task::spawn(|stop| server.serve(handle.clone(), stop));
        Ok(Self {
            url,
            server,
            integrations,
            log,
            pipeline,
        })
    }

    /// Where the API and the console are.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn handle(&self) -> &Handle {
        self.pipeline.handle()
    }

    /// Switches to another configuration and keeps the gallery. If it is rejected, the old one
    /// carries on.
    async fn reload(&mut self, config: Config) -> Result<(), DaemonError> {
        let handle = self.handle().clone();
        let old = handle.config();
        old.check_reload(&config)?;
        api::check_tls(&config)?;
        integrations::check(&config)?;
        // A backlog that is interrupted here must find the gallery as it left it.
        let _backlog = handle.backlog();
        self.integrations.stop_feeds_not_in(&config).await;
        let switched = handle.reconfigure(Arc::new(config)).await;
        if switched.is_ok() {
            tell_of_slips(&handle);
        }
        self.integrations.reload().await?;
        Ok(switched?)
    }

    /// Stops taking crops, commits and answers those taken, writes out their events, and closes
    /// the store. Open tracks stay open, and carry on after the next start.
    pub async fn stop(mut self) {
        // Delays expiry from here on, so that unread backlogs can still be matched after the next
        // start.
        let _backlog = self.handle().backlog();
        tokio::join!(self.server.finish(), self.integrations.stop_feeds());
        self.pipeline.drain().await;
        tokio::join!(self.log.finish(), self.integrations.stop_sinks(SINK_GRACE));
        block_in_place(|| drop(self.pipeline));
    }
}

fn tell_of_slips(handle: &Handle) {
    if let Err(problem) = handle.config().check_zones() {
        handle.alarm("configuration").notice(problem);
    }
}

/// Only a failure of the first start is an error. After a panic, the supervisor tries again.
async fn start_log(handle: &Handle) -> Result<Task<()>, LogError> {
    let (mut opened, handle) = (Some(Log::open(handle, true).await?), handle.clone());
    Ok(Task::spawn(|stop| async move {
        let (handle, stop) = (&handle, &stop);
        let start = || {
            let opened = opened.take();
            async move {
                let log = match opened {
                    Some(log) => log,
                    None => Log::open(handle, true).await.expect("the log opens again"),
                };
                if let Err(error) = log.run(stop.clone()).await {
                    tracing::warn!("log: {error}");
                }
            }
        };
        supervise(handle, "log", stop, start).await;
    }))
}
