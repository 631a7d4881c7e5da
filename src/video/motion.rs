//! Where anything has moved, so that the detector is spared the rest.
//!
//! A frame is compared with the last one that the detector saw, not with the one before it. So
//! someone who creeps in is noticed too, once they have come far enough.

use std::collections::BTreeSet;

use image::RgbImage;

use super::mask::Mask;
use crate::network::Area;

/// Cells along a frame's longer side, unless they would be more pixels wide than this. The smallest
/// person that a detector finds covers several.
const CELLS: u32 = 104;
const WIDEST_CELL: u32 = 16;
/// Each cell's colour is the mean of this many pixels each way, which evens out a sensor's noise.
const SAMPLES: u32 = 4;
/// A cell has changed if any of its colours has, by more than this many levels.
const LEVELS: u32 = 12;
/// Fewer changed cells together are an insect, or a flaw of compression.
const CHANGED_CELLS: usize = 3;
/// Changed cells belong together if they are no more than this many cells apart.
const NEAR_CELLS: usize = 2;

/// The place of a cell's first sample in `across` and in `down`.
type Cell = (usize, usize);
/// For each cell that is not masked, the sums of its samples' colours.
type Colours = Vec<[u32; 3]>;

pub struct Motion {
    /// Those that are not masked.
    cells: Vec<Cell>,
    /// The columns and the rows that are sampled.
    across: Vec<u32>,
    down: Vec<u32>,
    latest: Colours,
    reference: Option<Colours>,
}

impl Motion {
    /// For frames of this size.
    pub fn new((width, height): (u32, u32), mask: &Mask) -> Self {
        let longer = width.max(height);
        let cells = u64::from(CELLS.max(longer / WIDEST_CELL));
        let samples = |side: u32| {
            let count = u64::from(SAMPLES) * (cells * u64::from(side)).div_ceil(longer.into());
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
            latest: Vec::new(),
            reference: None,
        }
    }

    /// The parts of this frame that differ from the last one accepted.
    pub fn changes(&mut self, frame: &RgbImage) -> Vec<Area> {
        self.latest = Vec::from_iter(self.cells.iter().map(|&cell| self.colour(frame, cell)));
        let Some(reference) = &self.reference else {
            return vec![Area::of_size(frame.dimensions())];
        };
        let differs = |&index: &usize| {
            let mut pairs = reference[index].iter().zip(self.latest[index]);
            pairs.any(|(before, now)| before.abs_diff(now) > LEVELS * SAMPLES * SAMPLES)
        };
        let changed = (0..self.cells.len())
            .filter(differs)
            .map(|index| self.cells[index]);
        let (mut changed, mut areas) = (BTreeSet::from_iter(changed), Vec::new());
        if changed.len() > self.cells.len() / 2 {
            return vec![Area::of_size(frame.dimensions())];
        }
        while let Some(first) = changed.pop_first() {
            let group = take_group(first, &mut changed);
            if group.len() >= CHANGED_CELLS {
                areas.extend(
                    group
                        .into_iter()
                        .map(|cell| self.area(cell))
                        .reduce(Area::union),
                );
            }
        }
        areas
    }

    /// Makes the latest frame the one to compare with.
    pub fn accept(&mut self) {
        self.reference = Some(std::mem::take(&mut self.latest));
    }

    fn area(&self, (x, y): Cell) -> Area {
        let last = SAMPLES as usize - 1;
        Area {
            left: self.across[x] as f32,
            top: self.down[y] as f32,
            right: self.across[x + last] as f32,
            bottom: self.down[y + last] as f32,
        }
    }

    fn colour(&self, frame: &RgbImage, (x, y): Cell) -> [u32; 3] {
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

/// Takes out the cells that can be reached from one, in steps to near cells.
fn take_group(first: Cell, others: &mut BTreeSet<Cell>) -> Vec<Cell> {
    let reach = NEAR_CELLS * SAMPLES as usize;
    let near =
        |middle: usize| (middle.saturating_sub(reach)..=middle + reach).step_by(SAMPLES as usize);
    let (mut group, mut next) = (vec![first], 0);
    while let Some(&(x, y)) = group.get(next) {
        let neighbours = near(x).flat_map(|x| near(y).map(move |y| (x, y)));
        group.extend(neighbours.filter(|cell| others.remove(cell)));
        next += 1;
    }
    group
}

#[cfg(test)]
mod tests {
    use image::Rgb;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const SIZE: (u32, u32) = (832, 468);

    impl Motion {
        fn has_changed(&mut self, frame: &RgbImage) -> bool {
            let changed = !self.changes(frame).is_empty();
            if changed {
                self.accept();
            }
            changed
        }
    }

    #[test]
    fn each_place_that_changed_has_a_box() {
        let mut motion = Motion::new(SIZE, &Mask::default());
        assert!(motion.has_changed(&scene(0, 96, 100)));
        let centres = motion
            .changes(&scene(1, 600, 100))
            .into_iter()
            .map(Area::centre_and_size);
        assert_eq!(
            Vec::from_iter(centres.map(|[x, y, ..]| [x, y].map(|at| (at / 4.0).round() * 4.0))),
            [[104.0, 220.0], [608.0, 220.0]]
        );
    }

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

        motion.reference = None;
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
