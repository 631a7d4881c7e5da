//! Which way people went.

use std::collections::{BTreeMap, HashMap};
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::{Heading, Move, Period, tenths};
use crate::domain::Timestamp;

/// Walks and handovers from one camera to another, each in the period in which it ended.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Routes {
    #[serde(flatten)]
    pub(super) heading: Heading,
    pub(super) total: Moves,
    periods: Vec<Period<Moves>>,
    /// Where people walked, the most used first.
    pub(super) routes: Vec<Route>,
    /// Where they came into a second view while still in the first, the most used first.
    pub(super) handovers: Vec<Handover>,
    cameras: Vec<Ends>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Moves {
    /// Walks from one camera's view to another's.
    pub moves: u64,
    /// Sightings that began while another camera still saw the person.
    pub handovers: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Handover {
    /// The camera that saw them first.
    pub from: String,
    pub to: String,
    pub handovers: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RouteTaken")]
pub(super) struct Route {
    pub from: String,
    pub to: String,
    pub moves: u64,
    /// Of all moves in the report, from 0 to 1.
    pub share: f64,
    /// From the end of one sighting to the start of the next.
    pub mean_seconds: f64,
}

/// How many people were first seen by a camera, and last.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
struct Ends {
    camera: String,
    entries: f64,
    exits: f64,
}

/// Moves as they are gathered.
#[derive(Default)]
pub(super) struct Traffic {
    pub quarters: BTreeMap<Timestamp, Sums>,
    /// By the camera left and the one reached.
    pairs: HashMap<String, HashMap<String, Sums>>,
}

#[derive(Default)]
pub(super) struct Sums {
    moves: f64,
    seconds: f64,
    handovers: f64,
}

impl AddAssign<Move<'_>> for Sums {
    fn add_assign(&mut self, one: Move) {
        self.moves += one.moves;
        self.seconds += one.seconds;
        self.handovers += one.handovers;
    }
}

/// Copies the name only the first time, since a month may have a million totals.
fn entry<'a, T: Default>(map: &'a mut HashMap<String, T>, name: &str) -> &'a mut T {
    if !map.contains_key(name) {
        map.insert(name.to_owned(), T::default());
    }
    map.get_mut(name).expect("it was just put there")
}

impl Traffic {
    pub fn add(&mut self, one: Move) {
        let quarter = self.quarters.entry(one.quarter).or_default();
        if !one.from.is_empty() && !one.to.is_empty() {
            *quarter += one;
        }
        *entry(entry(&mut self.pairs, one.from), one.to) += one;
    }
}

impl Moves {
    fn of(quarters: Vec<&Sums>) -> Self {
        Self {
            moves: quarters.iter().map(|sums| sums.moves as u64).sum(),
            handovers: quarters.iter().map(|sums| sums.handovers as u64).sum(),
        }
    }
}

impl Routes {
    pub(super) fn new(heading: Heading, calendar: &Calendar, traffic: Traffic) -> Self {
        let total = Moves::of(traffic.quarters.values().collect());
        let (mut routes, mut ends) = (Vec::new(), BTreeMap::<String, Ends>::new());
        let mut handovers = Vec::new();
        for (from, onward) in traffic.pairs {
            for (to, sums) in onward {
                let Sums { moves, seconds, .. } = sums;
                if sums.handovers > 0.0 {
                    handovers.push(Handover {
                        from: from.clone(),
                        to: to.clone(),
                        handovers: sums.handovers as u64,
                    });
                }
                if from.is_empty() {
                    ends.entry(to).or_default().entries = tenths(moves);
                } else if to.is_empty() {
                    ends.entry(from.clone()).or_default().exits = tenths(moves);
                } else if moves > 0.0 {
                    routes.push(Route {
                        from: from.clone(),
                        to,
                        moves: moves as u64,
                        share: (1000.0 * moves / total.moves as f64).round() / 1000.0,
                        mean_seconds: tenths(seconds / moves),
                    });
                }
            }
        }
        routes.sort_by(|a, b| (b.moves, &a.from, &a.to).cmp(&(a.moves, &b.from, &b.to)));
        handovers.sort_by(|a, b| (b.handovers, &a.from, &a.to).cmp(&(a.handovers, &b.from, &b.to)));
        let cameras = ends
            .into_iter()
            .map(|(camera, ends)| Ends { camera, ..ends });
        Self {
            heading,
            total,
            periods: calendar.periods(&traffic.quarters, Moves::of),
            routes,
            handovers,
            cameras: cameras.collect(),
        }
    }
}
