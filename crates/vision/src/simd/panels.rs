//! A fixed `f32` matrix times a batch of vectors, with one of its rows in each lane.
//!
//! The sums are in the order of `dot`, so the bits are the same, but none is across a register. A
//! batch passes over one panel while that is in the first-level cache.

use bytemuck::Zeroable;

use super::Isa;
use super::lanes::{Backend, Vector};
use super::tile::Sums;

/// The rows in a panel.
const ROWS: usize = 16;

/// A matrix laid out for [`Isa::products`].
pub struct Panels {
    /// Each panel's columns in turn. They are floats, held so that each fills a cache line.
    lines: Vec<Sums>,
    rows: usize,
    columns: usize,
}

impl Panels {
    /// Lays out a row-major matrix.
    pub fn new(matrix: &[f32], columns: usize) -> Self {
        let rows = matrix.len() / columns;
        let mut lines = vec![Sums::zeroed(); rows.div_ceil(ROWS) * columns];
        let floats: &mut [[f32; ROWS]] = bytemuck::cast_slice_mut(&mut lines);
        for (i, row) in matrix.chunks_exact(columns).enumerate() {
            for (line, &value) in floats[i / ROWS * columns..].iter_mut().zip(row) {
                line[i % ROWS] = value;
            }
        }
        Self {
            lines,
            rows,
            columns,
        }
    }

    /// How long a vector must be.
    pub fn columns(&self) -> usize {
        self.columns
    }
}

impl Isa {
    /// For each of the vectors, which lie end to end, its dot product with each row of the matrix.
    pub fn products(self, vectors: &[f32], matrix: &Panels) -> Vec<f32> {
        let mut out = vec![0.0; vectors.len() / matrix.columns * matrix.rows];
        dispatch!(self, |B| products::<<B as Backend>::F32>(
            vectors, matrix, &mut out
        ));
        out
    }
}

#[inline(always)]
fn products<V: Vector<Scalar = f32>>(vectors: &[f32], matrix: &Panels, out: &mut [f32]) {
    let lines: &[[f32; ROWS]] = bytemuck::cast_slice(&matrix.lines);
    for (index, panel) in lines.chunks_exact(matrix.columns).enumerate() {
        let outs = out.chunks_exact_mut(matrix.rows);
        for (x, out) in vectors.chunks_exact(matrix.columns).zip(outs) {
            let mut found = [0.0; ROWS];
            for lane in (0..ROWS).step_by(V::LANES) {
                let mut sum = half::<V, 0>(panel, x, lane) + half::<V, 1>(panel, x, lane);
                for i in x.len() / 16 * 16..x.len() {
                    sum = sum + V::load(&panel[i][lane..]) * V::splat(x[i]);
                }
                sum.store(&mut found[lane..]);
            }
            for (out, found) in out[ROWS * index..].iter_mut().zip(found) {
                *out = found;
            }
        }
    }
}

/// The even partial sums of `dot`, or the odd ones, folded as it folds them.
#[inline(always)]
fn half<V: Vector<Scalar = f32>, const ODD: usize>(
    panel: &[[f32; ROWS]],
    x: &[f32],
    lane: usize,
) -> V {
    let mut sums = [V::splat(0.0); 8];
    for (lines, x) in panel.as_chunks::<16>().0.iter().zip(x.as_chunks::<16>().0) {
        for i in 0..8 {
            sums[i] = sums[i] + V::load(&lines[2 * i + ODD][lane..]) * V::splat(x[2 * i + ODD]);
        }
    }
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}
