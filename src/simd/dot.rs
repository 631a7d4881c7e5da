//! Dot products: 8-bit for the gallery search, and `f32` with a fixed order of summation.
//!
//! Term i goes to partial sum i mod 16. The 16 are folded in halves, and then the terms past the
//! last whole 16 are added in turn.

use super::Isa;
use super::lanes::{Backend, Vector};

/// [`Isa::dot`] on the fastest path.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    Isa::best().dot(a, b)
}

/// [`Isa::mat_vec`] on the fastest path.
pub fn mat_vec(matrix: &[f32], x: &[f32], out: &mut [f32]) {
    Isa::best().mat_vec(matrix, x, out);
}

/// [`Isa::dot_rows`] on the fastest path.
pub fn dot_rows(query: &[i8], rows: &[i8], picks: &[u32], out: &mut Vec<i32>) {
    Isa::best().dot_rows(query, rows, picks, out);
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

    /// Replaces `out` by the query's dot product with each picked row. Rows are as long as the
    /// query: a multiple of 64, up to 65,536.
    pub fn dot_rows(self, query: &[i8], rows: &[i8], picks: &[u32], out: &mut Vec<i32>) {
        let ((query, rest), (rows, _)) = (query.as_chunks::<64>(), rows.as_chunks::<64>());
        assert!(rest.is_empty(), "a row's length is a multiple of 64");
        out.resize(picks.len(), 0);
        dispatch!(self, |B| for (out, &pick) in out.iter_mut().zip(picks) {
            *out = B::dot_i8(query, &rows[pick as usize * query.len()..][..query.len()]);
        });
    }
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
    let mut partial = [[0.0; 16]; ROWS];
    for part in 0..16 / V::LANES {
        let lane = part * V::LANES;
        let mut sums = [V::splat(0.0); ROWS];
        for (j, x) in whole.iter().enumerate() {
            let x = V::load(&x[lane..]);
            for i in 0..ROWS {
                sums[i] = sums[i] + V::load(&rows[i][j][lane..]) * x;
            }
        }
        for i in 0..ROWS {
            sums[i].store(&mut partial[i][lane..]);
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
