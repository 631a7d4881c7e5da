//! How many people came.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calendar::{Calendar, Classes};
use super::{Count, Estimator, Heading, Period, tenths};
use crate::domain::Timestamp;

/// Visits, each in the period in which it began.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Visitors {
    #[serde(flatten)]
    pub(super) heading: Heading,
    pub(super) total: Headcount,
    pub(super) periods: Vec<Period<Headcount>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Headcount {
    /// A plain count. Each missed link makes two of one person.
    pub identities: u32,
    /// An estimate that allows for missed and wrong links.
    pub people: f64,
    /// Its 90% interval.
    pub low: u32,
    pub high: u32,
}

impl Headcount {
    fn of(quarters: Vec<&Classes>) -> Self {
        let mut sum = Count::default();
        for count in quarters.iter().flat_map(|classes| classes.values()) {
            sum += *count;
        }
        let margin = sum.margin(Estimator::latest().shared_error);
        let people = tenths(sum.people);
        Self {
            identities: sum.identities,
            people,
            low: (people - margin).round().min(people.floor()) as u32,
            high: (people + margin).round().max(people.ceil()) as u32,
        }
    }
}

impl Visitors {
    pub(super) fn new(
        heading: Heading,
        calendar: &Calendar,
        stays: &BTreeMap<Timestamp, Classes>,
    ) -> Self {
        Self {
            heading,
            total: Headcount::of(stays.values().collect()),
            periods: calendar.periods(stays, Headcount::of),
        }
    }
}
