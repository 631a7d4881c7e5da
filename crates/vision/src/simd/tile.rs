//! The layout of the 8-bit projection, which every path shares.

use bytemuck::{Pod, Zeroable};

/// Codes come in whole chunks of this many.
pub const CHUNK: usize = 128;

/// The weights of four codes in each of 16 columns.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Tile([[i8; 4]; 16]);

/// The running sums of 16 columns.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Sums([i32; 16]);

// SAFETY: 64 bytes of integers with no padding, of which any pattern is valid.
unsafe impl Zeroable for Tile {}
// SAFETY: as above.
unsafe impl Pod for Tile {}
// SAFETY: as above.
unsafe impl Zeroable for Sums {}
// SAFETY: as above.
unsafe impl Pod for Sums {}
