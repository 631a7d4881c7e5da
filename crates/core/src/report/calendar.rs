//! Sorting quarters of an hour into periods.

use std::collections::BTreeMap;

use super::periods::LocalTime;
use super::{Count, Period};
use crate::domain::Timestamp;

/// Visits by their class of length.
pub(super) type Classes = BTreeMap<u32, Count>;

/// A report's periods: the times at which they start, and the one at which the last ends.
pub(super) struct Calendar {
    pub bounds: Vec<Timestamp>,
    pub local: Vec<LocalTime>,
}

impl Calendar {
    /// Makes each period's figures from its quarters.
    pub fn periods<Q, T>(
        &self,
        quarters: &BTreeMap<Timestamp, Q>,
        figures: impl Fn(Vec<&Q>) -> T,
    ) -> Vec<Period<T>> {
        let periods = self.bounds.array_windows().zip(self.local.array_windows());
        let periods = periods.map(|([since, until], [start, end])| Period {
            start: start.clone(),
            end: end.clone(),
            figures: figures(quarters.range(since..until).map(|(_, sums)| sums).collect()),
        });
        periods.collect()
    }
}
