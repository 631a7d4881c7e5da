//! `reidd demo`.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use reqwest::Method;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep, sleep_until};

use super::events::{POLL, local, sentence};
use super::output::{self, Format};
use super::remote::{CallError, Remote};
use super::{simulate, status};
use crate::config::{Config, Period};
use crate::daemon::{self, Daemon};
use crate::domain::{CameraId, Event, EventId, EventKind, TrackId};
use crate::eval::stream::Fold;
use crate::pipeline::host_time;
use crate::simulate::{Plan, Scenario};
use crate::store::query::EventPage;

const USUAL_PORT: u16 = 8470;
const UNATTENDED: Duration = Duration::from_secs(60);
const ATTENDED: Duration = Duration::from_secs(24 * 3600);
const SECONDS_BETWEEN_ARRIVALS: f64 = 4.0;
const SEED: u64 = 1;

/// Run the real daemon on a simulated site, with a console to watch it in
///
/// It needs no files or network, and leaves nothing behind.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd demo --duration 60s")]
pub struct Args {
    /// Stop after this long [default: on a terminal, at Ctrl-C; otherwise 60s]
    #[arg(long)]
    duration: Option<Period>,
    #[command(flatten)]
    format: Format,
}

/// Who each track really is. The daemon is never told.
type Truth = HashMap<(CameraId, TrackId), u64>;

pub fn run(args: Args) -> anyhow::Result<()> {
    let attended = std::io::stdout().is_terminal();
    let usual = if attended { ATTENDED } else { UNATTENDED };
    let duration = args.duration.map_or(usual, |period| period.0);
    let plan = Plan {
        people: (duration.as_secs_f64() / SECONDS_BETWEEN_ARRIVALS) as u64 + 1,
        duration,
        ..Scenario::Office.plan(SEED)
    };
    let state = tempfile::Builder::new().prefix("reidd-demo-").tempdir();
    let state = state.context("cannot make a temporary folder; set TMPDIR")?;
    daemon::runtime()?.block_on(async {
        let stop = stop_signal()?;
        let daemon = Daemon::start(configuration(&plan, state.path())?).await?;
        let shown = show(plan, daemon.url(), args.format, stop).await;
        daemon.stop().await;
        shown
    })
}

fn configuration(plan: &Plan, state: &Path) -> anyhow::Result<Config> {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, USUAL_PORT)).map_or(0, |_| USUAL_PORT);
    let cameras = plan
        .cameras
        .iter()
        .map(|id| serde_json::json!({ "id": id }));
    let settings = serde_json::json!({
        "site": "simulated-office",
        "state_dir": "state",
        "listen": format!("127.0.0.1:{port}"),
        "thumbnails": true,
        "gallery": { "retention": "5m" },
        "cameras": Vec::from_iter(cameras),
    });
    Ok(Config::parse(&settings.to_string(), state)?)
}

fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}

async fn show(
    plan: Plan,
    url: &str,
    format: Format,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    // With --json, standard output holds the events alone.
    let say = |text: String| match format.json {
        true => {
            eprintln!("{text}");
            Ok(())
        }
        false => output::line(text),
    };
    let cameras = Vec::from_iter(plan.cameras.iter().map(CameraId::as_str)).join(", ");
    say(format!(
        "This site is simulated: drawn figures walk past {} cameras ({cameras}).\n\
         The daemon is real. It gets only JPEG crops over HTTP, and works out who is who.\n\n\
         Console: {url}\n\
         Ctrl-C stops the demo.\n",
        plan.cameras.len()
    ))?;
    let remote = Remote::new(url.parse()?, None, None)?;
    let mut truth = Truth::new();
    let mut narrator = Narrator {
        remote: &remote,
        format,
        after: EventId::default(),
        fold: Fold::default(),
    };
    tokio::select! {
        walked = walk(plan, &remote, &mut truth) => walked?,
        failure = narrator.follow() => failure?,
        () = stop => {}
    }
    narrator.catch_up().await?;

    truth.retain(|track, _| narrator.fold.identity(track).is_some());
    let links = status::links(&remote).await?;
    if !links.is_empty() {
        say(format!(
            "\nWhat it learnt of the site:\n{}",
            status::link_table(&links).trim_end()
        ))?;
    }
    if !truth.is_empty() {
        let report = narrator.fold.report(truth);
        say(format!(
            "\nSightings: {}. People: {}. Identities found: {}. IDF1: {:.0}%.\n\
             Drawn figures say nothing of accuracy on real people; the README gives that.",
            report.tracks, report.people, report.last.identities, report.last.idf1
        ))?;
    }
    Ok(())
}

/// Uploads each crop as its moment comes.
async fn walk(mut plan: Plan, remote: &Remote, truth: &mut Truth) -> anyhow::Result<()> {
    let started = Instant::now();
    plan.start = host_time();
    let end = plan.start + plan.duration;
    for sighting in plan.sightings().take_while(|sighting| sighting.time < end) {
        sleep_until(started + Duration::from_secs_f64(sighting.time.seconds_since(plan.start)))
            .await;
        let track = sighting.track.clone();
        truth.extend(track.map(|track| ((sighting.camera.clone(), track), sighting.person)));
        let upload = simulate::upload(remote, &sighting).query(&[("time", sighting.time)]);
        match remote.ask::<serde::de::IgnoredAny>(upload).await {
            // As after the host has slept. The console shows refusals, and the next may do.
            Ok(_) | Err(CallError::Refused(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    sleep_until(started + plan.duration).await;
    Ok(())
}

/// Reads the daemon's events as any consumer would, and prints them.
struct Narrator<'a> {
    remote: &'a Remote,
    format: Format,
    after: EventId,
    fold: Fold<(CameraId, TrackId)>,
}

impl Narrator<'_> {
    async fn follow(&mut self) -> anyhow::Result<()> {
        loop {
            self.catch_up().await?;
            sleep(POLL).await;
        }
    }

    async fn catch_up(&mut self) -> anyhow::Result<()> {
        let request = self.remote.request(Method::GET, &["events"]);
        let page: EventPage = self
            .remote
            .ask(request.query(&[("after", self.after)]))
            .await?;
        self.after = page.next;
        for line in page.events {
            let event = serde_json::from_str::<Event>(line.get())?.occurrence;
            (self.fold).apply(&event, |decision| {
                (decision.camera.clone(), decision.track.clone())
            });
            match event.kind {
                _ if self.format.json => output::line(line)?,
                EventKind::TrackEnded(_) | EventKind::Expired(_) => {}
                _ => output::line(format_args!(
                    "{}  {}",
                    local(event.time, "%T"),
                    sentence(&event)
                ))?,
            }
        }
        Ok(())
    }
}
