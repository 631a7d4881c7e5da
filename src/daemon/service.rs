//! A daemon as a process: signals, and what it tells systemd.

use std::path::Path;
use std::time::Duration;

use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::block_in_place;

use super::{Daemon, DaemonError, Task};
use crate::config::Config;
use crate::pipeline::{Handle, Status};

/// How often systemd is told the status, unless its watchdog needs to hear sooner.
const REPORT: Duration = Duration::from_secs(5);

fn notify(states: &[NotifyState]) {
    // Sending waits while systemd's queue is full, and feeds and HTTP must not wait with it.
    if let Err(cause) = block_in_place(|| sd_notify::notify(states)) {
        tracing::debug!("cannot notify systemd: {cause}");
    }
}

/// Runs the configuration read from `path` until SIGTERM or SIGINT. SIGHUP reads it again.
pub async fn serve(config: Config, path: &Path) -> Result<(), DaemonError> {
    // Before anything else, so that a signal during the start is acted on after it.
    let listen = |kind| signal(kind).map_err(DaemonError::Signals);
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut hang_up = listen(SignalKind::hangup())?;
    // Without a handler, a limit on file size would kill the process instead of failing the write.
    let _file_too_large = listen(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;

    notify(&[NotifyState::Status("Restoring the gallery")]);
    let mut daemon = Daemon::start(config).await?;
    let handle = daemon.handle().clone();
    let status = handle.status();
    tracing::info!(
        "reidd {} started: store {}, model {}; {}",
        status.version,
        status.store,
        status.model,
        summary(&status)
    );
    tracing::info!("listening on {}", daemon.url());
    notify(&[NotifyState::Ready, NotifyState::Status(&summary(&status))]);
    let reporter = std::env::var_os("NOTIFY_SOCKET")
        .map(|_| Task::spawn(|stop| stop.run_until_cancelled_owned(report(handle.clone()))));

    loop {
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            _ = hang_up.recv() => reload(&mut daemon, path).await,
        }
    }
    tracing::info!("stopping");
    if let Some(reporter) = reporter {
        reporter.finish().await;
    }
    notify(&[NotifyState::Stopping]);
    daemon.stop().await;
    Ok(())
}

async fn reload(daemon: &mut Daemon, path: &Path) {
    let time = NotifyState::monotonic_usec_now().ok();
    notify(&Vec::from_iter(
        [NotifyState::Reloading].into_iter().chain(time),
    ));
    let error = match Config::load(path) {
        Ok(config) => daemon
            .reload(config)
            .await
            .err()
            .map(|error| error.to_string()),
        Err(error) => Some(error.to_string()),
    };
    match &error {
        Some(error) => {
            tracing::error!("the reload is rejected, and the old configuration carries on: {error}")
        }
        None => tracing::info!("reloaded {}", path.display()),
    }
    daemon.handle().count_reload(error);
    notify(&[
        NotifyState::Ready,
        NotifyState::Status(&summary(&daemon.handle().status())),
    ]);
}

/// Feeds the watchdog each time a probe gets through a worker and the committer. So the watchdog
/// fires if either is stuck. It does not fire when no crops come, or for a fault that a restart
/// would not fix.
async fn report(handle: Handle) {
    let interval = sd_notify::watchdog_enabled().map_or(REPORT, |limit| REPORT.min(limit / 3));
    loop {
        handle.probe().await;
        notify(&[
            NotifyState::Watchdog,
            NotifyState::Status(&summary(&handle.status())),
        ]);
        tokio::time::sleep(interval).await;
    }
}

fn summary(status: &Status) -> String {
    let crops: u64 = status
        .cameras
        .iter()
        .map(|camera| camera.tally.accepted)
        .sum();
    let mut line = format!(
        "cameras: {}, identities: {}, crops: {crops}",
        status.cameras.len(),
        status.identities
    );
    if let Some(fault) = status.faults.first() {
        line += &format!("; fault in {}: {}", fault.component, fault.message);
    } else if let Some(error) = &status.reloads.error {
        line += &format!("; reload rejected: {error}");
    }
    // A line end would begin another field of the notification.
    line.replace(char::is_control, " ")
}
