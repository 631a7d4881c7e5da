//! Directions in the embedding space, at a byte a coordinate.

use std::sync::Arc;

use crate::simd::{dot, dot_bytes, dot_bytes_each};

/// A vector known only up to scale. Rounding moves a cosine by about 0.001. Clones are cheap.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Direction {
    /// Padded with zeroes to a multiple of 64.
    bytes: Arc<[i8]>,
    length: u32,
    /// Brings the bytes to unit length.
    scale: f32,
}

impl Direction {
    pub fn of(values: &[f32]) -> Self {
        // Magnitudes order as their bits do, which the compiler can vectorise.
        let largest = values.iter().map(|value| value.abs().to_bits()).max();
        let scale = 127.0 / f32::from_bits(largest.unwrap_or(0)).max(1e-30);
        // Adding 1.5 * 2^23 leaves the rounded value in the low bits.
        let round = |value: &f32| (value * scale + 12_582_912.0).to_bits() as i8;
        Self::from_bytes(values.iter().map(round))
    }

    pub fn from_bytes(values: impl ExactSizeIterator<Item = i8>) -> Self {
        let length = values.len();
        let mut bytes = Arc::<[i8]>::from_iter(std::iter::repeat_n(0, length.next_multiple_of(64)));
        for (byte, value) in Arc::make_mut(&mut bytes).iter_mut().zip(values) {
            *byte = value;
        }
        Self {
            scale: (dot_bytes(&bytes, &bytes).max(1) as f32).sqrt().recip(),
            bytes,
            length: length as u32,
        }
    }

    pub fn bytes(&self) -> &[i8] {
        &self.bytes[..self.length as usize]
    }

    /// The vector at unit length.
    pub fn unit(&self) -> Vec<f32> {
        let values = self.bytes().iter();
        values.map(|&byte| self.scale * f32::from(byte)).collect()
    }

    /// Adds the vector, at this length, to a sum that may still be empty.
    pub fn add_to(&self, sum: &mut Vec<f32>, length: f32) {
        sum.resize(self.bytes().len(), 0.0);
        for (sum, &byte) in sum.iter_mut().zip(self.bytes()) {
            *sum += length * self.scale * f32::from(byte);
        }
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        self.scale * other.scale * dot_bytes(&self.bytes, &other.bytes) as f32
    }

    /// Its cosine with each of many, which is quicker than taking them one by one.
    pub fn cosines(&self, others: &[&Self]) -> Vec<f32> {
        let rows = Vec::from_iter(others.iter().map(|other| &*other.bytes));
        let products = dot_bytes_each(&self.bytes, &rows).into_iter().zip(others);
        products
            .map(|(product, other)| self.scale * other.scale * product as f32)
            .collect()
    }
}

pub fn length(values: &[f32]) -> f32 {
    dot(values, values).sqrt()
}

/// It is 0 for a vector of no length.
pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    dot(a, b) / (length(a) * length(b)).max(1e-12)
}

pub fn scale(values: &mut [f32], factor: f32) {
    values.iter_mut().for_each(|value| *value *= factor);
}

/// Scales to unit length. The zero vector stays as it is.
pub fn normalise(values: &mut [f32]) {
    scale(values, length(values).max(1e-30).recip());
}

pub fn add_scaled(sum: &mut [f32], factor: f32, values: &[f32]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += factor * value;
    }
}
