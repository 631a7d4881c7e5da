//! `reidd import`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;

use super::output::Format;
use super::progress::Bar;
use crate::dataset::LabelledSet;
use crate::descriptor::{Descriptor, Source};
use crate::model::Model;
use crate::network::{Colours, Convention, Input, MAX_LENGTH, Network, Scaling, Wishes};
use crate::training::import::{Trial, Trials, read_graph};
use crate::training::{self, TrainingError};

/// Make a model of an ONNX network, or for embeddings that a producer computes
///
/// The result is an ordinary model file: name it under `model:` or with --model. A network's size and
/// layout are read from its graph, and it is run once before anything is written. That needs ONNX
/// Runtime, from ORT_DYLIB_PATH or the system's library path.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  reidd import osnet_x0_25.onnx --input torchreid --out osnet.safetensors\n  \
                        reidd import --vectors 512 --name my-tracker --out vectors.safetensors"
)]
pub struct Args {
    /// A network that turns one person's picture into an embedding
    #[arg(value_name = "NET.onnx", required_unless_present = "vectors")]
    network: Option<PathBuf>,
    /// The model file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Take embeddings of N values from the producer, in place of pictures
    #[arg(long, value_name = "N", requires = "name", conflicts_with_all = ["network", "Feeding"], value_parser = clap::value_parser!(u16).range(2..=MAX_LENGTH as i64))]
    vectors: Option<u16>,
    /// Names what makes the embeddings. Models of different names never mix [default: the file's name]
    #[arg(long, value_parser = name)]
    name: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    feeding: Feeding,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "For a network", about = None, long_about = None)]
struct Feeding {
    /// The colour order and scaling that it was trained with
    #[arg(long, value_enum, ignore_case = true, required_unless_present_any = ["vectors", "colours"])]
    input: Option<Convention>,
    /// The colour order, in place of that of --input
    #[arg(long, value_enum, ignore_case = true, alias = "colors")]
    colours: Option<Colours>,
    /// What is subtracted from each colour's 0 to 255, in that order [default: that of --input, or 0]
    #[arg(long, value_name = "A,B,C", value_parser = |text: &str| three(text, 0.0))]
    mean: Option<[f32; 3]>,
    /// What the result is divided by [default: that of --input, or 1]
    #[arg(long, value_name = "A,B,C", value_parser = |text: &str| three(text, 0.001))]
    std: Option<[f32; 3]>,
    /// The size of its pictures, if the graph leaves that open
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = size)]
    size: Option<(u32, u32)>,
    /// The output that holds the embedding, if there are several
    #[arg(long, value_name = "NAME")]
    output: Option<String>,
    /// Warn if another input tells these people apart far better: a folder of crops, a folder with
    /// one subfolder a person, or a manifest
    #[arg(long, value_name = "DATA")]
    crops: Option<PathBuf>,
}

fn name(text: &str) -> Result<String, &'static str> {
    let sound = (1..=128).contains(&text.len()) && !text.contains(char::is_control);
    sound
        .then(|| text.to_owned())
        .ok_or("expected 1 to 128 bytes of printable text")
}

fn three(text: &str, least: f32) -> Result<[f32; 3], String> {
    let number = |part: &str| {
        part.trim()
            .parse()
            .ok()
            .filter(|value| (least..=1000.0).contains(value))
    };
    match text
        .split(',')
        .map(number)
        .collect::<Option<Vec<f32>>>()
        .as_deref()
    {
        Some(&[all]) => Ok([all; 3]),
        Some(&[a, b, c]) => Ok([a, b, c]),
        _ => Err(format!(
            "expected one number or three, from {least} to 1000, such as 127.5"
        )),
    }
}

fn size(text: &str) -> Result<(u32, u32), &'static str> {
    let side = |text: &str| {
        text.trim()
            .parse()
            .ok()
            .filter(|side| (8..=1024).contains(side))
    };
    let sides = text.split_once(['x', 'X']);
    let size = sides.and_then(|(width, height)| side(width).zip(side(height)));
    size.ok_or("expected WIDTHxHEIGHT, each from 8 to 1024, such as 128x256")
}

#[derive(Serialize)]
struct Report<'a> {
    out: String,
    checksum: &'a str,
    descriptor: &'a Descriptor,
    dimensions: usize,
    input: Option<&'a Input>,
    /// The way that was asked for comes first.
    trials: &'a [Trial],
    far_better: Option<&'a Trial>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    training::check_writable(&args.out)?;
    let mut trials = Trials(Vec::new());
    let source = match (&args.network, args.vectors, args.name) {
        (Some(path), _, name) => {
            let network = load(path, name, &args.feeding)?;
            if let Some(crops) = &args.feeding.crops {
                trials = Trials::run(
                    &network,
                    &LabelledSet::read_any_crops(crops)?,
                    &Bar::default(),
                )
                .with_context(|| format!("cannot try the network on {}", crops.display()))?;
            }
            Source::Network(network)
        }
        (None, Some(length), Some(name)) => Source::Vectors {
            name,
            length: length.into(),
        },
        _ => unreachable!("clap requires one of them"),
    };
    let model = Model::untrained(source.into())?;
    training::save(&model, &args.out)?;
    if let Some(better) = trials.far_better() {
        let asked = &trials.0[0];
        tracing::warn!(
            "{} tells these people apart far better than {} does ({:.1} against {:.1}): \
             import it again with that, unless its makers say otherwise",
            better.flags,
            asked.flags,
            better.separation,
            asked.separation
        );
    }
    let report = Report {
        out: args.out.display().to_string(),
        checksum: model.checksum(),
        descriptor: model.descriptor(),
        dimensions: model.dimensions(),
        input: model
            .descriptor()
            .network()
            .map(|network| &network.wiring().input),
        trials: &trials.0,
        far_better: trials.far_better(),
    };
    Ok(args.format.print(&report, text)?)
}

fn load(path: &Path, name: Option<String>, feeding: &Feeding) -> Result<Network, TrainingError> {
    // This convention leaves the bytes as they are.
    let base = feeding.input.unwrap_or(Convention::Fastreid).scaling();
    let wishes = Wishes {
        scaling: Scaling {
            colours: feeding.colours.unwrap_or(base.colours),
            mean: feeding.mean.unwrap_or(base.mean),
            std: feeding.std.unwrap_or(base.std),
        },
        size: feeding.size,
        output: feeding.output.clone(),
    };
    let name = name.unwrap_or_else(|| path.file_stem().unwrap_or_default().display().to_string());
    Network::import(name, read_graph(path)?, &wishes).map_err(|cause| TrainingError::Network {
        file: path.to_owned(),
        cause,
    })
}

fn text(report: &Report) -> String {
    let mut text = format!(
        "Wrote {}: {}, {} values\n",
        report.out, report.descriptor, report.dimensions
    );
    if let Some(input) = report.input {
        text += &format!("It takes {input}\n");
    }
    if !report.trials.is_empty() {
        text += "How well each input tells these people apart:\n";
    }
    for trial in report.trials {
        text += &format!("{:6.1}  {}\n", trial.separation, trial.flags);
    }
    text + "To use it, name it under `model:` in the configuration"
}
