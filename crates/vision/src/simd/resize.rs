//! Resizing the rows of a picture to [`WIDTH`] pixels, by a triangle filter that widens when shrinking.
//!
//! The weights are whole numbers, as large as lets the greatest fit 16 bits. That gives the very
//! bytes that `Crop::resized` does, which is this kernel's twin, in a third of its time.

use std::ops::Range;

use super::lanes::Backend;
use super::taps::{STRIDE, Step, Taps, WINDOW};
use super::{HEIGHT, Isa, Plane, WIDTH};

/// With more, a sum of bytes could overflow.
const MOST_BITS: u32 = 21;

/// The weights for pictures of one width.
pub struct RowFilter {
    pub width: usize,
    /// Each output pixel's weights sum to 2 to this power.
    bits: u32,
    /// As in [`Taps`], for each four output pixels.
    fours: [([usize; 4], Vec<Step>); WIDTH / 4],
}

impl RowFilter {
    pub fn new(width: usize) -> Self {
        let triangles: [_; WIDTH] = std::array::from_fn(|x| Triangle::new(x, width));
        let weights = triangles.iter().flat_map(Triangle::weights);
        let greatest = weights.fold(0.0, f64::max);
        let whole = |weight: f64, bits: u32| (weight * f64::from(1 << bits) + 0.5) as i32;
        let fits = |&bits: &u32| whole(greatest, bits) <= i32::from(i16::MAX);
        let bits = (1..=MOST_BITS).rfind(fits).expect("no weight passes 1");

        let mut fours: [([usize; 4], Vec<Step>); WIDTH / 4] = Default::default();
        for (x, triangle) in triangles.iter().enumerate() {
            let ((starts, steps), pixel) = (&mut fours[x / 4], x % 4);
            starts[pixel] = 3 * triangle.inputs.start;
            let needed = triangle.inputs.len().div_ceil(4);
            steps.resize(needed.max(steps.len()), Step::default());
            for (tap, weight) in triangle.weights().enumerate() {
                for colour in &mut steps[tap / 4][tap / 2 % 2][pixel] {
                    colour[tap % 2] = whole(weight, bits) as i16;
                }
            }
        }
        Self { width, bits, fours }
    }
}

/// What one output pixel is made from.
struct Triangle {
    /// In input pixels, of which the first is centred on 0.
    centre: f64,
    /// One over its half-width.
    slope: f64,
    inputs: Range<usize>,
    total: f64,
}

impl Triangle {
    fn new(x: usize, width: usize) -> Self {
        let scale = width as f64 / WIDTH as f64;
        let (centre, reach) = ((x as f64 + 0.5) * scale - 0.5, scale.max(1.0));
        let mut triangle = Self {
            centre,
            slope: reach.recip(),
            inputs: (centre - reach + 1.0) as usize..((centre + reach + 1.0) as usize).min(width),
            total: 1.0,
        };
        triangle.total = triangle.weights().sum();
        triangle
    }

    fn weights(&self) -> impl Iterator<Item = f64> {
        let height = |x: usize| 1.0 - ((x as f64 - self.centre) * self.slope).abs();
        (self.inputs.clone()).map(move |x| height(x).max(0.0) / self.total)
    }
}

impl Isa {
    /// Takes an RGB picture that is [`HEIGHT`] high and as wide as the filter says.
    pub fn resize_rows(self, picture: &[u8], filter: &RowFilter, out: &mut Plane<[u8; 3]>) {
        let stride = 3 * filter.width;
        assert_eq!(picture.len(), stride * HEIGHT, "the picture's size");
        // Windows run on past the end of a row, with weights of zero. So the last rows are padded.
        let steps = filter.fours.iter().map(|(_, steps)| steps.len()).max();
        let overrun = STRIDE * steps.unwrap_or(0) + WINDOW;
        let inner = HEIGHT.saturating_sub(overrun.div_ceil(stride));
        let padded = [&picture[stride * inner..], &vec![0; overrun]].concat();
        let (upper, lower) = out.as_chunks_mut().0.split_at_mut(inner);
        for (rows, lines) in [(picture, upper), (&padded, lower)] {
            dispatch!(self, |B| resize_rows::<B>(rows, filter, lines));
        }
    }
}

#[inline(always)]
fn resize_rows<B: Backend>(rows: &[u8], filter: &RowFilter, lines: &mut [[[u8; 3]; WIDTH]]) {
    for (four, &(starts, ref steps)) in filter.fours.iter().enumerate() {
        match steps[..] {
            // The usual case, in which the weights stay in registers.
            [only] => resize_four::<B>(
                rows,
                filter,
                Taps {
                    starts,
                    steps: &[only],
                },
                four,
                lines,
            ),
            _ => resize_four::<B>(rows, filter, Taps { starts, steps }, four, lines),
        }
    }
}

#[inline(always)]
fn resize_four<B: Backend>(
    rows: &[u8],
    filter: &RowFilter,
    taps: Taps,
    four: usize,
    lines: &mut [[[u8; 3]; WIDTH]],
) {
    let (stride, bits) = (3 * filter.width, filter.bits);
    // Every row is as long, so its windows need to be checked only once.
    let reach = taps.starts[3] + STRIDE * taps.steps.len() + WINDOW;
    for (y, line) in lines.iter_mut().enumerate() {
        let bytes = B::filter(taps, &rows[stride * y..][..reach], bits);
        line.as_flattened_mut()[12 * four..][..12].copy_from_slice(&bytes[..12]);
    }
}
