//! Encoded bytes to a [`Crop`]: one upright 8-bit RGB picture of one person.
//!
//! The format is recognised by content. Every limit that a header can show is applied before a
//! pixel is decoded, so time and memory are bounded by [`MAX_BYTES`] and [`MAX_PIXELS`].

mod formats;
mod quality;
mod refusal;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cell::RefCell;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::jpeg::JpegEncoder;
use image::{ExtendedColorType, RgbImage, imageops};

use crate::domain::{BoundingBox, Quality};
use formats::Encoded;
pub use refusal::Refusal;

/// The most bytes that an encoded picture may have.
pub const MAX_BYTES: usize = 16 << 20;
/// The most pixels that a picture may have: room for a whole frame with a box.
const MAX_PIXELS: u64 = 40_000_000;
const MIN_WIDTH: u32 = 8;
const MIN_HEIGHT: u32 = 16;
const THUMBNAIL_SIDE: u32 = 128;

/// The name of the filter that [`Crop::resized`] uses, which a model records.
pub const RESIZE_FILTER: &str = "bilinear";

/// Whose limits apply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// A camera's: JPEG, PNG, WebP or BMP, no wider than 1.5 times its height.
    Feed,
    /// A data set's: any shape, and PGM or PPM as well.
    Benchmark,
}

/// One picture of one person.
#[derive(Clone, PartialEq)]
pub struct Crop {
    pixels: RgbImage,
    quality: Quality,
}

/// Decodes a picture, turns it upright, and cuts out the region if there is one.
pub fn decode(bytes: &[u8], region: Option<BoundingBox>, rules: Rules) -> Result<Crop, Refusal> {
    if bytes.len() > MAX_BYTES {
        return Err(Refusal::TooManyBytes {
            bytes: bytes.len() as u64,
        });
    }
    let encoded = Encoded::open(bytes, rules)?;
    let (width, height) = encoded.upright_size();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(Refusal::TooManyPixels { width, height });
    }
    let cut = Cut::of(region, width, height)?;
    if cut.width < MIN_WIDTH || cut.height < MIN_HEIGHT {
        return Err(Refusal::TooSmall {
            width: cut.width,
            height: cut.height,
        });
    }
    if rules == Rules::Feed {
        check_shape(cut.width, cut.height)?;
    }
    let pixels = encoded.pixels(cut)?;
    if quality::is_blank(&pixels) {
        return Err(Refusal::Blank);
    }
    let clipped = region.is_some_and(|region| quality::is_clipped(region, cut, width, height));
    let quality = quality::assess(&pixels, clipped);
    Ok(Crop { pixels, quality })
}

/// Refuses a picture too wide to be of one person.
pub fn check_shape(width: u32, height: u32) -> Result<(), Refusal> {
    if 2 * u64::from(width) > 3 * u64::from(height) {
        return Err(Refusal::TooWide { width, height });
    }
    Ok(())
}

/// The part of a box that lies inside the upright picture.
#[derive(Debug, Clone, Copy)]
struct Cut {
    x: u32,
    y: u32,
    width: u32,
    height: u32,
}

impl Cut {
    fn of(region: Option<BoundingBox>, width: u32, height: u32) -> Result<Self, Refusal> {
        let Some(region) = region else {
            return Ok(Self {
                x: 0,
                y: 0,
                width,
                height,
            });
        };
        let span = |start: i32, length: u32, limit: u32| {
            let clamp = |edge: i64| edge.clamp(0, limit.into()) as u32;
            let first = clamp(start.into());
            (first, clamp(i64::from(start) + i64::from(length)) - first)
        };
        match (
            span(region.x, region.w, width),
            span(region.y, region.h, height),
        ) {
            ((x, width @ 1..), (y, height @ 1..)) => Ok(Self {
                x,
                y,
                width,
                height,
            }),
            _ => Err(Refusal::BoxOutside {
                region,
                width,
                height,
            }),
        }
    }
}

impl Crop {
    /// Decodes a JPEG, PNG, WebP or BMP picture within the daemon's limits, and turns it upright.
    /// A region cuts the person out of a whole frame.
    pub fn decode(bytes: &[u8], region: Option<BoundingBox>) -> Result<Self, Refusal> {
        decode(bytes, region, Rules::Feed)
    }

    /// Takes pixels that are already decoded: three bytes each, row by row.
    ///
    /// # Panics
    /// If there are none, or not `width` times `height` of them.
    pub fn from_rgb(width: u32, height: u32, pixels: Vec<u8>) -> Self {
        let expected = 3 * width as usize * height as usize;
        assert!(
            expected > 0 && pixels.len() == expected,
            "{width}x{height} RGB pixels"
        );
        let pixels = RgbImage::from_raw(width, height, pixels).expect("the length was checked");
        let quality = quality::assess(&pixels, false);
        Self { pixels, quality }
    }

    /// The width in pixels.
    pub fn width(&self) -> u32 {
        self.pixels.width()
    }

    /// The height in pixels.
    pub fn height(&self) -> u32 {
        self.pixels.height()
    }

    /// What weakens it as evidence.
    pub fn quality(&self) -> Quality {
        self.quality
    }

    /// Three bytes a pixel, row by row.
    pub(crate) fn rgb(&self) -> &[u8] {
        &self.pixels
    }

    /// Its mirror image.
    pub(crate) fn flipped(&self) -> Self {
        Self {
            pixels: imageops::flip_horizontal(&self.pixels),
            quality: self.quality,
        }
    }

    /// A JPEG of a few kilobytes, at most 128 pixels either way.
    pub(crate) fn thumbnail(&self) -> Vec<u8> {
        let (width, height) = self.size_within(THUMBNAIL_SIDE);
        let mut bytes = Vec::new();
        JpegEncoder::new_with_quality(&mut bytes, 75)
            .encode(
                &self.resized(width, height),
                width,
                height,
                ExtendedColorType::Rgb8,
            )
            .expect("a small picture can be encoded in memory");
        bytes
    }

    /// Its width and height, shrunk in proportion if either passes `side`.
    pub(crate) fn size_within(&self, side: u32) -> (u32, u32) {
        let longest = u64::from(self.width().max(self.height()).max(side));
        let shrink = |length: u32| (u64::from(length) * u64::from(side) / longest).max(1) as u32;
        (shrink(self.width()), shrink(self.height()))
    }

    /// The pixels at another size, by a triangle filter that widens when shrinking.
    pub(crate) fn resized(&self, width: u32, height: u32) -> Cow<'_, [u8]> {
        thread_local!(static RESIZER: RefCell<Resizer> = RefCell::default());
        if self.pixels.dimensions() == (width, height) {
            return Cow::Borrowed(self.rgb());
        }
        let source = TypedImageRef::<U8x3>::from_buffer(self.width(), self.height(), self.rgb())
            .expect("the pixels fill the picture");
        let mut pixels = vec![0; 3 * width as usize * height as usize];
        let mut target = TypedImage::from_buffer(width, height, &mut pixels).expect("as above");
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
        RESIZER
            .with_borrow_mut(|resizer| resizer.resize_typed(&source, &mut target, &options))
            .expect("both pictures are RGB");
        Cow::Owned(pixels)
    }
}

/// Leaves the pixels out, so that none can reach a log.
impl std::fmt::Debug for Crop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "Crop({}x{}, {:?})",
            self.width(),
            self.height(),
            self.quality
        )
    }
}
