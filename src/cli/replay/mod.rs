//! `reidd replay`.

mod boxes;
mod names;
mod recordings;
mod starts;
mod video;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, bail};
use serde::Serialize;

use self::recordings::{Recorded, has_video_ending};
use super::exit::UsageError;
use super::output::Format;
use super::progress::Bar;
use crate::config::{Config, ModelChoice, Problem};
use crate::daemon::{self, Assignment, DaemonError, Recording, ReplayError, Replayed, Scored};
use crate::dataset::{Stream, read_embeddings};
use crate::domain::{CameraId, Probability, TrackId};
use crate::eval::stream::Unit;
use crate::identity::{MatcherPart, OverlapReport};
use crate::pipeline::LearningStatus;
use crate::quality::QualityReport;

/// Find the identities in recorded videos or crops, as fast as possible
///
/// Writes DIR/events/*.jsonl, DIR/assignments.csv, DIR/visits.csv, DIR/occupancy.csv and
/// DIR/reports, in place of an earlier replay's.
/// If the manifest has a `person` column, which the matcher never sees, the result is scored: by
/// track, or by crop if any track holds more than one person.
///
/// Each video is a camera, named by its file, unless --pattern or a manifest says otherwise. Videos need ffmpeg and a detector, and also give
/// DIR/boxes.csv.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  reidd simulate --out site\n  reidd replay site/manifest.csv --out result\n  \
                  reidd replay lobby.mp4 gate.mp4 --detector yolox_nano.onnx --render --out result"
)]
pub struct Args {
    /// A CSV file with the columns path, camera and time, and optionally track, position,
    /// first_seen, last_seen and person. Or else video files, folders of them, or a CSV file of them with path, camera and time
    #[arg(required = true, value_name = "MANIFEST|VIDEO")]
    inputs: Vec<PathBuf>,
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also keep a store in DIR, with thumbnails, for `reidd open DIR`
    #[arg(long)]
    keep: bool,
    /// Take cameras, links and thresholds from a configuration; its state is not touched
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The model [default: the configuration's, or the bundled one]
    #[arg(long, value_name = "FILE")]
    model: Option<ModelChoice>,
    /// A NumPy array with an embedding for each row of the manifest, in place of its picture. It
    /// needs a model from `reidd import --vectors`
    #[arg(long, value_name = "FILE.npy")]
    embeddings: Option<PathBuf>,
    /// Run a network on every crop, and not only on a few each second
    #[arg(long)]
    every_crop: bool,
    /// Learn a site model during the replay, as `learning.enabled` does
    #[arg(long)]
    learn: bool,
    /// Worker threads; their number changes no decision [default: one for each core]
    #[arg(long, value_name = "N")]
    workers: Option<NonZeroUsize>,
    /// The probability that a link needs, in place of the configuration's
    #[arg(long, value_name = "P", value_parser = probability)]
    min_probability: Option<Probability>,
    /// Turn parts of the matcher off, to measure what they add
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    without: Vec<MatcherPart>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    video: video::Args,
}

fn probability(text: &str) -> anyhow::Result<Probability> {
    Ok(text.parse::<f64>()?.try_into()?)
}

#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    video: Option<video::Summary>,
    crops: usize,
    thinned: u64,
    refused: BTreeMap<String, u64>,
    placeholder_ids: usize,
    shared_ids: u64,
    tracks: usize,
    identities: usize,
    visits: usize,
    events: u64,
    seconds: f64,
    crops_per_second: f64,
    quality: QualityReport,
    overlaps: Vec<OverlapReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    learning: Option<LearningStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<Scored>,
}

