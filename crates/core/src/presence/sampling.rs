//! Occupancy at each whole second, summed by quarter of an hour.

use std::collections::BTreeMap;

use super::Occupancy;
use crate::domain::{Skew, Timestamp};
use crate::report::{OccupancySums, OccupancyTotal, Scope, quarter_of};

/// A longer step of time, in seconds, is a gap between recordings. No one was watching.
const LONGEST_STEP: i64 = 3600;

/// Consecutive seconds that had the same occupancy.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OccupancyRun {
    /// By the host clock.
    pub first: Timestamp,
    pub seconds: u32,
    pub people: u32,
}

pub struct Sampler {
    /// The last second sampled, since the Unix epoch.
    sampled: Option<i64>,
    /// What has yet to be committed.
    totals: BTreeMap<(Scope, Timestamp), OccupancySums>,
    history: Option<Vec<OccupancyRun>>,
}

impl Sampler {
    pub fn new(keeps_history: bool) -> Self {
        Self {
            sampled: None,
            totals: BTreeMap::new(),
            history: keeps_history.then(Vec::new),
        }
    }

    pub fn sample_until(
        &mut self,
        now: Timestamp,
        skew: Skew,
        count: impl Fn(Timestamp) -> Occupancy,
    ) {
        let last = now.as_millis() / 1000;
        let sampled = self.sampled.replace(last).unwrap_or(last);
        let is_gap = last - sampled > LONGEST_STEP;
        let mut occupancy: Option<Occupancy> = None;
        for second in sampled + 1..=last {
            let time = Timestamp::from_millis(1000 * second);
            // No one comes into view between two sightings.
            let current = match occupancy.take() {
                Some(empty) if empty.people == 0 => empty,
                _ => count(time),
            };
            if is_gap && current.people == 0 {
                return;
            }
            self.add(skew.matcher_to_host(time), &current);
            occupancy = Some(current);
        }
    }

    fn add(&mut self, time: Timestamp, occupancy: &Occupancy) {
        let people = occupancy.people;
        let cameras = (occupancy.cameras.iter())
            .map(|(camera, &people)| (Scope::Camera(camera.to_string()), people));
        let areas =
            (occupancy.areas.iter()).map(|(area, &people)| (Scope::Area(area.clone()), people));
        for (scope, people) in cameras.chain(areas).chain([(Scope::Site, people)]) {
            *self.totals.entry((scope, quarter_of(time))).or_default() += OccupancySums {
                seconds: 1,
                person_seconds: people,
                most: people,
            };
        }
        let Some(history) = &mut self.history else {
            return;
        };
        match history.last_mut() {
            Some(run)
                if run.people == people
                    && time.seconds_since(run.first) == f64::from(run.seconds) =>
            {
                run.seconds += 1;
            }
            _ => history.push(OccupancyRun {
                first: time,
                seconds: 1,
                people,
            }),
        }
    }

    pub fn history(&self) -> &[OccupancyRun] {
        self.history.as_deref().unwrap_or_default()
    }

    pub fn take_totals(&mut self) -> Vec<OccupancyTotal> {
        let totals = std::mem::take(&mut self.totals).into_iter();
        totals
            .map(|((scope, quarter), sums)| OccupancyTotal {
                scope,
                quarter,
                sums,
            })
            .collect()
    }
}
