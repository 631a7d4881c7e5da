//! Serving the store that a replay kept. Its clock stands still, so nothing expires.

use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio::task::block_in_place;

use super::{DaemonError, Task};
use crate::api::Server;
use crate::config::Config;
use crate::pipeline::{Mode, Options, Pipeline};
use crate::sink::log::Log;
use crate::video::Archive;

/// Serves until SIGTERM or SIGINT. `announce` is given the address once it answers.
pub async fn open(
    config: Config,
    archive: Archive,
    announce: impl FnOnce(&str),
) -> Result<(), DaemonError> {
    let listen = |kind| signal(kind).map_err(DaemonError::Signals);
    let (mut terminate, mut interrupt) = (
        listen(SignalKind::terminate())?,
        listen(SignalKind::interrupt())?,
    );
    let options = Options {
        mode: Mode::Replay,
        keep_all_events: true,
        ..Options::default()
    };
    let config = Arc::new(config);
    let (mut pipeline, _) = block_in_place(|| Pipeline::start(config.clone(), options))?;
    let handle = pipeline.handle().clone();
    let log = Log::open(&handle, false).await?;
    let server = Server::bind(&config).await?.with_archive(archive);
    let log = Task::spawn(|stop| log.run(stop));
    announce(&server.url());
    let server = Task::spawn(|stop| server.serve(handle, stop));
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    server.finish().await;
    pipeline.drain().await;
    log.finish().await.transpose()?;
    block_in_place(|| drop(pipeline));
    Ok(())
}
