//! Multi-scale Retinex (Jobson et al. 1997) on luminance, which evens out light and keeps hue.
//!
//! The LOMO authors' version is closed, so this one is inferred. Each Gaussian blur is a product
//! with one matrix for rows and one for columns, with the picture's edge repeated.

use std::sync::LazyLock;

use crate::simd::{self, HEIGHT, PIXELS, Plane, WIDTH};

const SIGMAS: [f64; 2] = [5.0, 20.0];
/// Pixels beyond each end of the stretch: 2.5%.
const CLIPPED: usize = PIXELS / 40;

static BLURS: LazyLock<[[Vec<f32>; 2]; 2]> =
    LazyLock::new(|| SIGMAS.map(|sigma| [WIDTH, HEIGHT].map(|len| blur_matrix(sigma, len))));

pub fn enhance(planes: &[Plane<u8>; 3]) -> [Plane<u8>; 3] {
    let pixel = |i: usize| [0, 1, 2].map(|channel| f32::from(planes[channel][i]) + 1.0);
    let luminance: Vec<f32> = (0..PIXELS)
        .map(|i| pixel(i).iter().sum::<f32>() / 3.0)
        .collect();
    let [near, far] = (BLURS.each_ref())
        .map(|[across, down]| blur_turning(&blur_turning(&luminance, across, WIDTH), down, HEIGHT));
    let reflectance: Vec<f32> = (0..PIXELS)
        .map(|i| (luminance[i] / (near[i] * far[i]).sqrt()).ln())
        .collect();

    let mut ranked = reflectance.clone();
    let [low, high] = [CLIPPED, PIXELS - 1 - CLIPPED]
        .map(|rank| *ranked.select_nth_unstable_by(rank, f32::total_cmp).1);
    let mut enhanced = *planes;
    if high - low < 1e-4 {
        return enhanced;
    }
    for i in 0..PIXELS {
        let target = 1.0 + 254.0 * ((reflectance[i] - low) / (high - low)).clamp(0.0, 1.0);
        let [r, g, b] = pixel(i);
        let gain = (target / luminance[i]).min(255.0 / r.max(g).max(b));
        for (plane, value) in enhanced.iter_mut().zip([r, g, b]) {
            plane[i] = (value * gain + 0.5) as u8;
        }
    }
    enhanced
}

/// Blurs each row, `len` long, and returns the transpose.
fn blur_turning(values: &[f32], matrix: &[f32], len: usize) -> Vec<f32> {
    let mut turned = vec![0.0; PIXELS];
    for (weights, out) in matrix
        .chunks_exact(len)
        .zip(turned.chunks_exact_mut(PIXELS / len))
    {
        simd::mat_vec(values, weights, out);
    }
    turned
}

fn blur_matrix(sigma: f64, len: usize) -> Vec<f32> {
    let reach = (4.0 * sigma) as isize;
    let bell = |offset: isize| (-0.5 * (offset as f64 / sigma).powi(2)).exp();
    let total: f64 = (-reach..=reach).map(bell).sum();
    let mut matrix = vec![0.0; len * len];
    for (at, row) in matrix.chunks_exact_mut(len).enumerate() {
        for offset in -reach..=reach {
            row[at.saturating_add_signed(offset).min(len - 1)] += (bell(offset) / total) as f32;
        }
    }
    matrix
}
