//! Local maximal occurrence (Liao et al., CVPR 2015): colour and texture codes, counted in 10x10
//! windows on three levels of a pyramid, keeping each code's largest count in each row of windows.
//!
//! All of it is in integers, which departs from the authors' code only at the edges of bins.

use crate::simd::{COLOUR_CODES, Isa, PIXELS, Plane, TEXTURE_CODES, WIDTH};

/// Rows of windows on the three levels.
const BANDS: usize = 24 + 11 + 5;
pub const COLOUR_LEN: usize = BANDS * COLOUR_CODES;
pub const TEXTURE_LEN: usize = BANDS * TEXTURE_CODES;

const HALF: usize = WIDTH / 2;
const QUARTER: usize = WIDTH / 4;

/// Appends the colour block.
pub fn colour(isa: Isa, codes: &Plane<u16>, counts: &mut Vec<u8>) {
    let (mut half, mut quarter) = ([0; PIXELS / 4], [0; PIXELS / 16]);
    isa.halve_colour::<WIDTH>(codes, &mut half);
    isa.halve_colour::<HALF>(&half, &mut quarter);
    isa.pool_colour::<WIDTH>(codes, counts);
    isa.pool_colour::<HALF>(&half, counts);
    isa.pool_colour::<QUARTER>(&quarter, counts);
}

/// Appends the two texture blocks: SILTP at radius 3, then 5.
pub fn texture(isa: Isa, grey: &Plane<u16>, counts: &mut Vec<u8>) {
    // SILTP compares ratios, so sums serve as well as means.
    let (mut half, mut quarter) = ([0; PIXELS / 4], [0; PIXELS / 16]);
    isa.halve::<WIDTH>(grey, &mut half);
    isa.halve::<HALF>(&half, &mut quarter);
    let (mut near, mut far) = (Pyramid::EMPTY, Pyramid::EMPTY);
    isa.texture_codes::<WIDTH>(grey, &mut near.full, &mut far.full);
    isa.texture_codes::<HALF>(&half, &mut near.half, &mut far.half);
    isa.texture_codes::<QUARTER>(&quarter, &mut near.quarter, &mut far.quarter);
    for codes in [&near, &far] {
        isa.pool_texture::<WIDTH>(&codes.full, counts);
        isa.pool_texture::<HALF>(&codes.half, counts);
        isa.pool_texture::<QUARTER>(&codes.quarter, counts);
    }
}

struct Pyramid {
    full: Plane<u16>,
    half: [u16; PIXELS / 4],
    quarter: [u16; PIXELS / 16],
}

impl Pyramid {
    const EMPTY: Self = Self {
        full: [0; _],
        half: [0; _],
        quarter: [0; _],
    };
}

/// Colour codes for LOMO*: the top three bits of each byte of the converted pixel.
pub fn byte_codes([r, g, b]: &[Plane<u8>; 3], convert: impl Fn([u8; 3]) -> [u8; 3]) -> Plane<u16> {
    std::array::from_fn(|i| {
        let [first, second, third] = convert([r[i], g[i], b[i]]).map(|byte| u16::from(byte >> 5));
        first + 8 * second + 64 * third
    })
}

/// Full-range YUV, as in JPEG.
pub fn yuv(pixel: [u8; 3]) -> [u8; 3] {
    let [r, g, b] = pixel.map(f32::from);
    let y = 0.299 * r + 0.587 * g + 0.114 * b;
    [y, 128.0 + (b - y) / 1.772, 128.0 + (r - y) / 1.402].map(|value| (value + 0.5) as u8)
}
