//! The AVX2 path. The parent module's header says why its unsafe blocks are sound.

use std::arch::x86_64::*;

use super::{F32x8, F64x4, cast};
use crate::simd::lanes::Backend;
use crate::simd::taps::Taps;
use crate::simd::tile::{CHUNK, Sums, Tile};

pub struct Avx2;

impl Backend for Avx2 {
    type F32 = F32x8;
    type F64 = F64x4;
    type I32 = __m256i;

    // SAFETY: any pattern of bits is a valid register.
    const ZERO: __m256i = unsafe { std::mem::zeroed() };

    #[inline(always)]
    fn pair(low: F32x8, high: F32x8) -> __m256i {
        // SAFETY: see the parent module's header.
        unsafe {
            let (low, high) = (_mm256_cvtps_epi32(low.0), _mm256_cvtps_epi32(high.0));
            _mm256_blend_epi16::<0xaa>(low, _mm256_slli_epi32::<16>(high))
        }
    }

    #[inline(always)]
    fn add_pairs(sum: __m256i, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: see the parent module's header.
        unsafe { _mm256_add_epi32(sum, _mm256_madd_epi16(a, b)) }
    }

    #[inline(always)]
    fn to_floats(sums: __m256i) -> F32x8 {
        // SAFETY: see the parent module's header.
        F32x8(unsafe { _mm256_cvtepi32_ps(sums) })
    }

    #[inline(always)]
    fn channels(pixels: &[u32]) -> [F32x8; 3] {
        let pixels = cast::<[u32; 8], _>(*pixels.first_chunk().expect("a whole register"));
        // SAFETY: see the parent module's header.
        unsafe {
            let byte = _mm256_set1_epi32(0xff);
            let red = _mm256_and_si256(pixels, byte);
            let green = _mm256_and_si256(_mm256_srli_epi32::<8>(pixels), byte);
            let blue = _mm256_and_si256(_mm256_srli_epi32::<16>(pixels), byte);
            [
                F32x8(_mm256_cvtepi32_ps(red)),
                F32x8(_mm256_cvtepi32_ps(green)),
                F32x8(_mm256_cvtepi32_ps(blue)),
            ]
        }
    }

    #[inline(always)]
    fn dot_i8(a: &[[i8; 64]], b: &[[i8; 64]]) -> i32 {
        // SAFETY: see the parent module's header.
        unsafe {
            let mut sum = _mm256_setzero_si256();
            for (&a, &b) in a.iter().zip(b) {
                let (a, b): ([__m128i; 4], [__m128i; 4]) = (cast(a), cast(b));
                for i in 0..4 {
                    let (a, b) = (_mm256_cvtepi8_epi16(a[i]), _mm256_cvtepi8_epi16(b[i]));
                    sum = _mm256_add_epi32(sum, _mm256_madd_epi16(a, b));
                }
            }
            cast::<_, [i32; 8]>(sum).iter().sum()
        }
    }

    #[inline(always)]
    fn occupied(codes: &[u8; CHUNK]) -> u32 {
        let mut occupied = 0;
        for (i, eight) in cast::<_, [__m256i; 4]>(*codes).into_iter().enumerate() {
            // SAFETY: see the parent module's header.
            let found = unsafe {
                let positive = _mm256_cmpgt_epi32(eight, _mm256_setzero_si256());
                _mm256_movemask_ps(_mm256_castsi256_ps(positive))
            };
            occupied |= (found as u32) << (8 * i);
        }
        occupied
    }

    #[inline(always)]
    fn prefetch(tile: &Tile) {
        // SAFETY: a prefetch reads nothing, and the pointer comes from a reference.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(tile).cast()) }
    }

    #[inline(always)]
    fn accumulate(codes: &[u8; CHUNK], occupied: u32, tiles: &[Tile], sums: &mut [Sums]) {
        let mut first = 0;
        while first < sums.len() {
            first += match sums.len() - first {
                2 => Self::panel::<2>(codes, occupied, tiles, sums, first),
                4 | 8 => Self::panel::<4>(codes, occupied, tiles, sums, first),
                _ => Self::panel::<6>(codes, occupied, tiles, sums, first),
            };
        }
    }

    #[inline(always)]
    fn look_up(table: &[u8; 112], bytes: &mut [[u8; 32]]) {
        let pages: [__m128i; 7] = cast(*table);
        for run in bytes {
            // SAFETY: see the parent module's header.
            unsafe {
                let (mut index, mut found) = (cast(*run), _mm256_setzero_si256());
                for page in pages {
                    // An index outside this page gets its top bit set, which selects zero.
                    let within = _mm256_adds_epu8(index, _mm256_set1_epi8(0x70));
                    let entry = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(page), within);
                    found = _mm256_or_si256(found, entry);
                    index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
                }
                *run = cast(found);
            }
        }
    }

    #[inline(always)]
    fn filter(taps: Taps, row: &[u8], bits: u32) -> [u8; 16] {
        /// From a window, each colour of two pixels as 16-bit pairs. A negative place gives zero.
        const PAIRS: [[i8; 16]; 2] = [
            [0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1],
            [6, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1],
        ];
        /// Packing leaves the pixels in the order 0, 2, 1, 3, with four bytes each.
        const IN_ORDER: [i8; 16] = [0, 1, 2, 8, 9, 10, 4, 5, 6, 12, 13, 14, -1, -1, -1, -1];
        // SAFETY: see the parent module's header.
        unsafe {
            let mut sums = [_mm256_set1_epi32(1 << (bits - 1)); 2];
            for (step, weights) in taps.steps.iter().enumerate() {
                for half in 0..2 {
                    let windows = _mm256_set_m128i(
                        cast(taps.window(row, 2 * half + 1, step)),
                        cast(taps.window(row, 2 * half, step)),
                    );
                    for two in 0..2 {
                        let pairs = _mm256_shuffle_epi8(windows, cast([PAIRS[two]; 2]));
                        let weights: [__m256i; 2] = cast(weights[two]);
                        sums[half] = Self::add_pairs(sums[half], pairs, weights[half]);
                    }
                }
            }
            let bits = _mm256_set1_epi32(bits as i32);
            let [low, high]: [__m128i; 2] = cast(_mm256_packs_epi32(
                _mm256_srav_epi32(sums[0], bits),
                _mm256_srav_epi32(sums[1], bits),
            ));
            cast(_mm_shuffle_epi8(
                _mm_packus_epi16(low, high),
                cast(IN_ORDER),
            ))
        }
    }
}

impl Avx2 {
    /// Accumulates the `N` tiles from `first` in registers, over the occupied rows. Returns `N`.
    /// Two products of 7-bit codes cannot saturate the 16-bit sum.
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
            let mut held = [[_mm256_setzero_si256(); 2]; N];
            for i in 0..N {
                held[i] = cast(sums[i]);
            }
            while occupied != 0 {
                let row = occupied.trailing_zeros() as usize;
                occupied &= occupied - 1;
                let four = _mm256_set1_epi32(i32::from_le_bytes(fours[row]));
                let tiles = &tiles[row * stride + first..][..N];
                for i in 0..N {
                    let halves: [__m256i; 2] = cast(tiles[i]);
                    for half in 0..2 {
                        let pairs = _mm256_maddubs_epi16(four, halves[half]);
                        let products = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
                        held[i][half] = _mm256_add_epi32(held[i][half], products);
                    }
                }
            }
            for i in 0..N {
                sums[i] = cast(held[i]);
            }
        }
        N
    }
}
