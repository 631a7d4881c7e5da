//! Reports: how many people came, how long they stayed, which way they went, which lines they
//! crossed, and how many were in view at once.
//!
//! An identity's tracks are a [`Visit`], which breaks down into [`Stay`]s and [`Move`]s. Those name
//! no one and can be added up, so a store keeps them as totals by quarter of an hour. A [`Tally`]
//! gathers such totals for one [`Question`], and makes the [`Report`].

mod calendar;
mod crossings;
mod dwell;
mod estimate;
mod estimator;
mod occupancy;
mod passages;
mod periods;
mod question;
mod routes;
mod still;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod visit;
mod visitors;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::crossings::{Crossing, Crossings, LineCount};
pub use self::dwell::Dwell;
pub use self::estimate::View;
pub use self::estimator::{Case, Chance, Estimator, Weights};
pub use self::occupancy::{OccupancyReport, OccupancySums, OccupancyTotal, Scope};
pub use self::passages::{BREAK_SECONDS, Passage, PassageKind};
use self::periods::LocalTime;
pub use self::periods::{Every, Moment, quarter_of};
pub use self::question::{Kind, Question, QuestionError};
pub use self::routes::Routes;
pub use self::still::{StillObject, StillTrack, still_objects};
pub use self::table::to_csv;
pub use self::tally::{Needs, Tally};
pub use self::visit::{Count, Move, Sighting, Stay, Visit};
pub use self::visitors::Visitors;
use crate::domain::{CameraId, Timestamp};

/// One of the reports.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "report", rename_all = "lowercase")]
pub enum Report {
    Visitors(Visitors),
    Dwell(Dwell),
    Routes(Routes),
    Crossings(Crossings),
    Occupancy(OccupancyReport),
}

/// What was asked, with the defaults filled in.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Heading {
    pub since: LocalTime,
    /// It is not included.
    pub until: LocalTime,
    every: Every,
    pub timezone: String,
    camera: Option<CameraId>,
    area: Option<String>,
    zone: Option<String>,
    /// Those with any of these tags are left out.
    pub without_tag: Vec<String>,
}

/// The figures of one period.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PeriodOf{T}")]
struct Period<T> {
    start: LocalTime,
    end: LocalTime,
    #[serde(flatten)]
    figures: T,
}

impl Report {
    pub fn heading(&self) -> &Heading {
        match self {
            Self::Visitors(report) => &report.heading,
            Self::Dwell(report) => &report.heading,
            Self::Routes(report) => &report.heading,
            Self::Crossings(report) => &report.heading,
            Self::Occupancy(report) => &report.heading,
        }
    }
}

/// A time zone's IANA name or, if the host does not say that, its offset at this time.
pub fn name_of(zone: &TimeZone, time: Timestamp) -> String {
    let offset = || LocalTime::new(time, zone).parts().1.to_owned();
    zone.iana_name().map_or_else(offset, str::to_owned)
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
