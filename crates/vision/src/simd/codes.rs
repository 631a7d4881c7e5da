//! Per-pixel integer steps of LOMO: planes, the contrast stretch, colour codes and SILTP codes.

use super::{HEIGHT, Isa, PIXELS, WIDTH};

/// One value for each pixel, row by row.
pub type Plane<T> = [T; PIXELS];

/// Colour codes are three octal digits.
pub const COLOUR_CODES: usize = 512;
/// SILTP codes are four ternary digits.
pub const TEXTURE_CODES: usize = 81;

/// The widest SILTP radius.
const MARGIN: usize = 5;

impl Isa {
    /// Separates red, green and blue.
    pub fn planes(self, pixels: &Plane<[u8; 3]>, [red, green, blue]: &mut [Plane<u8>; 3]) {
        dispatch!(
            self,
            for i in 0..PIXELS {
                [red[i], green[i], blue[i]] = pixels[i];
            }
        );
    }

    /// Stretches the values' 1st to 99th percentile onto 0..=255. If those are equal, does nothing.
    pub fn stretch(self, values: &mut [u8]) {
        dispatch!(self, stretch(values));
    }

    /// Hue + 8 saturation + 64 value, each in eighths of its range.
    pub fn colour_codes(self, [red, green, blue]: &[Plane<u8>; 3], codes: &mut Plane<u16>) {
        dispatch!(
            self,
            for i in 0..PIXELS {
                codes[i] = colour_code(red[i], green[i], blue[i]);
            }
        );
    }

    /// round(0.2989 R + 0.5870 G + 0.1140 B).
    pub fn grey(self, [red, green, blue]: &[Plane<u8>; 3], grey: &mut Plane<u16>) {
        dispatch!(
            self,
            for i in 0..PIXELS {
                let [r, g, b] = [u32::from(red[i]), u32::from(green[i]), u32::from(blue[i])];
                // The weights times 2^22, rounded up, which keeps every exact half rounding up.
                grey[i] = ((1_253_678 * r + 2_462_057 * g + 478_151 * b + (1 << 21)) >> 22) as u16;
            }
        );
    }

    /// Halves a picture `W` wide, by sums of 2x2 values.
    pub fn halve<const W: usize>(self, values: &[u16], half: &mut [u16]) {
        dispatch!(
            self,
            halve::<W>(
                values,
                half,
                #[inline(always)]
                |a, b, c, d| a + b + c + d
            )
        );
    }

    /// Halves a picture of colour codes `W` wide: each digit becomes the floor of its 2x2 mean.
    pub fn halve_colour<const W: usize>(self, codes: &[u16], half: &mut [u16]) {
        dispatch!(
            self,
            halve::<W>(
                codes,
                half,
                #[inline(always)]
                |a, b, c, d| {
                    // Apart, the outer digits and the middle one have room for their carries.
                    let outer = (a & 0o707) + (b & 0o707) + (c & 0o707) + (d & 0o707);
                    let middle = (a & 0o070) + (b & 0o070) + (c & 0o070) + (d & 0o070);
                    (outer >> 2 & 0o707) | (middle >> 2 & 0o070)
                }
            )
        );
    }

    /// SILTP codes at radius 3 and 5 of a picture `W` wide, whose values are at most 16 x 255.
    pub fn texture_codes<const W: usize>(self, grey: &[u16], near: &mut [u16], far: &mut [u16]) {
        dispatch!(self, texture_codes::<W>(grey, near, far));
    }
}

#[inline(always)]
fn stretch(values: &mut [u8]) {
    // The percentiles are found a bit at a time, by counting, which vectorises; a histogram would not.
    let clipped = values.len() / 100;
    let (mut low, mut high) = (0u8, 0u8);
    for bit in (0..8).rev() {
        let (below_low, below_high) = count_below(values, low | 1 << bit, high | 1 << bit);
        low |= u8::from(below_low <= clipped) << bit;
        high |= u8::from(below_high < values.len() - clipped) << bit;
    }
    if low == high {
        return;
    }
    let range = high - low;
    let gain = (255 * 256 + u16::from(range) / 2) / u16::from(range);
    for value in values {
        *value = ((u16::from(value.saturating_sub(low).min(range)) * gain + 128) >> 8) as u8;
    }
}

