//! One crop's descriptor in its natural form, in buffers that the next crop reuses.

use std::sync::LazyLock;

use super::colour::luma;
use super::unit::scale_to_unit;
use super::{Block, Descriptor, Kind, Part, gog, lomo, retinex, strips, whos};
use crate::crop::Crop;
use crate::simd::{HEIGHT, Isa, PIXELS, Plane, RowFilter, WIDTH};

/// The width and height at which crops are described.
pub const SIZE: (u32, u32) = (WIDTH as u32, HEIGHT as u32);

/// ln(1 + count), for every count that a 10x10 window can hold.
pub static LOG_COUNTS: LazyLock<[f32; 101]> =
    LazyLock::new(|| std::array::from_fn(|count| (count as f64).ln_1p() as f32));

/// Computes a hand-made descriptor for one crop after another.
pub struct Features {
    isa: Isa,
    parts: Vec<Part>,
    blocks: Vec<Block>,
    /// For the last crop's width, which many producers never change.
    filter: RowFilter,
    /// The [`Kind::Counts`] blocks, end to end.
    counts: Vec<u8>,
    /// The other blocks, end to end.
    reals: Vec<f32>,
}

/// One block of [`Features`].
#[derive(Debug, Clone, Copy)]
pub enum Values<'a> {
    Counts(&'a [u8]),
    Reals(&'a [f32]),
}

impl Features {
    /// Holds no values until [`Self::extract`] is called.
    pub fn new(descriptor: &Descriptor, isa: Isa) -> Self {
        Self {
            isa,
            parts: descriptor.parts().to_vec(),
            blocks: descriptor.blocks(),
            filter: RowFilter::new(WIDTH),
            counts: Vec::new(),
            reals: Vec::new(),
        }
    }

    /// Replaces the values by this crop's.
    pub fn extract(&mut self, crop: &Crop) {
        let (isa, counts, reals) = (self.isa, &mut self.counts, &mut self.reals);
        counts.clear();
        reals.clear();
        if self.filter.width != crop.width() as usize {
            self.filter = RowFilter::new(crop.width() as usize);
        }
        let pixels: &mut Plane<[u8; 3]> = &mut [[0; 3]; PIXELS];
        let tall = crop.resized(crop.width(), SIZE.1);
        isa.resize_rows(&tall, &self.filter, pixels);
        let (mut raw, mut grey, mut codes) = ([[0; PIXELS]; 3], [0; PIXELS], [0; PIXELS]);
        isa.planes(pixels, &mut raw);
        isa.grey(&raw, &mut grey);
        for part in &self.parts {
            match *part {
                Part::Lomo => {
                    isa.colour_codes(&retinex::enhance(&raw), &mut codes);
                    lomo::colour(isa, &codes, counts);
                    lomo::texture(isa, &grey, counts);
                }
                Part::LomoNoRetinex => {
                    isa.colour_codes(&raw, &mut codes);
                    lomo::colour(isa, &codes, counts);
                    lomo::texture(isa, &grey, counts);
                }
                Part::LomoStar => {
                    let enhanced = retinex::enhance(&raw);
                    lomo::colour(isa, &lomo::byte_codes(&enhanced, lomo::yuv), counts);
                    lomo::colour(isa, &lomo::byte_codes(&enhanced, |rgb| rgb), counts);
                    lomo::texture(isa, &grey, counts);
                }
                Part::LomoPlus | Part::LomoPlus2 => {
                    let mut stretched = raw;
                    isa.stretch(stretched.as_flattened_mut());
                    isa.colour_codes(&stretched, &mut codes);
                    lomo::colour(isa, &codes, counts);
                    lomo::texture(isa, &grey, counts);
                    isa.colour_codes(&raw, &mut codes);
                    strips::stripes(isa, &codes, reals);
                    let step = if *part == Part::LomoPlus2 { 2 } else { 1 };
                    strips::gaussians(isa, pixels, step, reals);
                }
                Part::Gog => gog::describe(isa, pixels, reals),
                Part::Whos => whos::describe(crop, reals),
                Part::Pixels(size) => {
                    let (width, height) = size.unwrap_or(SIZE);
                    let resized = crop.resized(width, height);
                    reals.extend(resized.as_chunks().0.iter().map(|&pixel| luma(pixel)));
                }
            }
        }
    }

    /// Each block with its values.
    pub fn blocks(&self) -> impl Iterator<Item = (&Block, Values<'_>)> {
        let (mut counts, mut reals) = (&self.counts[..], &self.reals[..]);
        self.blocks.iter().map_while(move |block| {
            let len = ..block.range.len();
            let values = match block.kind {
                Kind::Counts => Values::Counts(counts.split_off(len)?),
                Kind::Plain | Kind::Centred => Values::Reals(reals.split_off(len)?),
            };
            Some((block, values))
        })
    }

    /// The descriptor as one row of numbers.
    pub fn row(&self) -> Vec<f32> {
        let mut row = Vec::with_capacity(self.counts.len() + self.reals.len());
        self.blocks()
            .for_each(|(_, values)| values.append_to(&mut row));
        row
    }
}

impl Values<'_> {
    pub(super) fn append_to(self, row: &mut Vec<f32>) {
        match self {
            Self::Counts(counts) => {
                let (start, logs) = (row.len(), &*LOG_COUNTS);
                row.extend(counts.iter().map(|&count| logs[usize::from(count)]));
                scale_to_unit(&mut row[start..]);
            }
            Self::Reals(values) => row.extend_from_slice(values),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn resizing_rows_gives_the_bytes_of_the_general_resize() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for width in (1..=260).chain([383, 384, 1000, 4097, 9001]) {
            let height = rng.random_range(1..200);
            let levels = (0..3 * width * height).map(|_| rng.random_range(0..320).min(255) as u8);
            let crop = Crop::from_rgb(width, height, levels.collect());
            let tall = crop.resized(width, SIZE.1);
            let filter = RowFilter::new(width as usize);
            let expected = crop.resized(SIZE.0, SIZE.1);
            for isa in Isa::available() {
                let mut found = [[0; 3]; PIXELS];
                isa.resize_rows(&tall, &filter, &mut found);
                assert!(
                    found.as_flattened() == &*expected,
                    "{isa}: {width}x{height}"
                );
            }
        }
    }
}
