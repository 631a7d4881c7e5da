//! What a visit did at lines and in areas, and what that adds to the totals.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::periods::quarter_of;
use super::{Count, Crossing, Stay, Visit, dwell};
use crate::domain::Timestamp;

/// Someone who is out of view for no longer than this many seconds was only hidden.
pub const BREAK_SECONDS: f64 = 3.0;

/// One track's crossing of a line, or its time in an area.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The id of the line or area.
    pub place: String,
    pub kind: PassageKind,
    pub first: Timestamp,
    pub last: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PassageKind {
    In,
    Out,
    Inside,
}

/// The time that some spans cover between them. They must be added in order of their start.
#[derive(Default)]
pub(super) struct Coverage {
    pub seconds: f64,
    until: Option<Timestamp>,
}

impl Coverage {
    pub fn add(&mut self, first: Timestamp, last: Timestamp) {
        let continued = self
            .until
            .filter(|&until| first.seconds_since(until) <= BREAK_SECONDS);
        self.seconds += last.seconds_since(continued.unwrap_or(first)).max(0.0);
        self.until = self.until.max(Some(last));
    }
}

impl Visit {
    pub fn crossings<'a>(&'a self, passages: &'a [Passage]) -> impl Iterator<Item = Crossing<'a>> {
        let at_lines = passages
            .iter()
            .filter(|passage| passage.kind != PassageKind::Inside);
        at_lines.map(|passage| Crossing {
            quarter: quarter_of(passage.first),
            line: &passage.place,
            zone: &self.zone,
            tags: &self.tags,
            inward: u32::from(passage.kind == PassageKind::In),
            outward: u32::from(passage.kind == PassageKind::Out),
        })
    }

    /// One stay for each area, whose id stands in `camera`. `passages` are in order of their start.
    pub fn area_stays<'a>(&'a self, passages: &'a [Passage]) -> impl Iterator<Item = Stay<'a>> {
        let mut areas = BTreeMap::new();
        for passage in passages
            .iter()
            .filter(|passage| passage.kind == PassageKind::Inside)
        {
            let (_, coverage) = areas
                .entry(&passage.place)
                .or_insert((passage.first, Coverage::default()));
            coverage.add(passage.first, passage.last);
        }
        areas.into_iter().map(|(area, (first, coverage))| Stay {
            camera: area,
            quarter: quarter_of(first),
            zone: &self.zone,
            tags: &self.tags,
            class: dwell::class_of(coverage.seconds),
            count: Count::plain(1, coverage.seconds),
        })
    }
}
