//! Direct LDA: whiten the between-class scatter within its range, then diagonalise the
//! within-class scatter there and scale each direction by its inverse root.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::{Classes, FitError, Samples, Settings};
use crate::linalg::{product, symmetric_eigen};

/// Between-class eigenvalues below this share of the largest count as zero.
const ZERO: f64 = 1e-10;
/// No within-class eigenvalue counts for less than this share of their mean.
const FLOOR: f64 = 0.01;

/// The factors of two scatter matrices: Sb = `between`' `between`, and likewise Sw.
pub struct Scatters {
    pub between: Array2<f64>,
    pub within: Array2<f64>,
}

impl Scatters {
    /// The scatters of n x m points.
    pub fn of(points: ArrayView2<f64>, classes: &Classes) -> Self {
        let (means, shares) = (classes.means(points), classes.shares());
        Self {
            between: (&means - shares.dot(&means)) * shares.mapv(f64::sqrt).insert_axis(Axis(1)),
            within: classes.residuals(points) / (points.nrows() as f64).sqrt(),
        }
    }

    /// Up to c - 1 discriminant directions as columns, from the least within-class scatter up.
    pub fn directions(&self) -> Result<Array2<f64>, FitError> {
        let range = symmetric_eigen(product(self.between.view(), self.between.t()).view())?;
        let floor = ZERO * range.values[0].max(ZERO * self.within.pow2().sum());
        let range = range.above(floor);
        if range.values.is_empty() {
            return Err(FitError::NoDifference);
        }
        let whiten = product(self.between.t(), range.scaled(-1.0).view());
        let residuals = product(self.within.view(), whiten.view());
        let mut within = symmetric_eigen(product(residuals.t(), residuals.view()).view())?;
        let floor = (FLOOR * within.values.sum() / within.values.len() as f64).max(ZERO);
        within.values.mapv_inplace(|value| value.max(floor));
        Ok(product(
            whiten.view(),
            within.scaled(-0.5).slice(s![.., ..;-1]),
        ))
    }
}

/// Direct LDA on the descriptors themselves, in dual form.
pub fn fit(samples: &Samples, settings: &Settings) -> Result<Array2<f64>, FitError> {
    let span = samples.span()?;
    let directions = Scatters::of(span.scaled(0.5).view(), samples.classes()).directions()?;
    let kept = remaining(directions.ncols(), settings.dropped.unwrap_or(0))?;
    let kept = kept.min(settings.dimensions.unwrap_or(kept));
    Ok(product(
        span.scaled(-0.5).view(),
        directions.slice(s![.., ..kept]),
    ))
}

/// How many directions are left, if any are.
pub fn remaining(directions: usize, dropped: usize) -> Result<usize, FitError> {
    let left = directions.checked_sub(dropped).filter(|left| *left > 0);
    left.ok_or(FitError::DropsTooMany {
        dropped,
        directions,
    })
}
