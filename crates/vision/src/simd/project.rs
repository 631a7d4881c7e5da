//! The batched 8-bit projection: rows of 7-bit codes times a matrix of signed bytes, exactly.
//!
//! Histograms are mostly zeros, so the matrix is laid out by fours of codes and a four of zeros
//! is skipped. A batch passes over one chunk of the matrix while it is in the first-level cache.

use bytemuck::Zeroable;

use super::Isa;
use super::lanes::Backend;
use super::tile::{CHUNK, Sums, Tile};

const FOURS: usize = CHUNK / 4;
/// How many chunks ahead the matrix is fetched.
const AHEAD: usize = 1;

/// A matrix of signed bytes, laid out for [`Isa::project`].
pub struct Weights {
    tiles: Vec<Tile>,
    columns: usize,
    /// Tiles in a row: always an even number.
    stride: usize,
}

impl Weights {
    /// Lays out a row-major matrix, adding rows of zeros up to a whole chunk. Sums are exact for
    /// up to 131,072 rows.
    pub fn new(matrix: &[i8], columns: usize) -> Self {
        let stride = columns.next_multiple_of(32) / 16;
        let rows = (matrix.len() / columns).next_multiple_of(CHUNK);
        let mut tiles = vec![Tile::zeroed(); rows / 4 * stride];
        for (i, row) in matrix.chunks_exact(columns).enumerate() {
            let fours: &mut [[i8; 4]] = bytemuck::cast_slice_mut(&mut tiles[i / 4 * stride..]);
            for (four, &weight) in fours.iter_mut().zip(row) {
                four[i % 4] = weight;
            }
        }
        Self {
            tiles,
            columns,
            stride,
        }
    }

    /// How many codes a row must have.
    pub fn rows(&self) -> usize {
        self.tiles.len() / self.stride * 4
    }
}

impl Isa {
    /// Multiplies each row of `codes`, none above 127, by the matrix. `out` gets a row for each.
    pub fn project(self, codes: &[u8], weights: &Weights, out: &mut Vec<i32>) {
        let mut sums = vec![Sums::zeroed(); codes.len() / weights.rows() * weights.stride];
        dispatch!(self, |B| project::<B>(codes, weights, &mut sums));
        out.clear();
        for row in sums.chunks_exact(weights.stride) {
            out.extend_from_slice(&bytemuck::cast_slice(row)[..weights.columns]);
        }
    }
}

#[inline(always)]
fn project<B: Backend>(codes: &[u8], weights: &Weights, sums: &mut [Sums]) {
    let (codes, chunks) = (codes.as_chunks::<CHUNK>().0, weights.rows() / CHUNK);
    let (stride, batch) = (weights.stride, codes.len() / chunks);
    // Which fours each row uses in each chunk, and which any row does.
    let (mut occupied, mut wanted) = (vec![0; codes.len()], vec![0; chunks + AHEAD]);
    for (codes, occupied) in codes
        .chunks_exact(chunks)
        .zip(occupied.chunks_exact_mut(chunks))
    {
        for chunk in 0..chunks {
            occupied[chunk] = B::occupied(&codes[chunk]);
            wanted[chunk] |= occupied[chunk];
        }
    }
    for (chunk, tiles) in weights.tiles.chunks_exact(FOURS * stride).enumerate() {
        // The hardware cannot foresee which rows of tiles are next, so each crop fetches a share.
        let mut ahead = wanted[chunk + AHEAD];
        let share = ahead.count_ones().div_ceil(batch.max(1) as u32);
        for (row, sums) in sums.chunks_exact_mut(stride).enumerate() {
            for _ in 0..share.min(ahead.count_ones()) {
                let four = (chunk + AHEAD) * FOURS + ahead.trailing_zeros() as usize;
                ahead &= ahead - 1;
                for tile in &weights.tiles[four * stride..][..stride] {
                    B::prefetch(tile);
                }
            }
            let at = row * chunks + chunk;
            if occupied[at] != 0 {
                B::accumulate(&codes[at], occupied[at], tiles, sums);
            }
        }
    }
}
