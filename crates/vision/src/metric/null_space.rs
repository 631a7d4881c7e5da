//! The null Foley-Sammon transform, exact or relaxed, from a Gram matrix.
//!
//! Let M hold the c centred class means, each times the root of its class's size, and R the n
//! within-class residuals, one a row, so that Sb = M'M and Sw = R'R. By Woodbury's identity,
//!
//! ```text
//! P = r (Sw + rI)^-1 = I - R' (RR' + rI)^-1 R
//! ```
//!
//! and as r goes to 0, P becomes the projector onto the null space of Sw. With M P M' = V L V', the
//! directions are W = P M' V L^-1/2. They satisfy W' (I + Sw / r) W = I, so the exact ones are
//! orthonormal. They are the principal axes of the class points, so the leading ones can stand for
//! all. The relaxed form costs one n x n Cholesky factor, and the exact form one n x n eigenproblem.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::samples::{centre, noise_floor};
use super::{Classes, FitError};
use crate::linalg::{product, solve_positive, symmetric_eigen};

/// k discriminant directions.
pub struct NullSpace {
    /// The directions in dual form, n x k. Each column sums to zero.
    pub dual: Array2<f64>,
    /// Where the class means fall, c x k, with the samples' mean at zero.
    pub points: Array2<f64>,
}

/// Finds at most `dimensions` directions for samples with this centred Gram matrix. r is
/// `relaxation` times the mean squared residual of the samples that are not alone in their class.
pub fn fit(
    gram: ArrayView2<f64>,
    classes: &Classes,
    relaxation: f64,
    dimensions: usize,
) -> Result<NullSpace, FitError> {
    let (crops, shares, floor) = (gram.nrows(), classes.shares(), noise_floor(gram));
    let mean_by_sample = classes.means(gram);
    let mean_by_mean = classes.means(mean_by_sample.t());
    let residual_by_mean = classes.residuals(mean_by_sample.t());

    let mut within = gram.to_owned();
    for (mut row, (sample, &own)) in
        (within.outer_iter_mut()).zip(classes.labels().iter().enumerate())
    {
        row -= &mean_by_sample.row(own);
        for (entry, &other) in row.iter_mut().zip(classes.labels()) {
            *entry -= residual_by_mean[[sample, other]];
        }
    }
    let repeated: usize = classes.sizes().iter().filter(|&&size| size > 1).sum();
    let ridge = relaxation * within.diag().sum() / repeated.max(1) as f64;
    let explained = if ridge > floor {
        within.diag_mut().mapv_inplace(|value| value + ridge);
        solve_positive(within, residual_by_mean.view())?
    } else {
        let root = symmetric_eigen(within.view())?.above(floor).scaled(-0.5);
        product(
            root.view(),
            product(root.t(), residual_by_mean.view()).view(),
        )
    };

    let between = &mean_by_mean - product(residual_by_mean.t(), explained.view());
    let sizes = Array1::from_iter(classes.sizes().iter().map(|&size| size as f64));
    let roots = sizes.sqrt().insert_axis(Axis(1));
    let axes = symmetric_eigen((centre(between.view(), &shares) * &roots * roots.t()).view())?;
    let axes = axes.above(floor).leading(dimensions);
    if axes.values.is_empty() {
        let spread = centre(mean_by_mean.view(), &shares).diag().sum();
        return Err(if spread > floor {
            FitError::NoNullSpace { crops }
        } else {
            FitError::NoDifference
        });
    }
    let mix = axes.scaled(-0.5) * &roots;
    let of_means = (&mix / &sizes.insert_axis(Axis(1))).select(Axis(0), classes.labels());
    let dual = of_means - classes.residuals(product(explained.view(), mix.view()).view());
    let points = product(mean_by_sample.view(), dual.view());
    Ok(NullSpace { dual, points })
}
