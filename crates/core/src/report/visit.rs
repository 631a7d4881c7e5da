//! One identity's tracks, and what they add to the totals.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;
use std::sync::Arc;

use super::dwell;
use super::estimate::View;
use super::estimator::Estimator;
use super::periods::quarter_of;
use crate::domain::{CameraId, Previous, Timestamp};

/// Nine tenths of a normal distribution lie within this many standard deviations of its mean.
const NINETY_PERCENT: f64 = 1.645;

/// One track, as far as reports need it.
#[derive(Debug, Clone)]
pub struct Sighting {
    pub camera: CameraId,
    pub first: Timestamp,
    pub last: Timestamp,
    /// `None` until it ends.
    pub crops: Option<u32>,
    /// The probability that it is its person's first, when the matcher last weighed it.
    pub novelty: f64,
    /// The same for its person having another identity too.
    pub elsewhere: f64,
    /// The identities in its zone at its first decision.
    pub crowd: u32,
    /// Whether an operator put it in this identity.
    pub placed: bool,
}

pub struct Visit {
    /// In order of their start. There is at least one.
    pub sightings: Vec<Sighting>,
    /// Empty for cameras that have none.
    pub zone: String,
    /// In order, joined with spaces.
    pub tags: String,
    pub estimator: Arc<Estimator>,
}

/// Sums over some visits.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Count {
    pub identities: u32,
    /// The number of people that they are expected to stand for, and its variance.
    pub people: f64,
    pub variance: f64,
    /// Of those people, the ones whose stay went on in another identity, and so was longer.
    pub partial: f64,
    /// The sum of the people's stays, as far as they were seen.
    pub seconds: f64,
}

impl Count {
    /// With no allowance for missed or wrong links.
    pub fn plain(identities: u32, seconds: f64) -> Self {
        Self {
            identities,
            people: f64::from(identities),
            seconds,
            ..Self::default()
        }
    }

    /// The half-width of the 90% confidence interval of `people`. The errors of one site's visits
    /// are correlated, so the variance is multiplied by the design effect of a cluster sample.
    pub fn margin(&self, shared_error: f64) -> f64 {
        NINETY_PERCENT * (self.variance * (1.0 + shared_error.powi(2) * self.people)).sqrt()
    }

    pub(super) fn scale_people(&mut self, factor: f64) {
        self.people *= factor;
        self.partial *= factor;
        self.seconds *= factor;
    }
}

impl AddAssign for Count {
    fn add_assign(&mut self, other: Self) {
        self.identities += other.identities;
        self.people += other.people;
        self.variance += other.variance;
        self.partial += other.partial;
        self.seconds += other.seconds;
    }
}

/// Visits that began in one quarter of an hour, and lasted about as long.
#[derive(Debug, Clone, Copy)]
pub struct Stay<'a> {
    /// The camera that they are seen through, or empty for the whole site.
    pub camera: &'a str,
    pub quarter: Timestamp,
    pub zone: &'a str,
    pub tags: &'a str,
    /// The least seconds of their class of lengths.
    pub class: u32,
    pub count: Count,
}

/// Moves between two cameras that ended in one quarter of an hour.
#[derive(Debug, Clone, Copy)]
pub struct Move<'a> {
    pub quarter: Timestamp,
    /// Empty where a visit began.
    pub from: &'a str,
    /// Empty where it ended.
    pub to: &'a str,
    pub zone: &'a str,
    pub tags: &'a str,
    /// Walks, which have time out of view. Beginnings and ends are estimated, and so need not be
    /// whole.
    pub moves: f64,
    /// The sum of their transits.
    pub seconds: f64,
    /// Sightings on `to` that began while `from` still saw the person.
    pub handovers: f64,
}

impl Visit {
    /// The cameras that saw it, after the empty name of the whole site.
    pub fn views(&self) -> BTreeSet<&str> {
        let cameras = self
            .sightings
            .iter()
            .map(|sighting| sighting.camera.as_str());
        cameras.chain([""]).collect()
    }

    /// The stays that it may hold, as one of its views shows them.
    pub fn stays<'a>(&'a self, camera: &'a str) -> Vec<Stay<'a>> {
        let view = View::new(self, camera);
        let mut counts = BTreeMap::<(Timestamp, u32), Count>::new();
        for (start, sighting) in view.seen.iter().enumerate() {
            let (chance, endings) = (view.starts(start), view.endings(start));
            for (number, ending) in endings.iter().enumerate() {
                let (people, is_longest) =
                    (ending.whole + ending.partial, number + 1 == endings.len());
                let key = (quarter_of(sighting.first), dwell::class_of(ending.seconds));
                *counts.entry(key).or_default() += Count {
                    identities: u32::from(start == 0 && is_longest),
                    people,
                    variance: people * (1.0 - chance),
                    partial: ending.partial,
                    seconds: people * ending.seconds,
                };
            }
        }
        let (zone, tags) = (&self.zone, &self.tags);
        let stay = |((quarter, class), count)| Stay {
            camera,
            quarter,
            zone,
            tags,
            class,
            count,
        };
        counts.into_iter().map(stay).collect()
    }

    /// Each change of camera, and each sighting as a place where a stay may have begun or ended.
    pub fn moves(&self) -> Vec<Move<'_>> {
        let one = |time, from, to, moves, seconds| Move {
            quarter: quarter_of(time),
            from,
            to,
            zone: &self.zone,
            tags: &self.tags,
            moves,
            seconds,
            handovers: 0.0,
        };
        let view = View::new(self, "");
        let mut exits = vec![0.0; self.sightings.len()];
        for ending in (0..exits.len()).flat_map(|start| view.endings(start)) {
            exits[ending.place] += ending.whole + ending.partial;
        }
        let mut moves = Vec::new();
        for (place, sighting) in self.sightings.iter().enumerate() {
            moves.push(one(
                sighting.first,
                "",
                sighting.camera.as_str(),
                view.starts(place),
                0.0,
            ));
            moves.push(one(
                sighting.last,
                sighting.camera.as_str(),
                "",
                exits[place],
                0.0,
            ));
        }
        for (place, reached) in self.sightings.iter().enumerate().skip(1) {
            let left = view.previous(place);
            if left.camera == reached.camera {
                continue;
            }
            let (from, to) = (left.camera.as_str(), reached.camera.as_str());
            let step = Previous::new(left.camera.clone(), left.last, reached.first);
            moves.push(match step.overlap {
                true => Move {
                    handovers: 1.0,
                    ..one(reached.first, from, to, 0.0, 0.0)
                },
                false => one(reached.first, from, to, 1.0, step.transit_seconds),
            });
        }
        moves
    }
}
