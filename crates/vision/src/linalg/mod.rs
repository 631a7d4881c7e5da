//! Dense linear algebra on ndarray arrays. This is the only module that knows a backend.
//!
//! faer multiplies matrices. It also factorises them, unless the feature `lapack` gives that job to
//! ndarray-linalg. No function here is generic, so faer's generics are compiled once. Results do
//! not depend on the number of threads: the backends run on the calling thread, and large products
//! are cut into blocks of a fixed size.

#[cfg(any(test, not(feature = "lapack")))]
mod faer_backend;
#[cfg(feature = "lapack")]
mod lapack_backend;
mod product;

use ndarray::{Array1, Array2, ArrayView2, s};

#[cfg(not(feature = "lapack"))]
use faer_backend as backend;
#[cfg(feature = "lapack")]
use lapack_backend as backend;
pub use product::{product, product_f32};

/// Why a matrix could not be factorised.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LinalgError {
    /// An entry is NaN or infinite.
    #[error("a {size} x {size} matrix holds a value that is not a finite number")]
    NotFinite { size: usize },
    /// The iteration gave up.
    #[error("the eigenvalues of a {size} x {size} matrix did not converge")]
    NoConvergence { size: usize },
    /// A Cholesky pivot was not positive.
    #[error("a {size} x {size} matrix is not positive definite")]
    NotPositive { size: usize },
}

/// The eigenpairs of a symmetric matrix.
#[derive(Debug, Clone)]
pub struct Eigen {
    /// From the largest down.
    pub values: Array1<f64>,
    /// One unit column for each value, with its entry of largest magnitude positive.
    pub vectors: Array2<f64>,
}

impl Eigen {
    /// The pairs whose value exceeds `floor`.
    pub fn above(self, floor: f64) -> Self {
        let count = self.values.iter().take_while(|v| **v > floor).count();
        self.leading(count)
    }

    /// The first `count` pairs, or all if there are fewer.
    pub fn leading(self, count: usize) -> Self {
        let count = count.min(self.values.len());
        Self {
            values: self.values.slice(s![..count]).to_owned(),
            vectors: self.vectors.slice(s![.., ..count]).to_owned(),
        }
    }

    /// Each vector times its value to this power. The power -1/2 whitens the matrix.
    pub fn scaled(&self, power: f64) -> Array2<f64> {
        &self.vectors * &self.values.mapv(|value| value.powf(power))
    }
}

/// Diagonalises a symmetric n x n matrix, in O(n^3).
pub fn symmetric_eigen(matrix: ArrayView2<f64>) -> Result<Eigen, LinalgError> {
    let size = finite_size(matrix)?;
    if size == 0 {
        return Ok(Eigen {
            values: Array1::zeros(0),
            vectors: Array2::zeros((0, 0)),
        });
    }
    let solve = backend::ascending_eigen;
    #[cfg(all(test, feature = "lapack"))]
    let solve = either::pick(solve as fn(_) -> _, faer_backend::ascending_eigen);
    let (values, vectors) = solve(matrix).ok_or(LinalgError::NoConvergence { size })?;

    let mut vectors = vectors
        .slice(s![.., ..;-1])
        .as_standard_layout()
        .into_owned();
    for mut vector in vectors.columns_mut() {
        let peak = vector.fold(0.0, |a: f64, &b| if b.abs() > a.abs() { b } else { a });
        vector *= peak.signum();
    }
    let values = values.iter().rev().copied().collect();
    Ok(Eigen { values, vectors })
}

/// Solves `matrix * x = right` for a symmetric positive definite n x n matrix, by Cholesky's
/// method in O(n^3 / 3). The factor takes the matrix's own memory.
pub fn solve_positive(
    matrix: Array2<f64>,
    right: ArrayView2<f64>,
) -> Result<Array2<f64>, LinalgError> {
    let size = finite_size(matrix.view())?;
    assert_eq!(size, right.nrows(), "the two sides differ in height");
    if right.is_empty() {
        return Ok(right.to_owned());
    }
    let solve = backend::solve_positive;
    #[cfg(all(test, feature = "lapack"))]
    let solve = either::pick(solve as fn(_, _) -> _, faer_backend::solve_positive);
    solve(matrix, right).ok_or(LinalgError::NotPositive { size })
}

fn finite_size(matrix: ArrayView2<f64>) -> Result<usize, LinalgError> {
    assert!(matrix.is_square(), "the matrix is not square");
    let size = matrix.nrows();
    if matrix.iter().all(|value| value.is_finite()) {
        Ok(size)
    } else {
        Err(LinalgError::NotFinite { size })
    }
}

/// Lets a test run the same code on both backends.
#[cfg(all(test, feature = "lapack"))]
pub mod either {
    use std::cell::Cell;

    thread_local!(static ON_FAER: Cell<bool> = const { Cell::new(false) });

    /// Runs `work` with this thread's factorisations done by faer.
    pub fn on_faer<T>(work: impl FnOnce() -> T) -> T {
        ON_FAER.set(true);
        let result = work();
        ON_FAER.set(false);
        result
    }

    pub(super) fn pick<F>(lapack: F, faer: F) -> F {
        if ON_FAER.get() { faer } else { lapack }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    fn positive(size: usize) -> Array2<f64> {
        let root = Array2::from_shape_fn((size, size), |(i, j)| {
            ((i * i + 7 * i * j + j) as f64).sin()
        });
        root.dot(&root.t()) + Array2::<f64>::eye(size)
    }

    fn largest(matrix: Array2<f64>) -> f64 {
        matrix.fold(0.0, |most, value| value.abs().max(most))
    }

    #[test]
    fn eigenpairs_are_orthonormal_sorted_and_rebuild_the_matrix() {
        let matrix = positive(40);
        let eigen = symmetric_eigen(matrix.view()).unwrap();
        assert!(eigen.values.iter().is_sorted_by(|a, b| a >= b));
        assert!(largest(eigen.vectors.t().dot(&eigen.vectors) - Array2::<f64>::eye(40)) < 1e-10);
        assert!(largest(eigen.scaled(1.0).dot(&eigen.vectors.t()) - matrix) < 1e-10);
    }

    #[test]
    fn solutions_satisfy_their_system() {
        let (matrix, right) = (positive(30), positive(30).slice_move(s![.., ..4]));
        let solution = solve_positive(matrix.clone(), right.view()).unwrap();
        assert!(largest(matrix.dot(&solution) - right) < 1e-10);
    }

    #[test]
    fn unfit_matrices_are_refused() {
        let right = Array2::ones((2, 1));
        let indefinite = solve_positive(array![[1.0, 2.0], [2.0, 1.0]], right.view());
        assert_eq!(indefinite, Err(LinalgError::NotPositive { size: 2 }));
        let undefined = symmetric_eigen(array![[f64::NAN]].view());
        assert_eq!(undefined.unwrap_err(), LinalgError::NotFinite { size: 1 });
    }
}