impl Summary {
    fn new(replayed: Replayed, crops: usize, start: Instant) -> Self {
        let seconds = start.elapsed().as_secs_f64();
        Self {
            video: None,
            crops,
            thinned: replayed.thinned,
            refused: replayed.refused,
            placeholder_ids: 0,
            shared_ids: replayed.shared_ids,
            tracks: replayed.tracks,
            identities: replayed.identities,
            visits: replayed.answers.visits.len(),
            events: replayed.events,
            seconds,
            crops_per_second: (crops as f64 / seconds).round(),
            quality: replayed.quality,
            overlaps: replayed.overlaps,
            learning: replayed.learning.enabled.then_some(replayed.learning),
            score: replayed.score,
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let summary = match &args.inputs[..] {
        inputs if args.video.applies_to(inputs) => video::run(&args, video::find(&args)?)?,
        [manifest] => run_manifest(&args, manifest)?,
        _ => bail!(UsageError("give one manifest, or video files".to_owned())),
    };
    Ok(args
        .format
        .print(&summary, |summary| describe(summary, &args))?)
}

fn run_manifest(args: &Args, manifest: &Path) -> anyhow::Result<Summary> {
    let start = Instant::now();
    let Stream {
        rows,
        placeholder_ids,
    } = Stream::read(manifest)?;
    if args.video.has_any() || rows.iter().all(|row| has_video_ending(&row.file)) {
        let files = rows.into_iter().map(|row| Recorded {
            path: row.file,
            camera: row.camera,
            start: Some(row.time),
        });
        return video::run(args, files.collect());
    }
    let config = configure(args, rows.iter().map(|row| (&row.camera, &row.place)))?;
    let embeddings = args
        .embeddings
        .as_ref()
        .map(|path| read_embeddings(path, &rows));
    let embeddings = embeddings.transpose()?;
    let recording = Recording::Crops {
        rows: &rows,
        embeddings: embeddings.as_ref(),
    };
    let replayed = replay(args, config, recording)?;
    let crops = rows
        .iter()
        .map(|row| (&*row.path, &row.camera, row.track.as_ref()));
    write_assignments(&args.out, crops.zip(&replayed.rows))?;
    if replayed.tracks == 0 {
        bail!(
            "no crop of {} could be used; the warnings above say why",
            manifest.display()
        );
    }
    Ok(Summary {
        placeholder_ids,
        ..Summary::new(replayed, rows.len(), start)
    })
}

fn replay(args: &Args, config: Config, recording: Recording) -> anyhow::Result<Replayed> {
    let bar = Bar::default();
    match daemon::runtime()?.block_on(daemon::replay(
        config, recording, &args.out, args.keep, &bar,
    )) {
        Err(ReplayError::Daemon(DaemonError::Config(problem))) => match (&args.model, &args.config)
        {
            (None, Some(path)) => bail!(problem.in_file(path)),
            _ => bail!("{problem}"),
        },
        replayed => Ok(replayed?),
    }
}

/// Each camera comes with what names it.
fn configure<'a>(
    args: &Args,
    mut cameras: impl Iterator<Item = (&'a CameraId, impl Display)>,
) -> anyhow::Result<Config> {
    let mut config = match &args.config {
        Some(path) => {
            let config = Config::load_as_client(path)?;
            if let Some((id, place)) = cameras.find(|(id, _)| config.camera(id).is_none()) {
                let id = id.as_str();
                let message = format!("there is no camera {id:?}, which {place} names: add it");
                bail!(Problem::new("cameras", message).in_file(path));
            }
            config
        }
        None => {
            let cameras: BTreeSet<_> = cameras.map(|(id, _)| id.clone()).collect();
            Config::for_cameras(&args.out, cameras)
                .map_err(|problem| anyhow::anyhow!("{}: {problem}", args.inputs[0].display()))?
        }
    };
    config.model = args.model.clone().or(config.model);
    config.workers = args.workers.or(config.workers);
    config.matching.min_probability = args.min_probability.or(config.matching.min_probability);
    config.matching.without = args.without.clone();
    config.learning.enabled |= args.learn;
    config.network.thinning &= !args.every_crop;
    Ok(config)
}

/// A crop's path, camera and track, as they were given.
type Given<'a> = (&'a str, &'a CameraId, Option<&'a TrackId>);

const ASSIGNMENT_COLUMNS: [&str; 6] = ["path", "camera", "track", "identity", "time", "track_key"];

/// A crop that was refused has no identity and no key.
fn assignment_line<'a>(
    (path, camera, track): Given<'a>,
    outcome: &'a Assignment,
) -> impl Serialize + 'a {
    let track = outcome.track.as_ref().map(|(joined, _)| joined).or(track);
    (
        path,
        camera,
        track,
        outcome.identity,
        outcome.time,
        outcome.key(),
    )
}

fn write_assignments<'a>(
    out: &Path,
    mut crops: impl Iterator<Item = (Given<'a>, &'a Assignment)>,
) -> anyhow::Result<()> {
    let path = out.join("assignments.csv");
    let mut write = || -> csv::Result<()> {
        let mut file = csv::Writer::from_path(&path)?;
        file.write_record(ASSIGNMENT_COLUMNS)?;
        crops.try_for_each(|(given, outcome)| file.serialize(assignment_line(given, outcome)))?;
        Ok(file.flush()?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn describe(summary: &Summary, args: &Args) -> String {
    let Summary {
        crops,
        tracks,
        identities,
        events,
        seconds,
        crops_per_second,
        ..
    } = summary;
    let mut text = format!(
        "{crops} crops in {seconds:.1} s ({crops_per_second} a second): {tracks} tracks, {identities} identities\n"
    );
    if summary.thinned > 0 {
        text += &format!(
            "{} thinned: they only extended their tracks\n",
            summary.thinned
        );
    }
    for (reason, count) in &summary.refused {
        text += &format!("{count} refused: {reason}\n");
    }
    for (count, kind) in [
        (summary.placeholder_ids as u64, "a placeholder id"),
        (summary.shared_ids, "someone else's id"),
    ] {
        if count > 0 {
            text += &format!("{count} taken to have no track: they came with {kind}\n");
        }
    }
    for (camera, notice) in summary.quality.notices() {
        text += &format!("notice: camera {camera}: {}\n", notice.message);
    }
    if let Some(learning) = &summary.learning {
        text += &super::learning::describe(learning);
    }
    text += &format!(
        "Wrote {events} events, {} visits, the reports and assignments.csv to {}\n",
        summary.visits,
        args.out.display()
    );
    if args.keep {
        text += &format!(
            "Kept its store: `reidd open {}` opens it in the console\n",
            args.out.display()
        );
    }
    if let Some(video) = &summary.video {
        text += &video.to_string();
    }
    text += &super::status::overlap_table(&summary.overlaps);
    if let Some(scored) = &summary.score {
        text += &describe_score(scored);
    }
    text
}

fn describe_score(
    Scored {
        report,
        crops,
        mixed_tracks,
    }: &Scored,
) -> String {
    let mut text = format!(
        "\nAgainst {} people in {} tracks, {} undecided:\n",
        report.people, report.tracks, report.undecided
    );
    text += "                 IDF1  pair precision  pair recall  identities  for each person\n";
    for (name, score) in [("first decision", &report.first), ("final", &report.last)] {
        text += &format!(
            "{name:<15} {:>5.1} {:>15.1} {:>12.1} {:>11} {:>16.2}\n",
            score.idf1,
            score.pair_precision,
            score.pair_recall,
            score.identities,
            score.identities_per_person
        );
    }
    if report.by == Unit::Crop {
        text += &format!(
            "Scored by crop ({crops}), not by track, since some tracks hold more than one person: \
             {} of the manifest's and {} of reidd's\n",
            mixed_tracks.given, mixed_tracks.last
        );
    }
    text
}
