//! What is taken from a crop beside its embedding, for learning and for watching over a camera.

use serde::{Deserialize, Serialize};

/// A count sketch of a descriptor: a few thousand bytes that roughly preserve its distances to
/// others. Its scale is not kept.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sketch(pub Vec<i8>);

impl Sketch {
    pub fn of(values: &[f32]) -> Self {
        let largest = values
            .iter()
            .fold(1e-30_f32, |most, value| most.max(value.abs()));
        let bytes = values
            .iter()
            .map(|value| (value * 127.0 / largest).round() as i8);
        Self(bytes.collect())
    }

    /// Its values, at unit length unless all are zero.
    pub fn unit(&self) -> Vec<f32> {
        let square: i32 = self.0.iter().map(|&byte| i32::from(byte).pow(2)).sum();
        let scale = (square.max(1) as f32).sqrt().recip();
        self.0.iter().map(|&byte| f32::from(byte) * scale).collect()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Extras {
    /// Only while learning is on.
    pub sketch: Option<Sketch>,
    /// How much redder the head is than the body, in levels of red less blue. Skin and hair make
    /// it positive for most people, unless the colour channels are swapped.
    pub warmth: Option<i8>,
}
