//! The homography between two views of one floor, and how to fit it.
//!
//! For feet at a = (x, y, 1) in the first picture and b in the second, H a = w b. A box's height is
//! nearly inverse to its depth, so H is scaled to make w the first box's height over the second's.
//! That gives a third equation for each pair of boxes, which makes the fit linear and lets two short
//! walks determine it. The clock offset is a tenth unknown, through the second box's velocity.
//!
//! Errors are Sampson distances (Hartley and Zisserman, Multiple View Geometry, section 4.2.6): how
//! far the two pairs of feet must move in all to agree, in heights of their own boxes.

use ndarray::{Array2, aview1};

use crate::identity::gallery::Spot;
use crate::linalg::solve_positive;

/// The nine entries of H, and the change to the clock offset.
const UNKNOWNS: usize = 10;
/// An error of a tenth in the ratio of heights counts like one of 0.03 heights in the feet.
const HEIGHT_WEIGHT: f64 = 0.3;
/// Steep views bend the rule about heights. So a refit takes only this share of each ratio from the
/// boxes, and the rest from the fit before.
const HEIGHT_SHARE: f32 = 0.25;
/// An error of this many heights halves a correspondence's weight in a refit.
const OUTLIER: f32 = 0.1;
/// These keep the equations solvable when all walks lie on one line, at one speed.
const RIDGE: f64 = 1e-6;
const OFFSET_RIDGE: f64 = 0.01;

/// Row by row, for positions in pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Homography(pub [[f32; 3]; 3]);

/// How two cameras relate in space and in time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Alignment {
    pub homography: Homography,
    /// The seconds by which the second camera's clock is ahead of the first's.
    pub offset: f32,
}

/// One person at one instant, as each camera saw them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Correspondence {
    pub spots: [Spot; 2],
    /// Of the feet in the second picture, in pixels a second.
    pub velocity: [f32; 2],
    /// The clock offset by which the two boxes were paired.
    pub offset: f32,
}

impl Correspondence {
    /// The boxes as they would have been paired by another offset.
    pub fn spots_at(&self, offset: f32) -> [Spot; 2] {
        let [first, mut second] = self.spots;
        second.x += self.velocity[0] * (offset - self.offset);
        second.y += self.velocity[1] * (offset - self.offset);
        [first, second]
    }
}

impl Homography {
    fn apply(&self, [x, y]: [f32; 2]) -> [f32; 3] {
        self.0.map(|row| row[0] * x + row[1] * y + row[2])
    }

    /// The box that someone in the first picture would have in the second, unless they are behind
    /// the second camera.
    pub fn project(&self, spot: Spot) -> Option<Spot> {
        let [x, y, w] = self.apply(spot.feet());
        let (width, height) = (spot.width / w, spot.height / w);
        (w > 0.0).then(|| Spot {
            x: x / w,
            y: y / w - height / 2.0,
            width,
            height,
        })
    }

    pub fn inverse(&self) -> Self {
        let h = self.0.map(|row| row.map(f64::from));
        let cofactor = |row: usize, column: usize| {
            let at = |down: usize, across: usize| h[(row + down) % 3][(column + across) % 3];
            at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1)
        };
        let determinant: f64 = (0..3)
            .map(|column| h[0][column] * cofactor(0, column))
            .sum();
        let entry = |row, column| (cofactor(column, row) / determinant) as f32;
        Self([0, 1, 2].map(|row| [0, 1, 2].map(|column| entry(row, column))))
    }

    /// The residual of H a = w b, and its covariance (xx, xy, yy) if each pair of feet is uncertain
    /// by its box's height.
    fn residual(&self, [first, second]: [Spot; 2]) -> ([f32; 2], [f32; 3]) {
        let (h, image, feet) = (&self.0, self.apply(first.feet()), second.feet());
        let slope = |row: usize| {
            [0, 1].map(|column| first.height * (h[row][column] - feet[row] * h[2][column]))
        };
        let (across, down, own) = (slope(0), slope(1), (second.height * image[2]).powi(2));
        let dot = |a: [f32; 2], b: [f32; 2]| a[0] * b[0] + a[1] * b[1];
        (
            [0, 1].map(|axis| image[axis] - feet[axis] * image[2]),
            [
                dot(across, across) + own,
                dot(across, down),
                dot(down, down) + own,
            ],
        )
    }

    /// The Sampson distance, up to 10 heights.
    pub fn error(&self, spots: [Spot; 2]) -> f32 {
        let ([x, y], [xx, xy, yy]) = self.residual(spots);
        let squared = (x * x * yy - 2.0 * x * y * xy + y * y * xx) / (xx * yy - xy * xy);
        // `min` also replaces the NaN of a degenerate homography.
        squared.sqrt().min(10.0)
    }
}

