//! `reidd fit-rule`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::output::Format;
use super::progress::Bar;
use crate::dataset::LabelledSet;
use crate::identity::Question;
use crate::training;

/// Fit the decision rule, for those who change the matcher
///
/// Draws many sites from labelled crops, runs the matcher on them, and fits its rule to the true
/// answers. The result is the source's models/rule.json, and takes effect when reidd is built again.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd fit-rule Market-1501 cuhk03 --out models/rule.json")]
pub struct Args {
    /// Labelled sets with cameras. Those that are streams lend their real times too
    #[arg(value_name = "DATA", required = true)]
    data: Vec<PathBuf>,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The number of sites to draw
    #[arg(long, value_name = "N", default_value_t = 3000, value_parser = clap::value_parser!(u32).range(6..=20_000))]
    sites: u32,
    /// The number of sites with overlapping cameras to draw after those
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(4..=20_000))]
    overlapping_sites: u32,
    /// Keep the bundled rule's other networks, and fit only those for overlapping cameras
    #[arg(long, conflicts_with = "sites")]
    only_overlapping: bool,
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
    training::check_writable(&args.out)?;
    let (bar, mut sets) = (Bar::default(), Vec::new());
    for path in &args.data {
        sets.push(training::people_of(
            &LabelledSet::read_for_training(path)?,
            &bar,
        )?);
    }
    let sites = (!args.only_overlapping).then_some(args.sites as usize);
    let fitted = training::rule::fit(&sets, sites, args.overlapping_sites as usize, &bar);
    bar.clear();
    let text = serde_json::to_string(&fitted.rule)? + "\n";
    training::write_atomically(&args.out, text.as_bytes())?;
    let report = Report {
        out: args.out.display().to_string(),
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
