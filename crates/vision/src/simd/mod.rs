//! Kernels compiled for several instruction sets and chosen at run time, with all the unsafe blocks.
//!
//! Every kernel gives the same bits on every path, so hosts agree on embeddings. Integer kernels
//! are exact. Float kernels fix the order of their sums, never fuse a multiplication with an
//! addition, and call no mathematical library. Each has a plain twin in `twins`.
//!
//! Integer kernels over pixels are ordinary loops, which the compiler vectorises once for each
//! path. Float kernels are written once against [`lanes::Vector`]. Only the 8-bit products, the
//! resize and table look-ups are spelt out for each path. Whatever a kernel calls must be `#[inline(always)]`,
//! or it is compiled for the portable path alone.

// Counted loops over arrays are what the compiler unrolls and vectorises best.
#![allow(clippy::needless_range_loop)]

/// Evaluates an expression in code compiled for the [`Isa`]. `|B| ...` also names its backend.
macro_rules! dispatch {
    ($isa:expr, |$backend:ident| $call:expr) => {
        match $isa.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512 => {
                type $backend = $crate::simd::x86::Avx512;
                // SAFETY: an `Isa` is only made for a level that was detected.
                unsafe {
                    $crate::simd::x86::with_avx512(
                        #[inline(always)]
                        || $call,
                    )
                }
            }
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2 => {
                type $backend = $crate::simd::x86::Avx2;
                // SAFETY: as above.
                unsafe {
                    $crate::simd::x86::with_avx2(
                        #[inline(always)]
                        || $call,
                    )
                }
            }
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Level::NeonDot => {
                type $backend = $crate::simd::arm::Neon<true>;
                // SAFETY: an `Isa` is only made for a level that was detected.
                unsafe {
                    $crate::simd::arm::with_dot_products(
                        #[inline(always)]
                        || $call,
                    )
                }
            }
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Level::Neon => {
                type $backend = $crate::simd::arm::Neon<false>;
                $call
            }
            $crate::simd::Level::Portable => {
                type $backend = $crate::simd::portable::Portable;
                $call
            }
        }
    };
    ($isa:expr, $call:expr) => {
        dispatch!($isa, |_Backend| $call)
    };
}

#[cfg(target_arch = "aarch64")]
mod arm;
mod codes;
mod dot;
mod lanes;
mod logarithm;
mod moments;
mod panels;
mod pool;
mod portable;
mod project;
mod quantise;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod registers;
mod resize;
mod subnormals;
mod taps;
mod tile;
#[cfg(test)]
mod twins;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

pub use codes::{COLOUR_CODES, Plane, TEXTURE_CODES};
pub use dot::{add_rows, dot, dot_bytes, dot_bytes_each, mat_vec};
pub use logarithm::MATRICES;
pub use moments::{CELLS, FEATURES, MOMENTS, Moments};
pub use panels::Panels;
pub use project::Weights;
pub use quantise::TOP_CODE;
pub use resize::RowFilter;
pub use subnormals::without_subnormals;

/// The width that the pixel kernels take.
pub const WIDTH: usize = 48;
/// The height that the pixel kernels take.
pub const HEIGHT: usize = 128;
/// The pixels in one such picture.
pub const PIXELS: usize = WIDTH * HEIGHT;

/// An instruction set that this processor has. The kernels are its methods.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Isa(Level);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    NeonDot,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
}

impl Isa {
    /// Every path that this processor can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            x86::has_avx512().then_some(Level::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx2().then_some(Level::Avx2),
            #[cfg(target_arch = "aarch64")]
            arm::has_dot_products().then_some(Level::NeonDot),
            #[cfg(target_arch = "aarch64")]
            Some(Level::Neon),
            Some(Level::Portable),
        ]
        .into_iter()
        .flatten()
        .map(Self)
    }

    /// The fastest path that this processor can run.
    pub fn best() -> Self {
        static BEST: LazyLock<Option<Isa>> = LazyLock::new(|| Isa::available().next());
        BEST.unwrap_or(Self(Level::Portable))
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512-vnni",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Level::NeonDot => "neon-dotprod",
            #[cfg(target_arch = "aarch64")]
            Level::Neon => "neon",
            Level::Portable => "portable",
        })
    }
}

/// An instruction set that is unknown, or that this processor lacks.
#[derive(Debug, thiserror::Error)]
#[error("this processor has no {name:?} path: choose from {available}")]
pub struct IsaError {
    name: String,
    available: String,
}

impl FromStr for Isa {
    type Err = IsaError;

    fn from_str(name: &str) -> Result<Self, IsaError> {
        let named = Self::available().find(|isa| isa.to_string().eq_ignore_ascii_case(name));
        named.ok_or_else(|| IsaError {
            name: name.to_owned(),
            available: Vec::from_iter(Self::available().map(|isa| isa.to_string())).join(", "),
        })
    }
}
