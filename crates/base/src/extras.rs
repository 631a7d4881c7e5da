//! What is taken from a crop beside its embedding, for learning and for watching over a camera.

use serde::{Deserialize, Serialize};

/// A descriptor folded into a few thousand bytes, which keep its distances to others. It is known
/// only up to scale.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sketch(pub Vec<i8>);

impl Sketch {
    pub fn of(values: &[f32]) -> Self {
        let largest = values.iter().fold(1e-30_f32, |most, it| most.max(it.abs()));
        let bytes = values.iter().map(|it| (it * 127.0 / largest).round() as i8);
        Self(bytes.collect())
    }

    /// Its values, at unit length unless all are zero.
    pub fn unit(&self) -> Vec<f32> {
        let square: i32 = self.0.iter().map(|&it| i32::from(it).pow(2)).sum();
        let scale = (square.max(1) as f32).sqrt().recip();
        self.0.iter().map(|&it| f32::from(it) * scale).collect()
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
