//! Factorisations by faer.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::{MatMut, MatRef, Par, Side};
use ndarray::{Array1, Array2, ArrayView2, ShapeBuilder};

pub fn ascending_eigen(matrix: ArrayView2<f64>) -> Option<(Array1<f64>, Array2<f64>)> {
    let size = matrix.nrows();
    let matrix = matrix.as_standard_layout();
    // A symmetric matrix reads the same by rows and by columns.
    let matrix = MatRef::from_column_major_slice(matrix.as_slice()?, size, size);
    let eigen = matrix.self_adjoint_eigen(Side::Lower).ok()?;
    Some((
        Array1::from_shape_fn(size, |i| eigen.S()[i]),
        Array2::from_shape_fn((size, size).f(), |(i, j)| eigen.U()[(i, j)]),
    ))
}

pub fn solve_positive(mut matrix: Array2<f64>, right: ArrayView2<f64>) -> Option<Array2<f64>> {
    let (size, columns) = right.dim();
    if matrix.as_slice_memory_order().is_none() {
        matrix = matrix.as_standard_layout().into_owned();
    }
    let mut lower =
        MatMut::from_column_major_slice_mut(matrix.as_slice_memory_order_mut()?, size, size);
    let scratch = factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut scratch);
    let (unregularised, parameters) = Default::default();
    factor::cholesky_in_place(lower.as_mut(), unregularised, Par::Seq, stack, parameters).ok()?;

    let mut solution = Array2::zeros((size, columns).f());
    solution.assign(&right);
    let unknowns =
        MatMut::from_column_major_slice_mut(solution.as_slice_memory_order_mut()?, size, columns);
    solve::solve_in_place(lower.as_ref(), unknowns, Par::Seq, stack);
    Some(solution)
}
