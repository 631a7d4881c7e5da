//! What a floor map says about two boxes of one instant: a log-likelihood ratio, of one person
//! against two.
//!
//! A box may show only a head or an upper body. Its bottom is then not the person's feet, so only
//! its top and its middle are compared.

use crate::domain::Timestamp;
use crate::identity::gallery::{FloorMap, Overlap, Spot, Track};

/// A map applies to feet within this many person heights of its region.
pub const MARGIN: f32 = 0.5;
/// Two different people are spread over about this many heights.
const STRANGER_SPREAD: f32 = 0.6;
/// The share of one person's boxes that are simply wrong. It bounds the evidence against a link.
const WRONG_BOXES: f32 = 0.03;
/// A box is as likely partial as whole once it is this many times as wide as usual.
const PARTIAL_SHAPE: f32 = 1.55;
/// The least probability that a box is partial, whatever its shape. The second applies if the box's
/// bottom edge is where no one has been seen to stand.
const LEAST_PARTIAL: f32 = 0.04;
const PARTIAL_OUTSIDE: f32 = 0.3;
/// A partial box's middle and top are this far from the whole person's, in heights. If they match
/// exactly, one person is this many times as likely as two.
const PARTIAL_SPREAD: f32 = 0.12;
const PARTIAL_RATIO: f32 = 10.0;

/// What a map says about two boxes of one instant.
#[derive(Clone, Copy)]
pub struct Agreement {
    pub log_ratio: f32,
    pub error: f32,
    /// For each camera, the probability that its box is the upper part of the other's person.
    pub partial: [f32; 2],
}

/// The probability that a box shows only the upper part of someone.
pub fn partial(spot: Spot, usual_shape: f32) -> f32 {
    let odds = (spot.shape() / (PARTIAL_SHAPE * usual_shape)).powi(8);
    (odds / (1.0 + odds)).min(0.95)
}

impl Agreement {
    fn of(map: &FloorMap, spots: [Spot; 2]) -> Option<Self> {
        let inside = [0, 1].map(|side| map.regions[side].reaches(spots[side], MARGIN));
        if inside == [false; 2] {
            return None;
        }
        let error = map.alignment.homography.error(spots);
        // Student's t distribution in two dimensions, with four degrees of freedom.
        let peak = (STRANGER_SPREAD / map.error).powi(2) / 2.0;
        let whole = peak * (1.0 + (error / map.error).powi(2) / 4.0).powi(-3);

        let prior = [0, 1].map(|side| {
            let by_place = if inside[side] {
                LEAST_PARTIAL
            } else {
                PARTIAL_OUTSIDE
            };
            partial(spots[side], map.shapes[side]).max(by_place)
        });
        let partial = [(0, &map.inverse), (1, &map.alignment.homography)].map(|(side, towards)| {
            let person = towards
                .project(spots[1 - side])
                .filter(|_| inside[1 - side]);
            let fit = person.map_or(0.0, |person| upper_part_ratio(spots[side], person));
            prior[side] * (1.0 - prior[1 - side]) * fit
        });
        let neither = whole * (1.0 - prior[0]) * (1.0 - prior[1]);
        let ratio = neither + partial[0] + partial[1] + prior[0] * prior[1] + WRONG_BOXES;
        Some(Self {
            log_ratio: ratio.ln(),
            error,
            partial: partial.map(|part| part / ratio),
        })
    }

    /// Whether two boxes might be one person. It costs a small part of the whole comparison.
    fn is_possible(map: &FloorMap, spots: [Spot; 2]) -> bool {
        let is_above = |part: Spot, person: Option<Spot>| {
            person.is_some_and(|person| person.overlap(part) > 0.0)
        };
        map.alignment.homography.error(spots) < 2.0 * map.tolerance()
            || is_above(spots[0], map.inverse.project(spots[1]))
            || is_above(spots[1], map.alignment.homography.project(spots[0]))
    }

    /// As [`Self::at`], but only says whether the two agree.
    pub fn holds(
        overlap: &Overlap,
        own: &Track,
        time: Timestamp,
        spot: Spot,
        other: &Track,
    ) -> bool {
        let found = paired(overlap, own, time, spot, other)
            .filter(|&(map, spots)| Self::is_possible(map, spots));
        found
            .and_then(|(map, spots)| Self::of(map, spots))
            .is_some_and(|agreement| agreement.log_ratio > 0.0)
    }

    /// Compares a box of one track with where another track was at that instant.
    pub fn at(
        overlap: &Overlap,
        own: &Track,
        time: Timestamp,
        spot: Spot,
        other: &Track,
    ) -> Option<Self> {
        let (map, spots) = paired(overlap, own, time, spot, other)?;
        Self::of(map, spots)
    }
}

/// The map of a time, and two tracks' boxes in the order of its cameras.
fn paired<'a>(
    overlap: &'a Overlap,
    own: &Track,
    time: Timestamp,
    spot: Spot,
    other: &Track,
) -> Option<(&'a FloorMap, [Spot; 2])> {
    let (map, is_first) = (overlap.map_at(time)?, own.camera < other.camera);
    let theirs = other.trail.at(time.shifted(map.offset_from(is_first)))?;
    Some((
        map,
        if is_first {
            [spot, theirs]
        } else {
            [theirs, spot]
        },
    ))
}

fn upper_part_ratio(part: Spot, person: Spot) -> f32 {
    let top = |spot: Spot| spot.y - spot.height / 2.0;
    let below_feet = (part.feet()[1] - person.feet()[1]).max(0.0);
    let apart = [part.x - person.x, top(part) - top(person), below_feet];
    let squares: f32 = apart.iter().map(|offset| offset * offset).sum();
    let exponent = -0.5 * squares / (PARTIAL_SPREAD * person.height).powi(2);
    match exponent > -10.0 {
        true => PARTIAL_RATIO * exponent.exp(),
        false => 0.0,
    }
}
