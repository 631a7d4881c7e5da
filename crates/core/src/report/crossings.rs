//! How many people crossed each line.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::{Heading, Period};
use crate::domain::Timestamp;

/// Crossings of one line in one quarter of an hour.
#[derive(Debug, Clone, Copy)]
pub struct Crossing<'a> {
    pub quarter: Timestamp,
    pub line: &'a str,
    pub zone: &'a str,
    pub tags: &'a str,
    pub inward: u32,
    pub outward: u32,
}

/// The crossings in and out, by line.
pub(super) type ByLine = BTreeMap<String, [u32; 2]>;

/// Crossings, each in the period in which it happened.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Crossings {
    #[serde(flatten)]
    pub(super) heading: Heading,
    /// Over the whole time.
    pub lines: Vec<LineCount>,
    pub(super) periods: Vec<Period<Lines>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Lines {
    pub lines: Vec<LineCount>,
}

/// How many times one line was crossed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LineCount {
    pub id: String,
    /// Towards its `inside` point.
    #[serde(rename = "in")]
    pub inward: u32,
    #[serde(rename = "out")]
    pub outward: u32,
}

impl Crossings {
    /// Each of the `configured` lines is listed, even if no one crossed it.
    pub(super) fn new(
        heading: Heading,
        calendar: &Calendar,
        quarters: &BTreeMap<Timestamp, ByLine>,
        configured: &[String],
    ) -> Self {
        let ids = BTreeSet::from_iter(quarters.values().flat_map(ByLine::keys).chain(configured));
        let sum = |quarters: Vec<&ByLine>| {
            let count = |&id: &&String| {
                let counts = || quarters.iter().filter_map(|lines| lines.get(id));
                LineCount {
                    id: id.clone(),
                    inward: counts().map(|[inward, _]| inward).sum(),
                    outward: counts().map(|[_, outward]| outward).sum(),
                }
            };
            ids.iter().map(count).collect()
        };
        Self {
            heading,
            lines: sum(quarters.values().collect()),
            periods: calendar.periods(quarters, |quarters| Lines {
                lines: sum(quarters),
            }),
        }
    }
}
