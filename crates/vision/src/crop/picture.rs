//! A picture that is decoded at most once, however many people are cut from it.

use image::{DynamicImage, RgbImage};

use super::formats::{opaque, small_jpeg_needs};
use super::{Crop, Cut, Refusal, Rules, quality, read_header};
use crate::domain::BoundingBox;

/// Encoded bytes, and the regions that will be cut from them. `None` is the whole picture.
pub struct Picture<'a> {
    bytes: &'a [u8],
    rules: Rules,
    regions: &'a [Option<BoundingBox>],
    /// Kept between cuts, if there are several.
    decoded: Option<Result<DynamicImage, Refusal>>,
}

impl<'a> Picture<'a> {
    pub fn new(bytes: &'a [u8], rules: Rules, regions: &'a [Option<BoundingBox>]) -> Self {
        Self {
            bytes,
            rules,
            regions,
            decoded: None,
        }
    }

    fn is_shared(&self) -> bool {
        self.regions.len() > 1
    }

    /// The most bytes held at once, if each crop is dropped before the next is cut.
    pub fn memory_needed(&self) -> usize {
        if let Some(bound) = small_jpeg_needs(self.bytes) {
            return bound;
        }
        let needs = self.regions.iter().filter_map(|&region| {
            let (encoded, cut) = read_header(self.bytes, region, self.rules).ok()?;
            Some(encoded.memory_needed(cut, self.is_shared()))
        });
        needs.max().unwrap_or(0)
    }

    /// Cuts out one of the regions. Nothing is decoded for a region that the header refuses.
    pub fn cut(&mut self, region: Option<BoundingBox>) -> Result<Crop, Refusal> {
        let (encoded, cut) = read_header(self.bytes, region, self.rules)?;
        let (width, height) = encoded.upright_size();
        let part = |whole: &DynamicImage| part_of(whole, cut);
        let part = if self.is_shared() {
            let whole = match self.decoded.take() {
                Some(whole) => whole,
                None => encoded.pixels(self.memory_needed()),
            };
            part(
                self.decoded
                    .insert(whole)
                    .as_ref()
                    .map_err(Refusal::clone)?,
            )
        } else {
            let needed = encoded.memory_needed(cut, false);
            let whole = encoded.pixels(needed)?;
            let is_all = (cut.width, cut.height) == (width, height);
            if is_all { whole } else { part(&whole) }
        };
        let pixels = opaque(part);
        if quality::is_blank(&pixels) {
            return Err(Refusal::Blank);
        }
        let clipped = region.is_some_and(|region| quality::is_clipped(region, cut, width, height));
        Ok(Crop::assessed(pixels, clipped))
    }
}

/// `image` copies a pixel at a time, which for a frame's usual form costs as much as describing.
fn part_of(whole: &DynamicImage, cut: Cut) -> DynamicImage {
    let Some(rgb) = whole.as_rgb8() else {
        return whole.crop_imm(cut.x, cut.y, cut.width, cut.height);
    };
    let [x, y, width, height] = [cut.x, cut.y, cut.width, cut.height].map(|side| side as usize);
    let mut pixels = Vec::with_capacity(3 * width * height);
    for row in rgb.chunks(3 * rgb.width() as usize).skip(y).take(height) {
        pixels.extend_from_slice(&row[3 * x..3 * (x + width)]);
    }
    let part = RgbImage::from_raw(cut.width, cut.height, pixels);
    part.expect("a cut lies inside its picture").into()
}
