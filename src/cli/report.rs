//! `reidd report`.

use std::io::Write;

use reqwest::Method;

use super::output::Format;
use super::remote::{self, Target};
use crate::config::Scope;
use crate::domain::CameraId;
use crate::report::{Every, Kind, Moment, Report};

/// Print a report: visitors, lengths of stay, routes, line crossings or occupancy
///
/// `identities` is a plain count. `people` allows for missed and wrong links, and the truth lies
/// between `low` and `high` about 9 times in 10.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd report visitors --since 2024-05-06 --every 1d")]
pub struct Args {
    name: Kind,
    /// Such as today, yesterday, 2024-05-06 or 2024-05-06T09:00 [default: the first period seen]
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// It is not included [default: the end of the last period seen]
    #[arg(long, value_name = "TIME")]
    until: Option<Moment>,
    /// The length of a period, such as 15m, 6h, 1d, 1w or 1mo [default: 1h]
    #[arg(long, value_name = "LENGTH")]
    every: Option<Every>,
    /// Such as Europe/London [default: the site's]
    #[arg(long, value_name = "NAME")]
    timezone: Option<String>,
    /// Only those whom this camera saw, or the routes from it and to it
    #[arg(long, value_name = "ID")]
    camera: Option<CameraId>,
    /// Only this area, for dwell and occupancy
    #[arg(long, value_name = "ID")]
    area: Option<String>,
    /// Only this zone's cameras
    #[arg(long, value_name = "NAME")]
    zone: Option<String>,
    /// Leave out those with any of these tags, joined with commas; `none` counts everyone
    /// [default: staff]
    #[arg(long, value_name = "TAGS")]
    without_tag: Option<String>,
    /// Print CSV instead of text
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let remote = args.target.find(Scope::Read)?;
    let request = (remote.request(Method::GET, &["reports", args.name.name()]))
        .query(&[("since", args.since), ("until", args.until)])
        .query(&[("every", args.every)])
        .query(&[("camera", args.camera)])
        .query(&[
            ("timezone", args.timezone),
            ("area", args.area),
            ("zone", args.zone),
            ("without_tag", args.without_tag),
        ]);
    let report: Report = remote::block_on(async { Ok(remote.ask(request).await?) })?;
    if args.csv {
        return Ok(std::io::stdout().lock().write_all(&report.to_csv())?);
    }
    Ok(args.format.print(&report, describe)?)
}

fn describe(report: &Report) -> String {
    let (heading, table) = (report.heading(), report.table());
    let (since, until) = (heading.since.parts().0, heading.until.parts().0);
    let mut text = format!("{since} to {until}, {}", heading.timezone);
    if !heading.without_tag.is_empty() {
        text += &format!(", without {}", heading.without_tag.join(" or "));
    }
    text += "\n\n";

    // The names and times stand to the left, and the figures to the right.
    let names = table.head.len() - table.total.len();
    let mut total = vec!["total".to_owned()];
    total.resize(names, String::new());
    total.extend(table.total);
    let head = Vec::from_iter(table.head.into_iter().map(str::to_owned));
    let rows = [vec![head], table.rows, vec![total]].concat();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = Vec::from_iter((0..rows[0].len()).filter_map(widest));
    for row in &rows {
        let cells = row.iter().zip(&widths).enumerate();
        let cells = cells.map(|(column, (cell, &width))| match column < names {
            true => format!("{cell:<width$}"),
            false => format!("{cell:>width$}"),
        });
        text += Vec::from_iter(cells).join("  ").trim_end();
        text += "\n";
    }
    text
}
