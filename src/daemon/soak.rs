//! Weeks of traffic in simulated time, through the pipeline, the store and the log.
//!
//! The crops of a few simulated minutes are embedded once, and sent again every hour with noise
//! added, so the time goes on the parts that hold state. For a long run:
//!
//! ```text
//! REIDD_SOAK_CROPS=2000000 cargo test --release --lib soak -- --ignored --nocapture
//! ```

#![allow(clippy::print_stdout)]

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rustix::time::{ClockId, clock_gettime};

use super::Task;
use crate::config::{Config, Period};
use crate::crop::{self, Rules};
use crate::domain::{Embedding, Quality};
use crate::engine::DescribedCrop;
use crate::model::Model;
use crate::pipeline::{IdempotencyKey, Mode, Options, Payload, Pipeline, Submission};
use crate::simulate::{Scenario, SimulatedCrop};
use crate::sink::log::Log;

const HOUR: Duration = Duration::from_secs(3600);
const STAGES: usize = 10;
/// Crops, unless the variable asks for another number.
const SHORT_FORM: usize = 20_000;
const CROPS: &str = "REIDD_SOAK_CROPS";
/// Set in the process that has only the soak to run.
const ALONE: &str = "REIDD_SOAK_ALONE";

struct Reading {
    memory: u64,
    store: u64,
    log: u64,
}

fn bytes_in(dir: &Path) -> u64 {
    fs::read_dir(dir)
        .unwrap()
        .filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len()))
        .sum()
}

fn resident_bytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmRSS:"))
        .unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<u64>()
        .unwrap()
        << 10
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap()
}

fn an_hour_of_crops(count: usize) -> Vec<(SimulatedCrop, Embedding, Quality)> {
    let (model, mut plan) = (Model::bundled(), Scenario::Dark.plan(1));
    plan.duration = HOUR;
    let embed = |sighting: SimulatedCrop| {
        let crop = crop::decode(&sighting.jpeg(), None, Rules::Feed).unwrap();
        (sighting, model.embed(&crop), crop.quality())
    };
    plan.sightings().take(count).map(embed).collect()
}

async fn soak(crops: usize) -> Vec<Reading> {
    let hourly = an_hour_of_crops((crops / 500).max(200));
    let hours_a_stage = crops.div_ceil(hourly.len() * STAGES);
    let dir = tempfile::tempdir().unwrap();
    let cameras = std::collections::BTreeSet::from_iter(
        hourly.iter().map(|(sighting, ..)| sighting.camera.clone()),
    );
    let mut config = Config::for_cameras(&dir.path().join("state"), cameras).unwrap();
    config.events.dir = Some(dir.path().join("events"));
    // People outlast the pause between bursts, and so leave by age as well.
    config.gallery.retention = Period(HOUR * 2);
    config.events.retention.0 = config
        .events
        .retention
        .0
        .min(HOUR * 2 * hours_a_stage as u32);
    let options = Options {
        mode: Mode::Replay,
        seed: 1,
        ..Options::default()
    };
    let (pipeline, _) = Pipeline::start(Arc::new(config), options).unwrap();
    let handle = pipeline.handle();

    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut readings = Vec::new();
    println!("  day    crops  memory MB  store MB  log MB  crops per CPU second");
    for stage in 1..=STAGES {
        let (log, before) = (Log::open(handle, true).await.unwrap(), processor_time());
        let log = Task::spawn(|stop| log.run(stop));
        for hour in (stage - 1) * hours_a_stage..stage * hours_a_stage {
            let mut tickets = Vec::new();
            for (place, (sighting, embedding, quality)) in hourly.iter().enumerate() {
                let noisy = embedding
                    .as_slice()
                    .iter()
                    .map(|value| value * random.random_range(0.7..1.3));
                let payload = Payload::Described(DescribedCrop::new(
                    Vec::from_iter(noisy).into(),
                    *quality,
                    Default::default(),
                ));
                let mut item = Submission::new(sighting.camera.clone(), payload);
                (item.track, item.end) = (sighting.track.clone(), sighting.end);
                (item.time, item.in_order) = (Some(sighting.time + HOUR * hour as u32), true);
                item.idempotency_key = Some(IdempotencyKey::new(
                    &[&hour.to_le_bytes(), &place.to_le_bytes()],
                    HOUR,
                ));
                tickets.push(handle.enqueue(item).await.unwrap());
            }
            for ticket in tickets {
                assert!(!ticket.outcome().await.unwrap().repeat);
            }
        }
        log.finish().await.unwrap().unwrap();
        let (store, log) = (
            bytes_in(&dir.path().join("state")),
            bytes_in(&dir.path().join("events")),
        );
        let memory = resident_bytes();
        let sent = hours_a_stage * hourly.len();
        let rate = sent as f64 / (processor_time() - before).as_secs_f64();
        let [day, memory_mb, store_mb, log_mb] = [
            (stage * hours_a_stage) as f64 / 24.0,
            memory as f64 / 1e6,
            store as f64 / 1e6,
            log as f64 / 1e6,
        ];
        println!(
            "{day:5.1} {:8} {memory_mb:10.1} {store_mb:9.1} {log_mb:7.1} {rate:21.0}",
            stage * sent
        );
        readings.push(Reading { memory, store, log });
    }
    assert!(handle.status().ready);
    readings
}

/// Other tests share this process and its memory, so the soak is run again in one of its own.
fn run_alone(crops: &str) {
    let name = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([&name, "--exact", "--ignored", "--nocapture"]);
    let output = command.env(CROPS, crops).env(ALONE, "1").output().unwrap();
    let said = [output.stdout, output.stderr].concat();
    let said = String::from_utf8_lossy(&said);
    println!("{said}");
    assert!(output.status.success() && said.contains("1 passed"));
}

#[test]
#[ignore = "needs half a minute, and Linux"]
fn memory_and_disk_level_off() {
    let crops = std::env::var(CROPS).unwrap_or(SHORT_FORM.to_string());
    if std::env::var_os(ALONE).is_none() {
        return run_alone(&crops);
    }
    let runtime = super::runtime().unwrap();
    let readings = runtime.block_on(soak(crops.parse().unwrap()));
    let (earlier, later) = readings.split_at(STAGES / 2);
    let levels_off = |measure: fn(&Reading) -> u64| {
        let most = |readings: &[Reading]| readings.iter().map(measure).max().unwrap() as f64;
        most(later) < 1.25 * most(earlier)
    };
    assert!(levels_off(|reading| reading.store));
    assert!(levels_off(|reading| reading.log));
    assert!(levels_off(|reading| reading.memory));
}
