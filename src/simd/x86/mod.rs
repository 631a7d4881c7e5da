//! The AVX-512 VNNI and AVX2 paths.
//!
//! Every unsafe block here runs instructions that the processor may lack. That is sound because
//! these types are private to `simd` and named only by `dispatch!`, after detection. Memory is
//! reached through checked slices alone.

mod avx2;
mod avx512;

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::lanes::Vector;
use super::project::{Sums, Tile};
pub use avx2::Avx2;
pub use avx512::Avx512;

pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("popcnt")
}

pub fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vnni")
}

#[target_feature(enable = "avx2,bmi1,popcnt")]
pub fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[target_feature(enable = "avx2,bmi1,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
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
