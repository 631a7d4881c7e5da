//! `reidd adapt`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde::Serialize;

use super::inspect::load_model;
use super::output::Format;
use super::progress::Bar;
use crate::config::Config;
use crate::dataset::Stream;
use crate::identity::Settings;
use crate::model::Model;
use crate::store::Reader;
use crate::training::site::{self, Findings, Footage};
use crate::{pipeline, training};

/// The text report lists this many links.
const LISTED_LINKS: usize = 8;

/// Fit a site model from an unlabelled stream, by self-training
///
/// reidd links the stream, takes the identities that cross cameras as people, and fits a model to
/// them. The model also carries the transits that were found. Any `person` column is ignored.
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
    /// Follow this configuration's zones and links; with no manifest, learn from the descriptors
    /// that its daemon kept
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
    let (footage, base) = match (&args.manifest, &config) {
        (Some(manifest), _) => recorded(manifest, &args, config.as_ref(), &bar)?,
        (None, Some(config)) => kept(config, &args)?,
        (None, None) => unreachable!("clap requires one of them"),
    };
    let settings = config
        .as_ref()
        .map_or_else(Settings::default, pipeline::settings);
    let (model, findings) = site::adapt(&footage, &base, settings, &bar)?;
    bar.clear();
    training::save(&model, &args.out)?;
    let report = Report {
        out: args.out.display().to_string(),
        checksum: model.checksum().to_owned(),
        findings,
    };
    Ok(args.format.print(&report, text)?)
}

fn base_model(
    args: &Args,
    config: Option<&Config>,
    store: Option<&Reader>,
) -> anyhow::Result<Model> {
    match (args.model.as_deref(), config) {
        (None, Some(config)) => Ok(pipeline::choose_model(config, store)?),
        (file, _) => load_model(file),
    }
}

fn recorded(
    manifest: &Path,
    args: &Args,
    config: Option<&Config>,
    bar: &Bar,
) -> anyhow::Result<(Footage, Model)> {
    let rows = Stream::read_for_training(manifest)?.rows;
    let base = base_model(args, config, None)?;
    let name = manifest
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    Ok((Footage::read(name, &rows, base.descriptor(), bar)?, base))
}

fn kept(config: &Config, args: &Args) -> anyhow::Result<(Footage, Model)> {
    let store = Reader::open(&config.state_dir)?;
    let kept = store.kept_descriptors()?;
    ensure!(
        !kept.is_empty(),
        "the daemon has kept no descriptors in {}: set `descriptors: {{ keep: true }}` and let it \
         run for some hours, or name a manifest",
        config.state_dir.display()
    );
    let base = base_model(args, Some(config), Some(&store))?;
    Ok((
        Footage::kept(config.site.to_string(), kept, base.descriptor())?,
        base,
    ))
}

fn text(report: &Report) -> String {
    let Findings {
        crops,
        unreadable,
        cameras,
        tracks,
        people,
        crops_used,
        links,
    } = &report.findings;
    let mut lines = vec![format!(
        "Read {crops} crops: {tracks} tracks on {cameras} cameras"
    )];
    if *unreadable > 0 {
        lines.push(format!(
            "Left out {unreadable} crops that could not be read"
        ));
    }
    lines.push(format!(
        "Followed {people} people across cameras, and learnt from {crops_used} of their crops"
    ));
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
