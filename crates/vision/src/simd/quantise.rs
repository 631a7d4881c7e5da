//! Element-wise steps around a model: values to 7-bit codes, the Gaussian kernel, and a network's
//! input.

use super::Isa;
use super::lanes::{Backend, Vector};

/// The largest code. Seven bits keep AVX2's 16-bit pair sums from saturating.
pub const TOP_CODE: u8 = 127;

impl Isa {
    /// Spreads the values' range over the codes, so that value = low + step x code to within half a
    /// step. Returns `(low, step)`. The range always includes zero.
    pub fn quantise(self, values: &[f32], codes: &mut [u8]) -> (f32, f32) {
        dispatch!(self, |B| quantise::<B>(values, codes))
    }

    /// Replaces each byte, which is below 112, by its entry in the table, which is at most 127.
    /// Returns the sum of the results' squares. The length is a multiple of 64, up to 65,536.
    pub fn look_up(self, table: &[u8; 112], bytes: &mut [u8]) -> i32 {
        assert!(bytes.len().is_multiple_of(64), "a multiple of 64 bytes");
        dispatch!(self, |B| {
            B::look_up(table, bytes.as_chunks_mut().0);
            let entries = bytemuck::cast_slice(bytes);
            B::dot_i8(entries, entries)
        })
    }

    /// Replaces each t by exp(-t), to one part in 100,000, with t held to 0..=32.
    pub fn decay(self, values: &mut [f32]) {
        const INVERSES: [f32; 10] = [
            0.1,
            1.0 / 9.0,
            0.125,
            1.0 / 7.0,
            1.0 / 6.0,
            0.2,
            0.25,
            1.0 / 3.0,
            0.5,
            1.0,
        ];
        dispatch!(
            self,
            for value in values {
                // A Taylor series of exp(-t / 32), then five squarings.
                let u = value.clamp(0.0, 32.0) / -32.0;
                *value = 1.0;
                for inverse in INVERSES {
                    *value = 1.0 + *value * u * inverse;
                }
                for _ in 0..5 {
                    *value *= *value;
                }
            }
        );
    }

    /// Gives each colour's plane (byte - mean) x gain, by that colour's mean and gain.
    pub fn scale_planes(
        self,
        pixels: &[[u8; 3]],
        [means, gains]: [[f32; 3]; 2],
        planes: [&mut [f32]; 3],
    ) {
        dispatch!(self, {
            let ([red, green, blue], means, gains) = (planes, means, gains);
            for (((pixel, red), green), blue) in pixels.iter().zip(red).zip(green).zip(blue) {
                *red = (f32::from(pixel[0]) - means[0]) * gains[0];
                *green = (f32::from(pixel[1]) - means[1]) * gains[1];
                *blue = (f32::from(pixel[2]) - means[2]) * gains[2];
            }
        });
    }

    /// Replaces each pair of counts by the square root of `scale` times their sum.
    pub fn roots(self, a: &[u16], b: &[u16], scale: f32, out: &mut [f32]) {
        dispatch!(
            self,
            for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                *out = ((f32::from(a) + f32::from(b)) * scale).sqrt();
            }
        );
    }
}

#[inline(always)]
fn quantise<B: Backend>(values: &[f32], codes: &mut [u8]) -> (f32, f32) {
    let (mut lows, mut highs) = ([B::F32::splat(0.0); 4], [B::F32::splat(0.0); 4]);
    let mut runs = values.chunks_exact(4 * B::F32::LANES);
    for run in &mut runs {
        for i in 0..4 {
            let value = B::F32::load(&run[i * B::F32::LANES..]);
            (lows[i], highs[i]) = (value.min(lows[i]), value.max(highs[i]));
        }
    }
    let mut extremes = [0.0; 32];
    (lows[0].min(lows[1]).min(lows[2].min(lows[3]))).store(&mut extremes);
    (highs[0].max(highs[1]).max(highs[2].max(highs[3]))).store(&mut extremes[16..]);
    let (mut low, mut high) = (0.0f32, 0.0f32);
    for &value in extremes.iter().chain(runs.remainder()) {
        (low, high) = (low.min(value), high.max(value));
    }
    let step = (high - low).max(1e-30) / f32::from(TOP_CODE);
    let scale = 1.0 / step;
    for (code, value) in codes.iter_mut().zip(values) {
        // Adding 2^23 rounds to an integer, which is left in the low bits.
        *code = ((value - low) * scale + 8_388_608.0).to_bits() as u8 & TOP_CODE;
    }
    (low, step)
}
