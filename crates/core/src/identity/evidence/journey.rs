//! The evidence of time and place, between two sets of tracks.
//!
//! An identity's tracks, in order, are a journey. Its likelihood is the rate at which newcomers
//! reach its first camera, times the camera graph's density for each step, times the probability of not
//! having been seen since. Joining two journeys changes only the steps where they meet.

use std::time::Duration;

use super::{Range, UNKNOWN, log_seconds};
use crate::identity::gallery::{Gallery, IdentitySlot, Track, TrackSlot};

/// Tracks that begin closer together than this on one camera may be people walking together.
const COMPANION_GAP: Duration = Duration::from_secs(12);
const COMPANIONS: usize = 4;
const MILLISECOND: Duration = Duration::from_millis(1);
/// A broken track is looked for this long after, and is taken to keep its pace for that long.
const BREAK_SECONDS: f32 = 20.0;
const PACE_SECONDS: f32 = 2.0;

numbers! {
    /// A step leads from a track of one set to the next track in time, where that belongs to the
    /// other set.
    Journey {
        /// How much likelier the two sets are as one journey than as two, as a logarithm.
        gain,
        /// How much likelier a step is than someone new, as a logarithm.
        best_step,
        worst_step,
        steps,
        /// The seconds of the shortest step, and of the longest.
        least_gap,
        most_gap,
        /// Whether the shortest step stays on one camera.
        same_camera,
        /// The least seconds between two tracks on one camera.
        repeat_gap,
        /// Whether the own set begins the joint journey, and whether it ends it.
        starts,
        ends,
        /// The seconds from each set's start to its end.
        own_span,
        their_span,
        /// The seconds since the own set was last seen.
        waited,
        /// Tracks a second on its last camera.
        traffic,
        /// The most other people seen at both ends of a step, and at its end alone.
        companions,
        bystanders,
        /// Whether there is a short step on one camera, with positions. The next three are of it.
        placed,
        /// How far its end is from its start, and from where that pace led.
        moved,
        missed,
        resized,
        /// Whether a step crosses one cut, so that the two were once one track; or meets any cut.
        same_cut,
        any_cut,
        /// The share of the two sets' tracks that never moved.
        still,
    }
}

impl Journey {
    /// `joined` has the tracks of both sets in order.
    pub fn of(gallery: &Gallery, [own, theirs]: [&[TrackSlot]; 2], joined: &[TrackSlot]) -> Self {
        let is_own = |slot: &TrackSlot| own.contains(slot);
        let (mut steps, mut gain) = (Vec::new(), 0.0);
        let [mut odds, mut companions, mut bystanders] = [Range::EMPTY; 3];
        // The track before the current run of one set's tracks, which is the other set's latest.
        let mut latest_other = None;
        for pair in joined
            .windows(2)
            .filter(|pair| is_own(&pair[0]) != is_own(&pair[1]))
        {
            let (earlier, later) = (&gallery[pair[0]], &gallery[pair[1]]);
            let step = step_odds(gallery, earlier, later);
            gain += step - latest_other.map_or(0.0, |own| step_odds(gallery, own, later));
            odds.add(step);
            steps.push((earlier, later));
            latest_other = Some(earlier);
        }
        // If the sets are two people, the one who was last seen earlier has not been seen since.
        let (ended, _) = steps[steps.len() - 1];
        let since = |track: &Track| gallery.now.seconds_since(track.last).max(0.0) as f32;
        gain -= gallery
            .transit_model(ended.camera)
            .survival(since(ended))
            .ln();

        let gap = |step: &(&Track, &Track)| gallery.transit(step.0, step.1);
        steps.sort_by(|a, b| gap(a).total_cmp(&gap(b)));
        for &(earlier, later) in steps.iter().take(2) {
            let after = beside(gallery, later);
            let repeats = earlier.camera == later.camera && later.transit_from(earlier) < 30.0;
            let before = match repeats || after.is_empty() {
                true => Vec::new(),
                false => beside(gallery, earlier),
            };
            let shared = after.iter().filter(|identity| before.contains(identity));
            companions.add(shared.count() as f32);
            bystanders.add(after.len() as f32);
        }
        let on_one_camera = steps.iter().filter(|(a, b)| a.camera == b.camera);
        let mut breaks = on_one_camera.filter(|step| gap(step) < BREAK_SECONDS);
        let same_cut = |(a, b): &(&Track, &Track)| a.ends_at_cut && b.starts_at_cut && a.id == b.id;
        let any_cut = |(a, b): &(&Track, &Track)| a.ends_at_cut || b.starts_at_cut;
        let (same_cut, any_cut) = (breaks.clone().any(same_cut), breaks.clone().any(any_cut));
        let jump = breaks.find_map(|&(earlier, later)| jump(earlier, later));
        let [moved, missed, resized] = jump.unwrap_or([UNKNOWN; 3]);

        let span = |set: &[TrackSlot]| {
            let (first, last) = (&gallery[set[0]], &gallery[set[set.len() - 1]]);
            log_seconds(last.last.seconds_since(first.first) as f32)
        };
        let last = &gallery[own[own.len() - 1]];
        let still = joined
            .iter()
            .map(|&slot| f32::from(gallery[slot].path.is_still()));
        Self {
            gain: gain.clamp(-15.0, 15.0),
            best_step: odds.most,
            worst_step: odds.least,
            steps: odds.count.ln(),
            least_gap: log_seconds(gap(&steps[0])),
            most_gap: log_seconds(gap(&steps[steps.len() - 1])),
            same_camera: f32::from(steps[0].0.camera == steps[0].1.camera),
            repeat_gap: log_seconds(repeat_gap(gallery, own, theirs)),
            starts: f32::from(is_own(&joined[0])),
            ends: f32::from(is_own(&joined[joined.len() - 1])),
            own_span: span(own),
            their_span: span(theirs),
            waited: log_seconds(since(last)),
            traffic: last.traffic.ln(),
            companions: companions.most.ln_1p(),
            bystanders: bystanders.most.ln_1p(),
            placed: f32::from(jump.is_some()),
            moved,
            missed,
            resized,
            same_cut: f32::from(same_cut),
            any_cut: f32::from(any_cut),
            still: Range::of(still).mean(),
        }
    }
}

