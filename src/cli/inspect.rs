//! `reidd inspect`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use serde::Serialize;

use super::output::Format;
use crate::crop::RESIZE_FILTER;
use crate::model::{Addition, Calibration, Model, Provenance};
use crate::network::Input;

/// Check a model, and show what it is and what it was trained on
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd inspect site.safetensors")]
pub struct Args {
    /// A model file [default: the bundled model]
    model: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report<'a> {
    model: String,
    checksum: &'a str,
    format: u32,
    bytes: usize,
    descriptor: String,
    descriptor_version: u32,
    descriptor_length: usize,
    resize_filter: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    network_input: Option<&'a Input>,
    linear_dimensions: Option<usize>,
    kernel_anchors: Option<usize>,
    dimensions: usize,
    #[serde(flatten)]
    provenance: &'a Provenance,
    calibration: &'a Calibration,
    /// What sites have added to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    additions: Vec<&'a Provenance>,
}

/// The model that a command's argument names: a file, or with none the bundled model.
pub fn load_model(path: Option<&Path>) -> anyhow::Result<Model> {
    let Some(path) = path.filter(|path| *path != Path::new("bundled")) else {
        return Ok(Model::bundled());
    };
    let read = || {
        ensure!(path.metadata()?.is_file(), "it is not a file");
        Ok(Model::from_bytes(&std::fs::read(path)?)?)
    };
    read().with_context(|| format!("cannot load the model {}", path.display()))
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let model = load_model(args.model.as_deref())?;
    let (descriptor, descriptor_version) = model.descriptor().name_and_version();
    let report = Report {
        model: (args.model).map_or("bundled".into(), |path| path.display().to_string()),
        checksum: model.checksum(),
        format: model.format(),
        bytes: model.file_size(),
        descriptor,
        descriptor_version,
        descriptor_length: model.descriptor().len(),
        resize_filter: RESIZE_FILTER,
        network_input: model
            .descriptor()
            .network()
            .map(|network| &network.wiring().input),
        linear_dimensions: model.projector().linear_dimensions(),
        kernel_anchors: model.projector().anchors(),
        dimensions: model.dimensions(),
        provenance: model.provenance(),
        calibration: model.calibration(),
        additions: model.additions().iter().map(Addition::provenance).collect(),
    };
    Ok(args.format.print(&report, text)?)
}

fn text(report: &Report) -> String {
    let Provenance {
        method,
        data,
        crops,
        people,
        settings,
    } = report.provenance;
    let size = ByteSize::b(report.bytes as u64).display().si();
    let mut descriptor = format!(
        "{} version {}, {} values, {} resizing",
        report.descriptor,
        report.descriptor_version,
        report.descriptor_length,
        report.resize_filter
    );
    if let Some(input) = report.network_input {
        descriptor += &format!("; it takes {input}");
    }
    let trained_on = match crops {
        0 => "nothing: it is as it was imported".to_owned(),
        _ => format!("{}: {crops} crops of {people} people", data.join(", ")),
    };
    let settings = settings
        .iter()
        .map(|(name, value)| format!(", {name} {value}"));
    let stages = [
        report
            .linear_dimensions
            .map(|count| format!(", from {count} int8 directions")),
        report
            .kernel_anchors
            .map(|count| format!(", through a kernel on {count} points")),
    ];
    let stages: String = stages.into_iter().flatten().collect();
    let lines = [
        (
            "Model",
            format!("{} ({size}, format {})", report.model, report.format),
        ),
        ("Checksum", report.checksum.to_owned()),
        ("Descriptor", descriptor),
        ("Method", format!("{method}{}", String::from_iter(settings))),
        (
            "Embedding",
            format!("{} dimensions{stages}", report.dimensions),
        ),
        ("Trained on", trained_on),
        (
            "Calibration",
            serde_json::json!(report.calibration).to_string(),
        ),
    ];
    // The provenance is someone else's text, which must not steer the terminal.
    let line = |(label, value): (&str, String)| {
        format!("{label:<12} {}\n", value.replace(char::is_control, " "))
    };
    let additions = report.additions.iter().map(|addition| {
        let (data, crops, people) = (addition.data.join(", "), addition.crops, addition.people);
        (
            "Added from",
            format!("{data}: {crops} crops of {people} people"),
        )
    });
    lines.into_iter().chain(additions).map(line).collect()
}
