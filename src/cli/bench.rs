//! `reidd bench`.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use rustix::time::{ClockId, clock_gettime};
use serde::Serialize;

use super::describe::read_image;
use super::inspect::load_model;
use super::output::Format;
use super::progress::Bar;
use crate::crop::{self, Rules};
use crate::dataset::{LabelledSet, Stream};
use crate::descriptor::Descriptor;
use crate::domain::Progress;
use crate::model::{Embedder, Model};
use crate::simd::Isa;
use crate::simulate::Scenario;

/// At most this many of a manifest's crops are held in memory, and about this many bytes.
const SAMPLE_CROPS: usize = 2000;
const SAMPLE_BYTES: usize = 256 << 20;
const SIMULATED_CROPS: usize = 400;
/// The share of the measured rate that is offered to cameras. The rest is for matching, commits
/// and bursts.
const USABLE: f64 = 0.5;

/// Measure how fast this host turns encoded crops into embeddings, and how many cameras it can take
///
/// The crops are held in memory, so disks, matching and commits are not timed.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd bench site/manifest.csv --workers 4")]
pub struct Args {
    /// A manifest or data folder whose crops to use [default: simulated crops]
    manifest: Option<PathBuf>,
    /// How many threads work at once [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    workers: Option<u16>,
    /// A model file [default: the bundled model]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// How long to measure for
    #[arg(long, default_value = "3s", value_parser = duration)]
    duration: Duration,
    /// Crops projected together: 16 under load, 1 when the daemon is nearly idle
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=256))]
    batch: u16,
    /// Use slower kernels: avx512-vnni, avx2 or portable [default: the fastest that this host has]
    #[arg(long, value_name = "SET")]
    instructions: Option<Isa>,
    /// The crops that one camera sends each second
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    camera_rate: u32,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    crops_per_second: f64,
    crops_per_cpu_second: f64,
    /// Processor time for one crop.
    stage_microseconds: Stages,
    cameras: u64,
    camera_rate: u32,
    instructions: String,
    workers: usize,
    batch: u16,
    descriptor: Descriptor,
    source: String,
    distinct_crops: usize,
    refused: usize,
}

#[derive(Serialize)]
struct Stages {
    decode: f64,
    describe: f64,
    project: f64,
}

/// What one worker got through, and its processor time in each stage.
#[derive(Default)]
struct Tally {
    crops: usize,
    stages: [Duration; 3],
}

fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = Duration::try_from(text.parse::<jiff::SignedDuration>()?)?;
    ensure!(!duration.is_zero(), "it must be longer than zero");
    Ok(duration)
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let model = load_model(args.model.as_deref())?;
    let isa = args.instructions.unwrap_or_else(Isa::best);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let workers = args.workers.map_or(cores, usize::from);
    let (crops, refused) = match &args.manifest {
        Some(path) => sample(path)?,
        None => (simulated(), 0),
    };

    let bar = Bar::default();
    bar.begin("Measuring", args.duration.as_millis() as usize);
    let start = Instant::now();
    let tallies = std::thread::scope(|scope| {
        let spawn = |index: usize| {
            let own = crops.iter().cycle().skip(index * crops.len() / workers);
            let (model, args) = (&model, &args);
            let progress: &dyn Progress = if index == 0 { &bar } else { &() };
            scope.spawn(move || work(model, isa, own, args, start, progress))
        };
        let threads = Vec::from_iter((0..workers).map(spawn)).into_iter();
        Vec::from_iter(threads.map(|thread| thread.join().expect("a worker panicked")))
    });
    let seconds = start.elapsed().as_secs_f64();
    bar.clear();

    let count = tallies.iter().map(|tally| tally.crops).sum::<usize>() as f64;
    let [decode, describe, project] = [0, 1, 2].map(|stage| {
        let total: Duration = tallies.iter().map(|tally| tally.stages[stage]).sum();
        1e6 * total.as_secs_f64() / count
    });
    let tenths = |value: f64| (value * 10.0).round() / 10.0;
    let report = Report {
        crops_per_second: tenths(count / seconds),
        crops_per_cpu_second: tenths(1e6 / (decode + describe + project)),
        stage_microseconds: Stages {
            decode: tenths(decode),
            describe: tenths(describe),
            project: tenths(project),
        },
        cameras: (USABLE * count / seconds / f64::from(args.camera_rate)) as u64,
        camera_rate: args.camera_rate,
        instructions: isa.to_string(),
        workers,
        batch: args.batch,
        descriptor: model.descriptor().clone(),
        source: (args.manifest)
            .map_or("a simulated site".into(), |path| path.display().to_string()),
        distinct_crops: crops.len(),
        refused,
    };
    Ok(args.format.print(&report, text)?)
}

