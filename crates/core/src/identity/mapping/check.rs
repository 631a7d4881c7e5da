//! Checks a floor map against the latest walks, and improves it with those that agree.
//!
//! A moved camera is found by a cumulative sum test (Page, 1954). Each walk in the map's region that
//! the other camera does not see adds to the doubt, and each that it does see takes some away.

use super::legs::{Division, Leg, Walker};
use crate::domain::Timestamp;
use crate::identity::gallery::{Correspondence, FloorMap, Trail, spread};

const LEG_SECONDS: f32 = 2.5;
const MAX_LEGS: usize = 24;
/// Each clear match gives this many anchors. They may lie this many heights outside the region, which
/// is how that grows.
const ANCHORS_PER_LEG: usize = 2;
const GROWTH: f32 = 1.0;
/// After a camera has moved, at most this share of the usual matches remains.
const MOVED_SHARE: f32 = 0.3;
/// The usual coverage is kept within these bounds, and follows about this many legs.
const COVERAGE: (f32, f32) = (0.4, 0.8);
const COVERAGE_MEMORY: f32 = 200.0;
/// One check adds at most this much doubt, since the walks of one moment are not independent.
const MAX_STEP: f32 = 3.0;
/// A map is given up at this doubt.
const LOST: f32 = 20.0;

pub enum Checked {
    Kept,
    Lost,
}

/// Checks the walks up to a time on the first camera's clock.
pub fn check(map: &mut FloorMap, [first, second]: [&[Walker]; 2], until: Timestamp) -> Checked {
    let from = map.checked.min(until.shifted(-LEG_SECONDS));
    let legs = |own, others, shift: f32, offset: f32| {
        let division = Division {
            times: from.shifted(shift)..=until.shifted(shift),
            leg_seconds: LEG_SECONDS,
            offsets: offset..=offset,
            most: MAX_LEGS,
        };
        division.legs(own, others)
    };
    let offset = map.alignment.offset;
    let sides = [
        (legs(first, second, 0.0, offset), map.alignment),
        (
            legs(second, first, offset, -offset),
            map.alignment.reversed(),
        ),
    ];
    let (mut hits, mut misses, mut anchors) = (0.0, 0.0, Vec::new());
    for (side, (legs, alignment)) in sides.iter().enumerate() {
        for leg in legs {
            let found = leg.find_match(alignment, map.tolerance());
            if leg.lies_in(&map.regions[side]) {
                // A walk that both cameras see is a leg on each.
                hits += 0.5 * f32::from(found.is_some());
                misses += 0.5 * f32::from(found.is_none());
            }
            if let Some(found) = found.filter(|found| side == 0 && found.is_clear) {
                anchors.extend(anchors_of(map, leg, found.partner));
            }
        }
    }

    let usual = map.coverage.clamp(COVERAGE.0, COVERAGE.1);
    let step =
        hits * MOVED_SHARE.ln() + misses * ((1.0 - MOVED_SHARE * usual) / (1.0 - usual)).ln();
    map.doubt = (map.doubt + step.min(MAX_STEP)).max(0.0);
    map.checked = until;
    if map.doubt == 0.0 {
        map.confirmed = until;
        map.coverage += (hits - map.coverage * (hits + misses)) / COVERAGE_MEMORY;
        if !anchors.is_empty() {
            map.learn(&anchors);
        }
    }
    match map.doubt < LOST {
        true => Checked::Kept,
        false => Checked::Lost,
    }
}

fn anchors_of(map: &FloorMap, leg: &Leg, partner: &Trail) -> Vec<Correspondence> {
    let mut pairs = leg.paired(partner, map.alignment.offset);
    pairs.retain(|pair| {
        let near = |side: usize| map.regions[side].reaches(pair.spots[side], GROWTH);
        map.alignment.error(pair) <= map.tolerance() && near(0) && near(1)
    });
    spread(&pairs, ANCHORS_PER_LEG).copied().collect()
}
