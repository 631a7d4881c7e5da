//! The NEON paths, with and without the dot-product instructions of Armv8.2.
//!
//! Every 64-bit Arm processor that runs Linux has NEON, so its intrinsics are always sound.
//! `Neon<true>` also runs `sdot`, and is named only by `dispatch!`, after detection. Memory is
//! reached through checked slices alone.

use std::arch::aarch64::*;
use std::arch::asm;

use super::lanes::{Backend, Vector};
use super::registers::{bits, cast, vector};
use super::taps::Taps;
use super::tile::{CHUNK, Sums, Tile};

pub fn has_dot_products() -> bool {
    std::arch::is_aarch64_feature_detected!("dotprod")
}

#[target_feature(enable = "dotprod")]
pub fn with_dot_products<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

/// In each lane, adds the dot product of four signed bytes. Its intrinsic is not yet stable.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sum: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: it touches only these registers.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sum, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

bits!(int8x16_t, int16x8_t, int32x4_t, uint8x16_t, uint32x4_t);
bits!(float32x4_t, float64x2_t);

vector!(
    F32x4(float32x4_t) = [f32; 4],
    vdupq_n_f32 vaddq_f32 vsubq_f32 vmulq_f32 vdivq_f32 vsqrtq_f32,
    |a, b, then, other| vbslq_f32(vcltq_f32(a, b), then, other)
);
vector!(
    F64x2(float64x2_t) = [f64; 2],
    vdupq_n_f64 vaddq_f64 vsubq_f64 vmulq_f64 vdivq_f64 vsqrtq_f64,
    |a, b, then, other| vbslq_f64(vcltq_f64(a, b), then, other)
);

pub struct Neon<const DOT: bool>;

impl<const DOT: bool> Backend for Neon<DOT> {
    type F32 = F32x4;
    type F64 = F64x2;
    /// Pairs have their first halves in the lower 64 bits, and their second in the upper.
    type I32 = int32x4_t;

    // SAFETY: any pattern of bits is a valid register.
    const ZERO: int32x4_t = unsafe { std::mem::zeroed() };

    #[inline(always)]
    fn pair(low: F32x4, high: F32x4) -> int32x4_t {
        // SAFETY: see the module's header.
        unsafe {
            let (low, high) = (vcvtnq_s32_f32(low.0), vcvtnq_s32_f32(high.0));
            cast(vuzp1q_s16(cast(low), cast(high)))
        }
    }

