//! Factorisations by the system's LAPACK.

use ndarray::{Array1, Array2, ArrayView2};
use ndarray_linalg::{CholeskyInto, Diag, Eigh, SolveTriangular, UPLO};

pub fn ascending_eigen(matrix: ArrayView2<f64>) -> Option<(Array1<f64>, Array2<f64>)> {
    matrix.as_standard_layout().eigh(UPLO::Lower).ok()
}

pub fn solve_positive(matrix: Array2<f64>, right: ArrayView2<f64>) -> Option<Array2<f64>> {
    let lower = matrix.cholesky_into(UPLO::Lower).ok()?;
    let right = right.as_standard_layout().into_owned();
    let half = (lower.solve_triangular(UPLO::Lower, Diag::NonUnit, &right)).ok()?;
    let upper = lower.reversed_axes();
    (upper.solve_triangular(UPLO::Upper, Diag::NonUnit, &half)).ok()
}
