//! Lines and areas in a camera's frame.

/// An `x` and a `y`, from the frame's top left.
pub type Point = [f32; 2];

/// A line or an area. No line has the id of an area.
#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub id: String,
    pub shape: Shape,
}

/// Its points are in shares of the frame's width and height.
#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    Line {
        from: Point,
        to: Point,
        inside: Point,
    },
    Area {
        corners: Vec<Point>,
    },
}

fn in_pixels([x, y]: Point, (width, height): (u32, u32)) -> Point {
    [x * width as f32, y * height as f32]
}

pub(super) fn distance(a: Point, b: Point) -> f32 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// The cross product, whose sign says on which side of the line from `from` to `to` a point lies.
fn turn(from: Point, to: Point, point: Point) -> f32 {
    (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
}

fn distance_to_segment(from: Point, to: Point, point: Point) -> f32 {
    let side = [to[0] - from[0], to[1] - from[1]];
    let along = side[0] * (point[0] - from[0]) + side[1] * (point[1] - from[1]);
    let share = (along / distance(from, to).powi(2).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
    distance(
        [from[0] + share * side[0], from[1] + share * side[1]],
        point,
    )
}

fn sides(corners: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    let next = corners.iter().cycle().skip(1);
    corners.iter().copied().zip(next.copied())
}

/// By the even-odd rule.
pub fn polygon_contains(corners: &[Point], [x, y]: Point) -> bool {
    let crosses = |&([x1, y1], [x2, y2]): &(Point, Point)| {
        (y1 > y) != (y2 > y) && x < x1 + (y - y1) / (y2 - y1) * (x2 - x1)
    };
    sides(corners).filter(crosses).count() % 2 == 1
}

fn is_on_frame_edge(from: Point, to: Point) -> bool {
    (0..2).any(|axis| from[axis] == to[axis] && [0.0, 1.0].contains(&from[axis]))
}

impl Shape {
    pub fn is_area(&self) -> bool {
        matches!(self, Self::Area { .. })
    }

    /// How many pixels a point lies inside, or outside if it is negative. A line counts as endless
    /// here. An area's side along the frame's edge is ignored, since no one is seen beyond it.
    pub(super) fn depth(&self, point: Point, size: (u32, u32)) -> f32 {
        match self {
            Self::Line { from, to, inside } => {
                let [from, to, inside] = [*from, *to, *inside].map(|share| in_pixels(share, size));
                turn(from, to, inside).signum() * turn(from, to, point) / distance(from, to)
            }
            Self::Area { corners } => {
                let nearest = sides(corners)
                    .filter(|&(from, to)| !is_on_frame_edge(from, to))
                    .map(|(from, to)| {
                        distance_to_segment(in_pixels(from, size), in_pixels(to, size), point)
                    })
                    .fold(size.0.max(size.1) as f32, f32::min);
                let share = [point[0] / size.0 as f32, point[1] / size.1 as f32];
                match polygon_contains(corners, share) {
                    true => nearest,
                    false => -nearest,
                }
            }
        }
    }

    /// Whether a step that changes side goes between a line's two ends, and not around one.
    pub(super) fn is_crossed_by(&self, [start, end]: [Point; 2], size: (u32, u32)) -> bool {
        match self {
            Self::Line { from, to, .. } => {
                let [from, to] = [*from, *to].map(|share| in_pixels(share, size));
                turn(start, end, from) * turn(start, end, to) <= 0.0
            }
            Self::Area { .. } => true,
        }
    }
}
