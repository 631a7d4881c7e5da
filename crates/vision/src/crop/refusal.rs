//! Why some bytes are not a crop.

use super::{MAX_BYTES, MAX_PIXELS, MIN_HEIGHT, MIN_WIDTH};
use crate::domain::BoundingBox;

/// Why some bytes are not a crop. The caller adds the camera or the file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// There are no bytes.
    #[error("the image is empty: it has 0 bytes")]
    Empty,
    /// There are too many bytes.
    #[error("the image has {bytes} bytes, over the limit of {} MiB: send a smaller one", MAX_BYTES >> 20)]
    TooManyBytes {
        /// How many.
        bytes: u64,
    },
    /// The bytes are in no format that is read.
    #[error("not a JPEG, PNG, WebP or BMP image: it begins \"{}\"", start.escape_ascii())]
    NotAnImage {
        /// The first few of them.
        start: Vec<u8>,
    },
    /// The decoder could not finish.
    #[error(
        "the {format} image is truncated or damaged ({cause}): send it only once it is written in full"
    )]
    Damaged {
        /// The format's name.
        format: &'static str,
        /// What the decoder said.
        cause: String,
    },
    /// The header promises too many pixels.
    #[error(
        "the image is {width}x{height}, over the limit of {} megapixels: send a smaller one",
        MAX_PIXELS / 1_000_000
    )]
    TooManyPixels {
        /// The picture's width.
        width: u32,
        /// The picture's height.
        height: u32,
    },
    /// The box misses the picture.
    #[error("the box {region} lies outside the {width}x{height} image: give x,y,w,h in its pixels")]
    BoxOutside {
        /// The box.
        region: BoundingBox,
        /// The picture's width.
        width: u32,
        /// The picture's height.
        height: u32,
    },
    /// Too few pixels are left after cutting.
    #[error(
        "the crop is too small: {width}x{height} is under the limit of {MIN_WIDTH}x{MIN_HEIGHT} pixels"
    )]
    TooSmall {
        /// The crop's width.
        width: u32,
        /// The crop's height.
        height: u32,
    },
    /// It has the shape of a whole frame.
    #[error(
        "the crop is too wide for one person: {width}x{height} is over the limit of 1.5 times its \
         height; if it is a whole frame, cut the person out or give a box"
    )]
    TooWide {
        /// The crop's width.
        width: u32,
        /// The crop's height.
        height: u32,
    },
    /// It is one colour all over.
    #[error("the crop is blank, one colour all over: check the camera and the box")]
    Blank,
    /// Nothing is wrong with the picture, and it may be tried again.
    #[error(
        "there is too little memory to decode the image, which needs {} MB: try again, or raise \
         reidd's memory limit",
        bytes.div_ceil(1_000_000)
    )]
    OutOfMemory {
        /// What decoding it takes.
        bytes: usize,
    },
}

impl Refusal {
    /// A lasting name for this kind of refusal, by which they are counted.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::TooManyBytes { .. } => "too_many_bytes",
            Self::NotAnImage { .. } => "not_an_image",
            Self::Damaged { .. } => "damaged",
            Self::TooManyPixels { .. } => "too_many_pixels",
            Self::BoxOutside { .. } => "box_outside",
            Self::TooSmall { .. } => "too_small",
            Self::TooWide { .. } => "too_wide",
            Self::Blank => "blank",
            Self::OutOfMemory { .. } => "out_of_memory",
        }
    }
}
