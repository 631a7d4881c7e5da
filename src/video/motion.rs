//! Whether anything has moved, so that an empty scene is spared the detector.
//!
//! A frame is compared with the last one that the detector saw, not with the one before it. So
//! someone who creeps in is noticed too, once they have come far enough.

use image::RgbImage;

use super::mask::Mask;

/// Cells along a frame's longer side. The smallest person that a detector finds covers a dozen.
const CELLS: u32 = 104;
/// Each cell's colour is the mean of this many pixels each way, which evens out a sensor's noise.
const SAMPLES: u32 = 4;
/// A cell has changed if any of its colours has, by more than this many levels.
const LEVELS: u32 = 12;
/// Fewer changed cells are an insect, or a flaw of compression.
const CHANGED_CELLS: usize = 3;

/// For each cell that is not masked, the sums of its samples' colours.
type Colours = Vec<[u32; 3]>;

pub struct Motion {
    /// For each cell that is not masked, the place of its first sample in `across` and in `down`.
    cells: Vec<(usize, usize)>,
    /// The columns and the rows that are sampled.
    across: Vec<u32>,
    down: Vec<u32>,
    reference: Option<Colours>,
}

impl Motion {
    /// For frames of this size.
    pub fn new((width, height): (u32, u32), mask: &Mask) -> Self {
        let samples = |side: u32| {
            let count = u64::from(SAMPLES * (CELLS * side).div_ceil(width.max(height)));
            Vec::from_iter((0..count).map(|n| ((2 * n + 1) * u64::from(side) / (2 * count)) as u32))
        };
        let (across, down) = (samples(width), samples(height));
        let firsts = |samples: &[u32]| (0..samples.len()).step_by(SAMPLES as usize);
        let middle =
            |first: usize, all: &[u32]| (first as f32 + SAMPLES as f32 / 2.0) / all.len() as f32;
        let cells = firsts(&down).flat_map(|y| firsts(&across).map(move |x| (x, y)));
        let cells = cells.filter(|&(x, y)| !mask.covers([middle(x, &across), middle(y, &down)]));
        Self {
            cells: cells.collect(),
            across,
            down,
            reference: None,
        }
    }

    /// Whether this frame differs from the last that did.
    pub fn has_changed(&mut self, frame: &RgbImage) -> bool {
        let colours = Vec::from_iter(self.cells.iter().map(|&cell| self.colour(frame, cell)));
        let differs = |(a, b): &(&[u32; 3], &[u32; 3])| {
            (0..3).any(|colour| a[colour].abs_diff(b[colour]) > LEVELS * SAMPLES * SAMPLES)
        };
        let changed = self.reference.as_ref().is_none_or(|reference| {
            reference.iter().zip(&colours).filter(differs).count() >= CHANGED_CELLS
        });
        if changed {
            self.reference = Some(colours);
        }
        changed
    }

    /// Makes the next frame count as changed.
    pub fn forget(&mut self) {
        self.reference = None;
    }

    fn colour(&self, frame: &RgbImage, (x, y): (usize, usize)) -> [u32; 3] {
        let mut sums = [0; 3];
        for &y in &self.down[y..][..SAMPLES as usize] {
            for &x in &self.across[x..][..SAMPLES as usize] {
                for (sum, value) in sums.iter_mut().zip(frame.get_pixel(x, y).0) {
                    *sum += u32::from(value);
                }
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const SIZE: (u32, u32) = (832, 468);

    /// A noisy grey scene, with someone of 16x40 pixels whose red is stronger by `contrast`.
    fn scene(seed: u64, left: u32, contrast: u8) -> RgbImage {
        let mut noise = StdRng::seed_from_u64(seed);
        RgbImage::from_fn(SIZE.0, SIZE.1, |x, y| {
            let grey = noise.random_range(90..110);
            let inside = (left..left + 16).contains(&x) && (200..240).contains(&y);
            Rgb([grey + contrast * u8::from(inside), grey, grey])
        })
    }

    #[test]
    fn noise_is_still_and_a_small_person_is_not_however_slowly_they_appear() {
        let mut motion = Motion::new(SIZE, &Mask::default());
        let contrasts = [0, 0, 4, 24, 24].into_iter().zip(0..);
        let changed =
            contrasts.map(|(contrast, seed)| motion.has_changed(&scene(seed, 99, contrast)));
        assert_eq!(Vec::from_iter(changed), [true, false, false, true, false]);

        motion.forget();
        let mut creeping = (0..=24)
            .step_by(2)
            .map(|x| motion.has_changed(&scene(0, 99, x)));
        assert!(creeping.next().unwrap() && creeping.any(|changed| changed));
    }

    #[test]
    fn nothing_moves_under_the_mask() {
        let left_half = Mask(vec![vec![[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [0.0, 1.0]]]);
        let mut motion = Motion::new(SIZE, &left_half);
        let changed = [99, 300, 600].map(|left| motion.has_changed(&scene(1, left, 100)));
        assert_eq!(changed, [true, false, true]);
    }

    #[test]
    fn a_frame_may_have_any_shape() {
        for (width, height) in [(1, 1), (3, 2000), (7000, 2)] {
            let mut motion = Motion::new((width, height), &Mask::default());
            let frame = RgbImage::new(width, height);
            assert!(motion.has_changed(&frame) && !motion.has_changed(&frame));
        }
    }
}
