//! The decoders, in two steps: the header, then the pixels.

use std::fmt::Display;
use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Cut, MAX_BYTES, Refusal, Rules};

/// What shows through transparent pixels.
const BACKDROP: u32 = 128;
/// A decoder's working rows, for each column of the picture: 16 rows of four 16-bit channels, a few
/// times over.
const BYTES_A_COLUMN: usize = 512;
/// Memory is asked for ahead of decoding only if a picture needs more than this.
const SMALL: usize = 1 << 20;

/// A picture whose header has been read.
pub struct Encoded<'a> {
    format: &'static str,
    decoder: Decoder<'a>,
    size: (u32, u32),
    orientation: Orientation,
}

enum Decoder<'a> {
    /// Used directly, since `image` paints the rest of a truncated JPEG grey and reports success.
    Jpeg(Box<JpegDecoder<ZCursor<&'a [u8]>>>),
    Other(Box<dyn ImageDecoder + 'a>),
}

impl<'a> Encoded<'a> {
    pub fn open(bytes: &'a [u8], rules: Rules) -> Result<Self, Refusal> {
        match image::guess_format(bytes) {
            Ok(ImageFormat::Jpeg) => Self::open_jpeg(bytes),
            Ok(format @ ImageFormat::Png) => Self::open_other(bytes, format, "PNG"),
            Ok(format @ ImageFormat::WebP) => Self::open_other(bytes, format, "WebP"),
            Ok(format @ ImageFormat::Bmp) => Self::open_other(bytes, format, "BMP"),
            Ok(format @ ImageFormat::Pnm) if rules == Rules::Benchmark => {
                Self::open_other(bytes, format, "PNM")
            }
            _ if bytes.is_empty() => Err(Refusal::Empty),
            _ => Err(Refusal::NotAnImage {
                start: bytes[..bytes.len().min(16)].to_vec(),
            }),
        }
    }

    fn open_jpeg(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let format = "JPEG";
        let options = DecoderOptions::default()
            .set_max_width(usize::MAX)
            .set_max_height(usize::MAX)
            .jpeg_set_out_colorspace(ColorSpace::RGB);
        // Some cameras pad their headers, which is harmless. Only the pixels are read strictly.
        let lenient = options.set_strict_mode(false);
        let mut decoder = Box::new(JpegDecoder::new_with_options(ZCursor::new(bytes), lenient));
        (decoder.decode_headers()).map_err(|error| jpeg_failure(error, bytes.len()))?;
        decoder.set_options(options.set_strict_mode(true));
        let (width, height) = decoder.dimensions().unwrap_or_default();
        let orientation = decoder
            .exif()
            .and_then(|exif| Orientation::from_exif_chunk(exif));
        Ok(Self {
            format,
            decoder: Decoder::Jpeg(decoder),
            size: (width as u32, height as u32),
            orientation: orientation.unwrap_or(Orientation::NoTransforms),
        })
    }

    fn open_other(
        bytes: &'a [u8],
        kind: ImageFormat,
        format: &'static str,
    ) -> Result<Self, Refusal> {
        let mut reader = ImageReader::with_format(Cursor::new(bytes), kind);
        let mut limits = Limits::no_limits();
        // This bounds metadata and one row. The pixels are bounded by their number.
        limits.max_alloc = Some(2 * MAX_BYTES as u64);
        reader.limits(limits);
        let mut decoder = reader.into_decoder().map_err(damaged(format))?;
        Ok(Self {
            format,
            size: decoder.dimensions(),
            orientation: decoder.orientation().map_err(damaged(format))?,
            decoder: Decoder::Other(Box::new(decoder)),
        })
    }

    /// Width and height once EXIF's rotation is applied.
    pub fn upright_size(&self) -> (u32, u32) {
        let (width, height) = self.size;
        if self.is_on_its_side() {
            (height, width)
        } else {
            (width, height)
        }
    }

    fn is_on_its_side(&self) -> bool {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        matches!(
            self.orientation,
            Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH
        )
    }

    /// The most bytes held at once in decoding and cutting. Each step holds its input and its
    /// output, and then frees the input, unless that is the whole picture and it is `shared`.
    pub fn memory_needed(&self, cut: Cut, shared: bool) -> usize {
        let pixels = self.size.0 as usize * self.size.1 as usize;
        let (depth, working) = match &self.decoder {
            Decoder::Jpeg(decoder) if decoder.buffers_all_coefficients() == Some(true) => {
                // Two bytes and a bit for each sample, if no channel is subsampled.
                let channels = decoder.info().map_or(4, |info| info.components.into());
                (3, pixels * channels * 17 / 8)
            }
            Decoder::Jpeg(_) => (3, 0),
            Decoder::Other(decoder) => {
                // At worst an animation's canvas and frame in RGBA, and the frame's own planes.
                let working = if self.format == "WebP" {
                    11 * pixels
                } else {
                    0
                };
                (decoder.color_type().bytes_per_pixel().into(), working)
            }
        };
        let kept = cut.width as usize * cut.height as usize;
        let (whole, part) = (depth * pixels, depth * kept);
        let turning = if self.is_on_its_side() { 2 * whole } else { 0 };
        let cutting = if kept < pixels || shared {
            whole + part
        } else {
            0
        };
        // To RGBA, and from that to RGB.
        let converting = if depth == 3 {
            0
        } else {
            part.max(3 * kept) + 4 * kept + if shared { whole } else { 0 }
        };
        let largest = (whole + working).max(turning).max(cutting).max(converting);
        largest + BYTES_A_COLUMN * self.size.0 as usize
    }

    /// The whole picture, upright, if there is room for the `bytes` that it and its crops need.
    pub fn pixels(self, bytes: usize) -> Result<DynamicImage, Refusal> {
        if bytes > SMALL && !can_allocate(bytes) {
            return Err(Refusal::OutOfMemory { bytes });
        }
        let mut picture = match self.decoder {
            Decoder::Jpeg(mut decoder) => {
                let pixels = (decoder.decode()).map_err(|error| jpeg_failure(error, bytes))?;
                let picture = RgbImage::from_raw(self.size.0, self.size.1, pixels);
                picture
                    .ok_or("too few pixels")
                    .map_err(damaged(self.format))?
                    .into()
            }
            Decoder::Other(decoder) => {
                DynamicImage::from_decoder(decoder).map_err(damaged(self.format))?
            }
        };
        picture.apply_orientation(self.orientation);
        Ok(picture)
    }
}

/// A bound on the memory for a plainly laid out JPEG, if that is small. Reading its whole header
/// would cost a fifth as much as decoding it.
pub fn small_jpeg_needs(bytes: &[u8]) -> Option<usize> {
    let mut rest = bytes.strip_prefix(b"\xFF\xD8")?;
    loop {
        let [0xFF, marker, high, low, _, h1, h0, w1, w0, ..] = *rest else {
            return None;
        };
        let [length, height, width] =
            [[high, low], [h1, h0], [w1, w0]].map(|pair| usize::from(u16::from_be_bytes(pair)));
        match marker {
            0xC0 if height > 0 => {
                // No step holds more than a progressive picture in CMYK does.
                let bound = 12 * width * height + BYTES_A_COLUMN * width;
                return (bound <= SMALL).then_some(bound);
            }
            // Tables, comments and application data.
            0xC4 | 0xDB | 0xFE | 0xE0..=0xEF => rest = rest.get(2 + length..)?,
            _ => return None,
        }
    }
}

/// A segmenter's mask leaves arbitrary colours under its transparent pixels, so they are covered.
pub fn opaque(picture: DynamicImage) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.into_rgb8();
    }
    let picture = picture.into_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [r, g, b, alpha] = picture[(x, y)].0.map(u32::from);
        Rgb([r, g, b].map(|value| ((value * alpha + BACKDROP * (255 - alpha) + 127) / 255) as u8))
    })
}

/// Asks first, since `image` aborts the process if an allocation fails.
fn can_allocate(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let granted = trial.try_reserve_exact(bytes).is_ok();
    // Otherwise the compiler removes the allocation, and takes it to have succeeded.
    std::hint::black_box(&mut trial);
    granted
}

/// zune-jpeg tells a failed allocation from damage only by its message.
fn jpeg_failure(error: DecodeErrors, bytes: usize) -> Refusal {
    if error.to_string().contains("Could not allocate") {
        return Refusal::OutOfMemory { bytes };
    }
    damaged("JPEG")(error)
}

fn damaged<E: Display>(format: &'static str) -> impl Fn(E) -> Refusal {
    move |error| Refusal::Damaged {
        format,
        cause: error
            .to_string()
            .trim()
            .trim_matches('"')
            .replace(char::is_control, " "),
    }
}