#[inline(always)]
fn count_below(values: &[u8], first: u8, second: u8) -> (usize, usize) {
    let (runs, rest) = values.as_chunks::<64>();
    let mut totals = (
        rest.iter().filter(|&&value| value < first).count(),
        rest.iter().filter(|&&value| value < second).count(),
    );
    for group in runs.chunks(usize::from(u8::MAX)) {
        let mut counts = [[0u8; 64]; 2];
        for run in group {
            for i in 0..64 {
                counts[0][i] += u8::from(run[i] < first);
                counts[1][i] += u8::from(run[i] < second);
            }
        }
        totals.0 += usize::from(counts[0].iter().map(|&n| u16::from(n)).sum::<u16>());
        totals.1 += usize::from(counts[1].iter().map(|&n| u16::from(n)).sum::<u16>());
    }
    totals
}

#[inline(always)]
fn colour_code(r: u8, g: u8, b: u8) -> u16 {
    let (r, g, b) = (i16::from(r), i16::from(g), i16::from(b));
    let value = r.max(g).max(b);
    let spread = value - r.min(g).min(b);
    let turn = if b == value {
        4 * spread + r - g
    } else if g == value {
        2 * spread + b - r
    } else if g < b {
        6 * spread + g - b
    } else {
        g - b
    };
    (eighths(turn, 6 * spread) + 8 * eighths(spread, value) + 64 * (value >> 5)) as u16
}

/// min(floor(8 part / whole), 7) by long division, and 0 if both are 0.
#[inline(always)]
fn eighths(mut part: i16, whole: i16) -> i16 {
    let (whole, mut digits) = (whole.max(1), 0);
    for _ in 0..3 {
        part *= 2;
        let fits = part >= whole;
        part -= if fits { whole } else { 0 };
        digits = 2 * digits + i16::from(fits);
    }
    digits
}

#[inline(always)]
fn halve<const W: usize>(
    values: &[u16],
    half: &mut [u16],
    join: impl Fn(u16, u16, u16, u16) -> u16,
) {
    let pairs = values.as_chunks::<W>().0.as_chunks::<2>().0;
    for ([upper, lower], half) in pairs.iter().zip(half.chunks_exact_mut(W / 2)) {
        let (upper, lower) = (*upper, *lower);
        for x in 0..W / 2 {
            half[x] = join(
                upper[2 * x],
                upper[2 * x + 1],
                lower[2 * x],
                lower[2 * x + 1],
            );
        }
    }
}

#[inline(always)]
fn texture_codes<const W: usize>(grey: &[u16], near: &mut [u16], far: &mut [u16]) {
    const STRIDE: usize = 64;
    const { assert!(W <= WIDTH) };
    let rows = grey.as_chunks::<W>().0;
    let mut padded = [[0u16; STRIDE]; HEIGHT + 2 * MARGIN];
    for (y, line) in padded[..rows.len() + 2 * MARGIN].iter_mut().enumerate() {
        let row = &rows[y.saturating_sub(MARGIN).min(rows.len() - 1)];
        line[..MARGIN].fill(row[0]);
        line[MARGIN..][..W].copy_from_slice(row);
        line[MARGIN + W..][..MARGIN].fill(row[W - 1]);
    }
    let out = near
        .as_chunks_mut::<W>()
        .0
        .iter_mut()
        .zip(far.as_chunks_mut::<W>().0);
    for (around, (near, far)) in padded.array_windows().take(rows.len()).zip(out) {
        // Whole registers are quicker, though the last runs on into the padding.
        let mut codes = [[0; WIDTH]; 2];
        for x in 0..W.next_multiple_of(16) {
            codes[0][x] = texture_code(around, MARGIN + x, 3);
            codes[1][x] = texture_code(around, MARGIN + x, 5);
        }
        near.copy_from_slice(&codes[0][..W]);
        far.copy_from_slice(&codes[1][..W]);
    }
}

#[inline(always)]
fn texture_code(around: &[[u16; 64]; 2 * MARGIN + 1], x: usize, radius: usize) -> u16 {
    let row = &around[MARGIN];
    let (darker, brighter) = (7 * row[x], 13 * row[x]);
    let neighbours = [
        (row[x + radius], 1),
        (around[MARGIN - radius][x], 3),
        (row[x - radius], 9),
        (around[MARGIN + radius][x], 27),
    ];
    let mut code = 0;
    for (neighbour, place) in neighbours {
        code += if 10 * neighbour < darker { place } else { 0 };
        code += if 10 * neighbour > brighter {
            2 * place
        } else {
            0
        };
    }
    code
}
