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
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Visitors, Self::Dwell, Self::Routes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Visitors => "visitors",
            Self::Dwell => "dwell",
            Self::Routes => "routes",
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
}

impl Question {
    /// All that there is, of everyone but staff.
    pub fn new(kind: Kind, timezone: TimeZone) -> Self {
        Self {
            kind,
            since: None,
            until: None,
            every: None,
            timezone,
            camera: None,
            zone: None,
            without_tags: vec![STAFF.to_owned()],
        }
    }

    /// Whether it counts visits to this zone by someone with these tags, joined with spaces.
    pub(super) fn admits(&self, zone: &str, tags: &str) -> bool {
        let left_out = |tag| self.without_tags.iter().any(|unwanted| unwanted == tag);
        self.zone.as_ref().is_none_or(|wanted| wanted == zone) && !tags.split(' ').any(left_out)
    }
}
