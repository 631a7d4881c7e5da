//! A small neural network, from named numbers to log odds.

use serde::{Deserialize, Serialize};

use crate::simd::add_rows;

/// No number counts as further than this many standard deviations from its usual value.
const FURTHEST: f32 = 6.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub inputs: Vec<Input>,
    /// Each but the last is followed by max(0, x). The last has one output.
    pub layers: Vec<Layer>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    /// Its mean in training, and one over its standard deviation.
    pub usual: f32,
    pub scale: f32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    /// One row for each input.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
}

impl Input {
    /// A value in standard deviations from the usual. One that is unknown is the usual.
    pub fn standardise(&self, value: f32) -> f32 {
        let standard = (value - self.usual) * self.scale;
        if standard.is_nan() {
            0.0
        } else {
            standard.clamp(-FURTHEST, FURTHEST)
        }
    }
}

impl Network {
    pub fn log_odds(&self, values: &[f32]) -> f32 {
        let inputs = self.inputs.iter().zip(values);
        let mut values: Vec<_> = inputs
            .map(|(input, &value)| input.standardise(value))
            .collect();
        let mut outputs = Vec::with_capacity(values.len());
        for (number, layer) in self.layers.iter().enumerate() {
            if number > 0 {
                values.iter_mut().for_each(|value| *value = value.max(0.0));
            }
            outputs.clone_from(&layer.biases);
            add_rows(&mut outputs, &values, &layer.weights);
            std::mem::swap(&mut values, &mut outputs);
        }
        values[0]
    }
}

pub fn probability(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}
