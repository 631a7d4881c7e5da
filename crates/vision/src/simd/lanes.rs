//! What a path must supply for the kernels that are written once.

use std::ops::{Add, Div, Mul, Sub};

use super::taps::Taps;
use super::tile::{CHUNK, Sums, Tile};

/// A register of floats. Lanes never mix, so its width cannot change a result.
pub trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Scalar: Copy;
    const LANES: usize;

    fn splat(value: Self::Scalar) -> Self;
    /// Reads the first `LANES` values.
    fn load(values: &[Self::Scalar]) -> Self;
    /// Writes the first `LANES` values.
    fn store(self, values: &mut [Self::Scalar]);
    fn sqrt(self) -> Self;
    /// In each lane, `then` if `self < other` and `otherwise` if not.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.if_less(other, self, other)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        other.if_less(self, self, other)
    }
}

/// One path. The x86 and Arm backends may be named only by `dispatch!`, which proves their instructions.
pub trait Backend {
    type F32: Vector<Scalar = f32>;
    type F64: Vector<Scalar = f64>;
    /// As many 32-bit integers as `F32` has lanes, or as many pairs of 16-bit ones.
    type I32: Copy;

    const ZERO: Self::I32;

    /// Rounds two registers, which are within 16 bits, to nearest and even, and pairs their lanes.
    fn pair(low: Self::F32, high: Self::F32) -> Self::I32;

    /// In each lane, adds the dot product of two pairs to the sum.
    fn add_pairs(sum: Self::I32, a: Self::I32, b: Self::I32) -> Self::I32;

    fn to_floats(sums: Self::I32) -> Self::F32;

    /// The low three bytes of each of the first `F32::LANES` pixels.
    fn channels(pixels: &[u32]) -> [Self::F32; 3];

    /// The dot product of two equally long runs of 64 bytes.
    fn dot_i8(a: &[[i8; 64]], b: &[[i8; 64]]) -> i32;

    /// One bit for each four codes, set unless all are zero. No code passes 127.
    fn occupied(codes: &[u8; CHUNK]) -> u32;

    /// Adds the product of one chunk's occupied fours to `sums`. `tiles` holds a row of
    /// `sums.len()` tiles for each four.
    fn accumulate(codes: &[u8; CHUNK], occupied: u32, tiles: &[Tile], sums: &mut [Sums]);

    /// Hints that the tile will soon be needed.
    fn prefetch(tile: &Tile);

    /// Replaces each byte, which is below 112, by its entry in the table.
    fn look_up(table: &[u8; 112], bytes: &mut [[u8; 32]]);

    /// The colours of four pixels, and then four spare bytes. Each one's weights sum to 2^`bits`.
    fn filter(taps: Taps, row: &[u8], bits: u32) -> [u8; 16];
}

/// The polynomial with these coefficients, the constant first.
#[inline(always)]
pub fn polynomial<V: Vector, const N: usize>(x: V, coefficients: [V::Scalar; N]) -> V {
    let mut sum = V::splat(coefficients[N - 1]);
    for i in (0..N - 1).rev() {
        sum = sum * x + V::splat(coefficients[i]);
    }
    sum
}
