//! Training samples, and the way between descriptor space and their Gram matrix.
//!
//! A direction in descriptor space is written as a mix of the samples, w = X'a. The n coefficients
//! a are its *dual* form. When they sum to zero, w lies in the span of the centred samples.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip, s};
use rayon::prelude::*;

use super::{Classes, FitError, LinearStage};
use crate::linalg::{Eigen, product_f32, symmetric_eigen};

/// Descriptor values that are centred and multiplied at once, in f32. Sums over blocks are f64.
const BLOCK_COLUMNS: usize = 2048;
/// Rows of the Gram matrix that one thread fills at once.
const BLOCK_ROWS: usize = 256;

/// n descriptors with their people and cameras. Methods fitted to the same value share its Gram
/// matrix, which takes 8 n^2 bytes.
pub struct Samples<'a> {
    rows: ArrayView2<'a, f32>,
    classes: Classes,
    cameras: Classes,
    mean: Array1<f32>,
    gram: OnceLock<Array2<f64>>,
}

impl<'a> Samples<'a> {
    /// Takes one descriptor a row. A sample whose camera is unknown should be given its own.
    pub fn new(rows: ArrayView2<'a, f32>, people: Classes, cameras: Classes) -> Self {
        assert_eq!(rows.nrows(), people.labels().len(), "one person a row");
        assert_eq!(rows.nrows(), cameras.labels().len(), "one camera a row");
        let mut sum = Array1::<f64>::zeros(rows.ncols());
        for row in rows.outer_iter() {
            sum.zip_mut_with(&row, |sum, &value| *sum += f64::from(value));
        }
        Self {
            rows,
            classes: people,
            cameras,
            mean: sum.mapv(|sum| (sum / rows.nrows().max(1) as f64) as f32),
            gram: OnceLock::new(),
        }
    }

    pub(super) fn rows(&self) -> ArrayView2<'a, f32> {
        self.rows
    }

    pub(super) fn classes(&self) -> &Classes {
        &self.classes
    }

    pub(super) fn cameras(&self) -> &Classes {
        &self.cameras
    }

    /// Refuses samples that hold nothing to learn.
    pub(super) fn check(&self, needs_repeats: bool) -> Result<(), FitError> {
        let people = self.classes.count();
        if people < 2 {
            Err(FitError::TooFewPeople { people })
        } else if needs_repeats && people == self.rows.nrows() {
            Err(FitError::NoRepeats)
        } else if self.gram().diag().sum() == 0.0 {
            Err(FitError::NoDifference)
        } else {
            Ok(())
        }
    }

    /// The centred samples, a block of columns at a time, each with its first column's index.
    fn centred_blocks(&self) -> impl Iterator<Item = (usize, Array2<f32>)> {
        let length = self.rows.ncols();
        (0..length).step_by(BLOCK_COLUMNS).map(move |start| {
            let end = length.min(start + BLOCK_COLUMNS);
            let block = &self.rows.slice(s![.., start..end]) - &self.mean.slice(s![start..end]);
            (start, block)
        })
    }

    /// Inner products of the centred samples, computed on first use.
    pub fn gram(&self) -> &Array2<f64> {
        self.gram.get_or_init(|| {
            let size = self.rows.nrows();
            let mut gram = Array2::<f64>::zeros((size, size));
            for (_, block) in self.centred_blocks() {
                let bands = gram.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).enumerate();
                bands.rev().par_bridge().for_each(|(index, mut band)| {
                    let (top, end) = (index * BLOCK_ROWS, index * BLOCK_ROWS + band.nrows());
                    let (left, right) = (s![top..end, ..], s![..end, ..]);
                    let part = product_f32(block.slice(left), block.slice(right).t());
                    (band.slice_mut(s![.., ..end]))
                        .zip_mut_with(&part, |sum, &value| *sum += f64::from(value));
                });
            }
            for row in 0..size {
                for column in 0..row {
                    gram[[column, row]] = gram[[row, column]];
                }
            }
            gram
        })
    }

    /// Inner products of the samples as they are.
    pub(super) fn uncentred_gram(&self) -> Array2<f64> {
        let mean = self.mean.mapv(f64::from);
        let half = mean.dot(&mean) / 2.0;
        let shifts = (self.rows).map_axis(Axis(1), |row| row.mapv(f64::from).dot(&mean) - half);
        self.gram() + &shifts + shifts.view().insert_axis(Axis(1))
    }

    /// The Gram matrix's eigenpairs above its rounding error. `scaled(0.5)` gives the samples'
    /// coordinates on their principal axes, and `scaled(-0.5)` those axes in dual form.
    pub(super) fn span(&self) -> Result<Eigen, FitError> {
        let gram = self.gram().view();
        Ok(symmetric_eigen(gram)?.above(noise_floor(gram)))
    }

    /// The stage that projects onto n x k dual directions and puts the training mean at zero.
    pub(super) fn linear_stage(&self, dual: ArrayView2<f64>) -> LinearStage {
        let sums = dual.sum_axis(Axis(0)).mapv(|sum| sum as f32);
        let dual = dual.mapv(|value| value as f32);
        let mut weights = Array2::zeros((self.rows.ncols(), dual.ncols()));
        for (start, block) in self.centred_blocks() {
            (weights.slice_mut(s![start..start + block.ncols(), ..]))
                .assign(&product_f32(block.t(), dual.view()));
        }
        let mut offset = Array1::<f64>::zeros(dual.ncols());
        for (row, &mean) in weights.outer_iter_mut().zip(&self.mean) {
            (Zip::from(row).and(&sums).and(&mut offset)).for_each(|weight, sum, offset| {
                *weight += mean * sum;
                *offset += f64::from(mean * *weight);
            });
        }
        LinearStage {
            weights,
            offset: offset.mapv(|value| value as f32),
        }
    }
}

/// Eigenvalues of a Gram matrix below this are rounding error, since its entries are f32 products.
pub(super) fn noise_floor(gram: ArrayView2<f64>) -> f64 {
    16.0 * f64::from(f32::EPSILON) * gram.diag().sum() / (gram.nrows() as f64).sqrt()
}

/// Turns the inner products of some points into those of the points less their weighted mean.
pub(super) fn centre(gram: ArrayView2<f64>, shares: &Array1<f64>) -> Array2<f64> {
    let means = gram.dot(shares);
    let shifts = &means - means.dot(shares) / 2.0;
    &gram - &shifts - shifts.view().insert_axis(Axis(1))
}

/// The squared distances between points with these inner products.
pub(super) fn distances_from(gram: ArrayView2<f64>) -> Array2<f64> {
    let lengths = gram.diag();
    (&gram * -2.0 + lengths + lengths.insert_axis(Axis(1))).mapv_into(|value| value.max(0.0))
}
