//! Which side of a line, or of an area's boundary, one person is on.
//!
//! A box jitters, and people linger in doorways. So a change of side counts only once they have gone
//! far enough for long enough. Distances are in heights of the person's own box.

use serde::{Deserialize, Serialize};

use super::geometry::{Point, Shape};
use crate::domain::Timestamp;

/// A change of side counts at either of these: a distance, and the seconds on the new side.
const FAR: (f32, f64) = (0.3, 0.4);
const NEAR: (f32, f64) = (0.12, 2.0);
/// An area may be too narrow for those distances, so this many seconds in it are enough.
const ENTERING_SECONDS: f64 = 1.0;

/// Where someone stood at one time, in pixels.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct FootPosition {
    pub time: Timestamp,
    pub feet: Point,
    pub height: f32,
    /// The size of the frame.
    pub frame: (u32, u32),
}

impl FootPosition {
    fn depth(&self, shape: &Shape) -> f32 {
        shape.depth(self.feet, self.frame) / self.height
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Change {
    /// When the feet passed the boundary.
    pub time: Timestamp,
    /// False if they went around the end of a line.
    pub is_crossing: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Side {
    pub is_inside: bool,
    /// When this track came to that side.
    pub since: Timestamp,
    /// A change of side that does not count yet.
    pub tentative: Option<Change>,
    /// Whether this track has had its `area.entered`, and not yet its `area.left`.
    pub is_announced: bool,
}

impl Side {
    /// Someone who appears in an area has yet to enter it. Someone who appears beyond a line has not
    /// crossed it.
    pub fn new(shape: &Shape, first: FootPosition) -> Self {
        Self {
            is_inside: !shape.is_area() && first.depth(shape) > 0.0,
            since: first.time,
            tentative: None,
            is_announced: false,
        }
    }

    /// Follows one step, and returns any change of side that now counts.
    pub fn step(&mut self, shape: &Shape, from: FootPosition, to: FootPosition) -> Option<Change> {
        let depth = to.depth(shape);
        if (depth > 0.0) == self.is_inside {
            self.tentative = None;
            return None;
        }
        let change = *self.tentative.get_or_insert_with(|| {
            let earlier = from.depth(shape);
            let has_passed = (earlier > 0.0) != (depth > 0.0);
            let share = if has_passed {
                earlier / (earlier - depth)
            } else {
                0.0
            };
            Change {
                time: (from.time).shifted(share * to.time.seconds_since(from.time) as f32),
                is_crossing: has_passed && shape.is_crossed_by([from.feet, to.feet], to.frame),
            }
        });
        let seconds = to.time.seconds_since(change.time);
        let reaches =
            |(least_depth, least_seconds)| depth.abs() >= least_depth && seconds >= least_seconds;
        let has_entered = shape.is_area() && depth > 0.0 && seconds >= ENTERING_SECONDS;
        (reaches(FAR) || reaches(NEAR) || has_entered).then(|| self.confirm(change))
    }

    /// As a track ends, there is no more time to wait for. People often leave the frame at a door.
    pub fn finish(&mut self, shape: &Shape, last: FootPosition) -> Option<Change> {
        let change = self.tentative?;
        (last.depth(shape).abs() >= NEAR.0).then(|| self.confirm(change))
    }

    fn confirm(&mut self, change: Change) -> Change {
        (self.is_inside, self.since, self.tentative) = (!self.is_inside, change.time, None);
        change
    }
}
