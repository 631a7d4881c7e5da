//! Directions in the embedding space, at a byte a coordinate.

use serde::{Deserialize, Serialize};

use crate::simd::dot;

/// A vector known only up to scale. Rounding moves a cosine by about 0.001.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Direction(Vec<i8>);

impl Direction {
    pub fn of(values: &[f32]) -> Self {
        let mut bytes = vec![0; values.len()];
        quantise(values, &mut bytes);
        Self(bytes)
    }

    /// The vector at unit length.
    pub fn unit(&self) -> Vec<f32> {
        let mut values: Vec<f32> = self.0.iter().map(|&byte| f32::from(byte)).collect();
        normalise(&mut values);
        values
    }
}

/// Scales `values` to fill the range of a byte, and returns the factor that would bring the bytes
/// to unit length.
pub fn quantise(values: &[f32], bytes: &mut [i8]) -> f32 {
    // Magnitudes order as their bits do, which the compiler can vectorise.
    let largest = values
        .iter()
        .map(|value| value.abs().to_bits())
        .max()
        .unwrap_or(0);
    let scale = 127.0 / f32::from_bits(largest).max(1e-30);
    let mut square = 0;
    for (byte, value) in bytes.iter_mut().zip(values) {
        // Adding 1.5 * 2^23 leaves the rounded value in the low bits.
        *byte = (value * scale + 12_582_912.0).to_bits() as i8;
        square += i32::from(*byte).pow(2);
    }
    (square.max(1) as f32).sqrt().recip()
}

/// Scales to unit length. The zero vector stays as it is.
pub fn normalise(values: &mut [f32]) {
    let scale = dot(values, values).sqrt().recip();
    if scale.is_finite() {
        values.iter_mut().for_each(|value| *value *= scale);
    }
}

pub fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    sum.iter_mut()
        .zip(values)
        .for_each(|(sum, value)| *sum += scale * value);
}
