//! Weighted histograms of overlapping stripes (Lisanti et al. 2015), with HOG and LBP, at 64x128.
//!
//! Inferred from descriptions of it: there is no reference to check the values against.

use std::f32::consts::PI;
use std::sync::LazyLock;

use super::colour::{hsv, lab, luma};
use super::unit::scale_to_unit;
use crate::crop::Crop;

const WIDTH: usize = 64;
const HEIGHT: usize = 128;
/// Texture is taken this far in from every edge.
const MARGIN: usize = 8;

const UNIFORM_BINS: usize = 58;
pub const LEN: usize = 15 * 3 * 64 + 13 * 5 * 16 + 7 * 3 * UNIFORM_BINS;

static WEIGHTS: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let square = |at: usize, centre: f64| ((at as f64 + 1.0 - centre) / (centre / 2.0)).powi(2);
    let weight = |i| (-square(i % WIDTH, 32.0) - square(i / WIDTH, 64.0)).exp() as f32;
    (0..WIDTH * HEIGHT).map(weight).collect()
});

/// The bin of each 8-bit pattern: one for each run of ones by length and start, one for no run
/// (all alike), and one for all that have several.
static BINS: LazyLock<[usize; 256]> = LazyLock::new(|| {
    std::array::from_fn(|pattern| {
        let pattern = pattern as u8;
        let starts = pattern & !pattern.rotate_left(1);
        match starts.count_ones() {
            0 => 56,
            1 => (8 * (pattern.count_ones() - 1) + starts.trailing_zeros()) as usize,
            _ => 57,
        }
    })
});

/// Appends the one block.
pub fn describe(crop: &Crop, out: &mut Vec<f32>) {
    let resized = crop.resized(WIDTH as u32, HEIGHT as u32);
    let pixels = resized.as_chunks().0;
    let grey: Vec<f32> = pixels.iter().map(|&pixel| luma(pixel)).collect();
    let start = out.len();
    stripes(pixels, out);
    gradients(grey.as_chunks().0, out);
    patterns(grey.as_chunks().0, out);
    out[start..]
        .iter_mut()
        .for_each(|value| *value = value.sqrt());
}

/// RGB, hue-saturation and Lab histograms of 15 stripes.
fn stripes(pixels: &[[u8; 3]], out: &mut Vec<f32>) {
    let mut cells = [[[0.0; 64]; 3]; HEIGHT / 8];
    for (i, (&pixel, weight)) in pixels.iter().zip(&*WEIGHTS).enumerate() {
        let level = |share: f64, levels: usize| ((share * levels as f64) as usize).min(levels - 1);
        // Greys have a and b within rounding of zero, and belong together.
        let side = |value: f64| {
            [-55.0, -1e-3, 55.0]
                .iter()
                .filter(|&&cut| value >= cut)
                .count()
        };
        let [r, g, b] = pixel.map(|byte| usize::from(byte >> 6));
        let ([hue, saturation, _], [lightness, green_red, blue_yellow]) = (hsv(pixel), lab(pixel));
        let bins = [
            16 * r + 4 * g + b,
            8 * level(hue, 8) + level(saturation, 8),
            16 * level(lightness / 100.0, 4) + 4 * side(green_red) + side(blue_yellow),
        ];
        for (histogram, bin) in cells[i / WIDTH / 8].iter_mut().zip(bins) {
            histogram[bin] += weight;
        }
    }
    for [upper, lower] in cells.array_windows() {
        for (upper, lower) in upper.iter().zip(lower) {
            append_unit(upper.iter().zip(lower).map(|(a, b)| a + b), out);
        }
    }
}

/// HOG: four unsigned orientations, 8-pixel cells, blocks of 2x2 cells.
fn gradients(grey: &[[f32; WIDTH]], out: &mut Vec<f32>) {
    let mut cells = [[[0.0; 4]; 6]; 14];
    for (y, x) in inner_pixels() {
        let (across, down) = (
            grey[y][x + 1] - grey[y][x - 1],
            grey[y + 1][x] - grey[y - 1][x],
        );
        // Votes are shared between the two nearest orientations.
        let position = (down.atan2(across) + PI) * (4.0 / PI);
        let (bin, magnitude) = (position as usize, (across * across + down * down).sqrt());
        let cell = &mut cells[(y - MARGIN) / 8][(x - MARGIN) / 8];
        cell[bin % 4] += (1.0 - (position - bin as f32)) * magnitude;
        cell[(bin + 1) % 4] += (position - bin as f32) * magnitude;
    }
    for [upper, lower] in cells.array_windows() {
        for x in 0..5 {
            append_unit(
                upper[x..x + 2]
                    .iter()
                    .chain(&lower[x..x + 2])
                    .flatten()
                    .copied(),
                out,
            );
        }
    }
}

/// Uniform local binary patterns in 16-pixel cells.
fn patterns(grey: &[[f32; WIDTH]], out: &mut Vec<f32>) {
    const RING: [(usize, usize); 8] = [
        (1, 2),
        (2, 2),
        (2, 1),
        (2, 0),
        (1, 0),
        (0, 0),
        (0, 1),
        (0, 2),
    ];
    let mut cells = [[[0u16; UNIFORM_BINS]; 3]; 7];
    for (y, x) in inner_pixels() {
        let brighter = RING.map(|(dy, dx)| grey[y + dy - 1][x + dx - 1] > grey[y][x]);
        let pattern = brighter
            .iter()
            .fold(0, |bits, &bit| 2 * bits + usize::from(bit));
        cells[(y - MARGIN) / 16][(x - MARGIN) / 16][BINS[pattern]] += 1;
    }
    let counts = cells.as_flattened().as_flattened();
    out.extend(
        counts
            .iter()
            .map(|&count| (f32::from(count) / 256.0).sqrt()),
    );
}

fn inner_pixels() -> impl Iterator<Item = (usize, usize)> {
    (MARGIN..HEIGHT - MARGIN).flat_map(|y| (MARGIN..WIDTH - MARGIN).map(move |x| (y, x)))
}

fn append_unit(values: impl Iterator<Item = f32>, out: &mut Vec<f32>) {
    let start = out.len();
    out.extend(values);
    scale_to_unit(&mut out[start..]);
}
