//! How many people were in view at once.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::{Heading, Period};
use crate::domain::Timestamp;

/// Where people are counted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scope {
    Site,
    Camera(String),
    Area(String),
}

/// Sums over some seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct OccupancySums {
    /// For the site, the seconds that reidd was watching. Otherwise, those with anyone in view.
    pub seconds: u32,
    pub person_seconds: u32,
    pub most: u32,
}

impl AddAssign for OccupancySums {
    fn add_assign(&mut self, other: Self) {
        self.seconds += other.seconds;
        self.person_seconds += other.person_seconds;
        self.most = self.most.max(other.most);
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OccupancyTotal {
    pub scope: Scope,
    pub quarter: Timestamp,
    pub sums: OccupancySums,
}

/// People in view at once, as it was answered at each second. Staff are counted too.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OccupancyReport {
    #[serde(flatten)]
    pub(super) heading: Heading,
    pub(super) total: Level,
    pub(super) periods: Vec<Period<Level>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Level {
    /// Over the seconds that reidd was watching. Null, as is `max`, if there were none.
    pub mean: Option<f64>,
    pub max: Option<u32>,
}

impl Level {
    fn of(quarters: Vec<&OccupancySums>) -> Self {
        let sum = |figure: fn(&OccupancySums) -> u32| -> f64 {
            quarters.iter().map(|sums| f64::from(figure(sums))).sum()
        };
        let (seconds, person_seconds) = (sum(|sums| sums.seconds), sum(|sums| sums.person_seconds));
        Self {
            mean: (seconds > 0.0).then(|| (100.0 * person_seconds / seconds).round() / 100.0),
            max: quarters.iter().map(|sums| sums.most).max(),
        }
    }
}

impl OccupancyReport {
    pub(super) fn new(
        heading: Heading,
        calendar: &Calendar,
        quarters: &BTreeMap<Timestamp, OccupancySums>,
    ) -> Self {
        Self {
            heading,
            total: Level::of(quarters.values().collect()),
            periods: calendar.periods(quarters, Level::of),
        }
    }
}
