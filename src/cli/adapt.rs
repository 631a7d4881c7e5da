//! `reidd adapt`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde::Serialize;

use super::inspect::load_model;
use super::output::Format;
use super::progress::Bar;
use crate::config::Config;
use crate::dataset::Stream;
use crate::domain::Progress;
use crate::identity::Settings;
use crate::learning::{KeptTrack, MAX_TRACKS};
use crate::model::Model;
use crate::store::Reader;
use crate::training::site::{self, Findings, Footage};
use crate::{pipeline, training};

/// The text report lists this many links.
const LISTED_LINKS: usize = 8;

/// Fit a site model from an unlabelled stream, by self-training
///
/// reidd links the stream, takes the identities that cross cameras as people, and fits a model to
/// them. It is taken only if it does better on tracks that it has not seen. The file also carries
/// the transits that were found. Any `person` column is ignored.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  reidd adapt recording/manifest.csv --out site.safetensors\n  \
                        reidd adapt --config /etc/reidd/reidd.yaml --out site.safetensors"
)]
pub struct Args {
    /// A CSV file with the columns path, camera and time, and optionally track
    #[arg(required_unless_present = "config")]
    manifest: Option<PathBuf>,
    /// The model file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Follow this configuration's zones and links; with no manifest, learn from the sketches
    /// or descriptors that its daemon kept
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The model to start from [default: the configuration's, or the bundled one]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    out: String,
    checksum: String,
    /// Crops that could not be read.
    unreadable: usize,
    #[serde(flatten)]
    findings: Findings,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let config = args
        .config
        .as_deref()
        .map(Config::load_as_client)
        .transpose()?;
    training::check_writable(&args.out)?;
    let bar = Bar::default();
    let settings = config
        .as_ref()
        .map_or_else(Settings::default, pipeline::settings);
    let source = match (&args.manifest, &config) {
        (Some(manifest), _) => recorded(manifest, &args, config.as_ref(), &settings, &bar)?,
        (None, Some(config)) => kept(config, &args, &settings, &bar)?,
        (None, None) => unreachable!("clap requires one of them"),
    };
    bar.begin("Fitting", 1);
    let (model, findings) = site::adapt(&source.tracks, &source.base, &settings, &source.name)?;
    bar.clear();
    training::save(&model, &args.out)?;
    let report = Report {
        out: args.out.display().to_string(),
        checksum: model.checksum().to_owned(),
        unreadable: source.unreadable,
        findings,
    };
    Ok(args.format.print(&report, text)?)
}

/// What there is to learn from.
struct TrainingData {
    name: String,
    base: Model,
    tracks: Vec<KeptTrack>,
    unreadable: usize,
}

fn base_model(
    args: &Args,
    config: Option<&Config>,
    store: Option<&Reader>,
) -> anyhow::Result<Model> {
    match (args.model.as_deref(), config) {
        (None, Some(config)) => Ok(pipeline::choose_model(config, store)?),
        (file, None) => load_model(file),
        (file, Some(config)) => {
            let model = load_model(file)?;
            pipeline::start_network(config, &model)?;
            Ok(model)
        }
    }
}

fn recorded(
    manifest: &Path,
    args: &Args,
    config: Option<&Config>,
    settings: &Settings,
    bar: &Bar,
) -> anyhow::Result<TrainingData> {
    let rows = Stream::read_for_training(manifest)?.rows;
    let base = base_model(args, config, None)?;
    let (footage, unreadable) = Footage::read(&rows, &base, bar)?;
    Ok(TrainingData {
        name: manifest
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string(),
        tracks: footage.tracks(settings, base.calibration(), bar),
        base,
        unreadable,
    })
}

fn kept(
    config: &Config,
    args: &Args,
    settings: &Settings,
    bar: &Bar,
) -> anyhow::Result<TrainingData> {
    let store = Reader::open(&config.state_dir)?;
    let base = base_model(args, Some(config), Some(&store))?;
    let mut tracks = Vec::new();
    // A sketch is kept beside an embedding, which is of the store's model.
    if store.model_checksum()?.as_deref() == Some(base.checksum()) {
        tracks = store.kept_tracks(MAX_TRACKS)?;
    }
    if tracks.is_empty() {
        let kept = store.kept_descriptors()?;
        ensure!(
            !kept.is_empty(),
            "the daemon has kept nothing for this model in {}: set `learning: {{ enabled: true }}` \
             or `descriptors: {{ keep: true }}` and let it run for some hours, or name a manifest",
            config.state_dir.display()
        );
        tracks = Footage::kept(&kept, &base, bar)?.tracks(settings, base.calibration(), bar);
    }
    Ok(TrainingData {
        name: config.site.clone(),
        base,
        tracks,
        unreadable: 0,
    })
}

fn text(report: &Report) -> String {
    let Findings {
        crops,
        cameras,
        tracks,
        people,
        crops_used,
        verdict,
        links,
    } = &report.findings;
    let mut lines = vec![format!(
        "Read {crops} crops: {tracks} tracks on {cameras} cameras"
    )];
    let unreadable = report.unreadable;
    if unreadable > 0 {
        lines.push(format!(
            "Left out {unreadable} crops that could not be read"
        ));
    }
    lines.push(format!(
        "Followed {people} people across cameras, and learnt from {crops_used} of their crops"
    ));
    lines.push(match verdict.better {
        true => format!("The fitted model is better: {verdict}"),
        false => format!(
            "The fitted model is not shown to be better, so the file has only the present one and \
             the transits: {verdict}"
        ),
    });
    lines.push(format!("Found {} links, the busiest first:", links.len()));
    lines.extend(links.iter().take(LISTED_LINKS).map(|link| {
        format!(
            "  {} -> {}: {} transits, typically {:.0} s",
            link.from, link.to, link.transits, link.median_seconds
        )
    }));
    lines.push(format!(
        "Wrote {}. To use it, name it under `model:` in the configuration",
        report.out
    ));
    lines.join("\n")
}
