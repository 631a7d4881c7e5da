//! Matrix products. A large one is shared among rayon's threads by blocks of rows; a small one
//! stays on the calling thread.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2, CowArray, Ix2};
use rayon::prelude::*;

/// Rows of the result in one block.
const BLOCK_ROWS: usize = 384;
/// Multiplications below which a product is not worth sharing.
const SHARED_FROM: usize = 1 << 27;

/// The same matrix, copied only if it lies neither row by row nor column by column.
fn dense<T: Clone>(matrix: ArrayView2<'_, T>) -> CowArray<'_, T, Ix2> {
    if matrix.is_standard_layout() || matrix.t().is_standard_layout() {
        matrix.into()
    } else {
        matrix.as_standard_layout().into_owned().into()
    }
}

fn borrowed<'a, T>(matrix: &'a CowArray<T, Ix2>) -> MatRef<'a, T> {
    let (rows, columns) = matrix.dim();
    let values = matrix.as_slice_memory_order().expect("the matrix is dense");
    if matrix.is_standard_layout() {
        MatRef::from_row_major_slice(values, rows, columns)
    } else {
        MatRef::from_column_major_slice(values, rows, columns)
    }
}

macro_rules! product {
    ($name:ident, $float:ty) => {
        /// The m x n product of an m x k and a k x n matrix. Transposed views cost nothing.
        pub fn $name(left: ArrayView2<$float>, right: ArrayView2<$float>) -> Array2<$float> {
            let ((rows, inner), columns) = (left.dim(), right.ncols());
            assert_eq!(inner, right.nrows(), "the factors do not fit");
            let mut result = Array2::zeros((rows, columns));
            if left.is_empty() || right.is_empty() {
                return result;
            }
            let (left, right) = (dense(left), dense(right));
            let (left, right) = (borrowed(&left), borrowed(&right));
            let fill = |(index, block): (usize, &mut [$float])| {
                let height = block.len() / columns;
                let block = MatMut::from_row_major_slice_mut(block, height, columns);
                let left = left.subrows(index * BLOCK_ROWS, height);
                matmul(block, Accum::Replace, left, right, 1.0, Par::Seq);
            };
            let values = result.as_slice_mut().expect("a new array is dense");
            if rows <= BLOCK_ROWS || rows * inner * columns < SHARED_FROM {
                fill((0, values));
            } else {
                let blocks = values.par_chunks_mut(BLOCK_ROWS * columns);
                blocks.enumerate().for_each(fill);
            }
            result
        }
    };
}

product!(product, f64);
product!(product_f32, f32);

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;

    #[test]
    fn every_layout_and_size_gives_the_plain_product() {
        let whole = Array2::from_shape_fn((900, 900), |(i, j)| ((i * 31 + j * j) % 17) as f64);
        let right = whole.slice(s![..400, ..400]);
        for left in [
            whole.slice(s![.., ..400]),
            whole.slice(s![..400, ..]).reversed_axes(),
            whole.slice(s![..5;-1, ..800;2]),
            whole.slice(s![..0, ..400]),
        ] {
            assert_eq!(product(left, right), left.dot(&right));
        }
    }
}