/// How much likelier `later` is as the next track after `earlier` than as someone new.
fn step_odds(gallery: &Gallery, earlier: &Track, later: &Track) -> f32 {
    let (seconds, stated) = (
        gallery.transit(earlier, later),
        gallery.stated(earlier.camera, later.camera),
    );
    let density = gallery
        .transit_model(earlier.camera)
        .density(later.camera, seconds, stated);
    let arrivals = later.traffic * gallery.transit_model(later.camera).newcomers();
    (density / arrivals).max(1e-6).ln()
}

fn repeat_gap(gallery: &Gallery, own: &[TrackSlot], theirs: &[TrackSlot]) -> f32 {
    let mut gaps = Range::EMPTY;
    for a in own.iter().map(|&slot| &gallery[slot]) {
        for b in theirs
            .iter()
            .map(|&slot| &gallery[slot])
            .filter(|b| b.camera == a.camera)
        {
            gaps.add(a.transit_from(b).max(b.transit_from(a)));
        }
    }
    gaps.least
}

/// The other identities that appeared on a track's camera at about the same time.
fn beside(gallery: &Gallery, track: &Track) -> Vec<IdentitySlot> {
    let (camera, time) = (track.camera, track.first);
    let before = gallery.between(camera, time - (COMPANION_GAP - MILLISECOND)..time);
    let after = gallery.between(camera, time..time + COMPANION_GAP);
    let (before, after) = (before.rev().take(COMPANIONS), after.take(COMPANIONS + 1));
    let others = before
        .chain(after)
        .filter_map(|slot| gallery[slot].identity);
    others
        .filter(|&other| Some(other) != track.identity)
        .collect()
}

/// How far a track starts from the end of an earlier one, and from where its pace led; and how much
/// the box changed size.
fn jump(earlier: &Track, later: &Track) -> Option<[f32; 3]> {
    let (left, start) = (earlier.last.min(later.first), later.path.at(later.first)?);
    let seconds = later.transit_from(earlier).clamp(0.0, PACE_SECONDS);
    let (end, onward) = (earlier.path.at(left)?, earlier.path.onward(left, seconds)?);
    let log_distance = |heights: f32| (heights + 0.1).ln();
    Some([
        log_distance(end.distance(start)),
        log_distance(onward.distance(start)),
        end.resize(start),
    ])
}
