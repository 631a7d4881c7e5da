//! Fits one network to examples by their likelihood, with Adam (Kingma and Ba, ICLR 2015).

use ndarray::{Array1, Array2, Axis};

use super::answers::Example;
use super::rng::Rng;
use crate::identity::{Input, Layer, Network, probability};
use crate::linalg::product_f32;

const BATCH: usize = 256;
const RATE: f32 = 0.004;
/// Weight decay, which keeps the network smooth where examples are few.
pub const DECAY: f32 = 0.05;
/// Inputs that describe a whole site get up to this much noise, in standard deviations. Otherwise a
/// network would memorise each simulated site by them.
const SITE_NOISE: f32 = 0.45;
/// Weights are rounded to one part in this many, which keeps the file small.
const PRECISION: f32 = 1e4;

/// A network of random weights, whose inputs are standardised by these examples.
pub fn untrained(
    names: Vec<String>,
    hidden: &[usize],
    examples: &[&Example],
    rng: &mut Rng,
) -> Network {
    let input = |(place, name): (usize, String)| {
        let values = examples
            .iter()
            .map(|example| f64::from(example.values[place]));
        let known = Array1::from_iter(values.filter(|value| value.is_finite()));
        let spread = if known.len() > 1 { known.std(1.0) } else { 0.0 };
        Input {
            name,
            usual: known.mean().unwrap_or(0.0) as f32,
            // A number that never varied is ignored, and a rare flag is not magnified.
            scale: if spread > 0.0 {
                spread.max(0.05).recip() as f32
            } else {
                0.0
            },
        }
    };
    let widths = [&[names.len()], hidden, &[1]].concat();
    let layer = |pair: &[usize]| Layer {
        weights: (0..pair[0] * pair[1])
            .map(|_| rng.normal() / (pair[0] as f32).sqrt())
            .collect(),
        biases: vec![0.0; pair[1]],
    };
    Network {
        layers: widths.windows(2).map(layer).collect(),
        inputs: names.into_iter().enumerate().map(input).collect(),
    }
}

/// Running means of the gradient and of its square, for one list of numbers.
struct Moments(Vec<[f32; 2]>);

impl Moments {
    fn step<'a>(
        &mut self,
        values: &mut [f32],
        gradient: impl IntoIterator<Item = &'a f32>,
        rate: f32,
        decay: f32,
    ) {
        for ((value, [mean, square]), gradient) in values.iter_mut().zip(&mut self.0).zip(gradient)
        {
            // The tiny terms keep a dead unit's moments from becoming subnormal, and slow.
            *mean += 0.1 * (gradient - *mean) + 1e-20;
            *square += 0.002 * (gradient * gradient - *square) + 1e-20;
            *value -= rate * (*mean / (square.sqrt() + 1e-8) + decay * *value);
        }
    }
}

fn weights(layer: &Layer) -> ndarray::ArrayView2<'_, f32> {
    let shape = (layer.weights.len() / layer.biases.len(), layer.biases.len());
    ndarray::ArrayView2::from_shape(shape, &layer.weights).expect("one row for each input")
}

/// Takes this many passes over the examples, with a rate that rises at first and then falls to nothing.
pub fn descend(
    network: &mut Network,
    examples: &mut [&Example],
    passes: usize,
    decay: f32,
    rng: &mut Rng,
) {
    let blank = |values: &[f32]| Moments(vec![[0.0; 2]; values.len()]);
    let mut moments = Vec::from_iter(
        network
            .layers
            .iter()
            .map(|layer| (blank(&layer.weights), blank(&layer.biases))),
    );
    let (steps, mut step) = ((passes * examples.len().div_ceil(BATCH)) as f32, 0.0);
    for _ in 0..passes {
        rng.shuffle(examples);
        for batch in examples.chunks(BATCH) {
            step += 1.0;
            let rate = RATE * f32::min(step / 500.0, 1.0) * (1.0 - step / steps);
            let (mut inputs, mut error) = forward(network, batch, rng);
            for (layer, moments) in network.layers.iter_mut().zip(&mut moments).rev() {
                let input = inputs.pop().expect("one for each layer");
                let gradient = product_f32(input.t(), error.view());
                moments
                    .1
                    .step(&mut layer.biases, &error.sum_axis(Axis(0)), rate, 0.0);
                if !inputs.is_empty() {
                    error = product_f32(error.view(), weights(layer).t());
                    error.zip_mut_with(&input, |error, &value| *error *= f32::from(value > 0.0));
                }
                moments.0.step(&mut layer.weights, &gradient, rate, decay);
            }
        }
    }
    for layer in &mut network.layers {
        let values = layer.weights.iter_mut().chain(&mut layer.biases);
        values.for_each(|value| *value = (*value * PRECISION).round() / PRECISION);
    }
}

/// Each layer's input, one row an example, and the gradient of the loss by the log odds.
fn forward(
    network: &Network,
    batch: &[&Example],
    rng: &mut Rng,
) -> (Vec<Array2<f32>>, Array2<f32>) {
    let mut standard = Vec::with_capacity(batch.len() * network.inputs.len());
    for example in batch {
        let inputs = network.inputs.iter().zip(&example.values);
        standard.extend(inputs.map(|(input, &value)| input.standardise(value)));
    }
    for (place, input) in network.inputs.iter().enumerate() {
        if input.name.starts_with("site.") || input.name.starts_with("habits.") {
            let column = standard
                .iter_mut()
                .skip(place)
                .step_by(network.inputs.len());
            column.for_each(|value| *value += rng.between(-SITE_NOISE, SITE_NOISE));
        }
    }
    let shape = (batch.len(), network.inputs.len());
    let (mut values, mut inputs) = (
        Array2::from_shape_vec(shape, standard).expect("one row each"),
        Vec::new(),
    );
    for layer in &network.layers {
        if !inputs.is_empty() {
            values.mapv_inplace(|value| value.max(0.0));
        }
        let outputs = product_f32(values.view(), weights(layer)) + ndarray::aview1(&layer.biases);
        inputs.push(std::mem::replace(&mut values, outputs));
    }
    for (value, example) in values.iter_mut().zip(batch) {
        *value = example.weight * (probability(*value) - example.answer) / BATCH as f32;
    }
    (inputs, values)
}

/// The mean negative log-likelihood of some examples.
pub fn loss(network: &Network, examples: &[Example]) -> f64 {
    let each = |example: &Example| {
        let log_odds = f64::from(network.log_odds(&example.values));
        f64::from(example.weight) * (log_odds.exp().ln_1p() - f64::from(example.answer) * log_odds)
    };
    let weight: f64 = examples
        .iter()
        .map(|example| f64::from(example.weight))
        .sum();
    examples.iter().map(each).sum::<f64>() / weight.max(1.0)
}
