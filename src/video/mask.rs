//! The parts of a camera's view in which no one is looked for.

use crate::presence::polygon_contains;

/// Polygons, whose corners are in shares of the frame's width and height.
#[derive(Debug, Clone, Default)]
pub struct Mask(pub Vec<Vec<[f32; 2]>>);

/// Points are kept this far inside the frame, so that one on its edge is within a polygon that
/// reaches the edge.
const INSET: f32 = 1e-4;

impl Mask {
    pub fn covers(&self, point: [f32; 2]) -> bool {
        let point = point.map(|share| share.clamp(INSET, 1.0 - INSET));
        self.0
            .iter()
            .any(|corners| polygon_contains(corners, point))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_polygon_may_be_hollow_on_one_side_and_reach_the_edge() {
        let notched = vec![[0.0, 0.0], [0.5, 0.5], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
        let mask = Mask(vec![notched]);
        let points = [[0.5, 0.2], [0.1, 0.2], [0.5, 0.6], [1.0, 1.0]];
        assert_eq!(
            points.map(|point| mask.covers(point)),
            [false, true, true, true]
        );
        assert!(!Mask::default().covers([0.5, 0.5]));
    }
}
