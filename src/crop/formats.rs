//! The decoders, in two steps: the header, then the pixels.

use std::fmt::Display;
use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Cut, MAX_PIXELS, Refusal, Rules};

/// What shows through transparent pixels.
const BACKDROP: u32 = 128;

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
        decoder.decode_headers().map_err(damaged(format))?;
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
        // The deepest pixel is 16-bit RGBA.
        limits.max_alloc = Some(8 * MAX_PIXELS);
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
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        match (self.orientation, self.size) {
            (Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH, (w, h)) => (h, w),
            (_, size) => size,
        }
    }

    pub fn pixels(self, cut: Cut) -> Result<RgbImage, Refusal> {
        let mut picture = match self.decoder {
            Decoder::Jpeg(mut decoder) => {
                let pixels = decoder.decode().map_err(damaged(self.format))?;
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
        if (cut.width, cut.height) != (picture.width(), picture.height()) {
            picture = picture.crop_imm(cut.x, cut.y, cut.width, cut.height);
        }
        Ok(opaque(picture))
    }
}

/// A segmenter's mask leaves arbitrary colours under its transparent pixels, so they are covered.
fn opaque(picture: DynamicImage) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.into_rgb8();
    }
    let picture = picture.into_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [r, g, b, alpha] = picture[(x, y)].0.map(u32::from);
        Rgb([r, g, b].map(|value| ((value * alpha + BACKDROP * (255 - alpha) + 127) / 255) as u8))
    })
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
