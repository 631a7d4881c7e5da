//! `reidd simulate`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use serde::Serialize;

use super::output::Format;
use super::progress::Bar;
use crate::domain::{Progress, Timestamp};
use crate::simulate::{Plan, Scenario};

/// Write a simulated site as a manifest
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd simulate --scenario entrance --out site")]
pub struct Args {
    /// The kind of site
    #[arg(long, value_enum, default_value = "office")]
    scenario: Scenario,
    /// Write DIR/manifest.csv and its crops
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many people appear [default: the scenario's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    people: Option<u64>,
    /// How many cameras there are [default: the scenario's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    cameras: Option<u16>,
    /// How long the run lasts, such as 90s or 2h [default: the scenario's]
    #[arg(long)]
    duration: Option<jiff::SignedDuration>,
    /// When the run starts, as RFC 3339 or Unix seconds [default: 2024-05-06T08:00:00Z]
    #[arg(long, value_name = "TIME")]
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
    plan.people = args.people.unwrap_or(plan.people);
    plan.duration = (args.duration).map_or(Ok(plan.duration), Duration::try_from)?;
    plan.start = args.start.unwrap_or(plan.start);
    if let Some(count) = args.cameras {
        plan.cameras = args.scenario.camera_names(count.into());
    }
    let written = write(&plan, &args.out)
        .with_context(|| format!("cannot write to {}", args.out.display()))?;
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
    let crops = plan.sightings().count();
    let bar = Bar::default();
    bar.begin("Drawing crops", crops);
    fs::create_dir_all(out)?;
    let manifest = out.join("manifest.csv");
    let mut rows = csv::Writer::from_path(&manifest)?;
    rows.write_record(["path", "camera", "time", "track", "person"])?;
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
        rows.write_record([&path, camera, &time, track.unwrap_or_default(), &person])?;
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
