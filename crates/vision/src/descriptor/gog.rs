//! Gaussian of Gaussians (Matsukawa et al., CVPR 2016), in four colour spaces.
//!
//! Each 5x5 patch is a Gaussian of pixel features, flattened by a matrix logarithm. Each of seven
//! strips is a Gaussian of its patches, flattened the same way. That is 6,172 logarithms a crop.

use std::f64::consts::{FRAC_PI_2, PI};

use super::colour::{hsv, lab};
use crate::simd::{HEIGHT, Isa, MATRICES, PIXELS, Plane, WIDTH};

const STRIPS: usize = 7;
const ACROSS: usize = WIDTH / 2;
/// Patches in a strip, which starts every half of this.
const STRIP_PATCHES: usize = 16 * ACROSS;
/// Height and four gradient orientations, which every colour space shares.
const SHARED: usize = 5;

/// RGB, Lab and HSV have three values and normalised RG has two.
pub const LENS: [usize; 4] = [len(3), len(3), len(3), len(2)];

/// The ridges keep eigenvalues between this and 860, which takes 14 shifts.
const LOWEST: f64 = 1e-7;
const SHIFTS: usize = 14;

const fn triangle(side: usize) -> usize {
    side * (side + 1) / 2
}

const fn len(colours: usize) -> usize {
    STRIPS * triangle(triangle(SHARED + colours + 1) + 1)
}

/// Appends the four blocks.
pub fn describe(isa: Isa, pixels: &Plane<[u8; 3]>, out: &mut Vec<f32>) {
    let shared = shared_features(pixels);
    let with = |colour: fn([u8; 3]) -> [f64; 3]| -> Vec<[f64; SHARED + 3]> {
        let join = |([y, m0, m1, m2, m3], &pixel): (&[f64; SHARED], _)| {
            let [a, b, c] = colour(pixel);
            [*y, *m0, *m1, *m2, *m3, a, b, c]
        };
        shared.iter().zip(pixels).map(join).collect()
    };
    let rgb = |pixel: [u8; 3]| pixel.map(|byte| f64::from(byte) / 255.0);
    let shifted_lab = |pixel| {
        let [l, a, b] = lab(pixel);
        [l / 100.0, (a + 50.0) / 100.0, (b + 50.0) / 100.0]
    };
    for colour in [rgb, shifted_lab, hsv] {
        strips::<46>(isa, &patches::<9>(isa, &with(colour)), out);
    }
    let normalised = |pixel: [u8; 3]| {
        let [r, g, b] = pixel.map(f64::from);
        [r, g, 0.0].map(|value| value / (r + g + b).max(1.0))
    };
    strips::<37>(isa, &patches::<8>(isa, &with(normalised)), out);
}

fn shared_features(pixels: &Plane<[u8; 3]>) -> Vec<[f64; SHARED]> {
    let luma = pixels.map(|pixel| {
        let [r, g, b] = pixel.map(f64::from);
        ((65.481 * r + 128.553 * g + 24.966 * b) / 255.0).round() / 235.0
    });
    let at = |y: usize, x: usize| {
        if y < HEIGHT && x < WIDTH {
            luma[y * WIDTH + x]
        } else {
            0.0
        }
    };
    let features = |i: usize| {
        let (y, x) = (i / WIDTH, i % WIDTH);
        let across = at(y, x + 1) - at(y, x.wrapping_sub(1));
        let up = at(y.wrapping_sub(1), x) - at(y + 1, x);
        let quarters = (across.atan2(up) + PI) / FRAC_PI_2;
        let (bin, magnitude) = (quarters as usize, (across * across + up * up).sqrt());
        let mut values = [(y + 1) as f64 / HEIGHT as f64, 0.0, 0.0, 0.0, 0.0];
        values[1 + bin % 4] = (1.0 - (quarters - bin as f64)) * magnitude;
        values[1 + (bin + 1) % 4] = (quarters - bin as f64) * magnitude;
        values
    };
    (0..PIXELS).map(features).collect()
}

