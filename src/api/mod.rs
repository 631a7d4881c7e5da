//! The HTTP API and the console.
//!
//! `routes` lists every route. A request passes `connections`, which bounds sockets, and `guard`,
//! which decides who gets in, before its handler. Handlers write only through the pipeline, and
//! read the store off the async threads. Every failure is a [`Problem`].

mod backup;
mod body;
mod connections;
mod console;
mod corrections;
mod crops;
mod events;
mod extract;
mod footage;
mod frames;
mod guard;
mod health;
mod identities;
mod learning;
mod local;
mod lookup;
mod metrics;
mod openapi;
mod paging;
mod picture;
mod presence;
mod problem;
mod reports;
mod routes;
mod search;
mod site;
mod tls;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::sync::{Mutex, Semaphore};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

pub use self::corrections::{Amendment, Destination, Duplicate};
pub use self::health::LinkPage;
pub use self::identities::Erasure;
pub use self::local::read_local_token;
use self::problem::Problem;
pub use self::search::Matches;
pub use self::tls::check_tls;
use crate::config::{self, Config, Scope};
use crate::domain::CameraId;
use crate::pipeline::Handle;
use crate::store::{Reader, StoreError};
use crate::video::Archive;

const EVENT_STREAM: &str = "text/event-stream";
/// Queries of the store that may run at once.
const READERS: usize = 4;
/// Frames and clips that may be cut from a recording at once.
const CUTTERS: usize = 2;

/// Why the API cannot start.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen on {address}: {cause}; stop what is using it, or change `listen`")]
    Listen {
        address: SocketAddr,
        cause: io::Error,
    },
    #[error(transparent)]
    Tls(#[from] config::Problem),
}

/// An open port, not yet served.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
    local_token: Option<String>,
    archive: Option<Arc<Archive>>,
}

impl Server {
    /// Opens the port. Call it once uploads can be taken.
    pub async fn bind(config: &Config) -> Result<Self, ServeError> {
        let tls = tls::acceptor(config)?;
        let address = config.listen;
        let failed = |cause| ServeError::Listen { address, cause };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        if tls.is_none() && !address.ip().to_canonical().is_loopback() {
            tracing::warn!("tokens and crops cross the network unencrypted: set access.tls");
        }
        // A full disk must not keep the daemon from starting.
        let local_token = local::read_or_make_token(&config.state_dir);
        if let Err(cause) = &local_token {
            tracing::warn!("cannot write a token for `reidd console` to state_dir: {cause}");
        }
        Ok(Self {
            listener,
            address,
            tls,
            local_token: local_token.ok(),
            archive: None,
        })
    }

    /// Serves a kept replay: its footage can be played, and it takes no uploads.
    pub fn with_archive(self, archive: Archive) -> Self {
        Self {
            archive: Some(archive.into()),
            ..self
        }
    }

    /// The address, with the port that was chosen if `listen` gave 0.
    pub fn url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.address)
    }

    /// Serves until `stop`, and then until the requests in flight are answered.
    pub async fn serve(self, pipeline: Handle, stop: CancellationToken) {
        backup::tidy(&pipeline.config().state_dir);
        let app = Arc::new(App {
            pipeline: pipeline.clone(),
            stop: stop.clone(),
            local_token: self.local_token,
            archive: self.archive,
            budget: body::Budget::default(),
            streams: Semaphore::new(events::MAX_STREAMS).into(),
            backing_up: Arc::default(),
            watchers: picture::Watchers::default(),
            readers: Semaphore::new(READERS).into(),
            cutters: Semaphore::new(CUTTERS).into(),
        });
        // A reload reads the certificate again, for the connections that follow it.
        let (mut known, mut tls) = (pipeline.config(), self.tls);
        let current_tls = move || {
            let config = pipeline.config();
            if !Arc::ptr_eq(&known, &config) {
                match tls::acceptor(&config) {
                    Ok(renewed) => tls = renewed,
                    Err(problem) => tracing::error!("{problem}; TLS stays as it was"),
                }
                known = config;
            }
            tls.clone()
        };
        connections::accept(self.listener, current_tls, routes::router(app), stop).await;
    }
}

/// What the handlers share.
struct App {
    pipeline: Handle,
    stop: CancellationToken,
    /// It counts only while no tokens are configured.
    local_token: Option<String>,
    archive: Option<Arc<Archive>>,
    budget: body::Budget,
    streams: Arc<Semaphore>,
    readers: Arc<Semaphore>,
    cutters: Arc<Semaphore>,
    backing_up: Arc<Mutex<()>>,
    watchers: picture::Watchers,
}

impl App {
    fn config(&self) -> Arc<Config> {
        self.pipeline.config()
    }

    /// A camera's id as the store has it. A caller may compose its accents in another way.
    fn spelt(&self, camera: CameraId) -> CameraId {
        self.config()
            .camera(&camera)
            .map_or(camera, |known| known.id.clone())
    }

    /// Checks that a request's sender has this scope.
    fn admit(&self, credentials: &guard::Credentials, needed: Scope) -> Result<(), Problem> {
        guard::Caller::identify(credentials, self)?.require(needed)
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Reader) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Problem> {
        let reader = self.pipeline.reader().clone();
        let answer = run_blocking(&self.readers, move || query(&reader)).await?;
        answer.map_err(Problem::unavailable)
    }
}

/// Holds one of the permits until the work is done, even if the caller has gone.
async fn run_blocking<T: Send + 'static>(
    permits: &Arc<Semaphore>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    let permit = permits.clone().acquire_owned().await;
    let done = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work()
    });
    done.await.map_err(Problem::unavailable)
}
