//! Products of vectors and matrices: 8-bit for the gallery search, and `f32` with a fixed order of
//! summation.
//!
//! In a dot product, term i goes to partial sum i mod 16. The 16 are folded in halves, and then the terms past the
//! last whole 16 are added in turn.

use super::Isa;
use super::lanes::{Backend, Vector};
use super::portable::Portable;

/// [`Isa::dot`] on the fastest path.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    Isa::best().dot(a, b)
}

/// [`Isa::mat_vec`] on the fastest path.
pub fn mat_vec(matrix: &[f32], x: &[f32], out: &mut [f32]) {
    Isa::best().mat_vec(matrix, x, out);
}

/// [`Isa::dot_bytes`] on the fastest path.
pub fn dot_bytes(a: &[i8], b: &[i8]) -> i32 {
    Isa::best().dot_bytes(a, b)
}

/// [`Isa::dot_bytes_each`] on the fastest path.
pub fn dot_bytes_each(a: &[i8], rows: &[&[i8]]) -> Vec<i32> {
    Isa::best().dot_bytes_each(a, rows)
}

/// [`Isa::add_rows`] on the fastest path.
pub fn add_rows(sum: &mut [f32], factors: &[f32], matrix: &[f32]) {
    Isa::best().add_rows(sum, factors, matrix);
}

impl Isa {
    /// The dot product of two equally long slices.
    pub fn dot(self, a: &[f32], b: &[f32]) -> f32 {
        assert_eq!(a.len(), b.len(), "equal lengths");
        dispatch!(self, |B| dots::<<B as Backend>::F32, 1>(a, b)[0])
    }

    /// The dot product of `x` with each row of a row-major matrix, `out.len()` by `x.len()`.
    pub fn mat_vec(self, matrix: &[f32], x: &[f32], out: &mut [f32]) {
        assert_eq!(matrix.len(), x.len() * out.len(), "the matrix's shape");
        dispatch!(self, |B| mat_vec_in::<<B as Backend>::F32>(matrix, x, out));
    }

    /// The dot product of two equally long rows of bytes: a multiple of 64, up to 65,536.
    pub fn dot_bytes(self, a: &[i8], b: &[i8]) -> i32 {
        assert!(
            a.len() == b.len() && a.len().is_multiple_of(64),
            "the rows' lengths"
        );
        dispatch!(self, |B| B::dot_i8(a.as_chunks().0, b.as_chunks().0))
    }

    /// The same with each of many rows. In one short loop, the waits for their memory overlap.
    pub fn dot_bytes_each(self, a: &[i8], rows: &[&[i8]]) -> Vec<i32> {
        assert!(
            a.len().is_multiple_of(64) && rows.iter().all(|row| row.len() == a.len()),
            "the rows' lengths"
        );
        let mut products = vec![0; rows.len()];
        dispatch!(
            self,
            |B| for (product, row) in products.iter_mut().zip(rows) {
                *product = B::dot_i8(a.as_chunks().0, row.as_chunks().0);
            }
        );
        products
    }

    /// Adds each row of a row-major matrix in turn, times its factor.
    pub fn add_rows(self, sum: &mut [f32], factors: &[f32], matrix: &[f32]) {
        assert_eq!(
            matrix.len(),
            factors.len() * sum.len(),
            "the matrix's shape"
        );
        dispatch!(self, |B| add_rows_in::<<B as Backend>::F32>(
            sum, factors, matrix
        ));
    }
}

#[inline(always)]
fn add_rows_in<V: Vector<Scalar = f32>>(sum: &mut [f32], factors: &[f32], matrix: &[f32]) {
    type Narrow = <Portable as Backend>::F32;
    let mut done = 0;
    while sum.len() - done >= Narrow::LANES {
        done += match (sum.len() - done) / V::LANES {
            0 => add_columns::<Narrow, 1>(sum, factors, matrix, done),
            1 => add_columns::<V, 1>(sum, factors, matrix, done),
            2 | 3 => add_columns::<V, 2>(sum, factors, matrix, done),
            _ => add_columns::<V, 4>(sum, factors, matrix, done),
        };
    }
    for column in done..sum.len() {
        let mut total = sum[column];
        for (factor, row) in factors.iter().zip(matrix.chunks_exact(sum.len())) {
            total += factor * row[column];
        }
        sum[column] = total;
    }
}

/// Holds `N` registers of the sum, from column `first`, over all the rows. Gives the columns done.
#[inline(always)]
fn add_columns<V: Vector<Scalar = f32>, const N: usize>(
    sum: &mut [f32],
    factors: &[f32],
    matrix: &[f32],
    first: usize,
) -> usize {
    let mut held = [V::splat(0.0); N];
    for i in 0..N {
        held[i] = V::load(&sum[first + i * V::LANES..]);
    }
    for (&factor, row) in factors.iter().zip(matrix.chunks_exact(sum.len())) {
        let row = &row[first..][..N * V::LANES];
        for i in 0..N {
            held[i] = held[i] + V::splat(factor) * V::load(&row[i * V::LANES..]);
        }
    }
    for i in 0..N {
        held[i].store(&mut sum[first + i * V::LANES..]);
    }
    N * V::LANES
}

#[inline(always)]
fn mat_vec_in<V: Vector<Scalar = f32>>(matrix: &[f32], x: &[f32], out: &mut [f32]) {
    let (fours, rest) = out.as_chunks_mut::<4>();
    for (i, four) in fours.iter_mut().enumerate() {
        *four = dots::<V, 4>(&matrix[4 * i * x.len()..], x);
    }
    for (i, one) in rest.iter_mut().enumerate() {
        [*one] = dots::<V, 1>(&matrix[(4 * fours.len() + i) * x.len()..], x);
    }
}

/// The first `ROWS` rows at once, so that their additions overlap.
#[inline(always)]
fn dots<V: Vector<Scalar = f32>, const ROWS: usize>(matrix: &[f32], x: &[f32]) -> [f32; ROWS] {
    let (whole, tail) = x.as_chunks::<16>();
    let mut rows = [whole; ROWS];
    for (i, row) in rows.iter_mut().enumerate() {
        *row = &matrix[i * x.len()..].as_chunks().0[..whole.len()];
    }
    // Sixteen lanes take up to four registers.
    let (registers, mut sums) = (16 / V::LANES, [[V::splat(0.0); 4]; ROWS]);
    for (j, x) in whole.iter().enumerate() {
        for part in 0..registers {
            let (lane, x) = (part * V::LANES, V::load(&x[part * V::LANES..]));
            for i in 0..ROWS {
                sums[i][part] = sums[i][part] + V::load(&rows[i][j][lane..]) * x;
            }
        }
    }
    let mut partial = [[0.0; 16]; ROWS];
    for i in 0..ROWS {
        for part in 0..registers {
            sums[i][part].store(&mut partial[i][part * V::LANES..]);
        }
    }
    let mut out = [0.0; ROWS];
    for i in 0..ROWS {
        let ([a, b, c, d], mut folded) = (bytemuck::cast::<_, [[f32; 4]; 4]>(partial[i]), [0.0; 4]);
        for lane in 0..4 {
            folded[lane] = (a[lane] + c[lane]) + (b[lane] + d[lane]);
        }
        out[i] = (folded[0] + folded[2]) + (folded[1] + folded[3]);
        for (a, b) in matrix[(i + 1) * x.len() - tail.len()..].iter().zip(tail) {
            out[i] += a * b;
        }
    }
    out
}
