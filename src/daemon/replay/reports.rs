//! What a replay writes besides its events: each report as JSON and as CSV, its visits, and its
//! occupancy at each second.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use super::ReplayError;
use crate::client::word;
use crate::daemon::DaemonError;
use crate::domain::{EventId, Timestamp};
use crate::pipeline::Handle;
use crate::presence::OccupancyRun;
use crate::report::{Kind, Question, Report, Tally, to_csv};
use crate::store::query::FinishedVisit;

pub struct Answers {
    /// Each with the name of its files.
    pub reports: Vec<(String, Report)>,
    pub visits: Vec<FinishedVisit>,
    occupancy: Vec<OccupancyRun>,
}

impl Answers {
    /// Of all that was replayed. A report is left out if it would span too many months.
    pub fn read(handle: &Handle, occupancy: Vec<OccupancyRun>) -> Result<Self, DaemonError> {
        let (config, mut reports) = (handle.config(), Vec::new());
        let question = |kind| Question {
            lines: config.line_ids(),
            ..Question::new(kind, config.time_zone())
        };
        let of_site = Kind::ALL.map(|kind| (kind.name().to_owned(), question(kind)));
        let of_areas = config.area_ids().into_iter().map(|area| {
            let (name, area) = (format!("dwell-{}", word(&area)), Some(area));
            (
                name,
                Question {
                    area,
                    ..question(Kind::Dwell)
                },
            )
        });
        for (name, question) in of_site.into_iter().chain(of_areas) {
            let mut tally = Tally::new(question).expect("it has no bounds to be wrong");
            handle.reader().tally(&mut tally, &config.zones())?;
            match tally.finish(Timestamp::MIN) {
                Ok(report) => reports.push((name, report)),
                Err(why) => tracing::warn!("there is no report of {name}: {why}"),
            }
        }
        let all_time = (Timestamp::MIN, Timestamp::MAX);
        let visits = (handle.reader())
            .visit_page(Some(EventId::default()), all_time, u32::MAX)?
            .visits;
        Ok(Self {
            reports,
            visits,
            occupancy,
        })
    }

    pub fn write(&self, out: &Path) -> Result<(), ReplayError> {
        self.write_files(out).map_err(|cause| ReplayError::Output {
            path: out.to_owned(),
            cause,
        })
    }

    fn write_files(&self, out: &Path) -> io::Result<()> {
        fs::create_dir_all(out.join("reports"))?;
        for (name, report) in &self.reports {
            let path = out.join("reports").join(name);
            fs::write(
                path.with_extension("json"),
                serde_json::to_string(report)? + "\n",
            )?;
            fs::write(path.with_extension("csv"), report.to_csv())?;
        }
        let rows = self.visits.iter().map(FinishedVisit::row);
        fs::write(
            out.join("visits.csv"),
            to_csv(&FinishedVisit::COLUMNS, rows),
        )?;

        let mut file = BufWriter::new(File::create(out.join("occupancy.csv"))?);
        writeln!(file, "time,people")?;
        for run in &self.occupancy {
            for second in 0..run.seconds {
                writeln!(
                    file,
                    "{},{}",
                    run.first + Duration::from_secs(second.into()),
                    run.people
                )?;
            }
        }
        file.flush()
    }
}
