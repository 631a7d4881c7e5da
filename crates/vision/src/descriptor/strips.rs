//! What `lomo-plus` adds to LOMO: colour histograms and Gaussians of horizontal strips.
//!
//! Column x weighs exp(-((x - 23.5) / 12)^2), which favours the person over the background. Every
//! strip is a run of 8-row cells, so each pixel is visited once.

use std::sync::LazyLock;

use crate::simd::{
    CELLS, COLOUR_CODES, FEATURES, Isa, MATRICES, MOMENTS, Moments, PIXELS, Plane, WIDTH,
};

/// Strips 16 rows high, every 8.
const SHORT: usize = CELLS - 1;
/// Strips 32 rows high, every 16.
const TALL: usize = CELLS / 2 - 1;

pub const STRIPES_LEN: usize = SHORT * COLOUR_CODES;
pub const GAUSSIANS_LEN: usize = (SHORT + TALL) * MOMENTS;

/// Added to the variance of each feature.
const RIDGE: f64 = 1e-4;
/// With that ridge, eigenvalues lie between this and 21, which takes ten shifts.
const LOWEST: f64 = 1e-5;

fn weight(x: usize) -> f64 {
    (-((x as f64 - 23.5) / 12.0).powi(2)).exp()
}

/// Whole weights, as large as lets a cell's total fit 16 bits.
static VOTES: LazyLock<[u16; WIDTH]> =
    LazyLock::new(|| std::array::from_fn(|x| (384.0 * weight(x)).round() as u16));
static ROOTS: LazyLock<[f32; WIDTH]> =
    LazyLock::new(|| std::array::from_fn(|x| weight(x).sqrt() as f32));

/// Appends each short strip's weighted histogram of colour codes, square-rooted, at unit length.
pub fn stripes(isa: Isa, codes: &Plane<u16>, out: &mut Vec<f32>) {
    let votes = &*VOTES;
    let mut cells = [[0u16; COLOUR_CODES]; CELLS];
    for at in 0..PIXELS / CELLS {
        // Neighbours often share a code. Going round the cells keeps their additions apart.
        for (index, cell) in cells.iter_mut().enumerate() {
            let code = codes[index * (PIXELS / CELLS) + at];
            cell[usize::from(code) % COLOUR_CODES] += votes[at % WIDTH];
        }
    }
    let total = SHORT * 16 * usize::from(votes.iter().sum::<u16>());
    let (cells, start) = (cells.as_flattened(), out.len());
    out.resize(start + STRIPES_LEN, 0.0);
    isa.roots(
        cells,
        &cells[COLOUR_CODES..],
        1.0 / total as f32,
        &mut out[start..],
    );
}

/// Appends the logarithm of each strip's matrix of second moments, short strips first. They are
/// taken over every `step` rows.
pub fn gaussians(isa: Isa, pixels: &Plane<[u8; 3]>, step: usize, out: &mut Vec<f32>) {
    let mut moments: Moments = [[0.0; CELLS]; MOMENTS];
    isa.moments(pixels, step, &ROOTS, &mut moments);

    const GROUPS: usize = (SHORT + TALL).div_ceil(MATRICES);
    let scale = 0.5 / f64::from(moments[MOMENTS - 1][0]);
    let mut groups = [[[0.0; MATRICES]; MOMENTS]; GROUPS];
    for (moment, cells) in moments.iter().enumerate() {
        let mut strips = [0.0; GROUPS * MATRICES];
        for i in 0..SHORT {
            strips[i] = (f64::from(cells[i]) + f64::from(cells[i + 1])) * scale;
        }
        for i in 0..TALL {
            strips[SHORT + i] = 0.5 * (strips[2 * i] + strips[2 * i + 2]);
        }
        for (group, lanes) in groups.iter_mut().zip(strips.as_chunks().0) {
            group[moment] = *lanes;
        }
    }

    for group in &mut groups {
        for row in 0..FEATURES - 1 {
            let diagonal = row * (2 * FEATURES - row + 1) / 2;
            group[diagonal] = group[diagonal].map(|moment| moment + RIDGE);
        }
    }
    isa.logarithms::<FEATURES, 10>(LOWEST, groups.as_flattened_mut());

    let start = out.len();
    out.resize(start + GAUSSIANS_LEN, 0.0);
    let strips = out[start..].as_chunks_mut::<MOMENTS>().0;
    for (group, strips) in groups.iter().zip(strips.chunks_mut(MATRICES)) {
        for (lane, strip) in strips.iter_mut().enumerate() {
            for (value, lanes) in strip.iter_mut().zip(group) {
                *value = lanes[lane] as f32;
            }
        }
    }
}
