//! What one camera does to embeddings, and how to undo it.
//!
//! A camera shifts every embedding by its mean, and stretches them along a few axes of light and
//! background. Correcting subtracts the mean and shrinks those axes: whitening by (C + rI)^(-1/2),
//! with the covariance C kept only as its [`AXES`] leading eigenvectors. Both corrections start
//! from none and grow with the number of people seen.

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::vector::{add_scaled, normalise};
use crate::linalg::symmetric_eigen;
use crate::simd::{dot, mat_vec};

const AXES: usize = 32;
/// The mean is shrunk towards zero as if by this many more people.
const PRIOR_PEOPLE: f32 = 3.0;
/// The r above, in mean eigenvalues, once there are many more people than dimensions.
const RIDGE: f32 = 1.5;
/// People in their own clothes scatter by more than this each, even dark ones under a colour cast.
const VARIED: f32 = 0.2;
/// They are taken to, as if by this many more people.
const PRIOR_VARIETY: f32 = 0.3;
/// A look fades over this many people.
const MEMORY: f32 = 500.0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Look {
    /// The people seen, fading as more come.
    people: f32,
    sum: Vec<f32>,
    /// The summed squared distance from the mean.
    scatter: f32,
    /// Unit rows, and the part of the scatter along each.
    axes: Vec<f32>,
    scatters: Vec<f32>,
}

impl Look {
    pub fn people(&self) -> f32 {
        self.people
    }

    /// Falls from 1 towards 0 where the people seen all look alike, as in one uniform.
    pub fn variety(&self) -> f32 {
        let differences = (self.people - 1.0).max(0.0);
        let scatter = (self.scatter + PRIOR_VARIETY * VARIED) / (differences + PRIOR_VARIETY);
        (scatter / VARIED).min(1.0)
    }

    /// Takes the mean off a unit vector, leaving it at unit length.
    pub fn centre(&self, unit: &mut [f32]) {
        add_scaled(unit, -1.0 / (self.people + PRIOR_PEOPLE), &self.sum);
        normalise(unit);
    }

    /// Shrinks a centred vector along the axes, leaving it at unit length.
    pub fn whiten(&self, unit: &mut [f32]) {
        let mut along = vec![0.0; self.scatters.len()];
        mat_vec(&self.axes, unit, &mut along);
        let dimensions = unit.len() as f32;
        let ridge = RIDGE * self.scatter / dimensions * (1.0 + dimensions / self.people);
        for ((axis, along), scatter) in self.axes.chunks(unit.len()).zip(along).zip(&self.scatters)
        {
            add_scaled(
                unit,
                along * ((ridge / (scatter + ridge)).sqrt() - 1.0),
                axis,
            );
        }
        normalise(unit);
    }

    /// Takes a person's unit vector into the mean alone.
    pub fn shift(&mut self, unit: &[f32]) {
        self.sum.resize(unit.len(), 0.0);
        add_scaled(&mut self.sum, 1.0, unit);
        self.people += 1.0;
    }

    /// Takes in unit vectors, each of another person.
    pub fn learn(&mut self, units: Vec<Vec<f32>>) {
        let Some(dimensions) = units.first().map(Vec::len) else {
            return;
        };
        let fade = (-(units.len() as f32) / MEMORY).exp();
        self.people *= fade;
        self.scatter *= fade;
        self.sum.iter_mut().for_each(|sum| *sum *= fade);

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
                let share = self.people / (self.people + 1.0);
                self.scatter += share * dot(&residual, &residual);
                rows.extend(residual.iter().map(|value| value * share.sqrt()));
            }
            self.shift(&unit);
        }
        self.keep_leading_axes(&rows, dimensions);
    }

    fn keep_leading_axes(&mut self, rows: &[f32], dimensions: usize) {
        let count = rows.len() / dimensions;
        let mut gram = vec![0.0; count * count];
        for (row, products) in rows.chunks(dimensions).zip(gram.chunks_mut(count.max(1))) {
            mat_vec(rows, row, products);
        }
        let gram: Array2<f64> = ArrayView2::from_shape((count, count), &gram)
            .expect("square")
            .mapv(f64::from);
        // Should the solver fail, the old axes serve until the next update.
        let Ok(eigen) = symmetric_eigen(gram.view()) else {
            return;
        };
        let eigen = eigen.above(1e-4).leading(AXES);
        self.scatters = eigen.values.iter().map(|&value| value as f32).collect();
        self.axes = vec![0.0; self.scatters.len() * dimensions];
        for (axis, mix) in self
            .axes
            .chunks_mut(dimensions)
            .zip(eigen.vectors.columns())
        {
            for (row, &share) in rows.chunks(dimensions).zip(mix) {
                add_scaled(axis, share as f32, row);
            }
            normalise(axis);
        }
    }
}
