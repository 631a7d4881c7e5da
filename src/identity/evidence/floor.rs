//! The evidence of geometry: whether tracks on two cameras stand in one place at one time.
//!
//! Each pair of boxes gives a log-likelihood ratio, of one person against two. A box that is wider
//! than usual may show only a head or an upper body. Its bottom is then not the person's feet, so
//! only its top and its middle are compared.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Range, UNKNOWN, log_seconds};
use crate::domain::Timestamp;
use crate::identity::gallery::{
    FloorMap, Gallery, IdentitySlot, Overlap, Spot, Track, TrackSlot, spread,
};

/// A map speaks for feet within this many heights of its region.
const MARGIN: f32 = 0.5;
/// Two different people are spread over about this many heights.
const STRANGER_SPREAD: f32 = 0.6;
/// The share of one person's boxes that are simply wrong. It bounds the evidence against a link.
const WRONG_BOXES: f32 = 0.03;
/// A box is as likely partial as whole once it is this many times as wide as usual.
const PARTIAL_SHAPE: f32 = 1.55;
/// Whatever its shape, it is partial with this probability, or with that if its bottom is where
/// no one has been seen to stand.
const LEAST_PARTIAL: f32 = 0.04;
const PARTIAL_OUTSIDE: f32 = 0.3;
/// A partial box's middle and top are this far from the whole person's, in heights. If they match
/// exactly, one person is this many times as likely as two.
const PARTIAL_SPREAD: f32 = 0.12;
const PARTIAL_RATIO: f32 = 10.0;
/// Two tracks are compared at so many instants: for the whole evidence, and to find candidates.
const INSTANTS: usize = 16;
const QUICK_INSTANTS: usize = 4;
/// One instant stands for at least this long, and at most that.
const INSTANT_SECONDS: (f32, f32) = (0.2, 1.0);
/// Errors last, so a meeting's evidence grows with this power of its seconds.
const DURATION_EXPONENT: f32 = 0.6;
/// A step lasts at most so many seconds, and someone keeps their pace for so many of them.
const STEP_SECONDS: f32 = 5.0;
const PACE_SECONDS: f32 = 1.0;
/// One person's step errs by about so many heights, and so many more each second.
const STEP_SPREAD: (f32, f32) = (0.08, 0.12);
/// Clocks differ by no more than this many seconds where there is a map.
const MAX_OFFSET: f32 = 3.5;

numbers! {
    /// A meeting is a time in which one track of each set was in view, with a map between them.
    Floor {
        /// The evidence of all meetings, as a logarithm: in all, for a link, and against one.
        score,
        support,
        conflict,
        /// The mean log-likelihood ratio of the best meeting, and of the worst.
        best_fit,
        worst_fit,
        /// The best meeting's error in heights, and its map's typical error.
        error,
        map_error,
        /// The seconds in which the two were in one place, and in two.
        together,
        apart,
        /// The meetings that speak for a link.
        meetings,
        /// The share of the best meeting in which the own box is only the upper part of the other
        /// track's person, and the reverse.
        own_partial,
        their_partial,
        /// The seconds on two cameras at once, where that is normal. This needs no positions.
        at_once,
        /// The least seconds between a track of one set and a track of the other.
        gap,
        /// Of the track that best takes up where one of the other set ended shortly before: how far
        /// it starts from where that was heading, and the seconds between them.
        step_error,
        step_seconds,
        /// Whether there is a map on the camera asked about.
        mapped,
    }
}

/// What a map says about two boxes of one instant.
#[derive(Clone, Copy)]
pub struct Agreement {
    pub log_ratio: f32,
    error: f32,
    /// For each camera, the probability that its box is the upper part of the other's person.
    partial: [f32; 2],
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
        let is_above =
            |part: Spot, person: Option<Spot>| person.is_some_and(|it| it.overlap(part) > 0.0);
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
            .is_some_and(|it| it.log_ratio > 0.0)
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
    let squares: f32 = apart.iter().map(|it| it * it).sum();
    let exponent = -0.5 * squares / (PARTIAL_SPREAD * person.height).powi(2);
    match exponent > -10.0 {
        true => PARTIAL_RATIO * exponent.exp(),
        false => 0.0,
    }
}

/// Some times, widened by any difference between two clocks.
fn on_any_clock(from: Timestamp, until: Timestamp) -> RangeInclusive<Timestamp> {
    from.shifted(-MAX_OFFSET)..=until.shifted(MAX_OFFSET)
}

/// Two tracks, over the time that they share.
pub struct Meeting {
    /// Positive if they seem to be one person.
    pub score: f32,
    fit: f32,
    error: f32,
    map_error: f32,
    /// As in [`Agreement`], for the two tracks in the order that they were given.
    partial: [f32; 2],
    together: f32,
    apart: f32,
}

impl Meeting {
    pub fn of(gallery: &Gallery, a: &Track, b: &Track) -> Option<Self> {
        if a.transit_from(b).max(b.transit_from(a)) > MAX_OFFSET {
            return None;
        }
        Self::over(gallery.overlap(a.camera, b.camera)?, a, b, INSTANTS)
    }

