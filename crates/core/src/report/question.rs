//! What a report is asked for.

use jiff::tz::TimeZone;

use super::Every;
use crate::domain::{CameraId, Timestamp};

/// Who is left out unless the question says otherwise.
const STAFF: &str = "staff";

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// How many people came in each period
    Visitors,
    /// How long they stayed
    Dwell,
    /// Which camera they went to from which
    Routes,
    /// How many crossed each line, in and out
    Crossings,
    /// How many were in view at once
    Occupancy,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::Visitors,
        Self::Dwell,
        Self::Routes,
        Self::Crossings,
        Self::Occupancy,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Visitors => "visitors",
            Self::Dwell => "dwell",
            Self::Routes => "routes",
            Self::Crossings => "crossings",
            Self::Occupancy => "occupancy",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Question {
    pub kind: Kind,
    /// `None` reaches as far as the totals do.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub every: Option<Every>,
    pub timezone: TimeZone,
    pub camera: Option<CameraId>,
    pub area: Option<String>,
    /// The lines that are listed even if no one crossed them.
    pub lines: Vec<String>,
    pub zone: Option<String>,
    pub without_tags: Vec<String>,
}

/// Why a question has no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum QuestionError {
    #[error("`since` must be before `until`, which is not included")]
    Backwards,
    #[error("that is more than the limit of {limit} periods: give a longer `every`, or less time")]
    TooManyPeriods { limit: usize },
    #[error("a report cannot reach past the year 9000")]
    TooLate,
    #[error("the report `{report}` does not take {filter}: leave that out")]
    Unsupported {
        report: &'static str,
        filter: &'static str,
    },
}

impl Question {
    /// All that there is, of everyone but staff. Occupancy counts everyone.
    pub fn new(kind: Kind, timezone: TimeZone) -> Self {
        Self {
            kind,
            since: None,
            until: None,
            every: None,
            timezone,
            camera: None,
            area: None,
            lines: Vec::new(),
            zone: None,
            without_tags: match kind {
                Kind::Occupancy => Vec::new(),
                _ => vec![STAFF.to_owned()],
            },
        }
    }

    /// Refuses a filter that this report's totals are not divided by.
    pub(super) fn check_filters(&self) -> Result<(), QuestionError> {
        let (has_camera, has_area) = (self.camera.is_some(), self.area.is_some());
        let filter = match self.kind {
            Kind::Visitors | Kind::Routes | Kind::Crossings if has_area => "`area`",
            _ if has_camera && has_area => "both `camera` and `area`",
            Kind::Crossings if has_camera => "`camera`",
            Kind::Occupancy if self.zone.is_some() => "`zone`",
            Kind::Occupancy if !self.without_tags.is_empty() => "`without_tag`",
            _ => return Ok(()),
        };
        let report = self.kind.name();
        Err(QuestionError::Unsupported { report, filter })
    }

    /// Whether it counts visits to this zone by someone with these tags, joined with spaces.
    pub(super) fn admits(&self, zone: &str, tags: &str) -> bool {
        let left_out = |tag| self.without_tags.iter().any(|unwanted| unwanted == tag);
        self.zone.as_ref().is_none_or(|wanted| wanted == zone) && !tags.split(' ').any(left_out)
    }
}