/// The flattened Gaussian of the first `N - 1` features around every even pixel: one row for each
/// component, one column for each patch.
fn patches<const N: usize>(isa: Isa, features: &[[f64; SHARED + 3]]) -> Vec<[f32; PIXELS / 4]> {
    let reach =
        |centre: usize, len: usize| (2 * centre).saturating_sub(2)..(2 * centre + 3).min(len);
    // Sums over a patch's width of each product of the features and 1, for each row of pixels.
    let mut rows = vec![[0.0; ACROSS]; HEIGHT * triangle(N)];
    for (pixels, sums) in features
        .chunks_exact(WIDTH)
        .zip(rows.chunks_exact_mut(triangle(N)))
    {
        let mut padded = [[0.0; WIDTH + 4]; N];
        for (x, pixel) in pixels.iter().enumerate() {
            for (i, feature) in padded.iter_mut().enumerate() {
                feature[x + 2] = if i < N - 1 { pixel[i] } else { 1.0 };
            }
        }
        for ((i, j), sums) in upper_triangle(N).zip(sums) {
            let (a, b) = (&padded[i], &padded[j]);
            let mut left = a[0] * b[0] + a[1] * b[1];
            for (patch, sum) in sums.iter_mut().enumerate() {
                let x = 2 * patch + 2;
                let middle = a[x] * b[x] + a[x + 1] * b[x + 1];
                *sum = left + middle + a[x + 2] * b[x + 2];
                left = middle;
            }
        }
    }

    let mut flattened = vec![[0.0; PIXELS / 4]; triangle(N)];
    let mut sums = vec![[0.0; MATRICES]; triangle(N)];
    for first in (0..PIXELS / 4).step_by(MATRICES) {
        for (entry, sum) in sums.iter_mut().enumerate() {
            *sum = [0.0; MATRICES];
            for y in reach(first / ACROSS, HEIGHT) {
                let row = &rows[y * triangle(N) + entry][first % ACROSS..][..MATRICES];
                for lane in 0..MATRICES {
                    sum[lane] += row[lane];
                }
            }
        }
        flatten::<N>(isa, &mut sums, 1.0, 0.01);
        for (component, lanes) in flattened.iter_mut().zip(&sums) {
            component[first..][..MATRICES].copy_from_slice(&lanes.map(|value| value as f32));
        }
    }
    flattened
}

/// Appends the flattened Gaussian of each strip's patches, component by component.
fn strips<const N: usize>(isa: Isa, patches: &[[f32; PIXELS / 4]], out: &mut Vec<f32>) {
    let roots: [f32; ACROSS] =
        std::array::from_fn(|column| (-(column as f64 - 11.0).powi(2) / 144.0).exp() as f32);
    let mut sums = vec![[1.0; MATRICES]; triangle(N)];
    // The last row stays as it starts: the constant 1, weighted.
    let mut weighted = vec![std::array::from_fn::<_, STRIP_PATCHES, _>(|i| roots[i % ACROSS]); N];
    let mut products = [0.0; N];
    for strip in 0..STRIPS {
        for (row, component) in weighted.iter_mut().zip(patches) {
            let values = &component[strip * STRIP_PATCHES / 2..];
            for (i, weighted) in row.iter_mut().enumerate() {
                *weighted = values[i] * roots[i % ACROSS];
            }
        }
        let mut entries = sums.iter_mut();
        for i in 0..N {
            isa.mat_vec(
                weighted[i..].as_flattened(),
                &weighted[i],
                &mut products[i..],
            );
            for (&product, entry) in products[i..].iter().zip(&mut entries) {
                // The spare lane repeats the last strip.
                entry[strip..].fill(product.into());
            }
        }
    }
    flatten::<N>(isa, &mut sums, 0.0, 0.1);
    out.extend(
        sums.iter()
            .flat_map(|lanes| &lanes[..STRIPS])
            .map(|&value| value as f32),
    );
}

/// Turns sums of products of `N - 1` values and 1 into the logarithm of [[S + m m', m], [m', 1]].
/// The covariance S is divided by the count less `lost`, and gains a thousandth of its trace, or
/// of `least_trace`, on its diagonal.
fn flatten<const N: usize>(isa: Isa, sums: &mut [[f64; MATRICES]], lost: f64, least_trace: f64) {
    let at = |i: usize, j: usize| i * (2 * N - i - 1) / 2 + j;
    let count = sums[at(N - 1, N - 1)];
    let (per_count, per_degree) = (count.map(f64::recip), count.map(|n| (n - lost).recip()));
    let mut means = [[0.0; MATRICES]; N];
    for (i, mean) in means.iter_mut().enumerate() {
        for lane in 0..MATRICES {
            mean[lane] = sums[at(i, N - 1)][lane] * per_count[lane];
        }
        sums[at(i, N - 1)] = *mean;
    }
    let mut trace = [0.0; MATRICES];
    for (i, j) in upper_triangle(N - 1) {
        let entry = &mut sums[at(i, j)];
        for lane in 0..MATRICES {
            let outer = means[i][lane] * means[j][lane];
            let covariance = (entry[lane] - count[lane] * outer) * per_degree[lane];
            trace[lane] += if i == j { covariance } else { 0.0 };
            entry[lane] = covariance + outer;
        }
    }
    for i in 0..N - 1 {
        for (entry, trace) in sums[at(i, i)].iter_mut().zip(trace) {
            *entry += 0.001 * trace.max(least_trace);
        }
    }
    isa.logarithms::<N, SHIFTS>(LOWEST, sums);
}

fn upper_triangle(side: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..side).flat_map(move |i| (i..side).map(move |j| (i, j)))
}
