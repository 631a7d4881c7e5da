//! What one camera does to embeddings, and how to undo it.
//!
//! A camera shifts every embedding by its mean, and stretches them along a few axes of light and
//! background. Correcting subtracts the mean, and then multiplies by r (S + rI)^-1, with the scatter
//! S kept only as its [`AXES`] leading eigenvectors. Both corrections grow with the people seen.
//! The numbers are those that ranked pairs of training tracks best, on sites of 12 to 400 people.

use ndarray::{Array2, ArrayView2};

use super::vector::{add_scaled, normalise, scale};
use crate::linalg::symmetric_eigen;
use crate::simd::{add_rows, dot, mat_vec};

const AXES: usize = 32;
/// A camera's mean is shrunk towards its zone's, with the weight of this many people.
const PRIOR_PEOPLE: f32 = 5.0;
/// The r above is the scatter of this many people, plus this share of the whole scatter.
const RIDGE_PEOPLE: f32 = 2.0;
const RIDGE_SHARE: f32 = 0.01;
/// A look fades over this many people.
const MEMORY: f32 = 500.0;

#[derive(Debug, Clone, Default)]
pub struct Look {
    /// The people seen, fading as more come.
    pub people: f32,
    /// Of their unit vectors. It is empty until there is one.
    pub sum: Vec<f32>,
    /// The summed squared distance from the mean.
    pub scatter: f32,
    /// Unit rows, and the part of the scatter along each.
    pub axes: Vec<f32>,
    pub scatters: Vec<f32>,
}

impl Look {
    /// Takes the camera's mean off a vector.
    pub fn centre(&self, values: &mut [f32], zone_mean: &[f32]) {
        let each = (self.people + PRIOR_PEOPLE).recip();
        add_scaled(values, -each, &self.sum);
        add_scaled(values, -each * PRIOR_PEOPLE, zone_mean);
    }

    /// Shrinks a centred vector along the axes.
    pub fn whiten(&self, values: &mut [f32]) {
        let mut along = vec![0.0; self.scatters.len()];
        mat_vec(&self.axes, values, &mut along);
        let ridge = self.scatter * (RIDGE_SHARE + RIDGE_PEOPLE / self.people);
        for (along, scatter) in along.iter_mut().zip(&self.scatters) {
            *along = -*along * scatter / (scatter + ridge);
        }
        add_rows(values, &along, &self.axes);
    }

    /// Takes in unit vectors, each of another person. There must be one at least.
    pub fn learn(&mut self, units: &[Vec<f32>]) {
        let dimensions = units[0].len();
        let fade = (-(units.len() as f32) / MEMORY).exp();
        self.people *= fade;
        self.scatter *= fade;
        self.sum.resize(dimensions, 0.0);
        scale(&mut self.sum, fade);

        // The old axes and the new residuals, as rows whose outer products sum to the scatter.
        let mut rows = Vec::new();
        for (axis, scatter) in self.axes.chunks(dimensions).zip(&self.scatters) {
            rows.extend(axis.iter().map(|value| value * (fade * scatter).sqrt()));
        }
        for unit in units {
            if self.people > 0.0 {
                // Welford's update.
                let mut residual = unit.clone();
                add_scaled(&mut residual, -1.0 / self.people, &self.sum);
                scale(&mut residual, (self.people / (self.people + 1.0)).sqrt());
                self.scatter += dot(&residual, &residual);
                rows.extend(residual);
            }
            add_scaled(&mut self.sum, 1.0, unit);
            self.people += 1.0;
        }
        self.keep_leading_axes(&rows, dimensions);
    }

    fn keep_leading_axes(&mut self, rows: &[f32], dimensions: usize) {
        let count = rows.len() / dimensions;
        let mut gram = vec![0.0; count * count];
        for (row, products) in rows.chunks(dimensions).zip(gram.chunks_mut(count.max(1))) {
            mat_vec(rows, row, products);
        }
        let gram = ArrayView2::from_shape((count, count), &gram).expect("square");
        let gram: Array2<f64> = gram.mapv(f64::from);
        // Should the solver fail, the old axes serve until the next update.
        let Ok(eigen) = symmetric_eigen(gram.view()) else {
            return;
        };
        // Anything smaller is the rounding of the directions.
        let eigen = eigen.above(1e-4).leading(AXES);
        self.scatters = eigen.values.iter().map(|&value| value as f32).collect();
        self.axes = vec![0.0; self.scatters.len() * dimensions];
        let axes = self.axes.chunks_mut(dimensions);
        for (axis, mix) in axes.zip(eigen.vectors.columns()) {
            add_rows(
                axis,
                &Vec::from_iter(mix.iter().map(|&weight| weight as f32)),
                rows,
            );
            normalise(axis);
        }
    }
}
