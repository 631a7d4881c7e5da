//! `reidd simulate`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::exit::UsageError;
use super::output::Format;
use super::progress::Bar;
use super::remote::{self, CallError, Remote, Target};
use crate::config::{Period, Scope};
use crate::domain::{CameraId, Progress, Timestamp};
use crate::pipeline::{Status, host_time};
use crate::simulate::{Plan, Scenario, SimulatedCrop};

/// Uploads in flight at once. Past this, the sender falls behind its rate.
const IN_FLIGHT: usize = 256;
const USUAL_LOAD: Duration = Duration::from_secs(60);

/// Write a simulated site as a manifest, or send it to a daemon as load
///
/// The people are drawn figures. They exercise a deployment, and say nothing of accuracy on real
/// people.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  reidd simulate --scenario entrance --out site\n  \
                  reidd simulate --url http://127.0.0.1:8470 --rate 200 --duration 30s",
    group = clap::ArgGroup::new("destination").required(true).args(["out", "url", "config"])
)]
pub struct Args {
    /// The kind of site
    #[arg(long, value_enum, default_value = "office")]
    scenario: Scenario,
    /// Write DIR/manifest.csv and its crops
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
    /// Send this many crops a second, dated on arrival [default: as the people walk]
    #[arg(long, value_name = "N", conflicts_with = "out", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    rate: Option<u32>,
    /// How many people appear [default: the scenario's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    people: Option<u64>,
    /// How many cameras there are [default: the scenario's, or all of the daemon's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    cameras: Option<u16>,
    /// How long the run lasts, such as 90s or 2h [default: the scenario's, or 60s of load]
    #[arg(long)]
    duration: Option<Period>,
    /// When the run starts, as RFC 3339 or Unix seconds [default: 2024-05-06T08:00:00Z]
    #[arg(long, value_name = "TIME", conflicts_with_all = ["url", "config"])]
    start: Option<Timestamp>,
    /// The same seed gives the same site and people
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Written {
    manifest: PathBuf,
    crops: usize,
    people: u64,
    cameras: usize,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut plan = args.scenario.plan(args.seed);
    let Some(out) = &args.out else {
        return remote::block_on(load(plan, &args));
    };
    plan.people = args.people.unwrap_or(plan.people);
    plan.duration = args.duration.map_or(plan.duration, |period| period.0);
    plan.start = args.start.unwrap_or(plan.start);
    if let Some(count) = args.cameras {
        plan.cameras = args.scenario.camera_names(count.into());
    }
    let written =
        write(&plan, out).with_context(|| format!("cannot write to {}", out.display()))?;
    Ok(args.format.print(&written, |written| {
        format!(
            "Wrote {} crops of {} simulated people on {} cameras to {}",
            written.crops,
            written.people,
            written.cameras,
            written.manifest.display()
        )
    })?)
}

/// Files are named `<camera>/<track>/<time>.jpg`, so that each camera's folder can also be a feed.
fn write(plan: &Plan, out: &Path) -> anyhow::Result<Written> {
    fs::create_dir_all(out)?;
    let manifest = out.join("manifest.csv");
    anyhow::ensure!(
        !manifest.exists(),
        "it already has a manifest.csv: remove that, or name another folder"
    );
    let crops = plan.sightings().count();
    let bar = Bar::default();
    bar.begin("Drawing crops", crops);
    let mut rows = csv::Writer::from_path(&manifest)?;
    let head = ["path", "camera", "time", "track", "person", "position"];
    let columns = head.len() - usize::from(!plan.shares_a_floor());
    rows.write_record(&head[..columns])?;
    for (number, sighting) in plan.sightings().enumerate() {
        let (camera, time) = (sighting.camera.as_str(), sighting.time);
        let track = sighting.track.as_ref().map(|track| track.as_str());
        let path = match track {
            Some(track) => format!("{camera}/{track}/{}.jpg", time.as_millis()),
            None => format!("{camera}/{}-{number}.jpg", time.as_millis()),
        };
        let file = out.join(&path);
        fs::create_dir_all(file.parent().unwrap_or(out))?;
        fs::write(file, sighting.jpeg())?;
        let (time, person) = (time.to_string(), sighting.person.to_string());
        let position = sighting
            .position
            .map(|position| position.to_string())
            .unwrap_or_default();
        let cells = [
            &path,
            camera,
            &time,
            track.unwrap_or_default(),
            &person,
            &position,
        ];
        rows.write_record(&cells[..columns])?;
        bar.advance(1);
    }
    rows.flush()?;
    Ok(Written {
        manifest,
        crops,
        people: plan.people,
        cameras: plan.cameras.len(),
    })
}

/// A request that uploads a sighting, without its time.
pub(super) fn upload(remote: &Remote, sighting: &SimulatedCrop) -> RequestBuilder {
    (remote.request(
        Method::POST,
        &["cameras", sighting.camera.as_str(), "crops"],
    ))
    .query(&[("track", &sighting.track)])
    .query(&[(
        "position",
        sighting.position.map(|position| position.to_string()),
    )])
    .query(&[("end", sighting.end)])
    .body(sighting.jpeg())
}

#[derive(Default, Serialize)]
struct Sent {
    accepted: u64,
    /// By reason. A crop that is pushed back is not sent again.
    refused: BTreeMap<String, u64>,
    seconds: f64,
    accepted_per_second: f64,
}

impl Sent {
    fn count(&mut self, outcome: Result<(), CallError>) -> Result<(), CallError> {
        match outcome {
            Ok(()) => self.accepted += 1,
            Err(CallError::Refused(problem)) if problem.status != 403 => {
                *self.refused.entry(problem.reason).or_default() += 1;
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

async fn daemon_cameras(args: &Args) -> anyhow::Result<Vec<CameraId>> {
    let status: Status = args.target.find(Scope::Read)?.get(&["status"]).await?;
    let (known, wanted) = (status.cameras.len(), args.cameras.map(usize::from));
    if let Some(wanted) = wanted.filter(|wanted| *wanted > known) {
        let message = format!("--cameras is {wanted}, but the daemon has only {known}");
        return Err(UsageError(message).into());
    }
    let cameras = status.cameras.into_iter().take(wanted.unwrap_or(known));
    Ok(cameras.map(|camera| camera.id).collect())
}

async fn load(mut plan: Plan, args: &Args) -> anyhow::Result<()> {
    let remote = args.target.find(Scope::Upload)?;
    plan.cameras = daemon_cameras(args).await?;
    let duration = args.duration.map_or(USUAL_LOAD, |period| period.0);
    // Enough people for the rate at about a walking pace, or else the scenario's usual flow.
    let people = match args.rate {
        Some(rate) => f64::from(rate) * duration.as_secs_f64() / plan.crops_per_visit() * 2.0,
        None => plan.people as f64 * duration.div_duration_f64(plan.duration),
    };
    plan.people = args.people.unwrap_or(people as u64 + 1);
    plan.duration = duration * if args.rate.is_some() { 2 } else { 1 };
    plan.start = host_time();

    let bar = Bar::default();
    bar.begin("Sending crops", duration.as_secs() as usize);
    let (mut sent, mut in_flight, mut shown) = (Sent::default(), JoinSet::new(), 0);
    let started = Instant::now();
    let rounds = std::iter::repeat_n(&plan, args.rate.map_or(1, |_| usize::MAX));
    for (number, sighting) in rounds.flat_map(Plan::sightings).enumerate() {
        let due = Duration::from_secs_f64(match args.rate {
            Some(rate) => number as f64 / f64::from(rate),
            None => sighting.time.seconds_since(plan.start),
        });
        if due.max(started.elapsed()) >= duration {
            break;
        }
        let time = args.rate.is_none().then_some(sighting.time);
        let (remote, request) = (
            remote.clone(),
            upload(&remote, &sighting).query(&[("time", time)]),
        );
        sleep_until(started + due).await;
        if in_flight.len() >= IN_FLIGHT
            && let Some(outcome) = in_flight.join_next().await
        {
            sent.count(outcome?)?;
        }
        in_flight
            .spawn(async move { remote.ask::<serde::de::IgnoredAny>(request).await.map(drop) });
        while let Some(outcome) = in_flight.try_join_next() {
            sent.count(outcome?)?;
        }
        bar.advance((due.as_secs() - std::mem::replace(&mut shown, due.as_secs())) as usize);
    }
    (in_flight.join_all().await.into_iter()).try_for_each(|outcome| sent.count(outcome))?;
    bar.clear();
    sent.seconds = started.elapsed().as_secs_f64();
    sent.accepted_per_second = sent.accepted as f64 / sent.seconds;
    Ok(args.format.print(&sent, |sent| {
        let Sent {
            accepted,
            seconds,
            accepted_per_second: rate,
            ..
        } = sent;
        let refused =
            (sent.refused.iter()).map(|(reason, count)| format!("\n{count} refused: {reason}"));
        let refused = String::from_iter(refused);
        format!("{accepted} crops accepted in {seconds:.1} s, {rate:.1} a second{refused}")
    })?)
}
