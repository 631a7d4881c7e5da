//! The AVX-512 VNNI and AVX2 paths.
//!
//! Every unsafe block here runs instructions that the processor may lack. That is sound because
//! these types are private to `simd` and named only by `dispatch!`, after detection. Memory is
//! reached through checked slices alone.

mod avx2;
mod avx512;

use std::arch::x86_64::*;

use super::lanes::Vector;
use super::registers::{bits, cast, vector};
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

bits!(__m128i, __m256i, __m256, __m256d, __m512i, __m512, __m512d);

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
