//! `reidd demo`.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::iter::Peekable;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use reqwest::Method;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use super::events::{POLL, local, sentence};
use super::output::{self, Format};
use super::remote::{CallError, Remote};
use super::{simulate, status};
use crate::config::{Config, Period};
use crate::daemon::{self, Daemon};
use crate::domain::{CameraId, Event, EventId, EventKind, Timestamp, TrackId};
use crate::eval::stream::Fold;
use crate::pipeline::{Options, Payload, Pipeline, Submission, Timing, host_time};
use crate::simulate::{Plan, Scenario, SimulatedCrop};
use crate::store::query::EventPage;

const USUAL_PORT: u16 = 8470;
const UNATTENDED: Duration = Duration::from_secs(60);
const ATTENDED: Duration = Duration::from_secs(24 * 3600);
const SECONDS_BETWEEN_ARRIVALS: f64 = 4.0;
/// Links are learnt only from decisions that have stood for a while.
const HEAD_START: Duration = Duration::from_secs(240);
/// To catch up quickly, a camera that gives positions sends a picture with only one in this many.
const FRAMES_A_CROP: usize = 4;
const SEED: u64 = 1;

/// Run the real daemon on a simulated site, and watch it in a browser
///
/// It needs no files or network, and leaves nothing behind.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd demo --duration 60s")]
pub struct Args {
    /// Stop after this long [default: on a terminal, at Ctrl-C; otherwise 60s]
    #[arg(long)]
    duration: Option<Period>,
    /// Serve the console on this port of 127.0.0.1 [default: 8470, or any if that is taken]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let attended = std::io::stdout().is_terminal();
    let usual = if attended { ATTENDED } else { UNATTENDED };
    let duration = args.duration.map_or(usual, |period| period.0);
    let port = free_port(args.port)?;
    let state = tempfile::Builder::new().prefix("reidd-demo-").tempdir();
    let state = state.context("cannot make a temporary folder; set TMPDIR")?;
    daemon::runtime()?.block_on(demonstrate(duration, port, state.path(), args.format))
}

/// Tries the port before the demo takes time to catch up. 0 stands for any.
fn free_port(asked: Option<u16>) -> anyhow::Result<u16> {
    let port = asked.unwrap_or(USUAL_PORT);
    match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
        Ok(_) => Ok(port),
        Err(_) if asked.is_none() => Ok(0),
        Err(cause) => anyhow::bail!("cannot listen on port {port}: {cause}; choose another --port"),
    }
}

async fn demonstrate(
    duration: Duration,
    port: u16,
    state: &Path,
    format: Format,
) -> anyhow::Result<()> {
    let mut stop = pin!(stop_signal()?);
    // The site outlasts the demo, so that it is as busy at the end as at the start.
    let open = (HEAD_START + duration) * 2;
    let plan = Plan {
        people: (open.as_secs_f64() / SECONDS_BETWEEN_ARRIVALS) as u64,
        start: host_time() - HEAD_START,
        duration: open,
        ..Scenario::Overlap.plan(SEED)
    };
    let config = configuration(&plan, port, state)?;
    let cameras = Vec::from_iter(plan.cameras.iter().map(CameraId::as_str)).join(", ");
    say(
        format,
        format!(
            "This site is simulated: drawn figures walk past {} cameras ({cameras}).\n\
         The first two look at one floor, and also say where each person stands in their frames.\n\
         The daemon is real. It gets JPEG crops, and works out who is who.\n\
         First it catches up on the last {} minutes, to learn the site.",
            plan.cameras.len(),
            HEAD_START.as_secs() / 60
        ),
    )?;
    let mut site = Site {
        sightings: plan.sightings().peekable(),
        truth: HashMap::new(),
    };
    tokio::select! {
        caught_up = site.send_backlog(config.clone(), plan.start + HEAD_START) => caught_up?,
        () = &mut stop => return Ok(()),
    }
    let daemon = Daemon::start(config).await?;
    let shown = show(site, &daemon, duration, format, stop).await;
    daemon.stop().await;
    shown
}

/// With --json, standard output holds the events alone.
fn say(format: Format, text: String) -> std::io::Result<()> {
    match format.json {
        true => writeln!(std::io::stderr(), "{text}"),
        false => output::line(text),
    }
}

