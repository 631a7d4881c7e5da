//! A report as rows, for a spreadsheet or a terminal.

use std::collections::HashMap;

use super::dwell::Lengths;
use super::occupancy::Level;
use super::visitors::Headcount;
use super::{Crossings, Period, Report, Routes};

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// Without it, Excel does not read a file as UTF-8.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Table {
    pub head: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    /// The last columns of a row that sums up the others, if there can be one.
    pub total: Vec<String>,
}

impl Table {
    fn of_periods<T>(
        names: &[&'static str],
        periods: &[Period<T>],
        total: &T,
        cells: fn(&T) -> Vec<String>,
    ) -> Self {
        let row = |period: &Period<T>| [times(period), cells(&period.figures)].concat();
        Self {
            head: [&["start", "end", "offset"], names].concat(),
            rows: periods.iter().map(row).collect(),
            total: cells(total),
        }
    }

    /// A row for each line in each period.
    fn of_crossings(report: &Crossings) -> Self {
        let mut rows = Vec::new();
        for period in &report.periods {
            for line in &period.figures.lines {
                let cells = vec![
                    line.id.clone(),
                    line.inward.to_string(),
                    line.outward.to_string(),
                ];
                rows.push([times(period), cells].concat());
            }
        }
        let inward: u32 = report.lines.iter().map(|line| line.inward).sum();
        let outward: u32 = report.lines.iter().map(|line| line.outward).sum();
        Self {
            head: vec!["start", "end", "offset", "line", "in", "out"],
            rows,
            total: vec![inward.to_string(), outward.to_string()],
        }
    }

    /// A row for each pair of cameras. Those that have only handovers come last.
    fn of_routes(report: &Routes) -> Self {
        let pairs = report.handovers.iter();
        let mut handovers: HashMap<_, _> = pairs
            .map(|pair| ((&pair.from, &pair.to), pair.handovers))
            .collect();
        let mut rows = Vec::new();
        for route in &report.routes {
            let handovers = handovers.remove(&(&route.from, &route.to));
            rows.push(vec![
                route.from.clone(),
                route.to.clone(),
                route.moves.to_string(),
                format!("{:.3}", route.share),
                format!("{:.1}", route.mean_seconds),
                handovers.unwrap_or(0).to_string(),
            ]);
        }
        for pair in &report.handovers {
            if let Some(count) = handovers.get(&(&pair.from, &pair.to)) {
                let cells = [&pair.from, &pair.to, "0", "0.000", "", &count.to_string()];
                rows.push(cells.map(str::to_owned).to_vec());
            }
        }
        let [moves, handovers] = [report.total.moves, report.total.handovers];
        Self {
            head: vec!["from", "to", "moves", "share", "mean_seconds", "handovers"],
            rows,
            total: vec![
                moves.to_string(),
                String::new(),
                String::new(),
                handovers.to_string(),
            ],
        }
    }
}

fn times<T>(period: &Period<T>) -> Vec<String> {
    let ((start, offset), (end, _)) = (period.start.parts(), period.end.parts());
    vec![start, end, format!("UTC{offset}")]
}

fn level(level: &Level) -> Vec<String> {
    let cells = [
        level.mean.map(|mean| format!("{mean:.2}")),
        level.max.map(|max| max.to_string()),
    ];
    cells.map(Option::unwrap_or_default).to_vec()
}

fn headcount(count: &Headcount) -> Vec<String> {
    let [identities, low, high] =
        [count.identities, count.low, count.high].map(|figure| figure.to_string());
    vec![identities, format!("{:.1}", count.people), low, high]
}

fn lengths(stays: &Lengths) -> Vec<String> {
    let seconds = [stays.median_seconds, stays.mean_seconds, stays.p90_seconds];
    let mut cells = vec![stays.identities.to_string(), format!("{:.1}", stays.people)];
    cells.extend(seconds.map(|figure| figure.map(|figure| figure.to_string()).unwrap_or_default()));
    cells.push(stays.total_seconds.to_string());
    cells
}

impl Report {
    pub fn table(&self) -> Table {
        match self {
            Self::Visitors(report) => {
                let names = ["identities", "people", "low", "high"];
                Table::of_periods(&names, &report.periods, &report.total, headcount)
            }
            Self::Dwell(report) => {
                let names = [
                    "identities",
                    "people",
                    "median_seconds",
                    "mean_seconds",
                    "p90_seconds",
                    "total_seconds",
                ];
                Table::of_periods(&names, &report.periods, &report.total, lengths)
            }
            Self::Routes(report) => Table::of_routes(report),
            Self::Crossings(report) => Table::of_crossings(report),
            Self::Occupancy(report) => {
                Table::of_periods(&["mean", "max"], &report.periods, &report.total, level)
            }
        }
    }

    /// It has no row for the total, which would be counted again in a chart or a sum.
    pub fn to_csv(&self) -> Vec<u8> {
        let table = self.table();
        to_csv(&table.head, table.rows)
    }
}

/// A CSV file that a spreadsheet opens as it is meant.
pub fn to_csv(head: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::from(BYTE_ORDER_MARK));
    let head = Vec::from_iter(head.iter().map(|name| name.to_string()));
    for row in [head].into_iter().chain(rows) {
        let cells = row.into_iter().map(as_text);
        writer
            .write_record(cells)
            .expect("the rows are of one length");
    }
    writer.into_inner().expect("memory takes every write")
}

/// Keeps a spreadsheet from reading a cell as a formula. No figure is negative, so only names are
/// changed. Some spreadsheets split cells at semicolons even inside quotes, so text after a
/// semicolon is escaped too.
fn as_text(cell: String) -> String {
    let parts = cell.split(';').map(|part| {
        let is_formula = part
            .trim_start_matches([' ', '"'])
            .starts_with(FORMULA_STARTS);
        format!("{}{part}", if is_formula { "'" } else { "" })
    });
    Vec::from_iter(parts).join(";")
}
