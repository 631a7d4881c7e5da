//! The AVX-512 VNNI path. The parent module's header says why its unsafe blocks are sound.

use std::arch::x86_64::*;

use super::{Avx2, F32x16, F64x8, cast};
use crate::simd::lanes::Backend;
use crate::simd::taps::Taps;
use crate::simd::tile::{CHUNK, Sums, Tile};

pub struct Avx512;

impl Backend for Avx512 {
    type F32 = F32x16;
    type F64 = F64x8;
    type I32 = __m512i;

    // SAFETY: any pattern of bits is a valid register.
    const ZERO: __m512i = unsafe { std::mem::zeroed() };

    #[inline(always)]
    fn pair(low: F32x16, high: F32x16) -> __m512i {
        // SAFETY: see the parent module's header.
        unsafe {
            let (low, high) = (_mm512_cvtps_epi32(low.0), _mm512_cvtps_epi32(high.0));
            _mm512_mask_blend_epi16(0xaaaa_aaaa, low, _mm512_slli_epi32::<16>(high))
        }
    }

    #[inline(always)]
    fn add_pairs(sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: see the parent module's header.
        unsafe { _mm512_dpwssd_epi32(sum, a, b) }
    }

    #[inline(always)]
    fn to_floats(sums: __m512i) -> F32x16 {
        // SAFETY: see the parent module's header.
        F32x16(unsafe { _mm512_cvtepi32_ps(sums) })
    }

    #[inline(always)]
    fn channels(pixels: &[u32]) -> [F32x16; 3] {
        let pixels = cast::<[u32; 16], _>(*pixels.first_chunk().expect("a whole register"));
        // SAFETY: see the parent module's header.
        unsafe {
            let byte = _mm512_set1_epi32(0xff);
            let red = _mm512_and_si512(pixels, byte);
            let green = _mm512_and_si512(_mm512_srli_epi32::<8>(pixels), byte);
            let blue = _mm512_and_si512(_mm512_srli_epi32::<16>(pixels), byte);
            [
                F32x16(_mm512_cvtepi32_ps(red)),
                F32x16(_mm512_cvtepi32_ps(green)),
                F32x16(_mm512_cvtepi32_ps(blue)),
            ]
        }
    }

    #[inline(always)]
    fn dot_i8(a: &[[i8; 64]], b: &[[i8; 64]]) -> i32 {
        // SAFETY: see the parent module's header.
        unsafe {
            // VNNI wants one side unsigned: a.b = a.(b + 128) - a.128.
            let bias = _mm512_set1_epi8(i8::MIN);
            let (mut biased, mut excess) = (_mm512_setzero_si512(), _mm512_setzero_si512());
            for (&a, &b) in a.iter().zip(b) {
                biased = _mm512_dpbusd_epi32(biased, _mm512_xor_si512(cast(b), bias), cast(a));
                excess = _mm512_dpbusd_epi32(excess, bias, cast(a));
            }
            _mm512_reduce_add_epi32(_mm512_sub_epi32(biased, excess))
        }
    }

    #[inline(always)]
    fn occupied(codes: &[u8; CHUNK]) -> u32 {
        let [low, high]: [__m512i; 2] = cast(*codes);
        // SAFETY: see the parent module's header.
        unsafe {
            u32::from(_mm512_test_epi32_mask(low, low))
                | u32::from(_mm512_test_epi32_mask(high, high)) << 16
        }
    }

    #[inline(always)]
    fn prefetch(tile: &Tile) {
        Avx2::prefetch(tile);
    }

    #[inline(always)]
    fn accumulate(codes: &[u8; CHUNK], occupied: u32, tiles: &[Tile], sums: &mut [Sums]) {
        let mut first = 0;
        while first < sums.len() {
            first += match sums.len() - first {
                2 => Self::panel::<2>(codes, occupied, tiles, sums, first),
                4 => Self::panel::<4>(codes, occupied, tiles, sums, first),
                6 => Self::panel::<6>(codes, occupied, tiles, sums, first),
                8 => Self::panel::<8>(codes, occupied, tiles, sums, first),
                10 => Self::panel::<10>(codes, occupied, tiles, sums, first),
                _ => Self::panel::<12>(codes, occupied, tiles, sums, first),
            };
        }
    }

    #[inline(always)]
    fn look_up(table: &[u8; 112], bytes: &mut [[u8; 32]]) {
        Avx2::look_up(table, bytes);
    }

    #[inline(always)]
    fn filter(taps: Taps, row: &[u8], bits: u32) -> [u8; 16] {
        Avx2::filter(taps, row, bits)
    }
}

impl Avx512 {
    /// Accumulates the `N` tiles from `first` in registers, over the occupied rows. Returns `N`.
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
        // SAFETY: see the parent module's header.
        unsafe {
            let mut held = [_mm512_setzero_si512(); N];
            for i in 0..N {
                held[i] = cast(sums[i]);
            }
            while occupied != 0 {
                let row = occupied.trailing_zeros() as usize;
                occupied &= occupied - 1;
                let four = _mm512_set1_epi32(i32::from_le_bytes(fours[row]));
                let tiles = &tiles[row * stride + first..][..N];
                for i in 0..N {
                    held[i] = _mm512_dpbusd_epi32(held[i], four, cast(tiles[i]));
                }
            }
            for i in 0..N {
                sums[i] = cast(held[i]);
            }
        }
        N
    }
}
