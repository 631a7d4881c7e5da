//! `reidd fit-rule`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde::Serialize;

use super::inspect::load_model;
use super::output::Format;
use super::progress::Bar;
use super::status::table;
use crate::dataset::LabelledSet;
use crate::identity::Question;
use crate::training::rule::{self, People, Trial};
use crate::training::{check_writable, people_of, write_atomically};

/// Fit the decision rule, for those who change the matcher
///
/// Draws many sites from labelled crops, runs the matcher on them, and fits its rule to the true
/// answers. The result is the source's models/rule.json, and takes effect when reidd is built again.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd fit-rule Market-1501 cuhk03 --out models/rule.json")]
pub struct Args {
    /// Labelled sets with cameras, for the bundled model to embed. Those that are streams give their
    /// real times too
    #[arg(value_name = "DATA", required = true)]
    data: Vec<PathBuf>,
    /// One more set, and the model that is to embed it. This may be repeated
    #[arg(long, num_args = 2, value_names = ["MODEL", "DATA"])]
    embed: Vec<PathBuf>,
    /// The file to write
    #[arg(long, value_name = "FILE", required_unless_present = "leave_each_out")]
    out: Option<PathBuf>,
    /// Also write the weights of the reports that go with the rule, which are models/headcount.json
    #[arg(long, value_name = "FILE")]
    headcount: Option<PathBuf>,
    /// The number of sites to draw
    #[arg(long, value_name = "N", default_value_t = 3600, value_parser = clap::value_parser!(u32).range(6..=20_000))]
    sites: u32,
    /// The number of sites with overlapping cameras to draw after those
    #[arg(long, value_name = "N", default_value_t = 560, value_parser = clap::value_parser!(u32).range(4..=20_000))]
    overlapping_sites: u32,
    /// Keep the bundled rule's other networks, and fit only those for overlapping cameras
    #[arg(long, conflicts_with = "sites")]
    only_overlapping: bool,
    /// Write nothing. Fit a rule without each set in turn, and score it on that set
    #[arg(long, conflicts_with_all = ["out", "headcount", "only_overlapping"])]
    leave_each_out: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    out: String,
    sites: usize,
    /// The mean negative log-likelihood of the last round's answers, before it was fitted to them.
    losses: BTreeMap<Question, f64>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    for file in args.out.iter().chain(&args.headcount) {
        check_writable(file)?;
    }
    let bundled = args.data.iter().map(|data| (None, data));
    let others = args
        .embed
        .chunks(2)
        .map(|pair| (Some(pair[0].as_path()), &pair[1]));
    let (bar, mut sets) = (Bar::default(), Vec::new());
    for (model, data) in bundled.chain(others) {
        let set = LabelledSet::read_for_training(data)?;
        sets.push(people_of(&set, &load_model(model)?, &bar)?);
    }
    match &args.out {
        Some(out) => fit(&args, out, &sets, &bar),
        None => leave_each_out(&args, &sets, &bar),
    }
}

fn fit(args: &Args, out: &Path, sets: &[People], bar: &Bar) -> anyhow::Result<()> {
    let sites = (!args.only_overlapping).then_some(args.sites as usize);
    let fitted = rule::fit(sets, sites, args.overlapping_sites as usize, bar);
    bar.clear();
    let text = serde_json::to_string(&fitted.rule)? + "\n";
    write_atomically(out, text.as_bytes())?;
    if let Some(file) = &args.headcount {
        let text = serde_json::to_string_pretty(&fitted.estimator)? + "\n";
        write_atomically(file, text.as_bytes())?;
    }
    let report = Report {
        out: out.display().to_string(),
        sites: fitted.rule.sites,
        losses: fitted.losses,
    };
    Ok(args.format.print(&report, |report| {
        let losses = report.losses.iter();
        let lines =
            String::from_iter(losses.map(|(question, loss)| format!("\n{loss:8.4}  {question:?}")));
        format!(
            "Wrote {}, from {} sites. The losses on new sites were:{lines}",
            report.out, report.sites
        )
    })?)
}

fn leave_each_out(args: &Args, sets: &[People], bar: &Bar) -> anyhow::Result<()> {
    ensure!(
        rule::names(sets).len() > 1,
        "--leave-each-out needs two or more sets of different names"
    );
    let trials = rule::leave_each_out(
        sets,
        args.sites as usize,
        args.overlapping_sites as usize,
        bar,
    );
    bar.clear();
    let row = |trial: &Trial| {
        let (two, one) = (&trial.two_cameras, &trial.one_camera);
        let model = if trial.by_network {
            "network"
        } else {
            "features"
        };
        [
            trial.data.clone(),
            model.to_owned(),
            format!("{:.1}", two.idf1),
            format!("{:.1}", two.pair_precision),
            format!("{:+.0}%", two.count_error),
            format!("{:.1}", one.idf1),
            format!("{:+.0}%", one.count_error),
            format!("{:.0}%", two.covered.midpoint(one.covered)),
        ]
    };
    let header = [
        "LEFT OUT",
        "EMBEDDED BY",
        "IDF1",
        "PRECISION",
        "COUNT",
        "STRANGERS IDF1",
        "STRANGERS COUNT",
        "INTERVAL HELD",
    ];
    Ok(args
        .format
        .print(&trials, |trials| table(header, trials.iter().map(row)))?)
}
