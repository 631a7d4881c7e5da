//! A drawn camera that looks at a floor from some height, through a lens that bends straight lines.

use super::rng::Rng;
use crate::identity::Spot;

/// The frame is this many pixels wide.
const WIDTH: f32 = 1000.0;
/// No one is detected who is nearer than this many metres, or shorter than this many pixels, or of whom
/// less than this share is in the frame.
const NEAREST: f32 = 1.0;
const SHORTEST: f32 = 30.0;
const LEAST_VISIBLE: f32 = 0.45;

type Vector = [f32; 3];

pub struct Lens {
    /// In metres, with the third axis up.
    place: Vector,
    /// Unit vectors: right and down in the picture, and straight ahead.
    axes: [Vector; 3],
    focal: f32,
    /// Barrel distortion, as the factor of the squared radius in the division model.
    distortion: f32,
    frame_height: f32,
    /// A box's width over its height, for someone who stands upright in the picture.
    shape: f32,
    /// The seconds by which its clock is ahead.
    pub clock: f32,
}

impl Lens {
    /// A camera beside a floor of this width and depth in metres, aimed at some part of it.
    pub fn draw(floor: [f32; 2], clock_error: f32, rng: &mut Rng) -> Self {
        let bearing = rng.between(0.0, std::f32::consts::TAU);
        let reach = floor.map(|size| size / 2.0 * rng.between(0.8, 1.3) + 1.0);
        let place = [
            floor[0] / 2.0 + reach[0] * bearing.cos(),
            floor[1] / 2.0 + reach[1] * bearing.sin(),
            rng.scale(1.9, 7.0),
        ];
        let aim = floor.map(|size| size * rng.between(0.25, 0.75));
        let (east, north) = (aim[0] - place[0], aim[1] - place[1]);
        let pitch = (place[2] - 0.7).atan2(east.hypot(north));
        let (heading, (sin, cos)) = (north.atan2(east), pitch.sin_cos());
        let (north, east) = heading.sin_cos();
        Self {
            place,
            axes: [
                [north, -east, 0.0],
                [-sin * east, -sin * north, -cos],
                [cos * east, cos * north, -sin],
            ],
            focal: WIDTH * rng.scale(0.5, 1.3),
            distortion: rng.sometimes(0.6, 0.0, 0.25),
            frame_height: WIDTH * rng.between(0.56, 0.8),
            shape: rng.between(0.28, 0.42),
            clock: clock_error * rng.between(-0.5, 0.5),
        }
    }

    fn project(&self, point: Vector) -> Option<[f32; 2]> {
        let along = |axis: Vector| {
            (0..3)
                .map(|index| axis[index] * (point[index] - self.place[index]))
                .sum()
        };
        let [right, down, depth]: Vector = self.axes.map(along);
        let (x, y) = (right / depth, down / depth);
        let squared = x * x + y * y;
        let scale = self.focal / (1.0 + self.distortion * squared);
        // Beyond this radius the model would fold points back into the picture.
        (depth > NEAREST && self.distortion * squared < 1.0)
            .then(|| [WIDTH / 2.0 + scale * x, self.frame_height / 2.0 + scale * y])
    }

    /// The box of someone this many metres tall, as far as it lies in the frame.
    pub fn view(&self, [x, y]: [f32; 2], stature: f32) -> Option<Spot> {
        let (feet, head) = (self.project([x, y, 0.0])?, self.project([x, y, stature])?);
        let height = feet[1] - head[1];
        let half_width = (self.shape * height + 0.5 * (feet[0] - head[0]).abs()) / 2.0;
        let middle = feet[0].midpoint(head[0]);
        let (left, right) = (
            (middle - half_width).max(0.0),
            (middle + half_width).min(WIDTH),
        );
        let (top, bottom) = (head[1].max(0.0), feet[1].min(self.frame_height));
        let visible = (right - left).max(0.0) * (bottom - top) / (2.0 * half_width * height);
        (height >= SHORTEST && visible >= LEAST_VISIBLE).then(|| Spot {
            x: left.midpoint(right),
            y: top.midpoint(bottom),
            width: right - left,
            height: bottom - top,
        })
    }
}
