//! The part of a picture in which a floor map has been seen to hold: a convex hull of feet.

use crate::identity::gallery::Spot;

type Point = [f32; 2];

/// The hull's corners, in the order that keeps the inside to the left of each side.
#[derive(Debug, Clone, Default)]
pub struct Region(Vec<Point>);

/// Positive if `point` is to the left of the line from `from` to `to`.
fn turn(from: Point, to: Point, point: Point) -> f32 {
    (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
}

fn squared_distance(from: Point, to: Point, point: Point) -> f32 {
    let side = [to[0] - from[0], to[1] - from[1]];
    let away = [point[0] - from[0], point[1] - from[1]];
    let along = (side[0] * away[0] + side[1] * away[1]) / (side[0].powi(2) + side[1].powi(2));
    let along = along.clamp(0.0, 1.0);
    (away[0] - along * side[0]).powi(2) + (away[1] - along * side[1]).powi(2)
}

impl Region {
    /// By Andrew's monotone chain.
    pub fn around(spots: impl Iterator<Item = Spot>) -> Self {
        let mut points = Vec::from_iter(spots.map(Spot::feet));
        points.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
        points.dedup();
        let mut corners = Vec::new();
        for _ in 0..2 {
            let mut chain = Vec::<Point>::new();
            for &point in &points {
                while matches!(chain[..], [.., from, to] if turn(from, to, point) <= 0.0) {
                    chain.pop();
                }
                chain.push(point);
            }
            chain.pop();
            corners.extend(chain);
            points.reverse();
        }
        Self(corners)
    }

    pub fn corners(&self) -> &[Point] {
        &self.0
    }

    /// Whether someone's feet are inside it, or within this many of their heights of it.
    pub fn reaches(&self, spot: Spot, margin: f32) -> bool {
        let (feet, reach) = (spot.feet(), (margin * spot.height).powi(2));
        let Some(&(mut from)) = self.0.last() else {
            return false;
        };
        let mut inside = self.0.len() > 2;
        for &to in &self.0 {
            if turn(from, to, feet) <= 0.0 {
                inside = false;
                if squared_distance(from, to, feet) <= reach {
                    return true;
                }
            }
            from = to;
        }
        inside
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standing([x, y]: Point) -> Spot {
        Spot {
            x,
            y: y - 50.0,
            width: 40.0,
            height: 100.0,
        }
    }

    #[test]
    fn a_region_holds_its_inside_and_a_margin() {
        let square = [
            [0.0, 0.0],
            [300.0, 0.0],
            [100.0, 90.0],
            [300.0, 300.0],
            [0.0, 300.0],
        ];
        let line = [[0.0, 0.0], [150.0, 0.0], [300.0, 0.0]];
        let [square, line] =
            [&square[..], &line].map(|points| Region::around(points.iter().copied().map(standing)));
        assert!(square.reaches(standing([250.0, 100.0]), 0.0));
        assert!(square.reaches(standing([340.0, 100.0]), 0.5));
        assert!(!square.reaches(standing([340.0, 340.0]), 0.5));
        assert!(line.reaches(standing([100.0, -40.0]), 0.5));
        assert!(!line.reaches(standing([400.0, 0.0]), 0.5));
    }
}