fn work<'a>(
    model: &Model,
    isa: Isa,
    mut crops: impl Iterator<Item = &'a Vec<u8>>,
    args: &Args,
    start: Instant,
    progress: &dyn Progress,
) -> Tally {
    let (mut embedder, mut tally) = (Embedder::with_isa(model, isa), Tally::default());
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let (mut mark, mut shown) = (now(), 0);
    let mut lap = |total: &mut Duration| {
        let before = std::mem::replace(&mut mark, now());
        *total += mark - before;
    };
    while tally.crops == 0 || start.elapsed() < args.duration {
        for bytes in crops.by_ref().take(args.batch.into()) {
            let crop = crop::decode(bytes, None, Rules::Benchmark).expect("it decoded before");
            lap(&mut tally.stages[0]);
            embedder.push(&crop);
            lap(&mut tally.stages[1]);
        }
        tally.crops += black_box(embedder.finish()).len();
        lap(&mut tally.stages[2]);
        let before = std::mem::replace(&mut shown, start.elapsed().as_millis() as usize);
        progress.advance(shown - before);
    }
    tally
}

fn simulated() -> Vec<Vec<u8>> {
    let sightings = Scenario::Entrance.plan(1).sightings().step_by(3);
    sightings
        .take(SIMULATED_CROPS)
        .map(|sighting| sighting.jpeg())
        .collect()
}

/// Crops from all through a stream or a labelled set, and how many others were refused.
fn sample(path: &Path) -> anyhow::Result<(Vec<Vec<u8>>, usize)> {
    let files: Vec<PathBuf> = match Stream::read_for_training(path) {
        Ok(stream) => stream.rows.into_iter().map(|row| row.file).collect(),
        Err(error) => {
            let set = LabelledSet::read(path).map_err(|_| error)?;
            set.items.into_iter().map(|item| item.file).collect()
        }
    };
    let (mut crops, mut held, mut refusals) = (Vec::new(), 0, Vec::new());
    for file in files
        .iter()
        .step_by(files.len().div_ceil(SAMPLE_CROPS).max(1))
    {
        let bytes = read_image(file).with_context(|| format!("cannot read {}", file.display()))?;
        match crop::decode(&bytes, None, Rules::Benchmark) {
            Ok(_) => {
                held += bytes.len();
                crops.push(bytes);
            }
            Err(refusal) => refusals.push(anyhow!("{}: {refusal}", file.display())),
        }
        if held > SAMPLE_BYTES {
            break;
        }
    }
    if crops.is_empty() {
        let cause = refusals
            .into_iter()
            .next()
            .unwrap_or(anyhow!("it lists none"));
        return Err(cause.context(format!("{} has no usable crop", path.display())));
    }
    Ok((crops, refusals.len()))
}

fn text(report: &Report) -> String {
    let Stages {
        decode,
        describe,
        project,
    } = report.stage_microseconds;
    let plural = if report.workers == 1 { "" } else { "s" };
    let refused = match report.refused {
        0 => String::new(),
        count => format!(", leaving out {count} that were refused"),
    };
    format!(
        "{:.0} crops a second on {} worker{plural} ({:.0} for each second of processor time)\n\
         Enough for about {} cameras that each send {} crops a second, at half load\n\n\
         Decode       {decode:7.1} µs a crop\n\
         Describe     {describe:7.1} µs  {}\n\
         Project      {project:7.1} µs  in batches of {}\n\
         Instructions {}\n\
         Crops        {} from {}{refused}",
        report.crops_per_second,
        report.workers,
        report.crops_per_cpu_second,
        report.cameras,
        report.camera_rate,
        report.descriptor,
        report.batch,
        report.instructions,
        report.distinct_crops,
        report.source,
    )
}