    fn over(overlap: &Overlap, a: &Track, b: &Track, instants: usize) -> Option<Self> {
        // The shorter trail has lost no detail. The other's points serve if it has only single ones.
        let (short, long) = match (a.trail.0.len(), a.key) < (b.trail.0.len(), b.key) {
            true => (a, b),
            false => (b, a),
        };
        let mut meeting = Self::at_points(overlap, short, long, instants)
            .or_else(|| Self::at_points(overlap, long, short, instants))?;
        if b.camera < a.camera {
            meeting.partial.reverse();
        }
        Some(meeting)
    }

    fn at_points(overlap: &Overlap, own: &Track, other: &Track, instants: usize) -> Option<Self> {
        let map = overlap.map_at(own.last).or(overlap.map_at(own.first))?;
        let shift = map.offset_from(other.camera < own.camera);
        let points = own
            .trail
            .within(&(other.first.shifted(shift)..=other.last.shifted(shift)));
        let span = points.last()?.time.seconds_since(points[0].time) as f32;
        let spacing = (span / points.len() as f32).clamp(INSTANT_SECONDS.0, INSTANT_SECONDS.1);
        let each = spacing * (points.len() as f32 / instants as f32).max(1.0);

        let ([mut fits, mut errors], mut partial) = ([Range::EMPTY; 2], [0.0; 2]);
        let mut agreeing = 0.0;
        for point in spread(points, instants) {
            if let Some(agreement) = Agreement::at(overlap, own, point.time, point.spot, other) {
                fits.add(agreement.log_ratio);
                errors.add((agreement.error + 0.01).ln());
                partial = [0, 1].map(|side| partial[side] + agreement.partial[side]);
                agreeing += f32::from(agreement.log_ratio > 0.0);
            }
        }
        (fits.count > 0.0).then(|| Self {
            score: fits.mean() * (each * fits.count).powf(DURATION_EXPONENT),
            fit: fits.mean(),
            error: errors.mean(),
            map_error: map.error,
            partial: partial.map(|sum| sum / fits.count),
            together: each * agreeing,
            apart: each * (fits.count - agreeing),
        })
    }
}

/// From the end of one track to the start of another, on one camera or across a map.
struct Step {
    seconds: f32,
    /// In heights.
    error: f32,
}

impl Step {
    fn between(gallery: &Gallery, earlier: &Track, later: &Track) -> Option<Self> {
        let (end, start) = (earlier.trail.0.last()?, later.trail.0.first()?);
        let is_first = earlier.camera < later.camera;
        let map = match earlier.camera == later.camera {
            true => None,
            false => Some(
                gallery
                    .overlap(earlier.camera, later.camera)?
                    .map_at(end.time)?,
            ),
        };
        let seconds = start.time.seconds_since(end.time) as f32
            - map.map_or(0.0, |it| it.offset_from(is_first));
        if !(0.0..=STEP_SECONDS).contains(&seconds) {
            return None;
        }
        let mut heading = end.spot;
        let velocity = earlier.trail.velocity(end.time);
        heading.x += velocity[0] * seconds.min(PACE_SECONDS);
        heading.y += velocity[1] * seconds.min(PACE_SECONDS);
        let error = match map {
            // The Sampson distance shares a difference between the two boxes.
            None => heading.distance(start.spot) / std::f32::consts::SQRT_2,
            Some(map) => {
                let spots = if is_first {
                    [heading, start.spot]
                } else {
                    [start.spot, heading]
                };
                let inside = (0..2).any(|side| map.regions[side].reaches(spots[side], MARGIN));
                inside.then(|| map.alignment.homography.error(spots))?
            }
        };
        Some(Self { seconds, error })
    }

    /// Its negative log-likelihood for one person, up to a constant.
    fn surprise(&self) -> f32 {
        let spread = STEP_SPREAD.0 + STEP_SPREAD.1 * self.seconds;
        self.error / spread + 2.0 * spread.ln()
    }
}

