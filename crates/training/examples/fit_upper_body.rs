//! Fits `models/upper-body.json`, which tells an upper body from a whole person, and prints it.
//!
//! The arguments are labelled sets of whole people. Each crop is shown to a logistic regression
//! several times: whole, and cut off near the waist.

use std::error::Error;
use std::io::Write;
use std::path::Path;

use image::{RgbImage, imageops};
use ndarray::{Array1, Array2, Axis};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use reidd_training::dataset::LabelledSet;
use reidd_training::training::read_crop;
use reidd_vision::crop::Crop;
use reidd_vision::crop::upper_body::{GRADIENTS, gradients};

/// The shares of a crop's height that are kept, and whether that makes an upper body.
const CUTS: [(std::ops::RangeInclusive<f32>, bool); 4] = [
    (1.0..=1.0, false),
    (0.9..=1.0, false),
    (0.42..=0.65, true),
    (0.42..=0.65, true),
];
/// Boxes are tighter from some detectors, so up to this share goes from each side and from the top.
const SIDE_MARGIN: f32 = 0.1;
const TOP_MARGIN: f32 = 0.04;
/// Boxes are looser from others, so half of the crops get up to this share more on each side, and
/// above and below.
const SIDE_PADDING: f32 = 0.25;
const END_PADDING: f32 = 0.06;
/// The penalty on the squared weights, against the summed loss.
const RIDGE: f32 = 2.0;
/// Gradient descent with momentum.
const STEPS: usize = 500;
const RATE: f32 = 1.0;
const MOMENTUM: f32 = 0.95;

/// A random number of pixels, up to a share of a side.
fn margin(most: f32, side: u32, rng: &mut ChaCha8Rng) -> u32 {
    (rng.random_range(0.0..most) * side as f32) as u32
}

fn tightened(whole: &RgbImage, rng: &mut ChaCha8Rng) -> RgbImage {
    let (width, height) = whole.dimensions();
    let [left, right] = [width; 2].map(|side| margin(SIDE_MARGIN, side, rng));
    let top = margin(TOP_MARGIN, height, rng);
    imageops::crop_imm(whole, left, top, width - left - right, height - top).to_image()
}

/// The pixels at the edges stand for the background.
fn loosened(whole: &RgbImage, rng: &mut ChaCha8Rng) -> RgbImage {
    let (width, height) = whole.dimensions();
    let [left, right] = [width; 2].map(|side| margin(SIDE_PADDING, side, rng));
    let [top, bottom] = [height; 2].map(|side| margin(END_PADDING, side, rng));
    RgbImage::from_fn(left + width + right, top + height + bottom, |x, y| {
        let x = x.saturating_sub(left).min(width - 1);
        let y = y.saturating_sub(top).min(height - 1);
        whole[(x, y)]
    })
}

/// The top of a crop, with margins and a mirroring at random.
fn cut(crop: &Crop, share: f32, rng: &mut ChaCha8Rng) -> Crop {
    let whole = RgbImage::from_raw(crop.width(), crop.height(), crop.rgb().to_vec());
    let whole = whole.expect("a crop is RGB");
    let boxed = if rng.random() {
        tightened(&whole, rng)
    } else {
        loosened(&whole, rng)
    };
    let height = (share * boxed.height() as f32) as u32;
    let part = imageops::crop_imm(&boxed, 0, 0, boxed.width(), height).to_image();
    let part = Crop::from_rgb(part.width(), part.height(), part.into_raw());
    if rng.random() { part.flipped() } else { part }
}

/// The weights, and then the bias. `labels` are 0 or 1, one for each row.
fn logistic_regression(rows: &Array2<f32>, labels: &Array1<f32>) -> Vec<f32> {
    let mean = rows.mean_axis(Axis(0)).expect("a set has crops");
    let (centred, count) = (rows - &mean, labels.len() as f32);
    let (mut weights, mut bias) = (Array1::zeros(mean.len()), 0.0);
    let mut velocity = Array1::<f32>::zeros(mean.len());
    for _ in 0..STEPS {
        let log_odds: Array1<f32> = centred.dot(&weights) + bias;
        let errors = log_odds.mapv(|odds| (1.0 + (-odds).exp()).recip()) - labels;
        let mut slope = RIDGE * &weights;
        for (row, &error) in centred.rows().into_iter().zip(&errors) {
            slope.scaled_add(error, &row);
        }
        velocity = MOMENTUM * velocity - RATE / count * slope;
        weights += &velocity;
        bias -= RATE * errors.sum() / count;
    }
    bias -= weights.dot(&mean);
    weights.into_iter().chain([bias]).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let (mut values, mut labels) = (Vec::new(), Vec::new());
    for set in std::env::args().skip(1) {
        for item in LabelledSet::read(Path::new(&set))?.items {
            let crop = read_crop(&item.file)?;
            for (shares, is_upper_body) in CUTS {
                let share = rng.random_range(shares);
                values.extend(gradients(&cut(&crop, share, &mut rng)));
                labels.push(f32::from(is_upper_body));
            }
        }
    }
    if labels.is_empty() {
        return Err("name the folders of one or more labelled sets".into());
    }
    let rows = Array2::from_shape_vec((labels.len(), GRADIENTS), values)?;
    let weights = logistic_regression(&rows, &Array1::from(labels));
    let text = Vec::from_iter(weights.iter().map(|weight| format!("{weight:.3}")));
    writeln!(std::io::stdout(), "[{}]", text.join(", "))?;
    Ok(())
}