impl Alignment {
    /// The same with the cameras exchanged.
    pub fn reversed(&self) -> Self {
        Self {
            homography: self.homography.inverse(),
            offset: -self.offset,
        }
    }

    /// This alignment, followed by one from its second camera to a third.
    pub fn then(&self, next: &Self) -> Self {
        let (a, b) = (self.homography.0, next.homography.0);
        let entry =
            |row: usize, column: usize| (0..3).map(|inner| b[row][inner] * a[inner][column]).sum();
        Self {
            homography: Homography([0, 1, 2].map(|row| [0, 1, 2].map(|column| entry(row, column)))),
            offset: self.offset + next.offset,
        }
    }

    pub fn error(&self, pair: &Correspondence) -> f32 {
        self.homography.error(pair.spots_at(self.offset))
    }

    /// A first fit by least squares, for an offset near the one given.
    pub fn fit(pairs: &[Correspondence], offset: f32) -> Option<Self> {
        let mut equations = Equations::around(pairs, offset)?;
        for pair in pairs {
            let [first, second] = pair.spots;
            let variance = 2.0 * first.height.powi(2);
            equations.add(
                pair,
                first.height / second.height,
                [variance, 0.0, variance],
                1.0,
            );
        }
        equations.solve()
    }

    /// One step of iteratively reweighted least squares, which discounts outliers.
    pub fn refit(&self, pairs: &[Correspondence]) -> Option<Self> {
        let mut equations = Equations::around(pairs, self.offset)?;
        for pair in pairs {
            let spots = pair.spots_at(self.offset);
            let measured = spots[0].height / spots[1].height;
            let fitted = self.homography.apply(spots[0].feet())[2];
            let ratio = HEIGHT_SHARE * measured + (1.0 - HEIGHT_SHARE) * fitted;
            let weight = (1.0 + (self.homography.error(spots) / OUTLIER).powi(2)).recip();
            if ratio > 0.0 {
                equations.add(pair, ratio, self.homography.residual(spots).1, weight);
            }
        }
        equations.solve()
    }
}

/// Normal equations. They measure feet in the first picture from a centre, in typical heights.
struct Equations {
    centre: [f64; 2],
    unit: f64,
    offset: f32,
    left: [[f64; UNKNOWNS]; UNKNOWNS],
    right: [f64; UNKNOWNS],
}

impl Equations {
    fn around(pairs: &[Correspondence], offset: f32) -> Option<Self> {
        let middle = pairs.get(pairs.len() / 2)?.spots[0];
        Some(Self {
            centre: middle.feet().map(f64::from),
            unit: f64::from(middle.height),
            offset,
            left: [[0.0; UNKNOWNS]; UNKNOWNS],
            right: [0.0; UNKNOWNS],
        })
    }

    /// `ratio` is the w expected, and `covariance` is that of the residual.
    fn add(&mut self, pair: &Correspondence, ratio: f32, covariance: [f32; 3], weight: f32) {
        let [first, second] = pair
            .spots_at(self.offset)
            .map(|spot| spot.feet().map(f64::from));
        let [x, y] = [0, 1].map(|axis| (first[axis] - self.centre[axis]) / self.unit);
        let ([u, v], w) = (second, f64::from(ratio));
        let [du, dv] = pair.velocity.map(|speed| f64::from(speed) * w);
        let across = [x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y, -u, -du];
        let down = [0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y, -v, -dv];
        let height = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, x, y, 1.0, 0.0];

