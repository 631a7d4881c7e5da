//! The report: one HTML page that needs no other file, network or script.

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::trial::{Score, Strip};
use super::{Benchmark, Entry, chart};
use crate::training::TrainingError;
use crate::training::files::read_item;

/// The last rank on the CMC chart.
const LAST_RANK: usize = 30;

#[derive(Template)]
#[template(path = "report.html")]
struct Page {
    name: String,
    scope: String,
    methods: Vec<MethodPart>,
    cmc: Option<String>,
    roc: String,
}

struct MethodPart {
    name: String,
    colour: String,
    cells: Vec<(&'static str, String)>,
    rows: Vec<Row>,
}

struct Row {
    probe: Picture,
    rank: usize,
    answers: Vec<(Picture, bool)>,
}

struct Picture {
    /// A JPEG in base 64.
    data: String,
    person: String,
}

/// The page for one or more entries.
pub fn report(benchmark: &Benchmark, entries: &[Entry]) -> Result<String, TrainingError> {
    let picture = |crop: usize| -> Result<Picture, TrainingError> {
        let item = &benchmark.set.items[crop];
        Ok(Picture {
            data: BASE64_STANDARD.encode(read_item(item)?.thumbnail()),
            person: (item.person.as_ref())
                .map_or("distractor".into(), |name| format!("person {name}")),
        })
    };
    let row = |strip: &Strip| {
        let answers = strip
            .answers
            .iter()
            .map(|&(crop, right)| Ok((picture(crop)?, right)));
        Ok(Row {
            probe: picture(strip.probe)?,
            rank: strip.rank,
            answers: answers.collect::<Result<_, TrainingError>>()?,
        })
    };
    let (mut methods, mut cmcs, mut rocs, mut last) = (Vec::new(), Vec::new(), Vec::new(), 2);
    for (index, entry) in entries.iter().enumerate() {
        let (roc, strips) = match &entry.trials[0].score {
            Score::Verified(roc) => (Some(roc), &[][..]),
            Score::Ranked {
                gallery, sample, ..
            } => {
                last = (*gallery).clamp(2, LAST_RANK);
                let within = |rank| (rank as f64, entry.over_trials(|found| found.within(rank)).0);
                cmcs.push((1..=last).map(within).collect());
                let sample = sample.as_ref();
                (
                    sample.map(|s| &s.roc),
                    sample.map_or(&[][..], |s| &s.strips),
                )
            }
        };
        rocs.extend(roc.map(|roc| roc.thinned().0));
        methods.push(MethodPart {
            name: entry.method.clone(),
            colour: chart::colour(index),
            cells: benchmark.summary(entry).cells(),
            rows: strips
                .iter()
                .map(row)
                .collect::<Result<_, TrainingError>>()?,
        });
    }
    let page = Page {
        name: benchmark.set.name(),
        scope: benchmark.summary(&entries[0]).scope(),
        methods,
        cmc: (!cmcs.is_empty())
            .then(|| chart::lines(&cmcs, 1.0..last as f64, ["Rank", "Probes matched (%)"])),
        roc: chart::lines(
            &rocs,
            0.0..100.0,
            ["Mismatches accepted (%)", "Matches accepted (%)"],
        ),
    };
    Ok(page.render().expect("the page is plain text"))
}
