//! The service: its parts, and the order in which they start, reload and stop.

mod check;
mod integrations;
mod replay;
mod restore;
mod service;
#[cfg(test)]
mod soak;

use std::sync::Arc;
use std::time::Duration;

use tokio::task::{JoinHandle, block_in_place};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::check::{Checked, check};
use self::integrations::Integrations;
pub use self::replay::{ReplayError, Replayed, replay};
pub use self::restore::{Restored, restore};
pub use self::service::serve;
use crate::api::{self, ServeError, Server};
use crate::config::{Camera, Config, Problem};
use crate::feed::folder::{FolderError, Folders};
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
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(cores.div_ceil(4))
        .max_blocking_threads(16)
        .enable_all()
        .build()
}

/// A task, and the means to ask it to finish. Dropping it asks too.
struct Task<T> {
    stop: DropGuard,
    task: JoinHandle<T>,
}

impl<T: Send + 'static> Task<T> {
    fn spawn<F: Future<Output = T> + Send + 'static>(
        run: impl FnOnce(CancellationToken) -> F,
    ) -> Self {
        let stop = CancellationToken::new();
        Self {
            task: tokio::spawn(run(stop.clone())),
            stop: stop.drop_guard(),
        }
    }

    /// Gives `None` if the task panicked.
    async fn finish(self) -> Option<T> {
        drop(self.stop);
        self.task.await.ok()
    }
}

/// A running daemon. It needs a multi-threaded runtime, such as [`runtime`] gives.
pub struct Daemon {
    url: String,
    server: Task<()>,
    folders: Option<Folders>,
    integrations: Integrations,
    log: Task<Result<(), LogError>>,
    pipeline: Pipeline,
}

impl Daemon {
    /// Returns once uploads can be taken. The port opens last.
    pub async fn start(config: Config) -> Result<Self, DaemonError> {
        check::before_start(&config)?;
        let config = Arc::new(config);
        let options = integrations::options(&config);
        // In this order, so that a failed start closes the pipeline before the clock is let go.
        let (backlog, pipeline);
        (pipeline, backlog) = block_in_place(|| Pipeline::start(config.clone(), options))?;
        let handle = pipeline.handle();
        let log = Log::open(handle, true).await?;
        let log = Task::spawn(|stop| log.run(stop));
        let folders = block_in_place(|| Folders::start(handle))?;
        let integrations = Integrations::start(handle);
        let server = Server::bind(&config).await?;
        drop(backlog);
        let url = server.url();
        let server = Task::spawn(|stop| server.serve(handle.clone(), stop));
        Ok(Self {
            url,
            server,
            folders,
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
        // A backlog that is interrupted here must find the matcher's time where it left it.
        let _backlog = handle.backlog();
        let with_folder = |camera: &&Camera| camera.folder.is_some();
        if !old
            .cameras
            .iter()
            .filter(with_folder)
            .eq(config.cameras.iter().filter(with_folder))
        {
            block_in_place(|| self.folders = None);
        }
        let switched = handle.reconfigure(Arc::new(config)).await;
        if switched.is_ok() {
            self.integrations.reload().await;
        }
        if self.folders.is_none() {
            self.folders = block_in_place(|| Folders::start(&handle))?;
        }
        Ok(switched?)
    }

    /// Stops taking crops, commits and answers those taken, writes out their events, and closes
    /// the store. Open tracks stay open, and carry on after the next start.
    pub async fn stop(mut self) {
        // Time stands still from here, for the sake of any backlog that is not yet read.
        let _backlog = self.handle().backlog();
        block_in_place(|| self.folders = None);
        tokio::join!(self.server.finish(), self.integrations.stop_feeds());
        self.pipeline.drain().await;
        let (log, ()) = tokio::join!(self.log.finish(), self.integrations.stop_sinks(SINK_GRACE));
        if let Some(Err(error)) = log {
            tracing::warn!("log: {error}");
        }
        block_in_place(|| drop(self.pipeline));
    }
}
