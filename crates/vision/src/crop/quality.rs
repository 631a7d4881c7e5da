//! What makes a crop weak evidence, or none. The scans stop as soon as a crop proves ordinary.

use image::RgbImage;

use super::Cut;
use crate::domain::{BoundingBox, Flag, Quality};

/// How far apart two values may be through compression alone.
const NOISE: u8 = 4;
/// A crop under this width or height is stretched about threefold to be described.
const TINY: (u32, u32) = (16, 48);
/// Width over height of a box round a whole person.
const WHOLE: std::ops::RangeInclusive<f64> = 0.15..=0.85;
/// The same, held more strictly against a box that touches the frame's edge.
const WHOLE_AT_EDGE: std::ops::RangeInclusive<f64> = 0.22..=0.6;
/// The share of a box that must lie inside the frame.
const INSIDE: f64 = 0.85;
/// A colourless crop has colour in fewer than one in this many pixels.
const COLOURED: usize = 200;

pub fn is_blank(picture: &RgbImage) -> bool {
    let pixels = picture.as_chunks::<3>().0;
    (pixels.iter()).all(|pixel| (0..3).all(|i| pixel[i].abs_diff(pixels[0][i]) <= NOISE))
}

/// Whether the frame's edge has cut the person: the box overhangs it, or was trimmed to it by the
/// detector and has lost a person's shape.
pub fn is_clipped(region: BoundingBox, cut: Cut, width: u32, height: u32) -> bool {
    let (w, h) = (f64::from(cut.width), f64::from(cut.height));
    let at_edge =
        cut.x == 0 || cut.y == 0 || cut.x + cut.width == width || cut.y + cut.height == height;
    w * h < INSIDE * f64::from(region.w) * f64::from(region.h)
        || at_edge && !WHOLE_AT_EDGE.contains(&(w / h))
}

pub fn assess(picture: &RgbImage, clipped: bool) -> Quality {
    let (width, height) = picture.dimensions();
    let misshapen = !WHOLE.contains(&(f64::from(width) / f64::from(height)));
    [
        (Flag::Tiny, width < TINY.0 || height < TINY.1),
        (Flag::CutOff, clipped || misshapen),
        (Flag::Colourless, is_colourless(picture)),
    ]
    .into_iter()
    .filter(|(_, raised)| *raised)
    .fold(Quality::default(), |quality, (flag, _)| quality.with(flag))
}

/// Dark clothes on a grey street still leave some colour; a camera in night mode leaves none.
fn is_colourless(picture: &RgbImage) -> bool {
    let pixels = picture.as_chunks::<3>().0;
    let coloured = |&&[r, g, b]: &&[u8; 3]| r.max(g).max(b) - r.min(g).min(b) > NOISE;
    pixels
        .iter()
        .filter(coloured)
        .nth(pixels.len() / COLOURED)
        .is_none()
}

/// As in [`Extras`](crate::domain::Extras), from a grid of pixels over the head and the body.
pub fn warmth(picture: &RgbImage) -> i8 {
    const GRID: u32 = 8;
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    let redness = |across: [f32; 2], down: [f32; 2]| {
        let place = |[from, to]: [f32; 2], step: u32| {
            from + (to - from) * (step as f32 + 0.5) / GRID as f32
        };
        let mut sum = 0.0;
        for step in 0..GRID * GRID {
            let x = width * place(across, step % GRID);
            let y = height * place(down, step / GRID);
            let [red, _, blue] = picture[(x as u32, y as u32)].0;
            sum += f32::from(red) - f32::from(blue);
        }
        sum / (GRID * GRID) as f32
    };
    let (head, body) = (
        redness([0.33, 0.67], [0.05, 0.2]),
        redness([0.25, 0.75], [0.2, 1.0]),
    );
    (head - body).round() as i8
}