impl Floor {
    /// `None` unless one of the own set's cameras has a map, or the two sets were in view at once
    /// on cameras that are known to overlap.
    pub fn of(gallery: &Gallery, [own, theirs]: [&[TrackSlot]; 2]) -> Option<Self> {
        let (mut meetings, mut steps) = (Vec::new(), Vec::new());
        let (mut at_once, mut gap) = (0.0, f32::MAX);
        for a in own.iter().map(|&slot| &gallery[slot]) {
            for b in theirs.iter().map(|&slot| &gallery[slot]) {
                let shared = a.last.min(b.last).seconds_since(a.first.max(b.first)) as f32;
                gap = gap.min(-shared);
                if -shared > STEP_SECONDS + MAX_OFFSET {
                    continue;
                }
                meetings.extend(Meeting::of(gallery, a, b));
                steps.extend(Step::between(gallery, a, b).or_else(|| Step::between(gallery, b, a)));
                let is_normal = Overlap::sees_people_at_once;
                if shared >= 0.0 && gallery.overlap(a.camera, b.camera).is_some_and(is_normal) {
                    at_once += shared.max(INSTANT_SECONDS.0);
                }
            }
        }
        let mapped = own
            .iter()
            .any(|&slot| gallery.has_floor_map(gallery[slot].camera));
        let step = steps
            .iter()
            .min_by(|a, b| a.surprise().total_cmp(&b.surprise()));
        if !mapped && at_once == 0.0 {
            return None;
        }
        let sum = |of: fn(&Meeting) -> f32| log_seconds(meetings.iter().map(of).sum());
        let by_score = |a: &&Meeting, b: &&Meeting| a.score.total_cmp(&b.score);
        let (best, worst) = (
            meetings.iter().max_by(by_score),
            meetings.iter().min_by(by_score),
        );
        Some(Self {
            score: sum(|it| it.score),
            support: sum(|it| it.score.max(0.0)),
            conflict: sum(|it| (-it.score).max(0.0)),
            best_fit: best.map_or(0.0, |it| it.fit),
            worst_fit: worst.map_or(0.0, |it| it.fit),
            error: best.map_or(UNKNOWN, |it| it.error),
            map_error: best.map_or(UNKNOWN, |it| it.map_error.ln()),
            together: sum(|it| it.together),
            apart: sum(|it| it.apart),
            meetings: sum(|it| f32::from(it.score > 0.0)),
            own_partial: best.map_or(0.0, |it| it.partial[0]),
            their_partial: best.map_or(0.0, |it| it.partial[1]),
            at_once: log_seconds(at_once),
            gap: log_seconds(gap.max(0.0)),
            step_error: step.map_or(2.0, |it| it.error.min(2.0)).sqrt(),
            step_seconds: log_seconds(step.map_or(STEP_SECONDS, |it| it.seconds)),
            mapped: f32::from(mapped),
        })
    }

    pub fn is_mapped(&self) -> bool {
        self.mapped > 0.0
    }

    /// Whether the two sets have a meeting or a step.
    pub fn has_positions(&self) -> bool {
        self.together + self.apart > 0.0 || self.step_seconds < log_seconds(STEP_SECONDS)
    }

    /// Of two sets that never met.
    pub const NONE: Self = Self {
        score: 0.0,
        support: 0.0,
        conflict: 0.0,
        best_fit: 0.0,
        worst_fit: 0.0,
        error: UNKNOWN,
        map_error: UNKNOWN,
        together: 0.0,
        apart: 0.0,
        meetings: 0.0,
        own_partial: 0.0,
        their_partial: 0.0,
        at_once: 0.0,
        gap: UNKNOWN,
        step_error: UNKNOWN,
        step_seconds: UNKNOWN,
        mapped: 0.0,
    };
}

fn agree_at_a_glance(overlap: &Overlap, track: &Track, other: &Track) -> bool {
    let Some(map) = overlap.map_at(track.last).or(overlap.map_at(track.first)) else {
        return false;
    };
    let shift = map.offset_from(other.camera < track.camera);
    let points = track
        .trail
        .within(&(other.first.shifted(shift - 0.2)..=other.last.shifted(shift + 0.2)));
    spread(points, QUICK_INSTANTS)
        .any(|point| Agreement::holds(overlap, track, point.time, point.spot, other))
}

/// The other identities that stood where a track did, the best supported first.
pub fn companions_on_floor(gallery: &Gallery, track: &Track) -> Vec<IdentitySlot> {
    // Keyed by each identity's first track, so that ties do not depend on slots.
    let mut found = BTreeMap::new();
    let mapped = gallery.partners(track.camera).filter(|it| it.1.has_maps());
    for (camera, overlap) in mapped.filter(|_| !track.trail.0.is_empty()) {
        for slot in gallery.during(camera, &on_any_clock(track.first, track.last)) {
            let other = &gallery[slot];
            if let Some(identity) = other.identity.filter(|&it| Some(it) != track.identity)
                && agree_at_a_glance(overlap, track, other)
                && let Some(meeting) = Meeting::over(overlap, track, other, QUICK_INSTANTS)
                && meeting.score > 0.0
            {
                let key = gallery[gallery[identity].tracks[0]].key;
                found.entry(key).or_insert((identity, 0.0)).1 += meeting.score;
            }
        }
    }
    let mut found = Vec::from_iter(found.into_values());
    found.sort_by(|a, b| f32::total_cmp(&b.1, &a.1));
    found.into_iter().map(|(identity, _)| identity).collect()
}

/// The share of a track's boxes that look partial, on a camera with a map.
pub fn partial_share(gallery: &Gallery, track: &Track) -> Option<f32> {
    let usual_shape = gallery
        .partners(track.camera)
        .find_map(|(other, overlap)| {
            Some(overlap.map.as_ref()?.shapes[usize::from(other < track.camera)])
        })?;
    let shares =
        Range::of(spread(&track.trail.0, INSTANTS).map(|it| partial(it.spot, usual_shape)));
    (shares.count > 0.0).then(|| shares.mean())
}