fn configuration(plan: &Plan, port: u16, state: &Path) -> anyhow::Result<Config> {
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
    mut site: Site<impl Iterator<Item = SimulatedCrop>>,
    daemon: &Daemon,
    duration: Duration,
    format: Format,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let url = daemon.url();
    say(
        format,
        format!("\nConsole: {url}\nTry too: reidd status --url {url}\nCtrl-C stops the demo.\n"),
    )?;
    let remote = Remote::new(url.parse()?, None, None)?;
    let mut narrator = Narrator {
        remote: &remote,
        format,
        backlog_end: daemon.handle().status().last_event,
        after: EventId::default(),
        fold: Fold::default(),
    };
    tokio::select! {
        failure = site.send_live(&remote) => failure?,
        failure = narrator.follow() => failure?,
        () = sleep(duration) => {}
        () = stop => {}
    }
    narrator.catch_up().await?;

    site.truth
        .retain(|track, _| narrator.fold.identity(track).is_some());
    let report = narrator.fold.report(site.truth);
    let learnt = status::links(&remote).await?;
    Ok(say(
        format,
        format!(
            "\nWhat it learnt of the site:\n{}\n\
         It made {} identities of {} sightings of {} people, for an IDF1 of {:.0}%.\n\
         Drawn figures say nothing of accuracy on real people; the README gives that.",
            status::link_table(&learnt.links) + &status::overlap_table(&learnt.overlaps),
            report.last.identities,
            report.tracks,
            report.people,
            report.last.idf1
        ),
    )?)
}

struct Site<I: Iterator> {
    sightings: Peekable<I>,
    /// Who each track sent so far really is. The daemon is never told.
    truth: HashMap<(CameraId, TrackId), u64>,
}

impl<I: Iterator<Item = SimulatedCrop>> Site<I> {
    fn next_before(&mut self, end: Timestamp) -> Option<SimulatedCrop> {
        let sighting = self.sightings.next_if(|sighting| sighting.time < end)?;
        let track = (sighting.track.clone()).map(|track| (sighting.camera.clone(), track));
        self.truth
            .extend(track.map(|track| (track, sighting.person)));
        Some(sighting)
    }

    /// Takes the past through the pipeline as fast as it goes, as a daemon does after downtime.
    async fn send_backlog(&mut self, config: Config, now: Timestamp) -> anyhow::Result<()> {
        let (mut pipeline, backlog) = Pipeline::start(config.into(), Options::default())?;
        while let Some(sighting) = self.next_before(now) {
            let payload = match sighting.position {
                Some(_) if sighting.number % FRAMES_A_CROP != 0 => Payload::SignOfLife,
                _ => Payload::Image(sighting.jpeg().into()),
            };
            let submission = Submission {
                track: sighting.track,
                time: Some(sighting.time),
                position: sighting.position,
                end: sighting.end,
                timing: Timing::Backlog(backlog.clone()),
                ..Submission::new(sighting.camera, payload)
            };
            pipeline.handle().enqueue(submission).await?;
        }
        pipeline.drain().await;
        // The daemon carries on from where the backlog stands.
        drop(pipeline);
        Ok(())
    }

    /// Uploads each crop as its moment comes.
    async fn send_live(&mut self, remote: &Remote) -> anyhow::Result<()> {
        while let Some(sighting) = self.next_before(Timestamp::MAX) {
            sleep(Duration::from_secs_f64(
                sighting.time.seconds_since(host_time()).max(0.0),
            ))
            .await;
            let upload = simulate::upload(remote, &sighting).query(&[("time", sighting.time)]);
            match remote.ask::<serde::de::IgnoredAny>(upload).await {
                // This can happen after the host has slept. The console shows the refusal, and the
                // next crop may succeed.
                Ok(_) | Err(CallError::Refused(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

/// Reads the daemon's events as any consumer would, and prints them.
struct Narrator<'a> {
    remote: &'a Remote,
    format: Format,
    /// Events up to this one are not told in words.
    backlog_end: EventId,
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
        loop {
            let request = self.remote.request(Method::GET, &["events"]);
            let page: EventPage = self
                .remote
                .ask(request.query(&[("after", self.after)]))
                .await?;
            self.after = page.next;
            page.events
                .iter()
                .try_for_each(|line| self.tell(line.get()))?;
            if page.next >= page.latest {
                return Ok(());
            }
        }
    }

    fn tell(&mut self, line: &str) -> anyhow::Result<()> {
        let Event {
            id,
            occurrence: event,
            ..
        } = serde_json::from_str(line)?;
        (self.fold).apply(&event, |decision| {
            (decision.camera.clone(), decision.track.clone())
        });
        match event.kind {
            _ if self.format.json => output::line(line)?,
            _ if id <= self.backlog_end => {}
            EventKind::TrackEnded(_)
            | EventKind::Expired(_)
            | EventKind::VisitStarted(_)
            | EventKind::VisitEnded(_) => {}
            _ => output::line(format_args!(
                "{}  {}",
                local(event.time, "%T"),
                sentence(&event)
            ))?,
        }
        Ok(())
    }
}
