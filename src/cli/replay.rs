//! `reidd replay`.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, bail};
use serde::Serialize;

use super::output::Format;
use super::progress::Bar;
use crate::config::{Config, ModelChoice, Problem};
use crate::daemon::{self, DaemonError, ReplayError, Replayed};
use crate::dataset::{Row, Stream};
use crate::domain::Probability;
use crate::eval::stream::{Report, Score};
use crate::identity::Part;

/// Run recorded crops through the workers, matcher and store, as fast as possible
///
/// Writes DIR/events/*.jsonl and DIR/assignments.csv, in place of those of an earlier replay. If
/// the manifest has a `person` column, which the matcher never sees, the result is scored.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  reidd simulate --out site\n  reidd replay site/manifest.csv --out result"
)]
pub struct Args {
    /// A CSV file with the columns path, camera and time, and optionally track and person
    manifest: PathBuf,
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Take cameras, links and thresholds from a configuration; its state is not touched
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The model [default: the configuration's, or the bundled one]
    #[arg(long, value_name = "FILE")]
    model: Option<ModelChoice>,
    /// Worker threads; their number changes no decision [default: one for each core]
    #[arg(long, value_name = "N")]
    workers: Option<NonZeroUsize>,
    /// The probability that a link needs, in place of the configuration's
    #[arg(long, value_name = "P", value_parser = probability)]
    min_probability: Option<Probability>,
    /// Turn parts of the matcher off, to measure what they add
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    without: Vec<Part>,
    #[command(flatten)]
    format: Format,
}

fn probability(text: &str) -> anyhow::Result<Probability> {
    Ok(text.parse::<f64>()?.try_into()?)
}

#[derive(Serialize)]
struct Summary {
    crops: usize,
    refused: BTreeMap<String, u64>,
    tracks: usize,
    identities: usize,
    events: u64,
    seconds: f64,
    crops_per_second: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<Report>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let start = Instant::now();
    let rows = Stream::read(&args.manifest)?.rows;
    let config = configure(&args, &rows)?;
    let replayed = match daemon::runtime()?.block_on(daemon::replay(
        config,
        &rows,
        &args.out,
        &Bar::default(),
    )) {
        Err(ReplayError::Daemon(DaemonError::Config(problem))) => match (&args.model, &args.config)
        {
            (None, Some(path)) => bail!(problem.in_file(path)),
            _ => bail!("{problem}"),
        },
        replayed => replayed?,
    };
    let path = args.out.join("assignments.csv");
    write_assignments(&path, &rows, &replayed)
        .with_context(|| format!("cannot write {}", path.display()))?;
    if replayed.tracks == 0 {
        bail!(
            "no crop of {} could be used; the warnings above say why",
            args.manifest.display()
        );
    }
    let Replayed {
        refused,
        tracks,
        identities,
        events,
        score,
        ..
    } = replayed;
    let (crops, seconds) = (rows.len(), start.elapsed().as_secs_f64());
    let crops_per_second = (crops as f64 / seconds).round();
    let summary = Summary {
        crops,
        refused,
        tracks,
        identities,
        events,
        seconds,
        crops_per_second,
        score,
    };
    Ok(args
        .format
        .print(&summary, |summary| describe(summary, &args.out))?)
}

fn configure(args: &Args, rows: &[Row]) -> anyhow::Result<Config> {
    let mut config = match &args.config {
        Some(path) => {
            let config = Config::load_as_client(path)?;
            if let Some(row) = rows.iter().find(|row| config.camera(&row.camera).is_none()) {
                let message = format!(
                    "there is no camera {:?}, which {} names: add it",
                    row.camera.as_str(),
                    row.place
                );
                bail!(Problem::new("cameras", message).in_file(path));
            }
            config
        }
        None => {
            let cameras: BTreeSet<_> = rows.iter().map(|row| row.camera.clone()).collect();
            Config::for_cameras(&args.out, cameras)
                .map_err(|problem| anyhow::anyhow!("{}: {problem}", args.manifest.display()))?
        }
    };
    config.model = args.model.clone().or(config.model);
    config.workers = args.workers.or(config.workers);
    config.matching.min_probability = args.min_probability.or(config.matching.min_probability);
    config.matching.without = args.without.clone();
    Ok(config)
}

/// One line for each row of the manifest. A refused crop has no identity.
fn write_assignments(path: &Path, rows: &[Row], replayed: &Replayed) -> csv::Result<()> {
    let mut file = csv::Writer::from_path(path)?;
    file.write_record(["path", "camera", "track", "identity"])?;
    for (row, outcome) in rows.iter().zip(&replayed.rows) {
        let track = outcome
            .as_ref()
            .map(|(track, _)| track)
            .or(row.track.as_ref());
        let identity = outcome.as_ref().and_then(|(_, identity)| *identity);
        file.serialize((&row.path, &row.camera, track, identity))?;
    }
    Ok(file.flush()?)
}

fn describe(summary: &Summary, out: &Path) -> String {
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
    for (reason, count) in &summary.refused {
        text += &format!("{count} refused: {reason}\n");
    }
    text += &format!(
        "Wrote {events} events and assignments.csv to {}\n",
        out.display()
    );
    if let Some(report) = &summary.score {
        let line = |name,
                    Score {
                        idf1,
                        pair_precision,
                        pair_recall,
                        identities,
                    }: &Score| {
            format!(
                "{name:<15} {idf1:>5.1} {pair_precision:>15.1} {pair_recall:>12.1} {identities:>11}\n"
            )
        };
        text += &format!(
            "\nAgainst {} people in {} tracks, {} undecided:\n",
            report.people, report.tracks, report.undecided
        );
        text += "                 IDF1  pair precision  pair recall  identities\n";
        text += &(line("first decision", &report.first) + &line("final", &report.last));
    }
    text
}
