//! A floor that two cameras both look at, and the ways that people take across it.
//!
//! Lengths are in metres. `x` runs from the entrance to the far end, `y` across, and `z` up. Each
//! camera is a pinhole, so feet in one picture give feet in the other through a homography.

use rand::RngExt;

use super::Rng;
use crate::domain::BoundingBox;

const HALF_LENGTH: f64 = 6.0;
const HALF_WIDTH: f64 = 3.0;
/// Metres a second, on average.
const PACE: f64 = 1.5;
/// The frame's width and height, and the focal length, in pixels.
const FRAME: [f64; 2] = [960.0, 540.0];
const FOCAL_LENGTH: f64 = 800.0;
/// A box's width, and how far a detector may misplace each side, in heights of the person.
const BOX_WIDTH: f64 = 0.4;
const BOX_ERROR: f64 = 0.02;

/// They face each other from opposite sides, and each misses the far end of the floor.
pub const VIEWPOINTS: [Viewpoint; 2] = [
    Viewpoint {
        eye: [-3.0, -8.5, 3.4],
        target: [-1.8, 0.0, 0.8],
    },
    Viewpoint {
        eye: [4.5, 8.0, 4.0],
        target: [2.4, 0.0, 0.8],
    },
];

type Vector = [f64; 3];

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn minus(a: Vector, b: Vector) -> Vector {
    [0, 1, 2].map(|axis| a[axis] - b[axis])
}

fn cross(a: Vector, b: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i])
}

fn unit(vector: Vector) -> Vector {
    vector.map(|value| value / dot(vector, vector).sqrt())
}

/// One person's way across: a quadratic Bézier curve between two doors.
pub struct Crossing {
    points: [Vector; 3],
    pub seconds: f64,
}

impl Crossing {
    /// `slowness` is the time that the person takes, against the usual.
    pub fn new(inward: bool, slowness: f64, rng: &mut Rng) -> Self {
        let end = if inward { HALF_LENGTH } else { -HALF_LENGTH };
        let mut across = |reach: f64| rng.random_range(-reach..reach);
        // The curve goes only half way to its middle point.
        let bend = [across(HALF_LENGTH / 2.0), across(1.5 * HALF_WIDTH), 0.0];
        let [start, finish] = [-end, end].map(|x| [x, across(HALF_WIDTH), 0.0]);
        Self {
            points: [start, bend, finish],
            seconds: 2.0 * HALF_LENGTH / PACE * slowness,
        }
    }

    /// Where their feet are after this many seconds, and the direction in which they go.
    fn at(&self, seconds: f64) -> (Vector, Vector) {
        let share = seconds / self.seconds;
        let mix = |a: Vector, b: Vector| [0, 1, 2].map(|i| a[i] + share * (b[i] - a[i]));
        let [start, bend, finish] = self.points;
        let (behind, ahead) = (mix(start, bend), mix(bend, finish));
        (mix(behind, ahead), minus(ahead, behind))
    }
}

/// Where a camera hangs, and the point in the middle of its picture.
pub struct Viewpoint {
    eye: Vector,
    target: Vector,
}

/// A person as one camera sees them.
pub struct Seen {
    pub position: BoundingBox,
    /// In radians: 0 is towards the camera, and a quarter turn is to the right.
    pub heading: f32,
}

impl Viewpoint {
    /// Someone of this height, this many seconds into a crossing, if all of them is in the frame.
    pub fn see(&self, way: &Crossing, seconds: f64, height: f64, rng: &mut Rng) -> Option<Seen> {
        let forward = unit(minus(self.target, self.eye));
        let right = unit(cross(forward, [0.0, 0.0, 1.0]));
        let down = cross(forward, right);
        let project = |point: Vector| {
            let ray = minus(point, self.eye);
            let scale = FOCAL_LENGTH / dot(ray, forward);
            [
                FRAME[0] / 2.0 + scale * dot(ray, right),
                FRAME[1] / 2.0 + scale * dot(ray, down),
            ]
        };
        let (feet, direction) = way.at(seconds);
        let ([middle, bottom], [_, top]) = (project(feet), project([feet[0], feet[1], height]));
        let (tall, half_width) = (bottom - top, (bottom - top) * BOX_WIDTH / 2.0);
        let sides = [middle - half_width, top, middle + half_width, bottom];
        if sides[0] < 0.0 || top < 0.0 || sides[2] > FRAME[0] || bottom > FRAME[1] {
            return None;
        }
        let sides = sides.map(|side| side + tall * rng.random_range(-BOX_ERROR..BOX_ERROR));
        Some(Seen {
            position: BoundingBox::from_corners(sides)?,
            heading: dot(direction, right).atan2(-dot(direction, forward)) as f32,
        })
    }
}
