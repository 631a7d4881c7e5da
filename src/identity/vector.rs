//! Directions in the embedding space, at a byte a coordinate.

use serde::{Deserialize, Serialize};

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
    let largest = values
        .iter()
        .fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
    let mut square = 0;
    for (byte, value) in bytes.iter_mut().zip(values) {
        *byte = (value / largest * 127.0 + 0.5_f32.copysign(*value)) as i8;
        square += i32::from(*byte).pow(2);
    }
    (square.max(1) as f32).sqrt().recip()
}

/// Scales to unit length. The zero vector stays as it is.
pub fn normalise(values: &mut [f32]) {
    let length = dot(values, values).sqrt();
    if length > 0.0 {
        values.iter_mut().for_each(|value| *value /= length);
    }
}

pub fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    sum.iter_mut()
        .zip(values)
        .for_each(|(sum, value)| *sum += scale * value);
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut lanes = [0.0; 16];
    for (a, b) in a.chunks(16).zip(b.chunks(16)) {
        for ((lane, a), b) in lanes.iter_mut().zip(a).zip(b) {
            *lane += a * b;
        }
    }
    lanes.iter().sum()
}
