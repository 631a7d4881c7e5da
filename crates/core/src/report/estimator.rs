//! The fitted weights by which reports allow for missed and wrong links. `reidd fit-rule` makes their file.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

/// The files of weights, oldest first. A visit leaves the totals by the weights that put it there, so
/// a file that has been released stays in this list.
const FILES: [&str; 2] = [
    include_str!("headcount-1.json"),
    include_str!("../../models/headcount.json"),
];

/// A logistic regression for each [`Chance`].
pub type Weights = BTreeMap<Chance, Vec<f64>>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Estimator {
    /// For the whole site, and for one camera.
    pub site: Weights,
    pub camera: Weights,
    /// The square root of the correlation between the errors of one site's visits.
    pub shared_error: f64,
}

impl Estimator {
    /// The version that new visits are counted by.
    pub const LATEST: u32 = FILES.len() as u32;

    pub fn latest() -> Arc<Self> {
        Self::version(Self::LATEST).expect("it is in the list")
    }

    /// Version 1 took a stay on one camera from first sighting to last, with the time spent elsewhere.
    pub(super) fn counts_time_elsewhere(self: &Arc<Self>) -> bool {
        Self::version(1).is_some_and(|first| Arc::ptr_eq(self, &first))
    }

    /// Versions are numbered from 1.
    pub fn version(version: u32) -> Option<Arc<Self>> {
        static ALL: LazyLock<[Arc<Estimator>; FILES.len()]> =
            LazyLock::new(|| FILES.map(|text| serde_json::from_str(text).expect("it is tested")));
        ALL.get(version.checked_sub(1)? as usize).cloned()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chance {
    /// That an identity's first track is its person's first.
    First,
    /// That a later one is.
    Later,
    /// That a stay ends before the identity's next track.
    Parts,
    /// That it ends with the identity's last.
    Ends,
}

/// One chance to be worked out, and the numbers that it depends on.
pub struct Case {
    pub chance: Chance,
    pub numbers: Vec<f64>,
}

impl Case {
    pub(super) fn new<const N: usize>(chance: Chance, numbers: [f64; N]) -> Self {
        let numbers = numbers.to_vec();
        Self { chance, numbers }
    }

    /// The first weight is the bias. Older weights leave out the numbers that were added since.
    pub fn probability(&self, weights: &Weights) -> f64 {
        let terms = weights[&self.chance]
            .iter()
            .zip([1.0].iter().chain(&self.numbers));
        let log_odds: f64 = terms.map(|(weight, number)| weight * number).sum();
        1.0 / (1.0 + (-log_odds).exp())
    }
}
