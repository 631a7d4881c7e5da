//! Whether a change in a track's look is the camera's doing.
//!
//! Infrared, white balance and a passing cloud change everyone in view at once, and in much the same
//! direction. When a tracker exchanges two people, their two tracks change in opposite directions.

use crate::domain::{Flag, Timestamp};
use crate::identity::gallery::vector::add_scaled;
use crate::identity::gallery::{Gallery, Sample, Sum, Track, TrackSlot};
use crate::simd::dot;

/// This many samples are compared on each side of the change, and at least that many.
const SAMPLES: usize = 5;
const FEWEST_SAMPLES: usize = 2;
/// The others in view must have changed by this share of the track's own change, in its direction.
const SHARED: f32 = 0.15;
/// One other is too few, since two people who pass each other change together.
const FEWEST_OTHERS: usize = 2;

/// How a track's look changed at a time, if it has recent samples on both sides of it.
fn shift(track: &Track, time: Timestamp) -> Option<Vec<f32>> {
    let recent = &track.samples.recent;
    let (before, after) = recent.split_at(recent.partition_point(|sample| sample.time < time));
    if before.len().min(after.len()) < FEWEST_SAMPLES {
        return None;
    }
    let mean = |samples: &[Sample]| Sum::default().with(samples).mean();
    let mut shift = mean(&after[..after.len().min(SAMPLES)]);
    add_scaled(
        &mut shift,
        -1.0,
        &mean(&before[before.len().saturating_sub(SAMPLES)..]),
    );
    Some(shift)
}

/// Whether most others on an open track's camera changed as it did at a time.
pub fn everyone_changed(gallery: &Gallery, slot: TrackSlot, time: Timestamp) -> bool {
    let Some(own) = shift(&gallery[slot], time) else {
        return false;
    };
    let others = gallery[gallery[slot].camera]
        .open
        .values()
        .filter(|&&other| other != slot);
    let shifts = Vec::from_iter(others.filter_map(|&other| shift(&gallery[other], time)));
    let alike = shifts
        .iter()
        .filter(|theirs| dot(theirs, &own) > SHARED * dot(&own, &own));
    let alike = alike.count();
    alike >= FEWEST_OTHERS && 2 * alike > shifts.len()
}

/// The time at which an open track lost its colour or gained it, once that has lasted.
pub fn colour_changed(track: &Track) -> Option<Timestamp> {
    let recent = &track.samples.recent;
    let colourless = |sample: &Sample| sample.quality.has(Flag::Colourless);
    let now = colourless(recent.last()?);
    let since = &recent[recent
        .iter()
        .rposition(|sample| colourless(sample) != now)?
        + 1..];
    (since.len() >= SAMPLES).then(|| since[0].time)
}