    #[inline(always)]
    fn add_pairs(sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
        let (a, b) = (cast(a), cast(b));
        // SAFETY: see the module's header.
        unsafe { vmlal_high_s16(vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b)), a, b) }
    }

    #[inline(always)]
    fn to_floats(sums: int32x4_t) -> F32x4 {
        // SAFETY: see the module's header.
        F32x4(unsafe { vcvtq_f32_s32(sums) })
    }

    #[inline(always)]
    fn channels(pixels: &[u32]) -> [F32x4; 3] {
        let pixels = cast::<[u32; 4], _>(*pixels.first_chunk().expect("a whole register"));
        // SAFETY: see the module's header.
        unsafe {
            let byte = vdupq_n_u32(0xff);
            [
                F32x4(vcvtq_f32_u32(vandq_u32(pixels, byte))),
                F32x4(vcvtq_f32_u32(vandq_u32(vshrq_n_u32::<8>(pixels), byte))),
                F32x4(vcvtq_f32_u32(vandq_u32(vshrq_n_u32::<16>(pixels), byte))),
            ]
        }
    }

    #[inline(always)]
    fn dot_i8(a: &[[i8; 64]], b: &[[i8; 64]]) -> i32 {
        let mut sums = [Self::ZERO; 4];
        for (&a, &b) in a.iter().zip(b) {
            let (a, b): ([int8x16_t; 4], [int8x16_t; 4]) = (cast(a), cast(b));
            for i in 0..4 {
                // SAFETY: see the module's header.
                sums[i] = unsafe {
                    if DOT {
                        sdot(sums[i], a[i], b[i])
                    } else {
                        let [low, high] = products(a[i], b[i]);
                        vpadalq_s16(vpadalq_s16(sums[i], low), high)
                    }
                };
            }
        }
        cast::<_, [i32; 16]>(sums).iter().sum()
    }

    #[inline(always)]
    fn occupied(codes: &[u8; CHUNK]) -> u32 {
        // SAFETY: see the module's header.
        unsafe {
            let (mut found, mut bits) = (vdupq_n_u32(0), cast([1_u32, 2, 4, 8]));
            for fours in cast::<_, [uint32x4_t; 8]>(*codes) {
                found = vorrq_u32(found, vandq_u32(vtstq_u32(fours, fours), bits));
                bits = vshlq_n_u32::<4>(bits);
            }
            vaddvq_u32(found)
        }
    }

    #[inline(always)]
    fn accumulate(codes: &[u8; CHUNK], occupied: u32, tiles: &[Tile], sums: &mut [Sums]) {
        let mut first = 0;
        while first < sums.len() {
            first += match sums.len() - first {
                2 => Self::panel::<2>(codes, occupied, tiles, sums, first),
                _ => Self::panel::<4>(codes, occupied, tiles, sums, first),
            };
        }
    }

    #[inline(always)]
    fn prefetch(tile: &Tile) {
        // SAFETY: a prefetch changes nothing, and the pointer comes from a reference.
        unsafe {
            asm!("prfm pldl2keep, [{}]", in(reg) tile, options(nostack, readonly, preserves_flags));
        }
    }

    #[inline(always)]
    fn look_up(table: &[u8; 112], bytes: &mut [[u8; 32]]) {
        let [a, b, c, d, e, f, g]: [uint8x16_t; 7] = cast(*table);
        let (lower, upper) = (uint8x16x4_t(a, b, c, d), uint8x16x3_t(e, f, g));
        for run in bytes.as_flattened_mut().as_chunks_mut::<16>().0 {
            let index = cast(*run);
            // SAFETY: see the module's header.
            *run = cast(unsafe {
                // An index below 64 wraps past the upper table, which leaves the lower's entry.
                vqtbx3q_u8(
                    vqtbl4q_u8(lower, index),
                    upper,
                    vsubq_u8(index, vdupq_n_u8(64)),
                )
            });
        }
    }

    #[inline(always)]
    fn filter(taps: Taps, row: &[u8], bits: u32) -> [u8; 16] {
        /// From a window, two pixels' colours as 16-bit pairs. A place past its end gives zero.
        const PAIRS: [[u8; 16]; 2] = [
            [0, 16, 1, 16, 2, 16, 16, 16, 3, 16, 4, 16, 5, 16, 16, 16],
            [6, 16, 7, 16, 8, 16, 16, 16, 9, 16, 10, 16, 11, 16, 16, 16],
        ];
        /// The low byte of each colour, from four registers.
        const BYTES: [u8; 16] = [0, 4, 8, 16, 20, 24, 32, 36, 40, 48, 52, 56, 64, 64, 64, 64];
        // SAFETY: see the module's header.
        unsafe {
            let mut sums = [Self::ZERO; 4];
            for pixel in 0..4 {
                for (step, weights) in taps.steps.iter().enumerate() {
                    let window = cast(taps.window(row, pixel, step));
                    for two in 0..2 {
                        let pairs = cast(vqtbl1q_u8(window, cast(PAIRS[two])));
                        let weights = cast(weights[two][pixel]);
                        let sum = vmlal_laneq_s16::<0>(sums[pixel], vget_low_s16(pairs), weights);
                        sums[pixel] = vmlal_high_laneq_s16::<1>(sum, pairs, weights);
                    }
                }
                let rounded = vrshlq_s32(sums[pixel], vdupq_n_s32(-(bits as i32)));
                sums[pixel] = vminq_s32(rounded, vdupq_n_s32(255));
            }
            let [a, b, c, d]: [uint8x16_t; 4] = cast(sums);
            cast(vqtbl4q_u8(uint8x16x4_t(a, b, c, d), cast(BYTES)))
        }
    }
}

/// The 16 products of two registers' bytes, in order.
#[inline(always)]
fn products(a: int8x16_t, b: int8x16_t) -> [int16x8_t; 2] {
    // SAFETY: see the module's header.
    unsafe {
        [
            vmull_s8(vget_low_s8(a), vget_low_s8(b)),
            vmull_high_s8(a, b),
        ]
    }
}

impl<const DOT: bool> Neon<DOT> {
    /// Accumulates the `N` tiles from `first` in registers, over the occupied rows. Returns `N`.
    /// Codes have 7 bits, so they count as signed, and two products fit 16 bits.
    #[inline(always)]
    fn panel<const N: usize>(
        codes: &[u8; CHUNK],
        mut occupied: u32,
        tiles: &[Tile],
        sums: &mut [Sums],
        first: usize,
    ) -> usize {
        let (stride, fours) = (sums.len(), codes.as_chunks::<4>().0);
        let sums: &mut [Sums; N] = sums[first..].first_chunk_mut().expect("a whole panel");
        let mut held: [[int32x4_t; 4]; N] = cast(*sums);
        while occupied != 0 {
            let row = occupied.trailing_zeros() as usize;
            occupied &= occupied - 1;
            let four = cast([i32::from_le_bytes(fours[row]); 4]);
            let tiles = &tiles[row * stride + first..][..N];
            for i in 0..N {
                let weights: [int8x16_t; 4] = cast(tiles[i]);
                for j in 0..4 {
                    // SAFETY: see the module's header.
                    held[i][j] = unsafe {
                        if DOT {
                            sdot(held[i][j], weights[j], four)
                        } else {
                            let [low, high] = products(weights[j], four);
                            vpadalq_s16(held[i][j], vpaddq_s16(low, high))
                        }
                    };
                }
            }
        }
        *sums = cast(held);
        N
    }
}