        // Taking from the second equation what it shares with the first makes them independent.
        let ([xx, xy, yy], weight) = (covariance.map(f64::from), f64::from(weight));
        let down = std::array::from_fn(|index| down[index] - xy / xx * across[index]);
        self.add_equation(across, 0.0, weight / xx);
        self.add_equation(down, 0.0, weight / (yy - xy * xy / xx));
        self.add_equation(height, w, weight * (HEIGHT_WEIGHT / w).powi(2));
    }

    fn add_equation(&mut self, factors: [f64; UNKNOWNS], value: f64, weight: f64) {
        for ((row, right), factor) in self.left.iter_mut().zip(&mut self.right).zip(factors) {
            for (entry, other) in row.iter_mut().zip(factors) {
                *entry += weight * factor * other;
            }
            *right += weight * factor * value;
        }
    }

    fn solve(self) -> Option<Alignment> {
        let mut left = Array2::from(self.left.to_vec());
        left.diag_mut()
            .mapv_inplace(|value| value * (1.0 + RIDGE) + RIDGE.powi(2));
        left[[UNKNOWNS - 1; 2]] += OFFSET_RIDGE;
        let right = aview1(&self.right).insert_axis(ndarray::Axis(1));
        let solution = solve_positive(left, right).ok()?;
        let row = |row: usize| {
            let [x, y] = [0, 1].map(|column| solution[[3 * row + column, 0]] / self.unit);
            let constant = solution[[3 * row + 2, 0]] - x * self.centre[0] - y * self.centre[1];
            [x, y, constant].map(|entry| entry as f32)
        };
        Some(Alignment {
            homography: Homography([0, 1, 2].map(row)),
            offset: self.offset + solution[[UNKNOWNS - 1, 0]] as f32,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRUE: Homography =
        Homography([[0.3, 1.9, -200.0], [-0.2, 0.7, 400.0], [8e-4, 1e-3, 0.4]]);

    /// Someone who walks in a circle, paired as if the clocks agreed although the second is ahead.
    fn circle(offset: f32) -> Vec<Correspondence> {
        let first = |seconds: f32| Spot {
            x: 500.0 + 300.0 * (0.3 * seconds).cos(),
            y: 300.0 + 100.0 * (0.3 * seconds).sin() + 30.0 * seconds.sin(),
            width: 60.0,
            height: 150.0,
        };
        let second = |seconds: f32| TRUE.project(first(seconds - offset)).unwrap();
        let pair = |step: i32| {
            let seconds = 0.5 * step as f32;
            let [from, to] = [-0.1, 0.1].map(|later| second(seconds + later).feet());
            Correspondence {
                spots: [first(seconds), second(seconds)],
                velocity: [0, 1].map(|axis| (to[axis] - from[axis]) / 0.2),
                offset: 0.0,
            }
        };
        (0..60).map(pair).collect()
    }

    #[test]
    fn the_homography_and_the_clock_offset_are_recovered_despite_outliers() {
        let mut pairs = circle(0.3);
        pairs
            .iter_mut()
            .step_by(10)
            .for_each(|pair| pair.spots[1].x += 150.0);
        let mut found = Alignment::fit(&pairs, 0.0).unwrap();
        for _ in 0..8 {
            found = found.refit(&pairs).unwrap();
        }
        assert!((found.offset - 0.3).abs() < 0.05, "{found:?}");
        for pair in circle(0.0) {
            assert!(found.homography.error(pair.spots) < 0.02);
        }
    }

    #[test]
    fn the_inverse_leads_back() {
        let spot = circle(0.0)[7].spots[0];
        let back = TRUE.inverse().project(TRUE.project(spot).unwrap()).unwrap();
        assert!(back.distance(spot) < 1e-3 && back.resize(spot) < 1e-3);
    }
}
