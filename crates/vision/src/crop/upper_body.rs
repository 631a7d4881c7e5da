//! People seen from the waist up, as behind a counter.
//!
//! Models compare crops row by row, so an upper body that is stretched to a whole crop's height has
//! its chest compared with other people's legs. It is therefore put back at its true scale, in the
//! top of a whole person's crop. That takes no state, so it holds from a camera's first crop.
//!
//! Shape alone does not tell an upper body from someone in mid-stride, or from a whole person whose
//! crop was resized to a square. So a wide crop is also judged by a logistic regression on histograms
//! of its gradients (HOG; Dalal and Triggs, CVPR 2005). A crop of the usual shape costs nothing here.

use std::f32::consts::PI;
use std::sync::LazyLock;

use super::Crop;

/// Width over height. Nineteen in twenty of a detector's boxes of whole people are narrower than
/// the first, and hardly any is wider than the second. A feed takes nothing wider than the third.
const USUAL_SHAPE: f32 = 0.52;
const WIDE_SHAPE: f32 = 0.72;
const WIDEST_SHAPE: f32 = 1.5;
/// The log odds of an upper body at the first two shapes, before its pixels are looked at.
const USUAL_LOG_ODDS: f32 = -8.0;
const WIDE_LOG_ODDS: f32 = -0.5;
/// The share of a person's height that is above the waist. A shape says little more, since whole
/// people's boxes vary from a third to a half as wide as high. Too high a guess does the least harm.
const ABOVE_WAIST: f32 = 0.55;

/// Gradients are taken at this size, and summed in square cells by their direction.
const WIDTH: usize = 24;
const HEIGHT: usize = 48;
const CELL: usize = 4;
const DIRECTIONS: usize = 6;
/// The length of [`gradients`].
pub const GRADIENTS: usize = (WIDTH / CELL) * (HEIGHT / CELL) * DIRECTIONS;

/// A weight for each gradient, and then the bias. models/README.md says how they were fitted.
static WEIGHTS: LazyLock<Vec<f32>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../models/upper-body.json")).expect("it is a list")
});

fn shape(crop: &Crop) -> f32 {
    crop.width() as f32 / crop.height() as f32
}

pub(super) fn is_upper_body(crop: &Crop) -> bool {
    let shape = shape(crop);
    if shape <= USUAL_SHAPE || shape > WIDEST_SHAPE {
        return false;
    }
    let wideness = ((shape - USUAL_SHAPE) / (WIDE_SHAPE - USUAL_SHAPE)).min(1.0);
    let prior = USUAL_LOG_ODDS + wideness * (WIDE_LOG_ODDS - USUAL_LOG_ODDS);
    let mut log_odds = prior + WEIGHTS[GRADIENTS];
    for (value, weight) in gradients(crop).iter().zip(WEIGHTS.iter()) {
        log_odds += value * weight;
    }
    log_odds > 0.0
}

/// The strength of each direction of edge in each cell, whatever the crop's shape and contrast.
pub fn gradients(crop: &Crop) -> Vec<f32> {
    let pixels = crop.resized(WIDTH as u32, HEIGHT as u32);
    let levels = Vec::from_iter(pixels.as_chunks().0.iter().map(|&pixel| grey(pixel)));
    let level =
        |x: usize, y: usize| f32::from(levels[y.min(HEIGHT - 1) * WIDTH + x.min(WIDTH - 1)]);
    let directions: [(f32, f32); DIRECTIONS] =
        std::array::from_fn(|step| (step as f32 * PI / DIRECTIONS as f32).sin_cos());

    let mut cells = vec![[0.0; DIRECTIONS]; GRADIENTS / DIRECTIONS];
    for y in 0..HEIGHT {
        for x in 0..WIDTH {
            let across = level(x + 1, y) - level(x.saturating_sub(1), y);
            let down = level(x, y + 1) - level(x, y.saturating_sub(1));
            let along = directions.map(|(sin, cos)| (across * cos + down * sin).abs());
            let nearest = (0..DIRECTIONS).max_by(|&a, &b| along[a].total_cmp(&along[b]));
            let cell = &mut cells[(y / CELL) * (WIDTH / CELL) + x / CELL];
            cell[nearest.expect("there are directions")] += (across * across + down * down).sqrt();
        }
    }
    // The mean cell in the divisor keeps a flat cell's noise from counting as an edge.
    let mean_cell = cells.as_flattened().iter().sum::<f32>() / cells.len() as f32;
    let normalise = |cell: [f32; DIRECTIONS]| {
        let divisor = cell.iter().sum::<f32>() + mean_cell + 1.0;
        cell.map(|strength| (strength / divisor).sqrt())
    };
    cells.into_iter().flat_map(normalise).collect()
}

fn grey([red, green, blue]: [u8; 3]) -> u8 {
    ((u16::from(red) + u16::from(green) + u16::from(blue)) / 3) as u8
}

/// The whole person's crop that an upper body is the top of.
///
/// The rows below it hold its own reflection in grey. A fixed filling would make all of a camera's
/// people look alike, and a coloured one would claim a colour for their legs.
pub(super) fn at_true_scale(crop: &Crop) -> Crop {
    // Room for what descriptors and the usual networks look at, and little more.
    const MOST_PIXELS: u32 = 192;
    let (width, height) = crop.size_within(MOST_PIXELS);
    // A very wide crop shows only the head and shoulders.
    let shown = ABOVE_WAIST.min(USUAL_SHAPE / shape(crop));
    let whole_height = (height as f32 / shown).round() as u32;

    let upper = crop.resized(width, height);
    let rows = upper.chunks(3 * width as usize);
    let reflection = rows.clone().rev().chain(rows).cycle();
    let mut pixels = upper.to_vec();
    for row in reflection.take((whole_height - height) as usize) {
        pixels.extend(row.as_chunks().0.iter().flat_map(|&pixel| [grey(pixel); 3]));
    }
    let pixels = image::RgbImage::from_raw(width, whole_height, pixels);
    Crop {
        pixels: pixels.expect("whole rows were added"),
        quality: crop.quality,
        is_upper_body: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_a_weight_for_each_gradient_and_a_bias() {
        assert_eq!(WEIGHTS.len(), GRADIENTS + 1);
    }

    #[test]
    fn an_upper_body_keeps_its_pixels_above_a_grey_reflection() {
        let rows = (0..44).flat_map(|y| [3 * y, 0, 0].repeat(32));
        let upper = Crop::from_rgb(32, 44, rows.collect());
        let whole = at_true_scale(&upper);
        assert_eq!((whole.width(), whole.height()), (32, 80));
        assert!(whole.rgb().starts_with(upper.rgb()));
        assert_eq!(whole.pixels[(0, 44)].0, [43; 3]);
        assert_eq!(whole.pixels[(31, 79)].0, [8; 3]);
    }

    #[test]
    fn any_size_of_upper_body_gives_a_small_crop_of_a_persons_shape() {
        for (width, height) in [(1, 1), (3, 2), (24, 16), (900, 1200), (1500, 1000)] {
            let pixels = vec![0; 3 * width as usize * height as usize];
            let whole = at_true_scale(&Crop::from_rgb(width, height, pixels));
            assert!((0.4..0.55).contains(&shape(&whole)), "{whole:?}");
            assert!(whole.height() < 400, "{whole:?}");
        }
    }
}
