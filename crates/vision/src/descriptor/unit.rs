//! Unit length.

use crate::simd;

/// Scales to unit length. Zeros stay zeros.
pub fn scale_to_unit(values: &mut [f32]) {
    let length = simd::dot(values, values).sqrt();
    if length > 0.0 {
        values.iter_mut().for_each(|value| *value /= length);
    }
}
