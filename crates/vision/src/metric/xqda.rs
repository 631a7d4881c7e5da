//! Cross-view quadratic discriminant analysis, in an orthonormal basis of the training span.
//!
//! S_I and S_E are the mean outer products of the differences between two cameras' crops of one
//! person, and of two people. With V'S_I V = I and V'S_E V = L, the paper's metric on the
//! directions with l > 1 is I - L^-1. That is positive, so its root gives an embedding.

use ndarray::{Array2, ArrayView2};

use super::{FitError, Samples};
use crate::linalg::{product, symmetric_eigen};

/// Added to the diagonal of S_I, as in the paper.
const RIDGE: f64 = 0.001;

/// At most `dimensions` directions, in dual form.
pub fn fit(samples: &Samples, dimensions: usize) -> Result<Array2<f64>, FitError> {
    let span = samples.span()?;
    let points = span.scaled(0.5);
    let (people, cameras) = (samples.classes().labels(), samples.cameras().labels());
    let scatter = |same: bool| {
        let paired =
            |i: usize, j: usize| cameras[i] != cameras[j] && (people[i] == people[j]) == same;
        pair_scatter(points.view(), paired).ok_or(FitError::NoCrossCameraPairs)
    };
    let (mut intra, extra) = (scatter(true)?, scatter(false)?);
    intra.diag_mut().mapv_inplace(|value| value + RIDGE);

    let whiten = symmetric_eigen(intra.view())?.scaled(-0.5);
    let whitened = product(whiten.t(), product(extra.view(), whiten.view()).view());
    let ratios = symmetric_eigen(whitened.view())?
        .above(1.0)
        .leading(dimensions);
    if ratios.values.is_empty() {
        return Err(FitError::NoDifference);
    }
    let root = ratios.vectors * ratios.values.mapv(|ratio| (1.0 - 1.0 / ratio).sqrt());
    let directions = product(whiten.view(), root.view());
    Ok(product(span.scaled(-0.5).view(), directions.view()))
}

/// The mean of (a - b)(a - b)' over the paired rows, through the pairing's graph Laplacian.
fn pair_scatter(
    points: ArrayView2<f64>,
    paired: impl Fn(usize, usize) -> bool,
) -> Option<Array2<f64>> {
    let size = points.nrows();
    let mut laplacian = Array2::from_shape_fn((size, size), |(i, j)| -f64::from(paired(i, j)));
    for (index, mut row) in laplacian.outer_iter_mut().enumerate() {
        row[index] = -row.sum();
    }
    let pairs = laplacian.diag().sum() / 2.0;
    (pairs > 0.0).then(|| product(points.t(), product(laplacian.view(), points).view()) / pairs)
}
