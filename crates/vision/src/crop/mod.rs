//! Encoded bytes to a [`Crop`]: one upright 8-bit RGB picture of one person.
//!
//! The format is recognised by content. Every limit that a header can show is applied before a
//! pixel is decoded, so time and memory are bounded by [`MAX_BYTES`] and [`MAX_PIXELS`].

mod formats;
mod picture;
mod quality;
mod refusal;
pub mod span;
#[cfg(test)]
mod tests;
pub mod upper_body;

use std::borrow::Cow;
use std::cell::RefCell;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::jpeg::JpegEncoder;
use image::{ExtendedColorType, RgbImage, imageops};

use crate::domain::{BoundingBox, Flag, Quality};
use formats::Encoded;
pub use picture::Picture;
pub use refusal::Refusal;

/// The most bytes that an encoded picture may have.
pub const MAX_BYTES: usize = 16 << 20;
/// The most pixels that a picture may have: room for a whole frame with a box.
pub const MAX_PIXELS: u64 = 40_000_000;
const MIN_WIDTH: u32 = 8;
const MIN_HEIGHT: u32 = 16;
const THUMBNAIL_SIDE: u32 = 128;
/// A crop from a decoded frame is shrunk to this, so that a whole frame's crops fit in the intake.
/// Descriptors and the usual networks look at no more.
const DECODED_SIDE: u32 = 384;
/// The bytes that each thread may keep between pictures.
const KEPT_BY_RESIZER: usize = 256 << 10;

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
    is_upper_body: bool,
}

/// Decodes a picture, turns it upright, and cuts out the region if there is one.
pub fn decode(bytes: &[u8], region: Option<BoundingBox>, rules: Rules) -> Result<Crop, Refusal> {
    Picture::new(bytes, rules, &[region]).cut(region)
}

/// The most bytes that [`decode`] holds at once for a feed's picture, judged from its header.
pub fn memory_needed(bytes: &[u8], region: Option<BoundingBox>) -> usize {
    Picture::new(bytes, Rules::Feed, &[region]).memory_needed()
}

/// An encoded picture's width and height when upright, if its header can be read.
pub fn size(bytes: &[u8]) -> Option<(u32, u32)> {
    Some(Encoded::open(bytes, Rules::Feed).ok()?.upright_size())
}

/// Whether more writing could make a picture of these bytes. Some writers begin with zeroes.
pub fn may_become_image(bytes: &[u8]) -> bool {
    let starts: [&[u8]; 5] = [b"\xFF\xD8\xFF", b"\x89PNG", b"RIFF", b"BM", &[0; 8]];
    (starts.iter()).any(|start| bytes.starts_with(start) || start.starts_with(bytes))
}

/// The width and height of an encoded picture, from its header alone.
pub fn upright_size(bytes: &[u8]) -> Option<(u32, u32)> {
    Some(Encoded::open(bytes, Rules::Feed).ok()?.upright_size())
}

fn read_header(
    bytes: &[u8],
    region: Option<BoundingBox>,
    rules: Rules,
) -> Result<(Encoded<'_>, Cut), Refusal> {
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
    cut.check(rules)?;
    Ok((encoded, cut))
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
    fn check(self, rules: Rules) -> Result<(), Refusal> {
        let Self { width, height, .. } = self;
        if width < MIN_WIDTH || height < MIN_HEIGHT {
            return Err(Refusal::TooSmall { width, height });
        }
        match rules {
            Rules::Feed => check_shape(width, height),
            Rules::Benchmark => Ok(()),
        }
    }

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
    /// `clipped` says whether the frame's edge has cut the person.
    fn assessed(pixels: RgbImage, clipped: bool) -> Self {
        let mut crop = Self {
            quality: quality::assess(&pixels, clipped),
            pixels,
            is_upper_body: false,
        };
        if upper_body::is_upper_body(&crop) {
            crop.is_upper_body = true;
            crop.quality = crop.quality.with(Flag::CutOff);
        }
        crop
    }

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
        Self::assessed(pixels, false)
    }

    /// Cuts a person out of a frame of video, by the rules of a feed.
    #[doc(hidden)]
    pub fn from_frame(frame: &RgbImage, region: BoundingBox) -> Result<Self, Refusal> {
        let (width, height) = frame.dimensions();
        let cut = Cut::of(Some(region), width, height)?;
        cut.check(Rules::Feed)?;
        let pixels = imageops::crop_imm(frame, cut.x, cut.y, cut.width, cut.height).to_image();
        if quality::is_blank(&pixels) {
            return Err(Refusal::Blank);
        }
        let whole = Self::assessed(pixels, quality::is_clipped(region, cut, width, height));
        let (width, height) = whole.size_within(DECODED_SIDE);
        let pixels = RgbImage::from_raw(width, height, whole.resized(width, height).into_owned());
        let pixels = pixels.expect("they were resized to fill it");
        Ok(Self { pixels, ..whole })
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

    /// As in [`Extras`](crate::domain::Extras).
    #[doc(hidden)]
    pub fn warmth(&self) -> i8 {
        quality::warmth(&self.pixels)
    }

    /// Three bytes a pixel, row by row.
    #[doc(hidden)]
    pub fn rgb(&self) -> &[u8] {
        &self.pixels
    }

    /// Its mirror image.
    #[doc(hidden)]
    pub fn flipped(&self) -> Self {
        Self {
            pixels: imageops::flip_horizontal(&self.pixels),
            ..*self
        }
    }

    /// What a model is shown: the crop itself, or for an [`upper_body`] a whole person's crop with
    /// that at its top.
    #[doc(hidden)]
    pub fn as_whole_person(&self) -> Cow<'_, Self> {
        if self.is_upper_body {
            Cow::Owned(upper_body::at_true_scale(self))
        } else {
            Cow::Borrowed(self)
        }
    }

    /// A JPEG of a few kilobytes, at most 128 pixels either way.
    #[doc(hidden)]
    pub fn thumbnail(&self) -> Vec<u8> {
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
    #[doc(hidden)]
    pub fn size_within(&self, side: u32) -> (u32, u32) {
        let longest = u64::from(self.width().max(self.height()).max(side));
        let shrink = |length: u32| (u64::from(length) * u64::from(side) / longest).max(1) as u32;
        (shrink(self.width()), shrink(self.height()))
    }

    /// The pixels at another size, by a triangle filter that widens when shrinking.
    #[doc(hidden)]
    pub fn resized(&self, width: u32, height: u32) -> Cow<'_, [u8]> {
        thread_local!(static RESIZER: RefCell<Resizer> = RefCell::default());
        if self.pixels.dimensions() == (width, height) {
            return Cow::Borrowed(self.rgb());
        }
        let source = TypedImageRef::<U8x3>::from_buffer(self.width(), self.height(), self.rgb())
            .expect("the pixels fill the picture");
        let mut pixels = vec![0; 3 * width as usize * height as usize];
        let mut target = TypedImage::from_buffer(width, height, &mut pixels).expect("as above");
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
        RESIZER.with_borrow_mut(|resizer| {
            (resizer.resize_typed(&source, &mut target, &options)).expect("both pictures are RGB");
            if resizer.size_of_internal_buffers() > KEPT_BY_RESIZER {
                resizer.reset_internal_buffers();
            }
        });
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
