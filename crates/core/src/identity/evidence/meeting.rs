//! What positions say about two tracks: over the time that they share, or from the end of one to
//! the start of the other.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::Range;
use super::agreement::{Agreement, MARGIN, partial};
use crate::domain::Timestamp;
use crate::identity::gallery::{Gallery, IdentitySlot, Overlap, Track, spread};

/// Two tracks are compared at this many instants: for the whole evidence, and to find candidates.
const INSTANTS: usize = 16;
const QUICK_INSTANTS: usize = 4;
/// One instant stands for at least this long, and at most that.
pub const INSTANT_SECONDS: (f32, f32) = (0.2, 1.0);
/// Errors are correlated in time, so a meeting's evidence grows only with this power of its
/// seconds.
const DURATION_EXPONENT: f32 = 0.6;
/// The longest step in seconds, and for how many of them a person is assumed to keep their
/// velocity.
pub const STEP_SECONDS: f32 = 5.0;
const PACE_SECONDS: f32 = 1.0;
/// The standard deviation of one person's step, in person heights: at first, and more for each
/// second.
const STEP_SPREAD: (f32, f32) = (0.08, 0.12);
/// Clocks differ by no more than this many seconds where there is a map.
pub const MAX_OFFSET: f32 = 3.5;

/// Some times, widened by any difference between two clocks.
fn on_any_clock(from: Timestamp, until: Timestamp) -> RangeInclusive<Timestamp> {
    from.shifted(-MAX_OFFSET)..=until.shifted(MAX_OFFSET)
}

/// Two tracks, over the time that they share.
pub struct Meeting {
    /// Positive if they seem to be one person.
    pub score: f32,
    pub fit: f32,
    pub error: f32,
    pub map_error: f32,
    /// As in [`Agreement`], for the two tracks in the order that they were given.
    pub partial: [f32; 2],
    pub together: f32,
    pub apart: f32,
}

impl Meeting {
    pub fn of(gallery: &Gallery, a: &Track, b: &Track) -> Option<Self> {
        if a.transit_from(b).max(b.transit_from(a)) > MAX_OFFSET {
            return None;
        }
        Self::over(gallery.overlap(a.camera, b.camera)?, a, b, INSTANTS)
    }

    fn over(overlap: &Overlap, a: &Track, b: &Track, instants: usize) -> Option<Self> {
        // The shorter trail has not been thinned, so its points are tried first.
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
pub struct Step {
    pub seconds: f32,
    /// In heights.
    pub error: f32,
}

impl Step {
    pub fn between(gallery: &Gallery, earlier: &Track, later: &Track) -> Option<Self> {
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
            - map.map_or(0.0, |map| map.offset_from(is_first));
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
    pub fn surprise(&self) -> f32 {
        let spread = STEP_SPREAD.0 + STEP_SPREAD.1 * self.seconds;
        self.error / spread + 2.0 * spread.ln()
    }
}

/// Whether two tracks agree at any of a few instants.
fn agree_at_a_glance(overlap: &Overlap, track: &Track, other: &Track) -> bool {
    let Some(map) = overlap.map_at(track.last).or(overlap.map_at(track.first)) else {
        return false;
    };
    let shift = map.offset_from(other.camera < track.camera);
    let points = track.trail.within(
        &(other.first.shifted(shift - INSTANT_SECONDS.0)
            ..=other.last.shifted(shift + INSTANT_SECONDS.0)),
    );
    spread(points, QUICK_INSTANTS)
        .any(|point| Agreement::holds(overlap, track, point.time, point.spot, other))
}

/// The other identities that stood where a track did, the best supported first.
pub fn companions_on_floor(gallery: &Gallery, track: &Track) -> Vec<IdentitySlot> {
    // Keyed by each identity's first track, so that ties do not depend on slots.
    let mut found = BTreeMap::new();
    let mapped = gallery
        .partners(track.camera)
        .filter(|(_, overlap)| overlap.has_maps());
    for (camera, overlap) in mapped.filter(|_| !track.trail.0.is_empty()) {
        for slot in gallery.during(camera, &on_any_clock(track.first, track.last)) {
            let other = &gallery[slot];
            if let Some(identity) = other
                .identity
                .filter(|&other| Some(other) != track.identity)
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
        Range::of(spread(&track.trail.0, INSTANTS).map(|point| partial(point.spot, usual_shape)));
    (shares.count > 0.0).then(|| shares.mean())
}
