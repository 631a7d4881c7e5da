//! The AVX-512 VNNI and AVX2 paths.
//!
//! Every unsafe block here runs instructions that the processor may lack. That is sound because
//! these types are private to `simd` and named only by `dispatch!`, after detection. Memory is
//! reached through checked slices alone.

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::lanes::{Backend, Vector};
use super::project::{CHUNK, Sums, Tile};

pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1")
}

pub fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vnni")
}

#[target_feature(enable = "avx2,bmi1")]
pub fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[target_feature(enable = "avx2,bmi1,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
pub fn with_avx512<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

/// A type of this module with no padding, of which any pattern of bits is valid.
trait Bits: Copy {}

macro_rules! bits {
    ($($type:ty),*) => { $(impl Bits for $type {})* };
}
bits!(u8, i8, u32, i32, f32, f64, Tile, Sums);
bits!(__m128i, __m256i, __m256, __m256d, __m512i, __m512, __m512d);
impl<T: Bits, const N: usize> Bits for [T; N] {}

/// The same bits as another type.
#[inline(always)]
fn cast<From: Bits, To: Bits>(from: From) -> To {
    union Either<From: Copy, To: Copy> {
        from: From,
        to: To,
    }
    const { assert!(size_of::<From>() == size_of::<To>()) };
    // SAFETY: the sizes are equal, and both types are `Bits`.
    unsafe { Either { from }.to }
}

macro_rules! vector {
    (
        $name:ident($register:ty) = [$scalar:ty; $lanes:literal],
        $splat:ident $add:ident $sub:ident $mul:ident $div:ident $sqrt:ident,
        |$a:ident, $b:ident, $then:ident, $otherwise:ident| $if_less:expr
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name($register);

        vector!($name, Add, add, $add);
        vector!($name, Sub, sub, $sub);
        vector!($name, Mul, mul, $mul);
        vector!($name, Div, div, $div);

        impl Vector for $name {
            type Scalar = $scalar;
            const LANES: usize = $lanes;

            #[inline(always)]
            fn splat(value: $scalar) -> Self {
                // SAFETY: see the module's header.
                Self(unsafe { $splat(value) })
            }

            #[inline(always)]
            fn load(values: &[$scalar]) -> Self {
                Self(cast::<[$scalar; $lanes], _>(
                    *values.first_chunk().expect("a whole register"),
                ))
            }

            #[inline(always)]
            fn store(self, values: &mut [$scalar]) {
                *values
                    .first_chunk_mut::<$lanes>()
                    .expect("a whole register") = cast(self.0);
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                // SAFETY: see the module's header.
                Self(unsafe { $sqrt(self.0) })
            }

            #[inline(always)]
            fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                let ($a, $b, $then, $otherwise) = (self.0, other.0, then.0, otherwise.0);
                // SAFETY: see the module's header.
                Self(unsafe { $if_less })
            }
        }
    };
    ($name:ident, $operator:ident, $method:ident, $intrinsic:ident) => {
        impl $operator for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: see the module's header.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        }
    };
}

vector!(
    F32x16(__m512) = [f32; 16],
    _mm512_set1_ps _mm512_add_ps _mm512_sub_ps _mm512_mul_ps _mm512_div_ps _mm512_sqrt_ps,
    |a, b, then, other| _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b), other, then)
);
vector!(
    F64x8(__m512d) = [f64; 8],
    _mm512_set1_pd _mm512_add_pd _mm512_sub_pd _mm512_mul_pd _mm512_div_pd _mm512_sqrt_pd,
    |a, b, then, other| _mm512_mask_blend_pd(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, b), other, then)
);
vector!(
    F32x8(__m256) = [f32; 8],
    _mm256_set1_ps _mm256_add_ps _mm256_sub_ps _mm256_mul_ps _mm256_div_ps _mm256_sqrt_ps,
    |a, b, then, other| _mm256_blendv_ps(other, then, _mm256_cmp_ps::<_CMP_LT_OQ>(a, b))
);
vector!(
    F64x4(__m256d) = [f64; 4],
    _mm256_set1_pd _mm256_add_pd _mm256_sub_pd _mm256_mul_pd _mm256_div_pd _mm256_sqrt_pd,
    |a, b, then, other| _mm256_blendv_pd(other, then, _mm256_cmp_pd::<_CMP_LT_OQ>(a, b))
);

pub struct Avx512;

impl Backend for Avx512 {
    type F32 = F32x16;
    type F64 = F64x8;

    #[inline(always)]
    fn channels(pixels: &[u32]) -> [F32x16; 3] {
        let pixels = cast::<[u32; 16], _>(*pixels.first_chunk().expect("a whole register"));
        // SAFETY: see the module's header.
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
        // SAFETY: see the module's header.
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
    fn accumulate(codes: &[u8; CHUNK], tiles: &[Tile], sums: &mut [Sums]) {
        let [low, high]: [__m512i; 2] = cast(*codes);
        // SAFETY: see the module's header.
        let occupied = unsafe {
            u32::from(_mm512_test_epi32_mask(low, low))
                | u32::from(_mm512_test_epi32_mask(high, high)) << 16
        };
        let mut first = 0;
        while occupied != 0 && first < sums.len() {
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
        // SAFETY: see the module's header.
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

pub struct Avx2;

impl Backend for Avx2 {
    type F32 = F32x8;
    type F64 = F64x4;

    #[inline(always)]
    fn channels(pixels: &[u32]) -> [F32x8; 3] {
        let pixels = cast::<[u32; 8], _>(*pixels.first_chunk().expect("a whole register"));
        // SAFETY: see the module's header.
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
        // SAFETY: see the module's header.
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
    fn accumulate(codes: &[u8; CHUNK], tiles: &[Tile], sums: &mut [Sums]) {
        let mut occupied = 0;
        for (i, eight) in cast::<_, [__m256i; 4]>(*codes).into_iter().enumerate() {
            // SAFETY: see the module's header.
            let found = unsafe {
                let positive = _mm256_cmpgt_epi32(eight, _mm256_setzero_si256());
                _mm256_movemask_ps(_mm256_castsi256_ps(positive))
            };
            occupied |= (found as u32) << (8 * i);
        }
        let mut first = 0;
        while occupied != 0 && first < sums.len() {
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
            // SAFETY: see the module's header.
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
}

impl Avx2 {
    /// As [`Avx512::panel`]. Two products of 7-bit codes cannot saturate the 16-bit sum.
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
        // SAFETY: see the module's header.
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
