//! The evidence of geometry, between two sets of tracks: whether they stand in one place at one time.

use super::meeting::{INSTANT_SECONDS, MAX_OFFSET, Meeting, STEP_SECONDS, Step};
use super::{UNKNOWN, log_seconds};
use crate::identity::gallery::{Gallery, Overlap, TrackSlot};

/// An error above this many person heights is capped.
const WORST_STEP: f32 = 2.0;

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
        /// For the track that best continues one of the other set: the distance from the predicted
        /// position, and the seconds between the two.
        step_error,
        step_seconds,
        /// Whether there is a map on the camera asked about.
        mapped,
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
            score: sum(|meeting| meeting.score),
            support: sum(|meeting| meeting.score.max(0.0)),
            conflict: sum(|meeting| (-meeting.score).max(0.0)),
            best_fit: best.map_or(0.0, |meeting| meeting.fit),
            worst_fit: worst.map_or(0.0, |meeting| meeting.fit),
            error: best.map_or(UNKNOWN, |meeting| meeting.error),
            map_error: best.map_or(UNKNOWN, |meeting| meeting.map_error.ln()),
            together: sum(|meeting| meeting.together),
            apart: sum(|meeting| meeting.apart),
            meetings: sum(|meeting| f32::from(meeting.score > 0.0)),
            own_partial: best.map_or(0.0, |meeting| meeting.partial[0]),
            their_partial: best.map_or(0.0, |meeting| meeting.partial[1]),
            at_once: log_seconds(at_once),
            gap: log_seconds(gap.max(0.0)),
            step_error: step
                .map_or(WORST_STEP, |step| step.error.min(WORST_STEP))
                .sqrt(),
            step_seconds: log_seconds(step.map_or(STEP_SECONDS, |step| step.seconds)),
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
}
