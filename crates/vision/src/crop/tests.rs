use std::io::Cursor;

use image::{DynamicImage, ImageEncoder, ImageFormat, Rgb, Rgba, RgbaImage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::domain::Flag;

const FORMATS: [ImageFormat; 4] = [
    ImageFormat::Jpeg,
    ImageFormat::Png,
    ImageFormat::WebP,
    ImageFormat::Bmp,
];

/// Smooth, and different in every corner.
fn picture(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        Rgb([(255 * x / width) as u8, (255 * y / height) as u8, 90])
    })
}

fn encode(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn png(width: u32, height: u32) -> Vec<u8> {
    encode(picture(width, height), ImageFormat::Png)
}

fn feed(bytes: &[u8], region: &str) -> Result<Crop, Refusal> {
    decode(bytes, region.parse().ok(), Rules::Feed)
}

fn reason(bytes: &[u8], region: &str) -> &'static str {
    feed(bytes, region).map_or_else(|refusal| refusal.reason(), |_| "taken")
}

#[track_caller]
fn assert_shows(crop: &Crop, expected: &RgbImage) {
    assert_eq!(crop.pixels.dimensions(), expected.dimensions());
    let errors = crop
        .rgb()
        .iter()
        .zip(expected.iter())
        .map(|(a, b)| usize::from(a.abs_diff(*b)));
    assert!(errors.sum::<usize>() < 3 * expected.len());
}

#[test]
fn every_format_gives_the_picture() {
    let expected = picture(33, 81);
    for format in FORMATS {
        assert_shows(
            &feed(&encode(expected.clone(), format), "").unwrap(),
            &expected,
        );
    }
    let deep = DynamicImage::from(expected.clone()).into_rgba16();
    assert_shows(
        &feed(&encode(deep, ImageFormat::Png), "").unwrap(),
        &expected,
    );
}

#[test]
fn every_exif_orientation_is_undone_before_the_limits_and_the_box() {
    let upright = picture(32, 80);
    let mirrored = imageops::flip_horizontal(&upright);
    let stored = [
        upright.clone(),
        mirrored.clone(),
        imageops::rotate180(&upright),
        imageops::rotate180(&mirrored),
        imageops::rotate270(&mirrored),
        imageops::rotate270(&upright),
        imageops::rotate90(&mirrored),
        imageops::rotate90(&upright),
    ];
    for (orientation, stored) in (1u8..).zip(stored) {
        let exif = [
            b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0",
            &[orientation, 0, 0, 0, 0, 0, 0, 0][..],
        ];
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut bytes, 95);
        encoder.set_exif_metadata(exif.concat()).unwrap();
        encoder.encode_image(&stored).unwrap();
        assert_shows(&feed(&bytes, "").unwrap(), &upright);
        let part = imageops::crop_imm(&upright, 4, 30, 16, 40).to_image();
        assert_shows(&feed(&bytes, "4,30,16,40").unwrap(), &part);
    }
}

#[test]
fn what_lies_under_transparent_pixels_is_covered() {
    let masked = RgbaImage::from_fn(16, 32, |x, _| {
        Rgba([250, 0, 0, if x < 8 { 0 } else { 255 }])
    });
    let crop = feed(&encode(masked, ImageFormat::Png), "").unwrap();
    assert_eq!(
        [crop.pixels[(0, 0)].0, crop.pixels[(8, 0)].0],
        [[128; 3], [250, 0, 0]]
    );
}

#[test]
fn padding_between_headers_or_after_the_end_is_ignored() {
    let clean = encode(picture(32, 80), ImageFormat::Jpeg);
    let padded = [&clean[..20], &[0; 9], &clean[20..], &[0; 500]].concat();
    assert_eq!(feed(&padded, ""), feed(&clean, ""));
}

#[test]
fn a_truncated_file_is_never_taken_for_another_picture() {
    for format in FORMATS {
        let bytes = encode(picture(24, 48), format);
        let whole = feed(&bytes, "").unwrap();
        for len in 1..bytes.len() {
            // Losing only a closing marker loses no pixel.
            let same = feed(&bytes[..len], "").map_or(true, |crop| crop == whole);
            assert!(same, "{format:?} cut to {len} of {} bytes", bytes.len());
        }
    }
}

#[test]
fn each_limit_is_exact() {
    assert_eq!(reason(&[], ""), "empty");
    assert_eq!(reason(b"<html>502</html>", ""), "not_an_image");
    for (width, height, expected) in [
        (8, 16, "taken"),
        (7, 16, "too_small"),
        (8, 15, "too_small"),
        (30, 20, "taken"),
        (31, 20, "too_wide"),
    ] {
        assert_eq!(
            reason(&png(width, height), ""),
            expected,
            "{width}x{height}"
        );
    }
    let mut padded = png(8, 16);
    padded.resize(MAX_BYTES, 0);
    assert_eq!(reason(&padded, ""), "taken");
    padded.push(0);
    assert_eq!(reason(&padded, ""), "too_many_bytes");
    let blank = RgbImage::from_pixel(32, 64, Rgb([0, 135, 0]));
    assert_eq!(reason(&encode(blank, ImageFormat::Jpeg), ""), "blank");
}

#[test]
fn too_many_pixels_are_refused_from_the_header() {
    let mut jpeg = encode(picture(8, 16), ImageFormat::Jpeg);
    let frame = jpeg
        .windows(2)
        .position(|marker| marker == [0xff, 0xc0])
        .unwrap();
    let mut bmp = encode(picture(8, 16), ImageFormat::Bmp);
    for (width, height) in [(5000u16, 8001u16), (60_000, 60_000)] {
        jpeg[frame + 5..frame + 9]
            .copy_from_slice([height, width].map(u16::to_be_bytes).as_flattened());
        bmp[18..26].copy_from_slice(
            [width, height]
                .map(|n| u32::from(n).to_le_bytes())
                .as_flattened(),
        );
        let (width, height) = (width.into(), height.into());
        assert_eq!(
            feed(&jpeg, ""),
            Err(Refusal::TooManyPixels { width, height })
        );
        assert_eq!(
            feed(&bmp, "0,0,8,16"),
            Err(Refusal::TooManyPixels { width, height })
        );
    }
}

#[test]
fn benchmarks_may_be_wide_or_pgm() {
    let pgm = [
        &b"P5 40 16 255\n"[..],
        &Vec::from_iter((0..640).map(|i| i as u8)),
    ]
    .concat();
    assert_eq!(reason(&pgm, ""), "not_an_image");
    assert_eq!(
        decode(&pgm, None, Rules::Benchmark).unwrap().rgb()[3..6],
        [1; 3]
    );
}

#[test]
fn boxes_are_cut_to_the_frame_and_flagged() {
    let frame = png(320, 180);
    assert_eq!(reason(&frame, ""), "too_wide");
    assert_eq!(reason(&frame, "320,0,40,100"), "box_outside");
    assert_eq!(
        reason(&frame, "-999999999,-999999999,40,100"),
        "box_outside"
    );
    assert_eq!(reason(&frame, "315,0,40,100"), "too_small");
    for (region, expected) in [
        ("100,40,40,100", &[][..]),
        ("-2,40,40,100", &[]),
        ("0,80,40,100", &[]),
        ("-15,40,40,100", &[Flag::CutOff]),
        ("100,125,40,55", &[Flag::CutOff]),
        ("100,40,60,60", &[Flag::CutOff]),
        ("100,40,16,40", &[Flag::Tiny]),
    ] {
        let quality = feed(&frame, region).unwrap().quality();
        assert_eq!(Vec::from_iter(quality.flags()), expected, "{region}");
    }
}

#[test]
fn only_a_crop_with_no_colour_is_colourless() {
    let grey = DynamicImage::from(picture(32, 80)).into_luma8();
    let colourless = |bytes: Vec<u8>| feed(&bytes, "").unwrap().quality().has(Flag::Colourless);
    assert!(colourless(encode(grey.clone(), ImageFormat::Jpeg)));
    let mut with_a_face = DynamicImage::from(grey).into_rgb8();
    imageops::replace(
        &mut with_a_face,
        &RgbImage::from_pixel(6, 8, Rgb([90, 75, 70])),
        13,
        2,
    );
    assert!(!colourless(encode(with_a_face, ImageFormat::Png)));
}

#[test]
fn thumbnails_are_small_and_keep_the_shape() {
    let crop = feed(&png(200, 512), "").unwrap();
    assert_shows(&feed(&crop.thumbnail(), "").unwrap(), &picture(50, 128));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn damaged_files_are_refused_or_within_the_limits(
        format in prop::sample::select(&FORMATS[..]),
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6),
    ) {
        let mut bytes = encode(picture(16, 32), format);
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        match feed(&bytes, "") {
            Ok(crop) => prop_assert!(crop.width() >= MIN_WIDTH && crop.height() >= MIN_HEIGHT),
            Err(refusal) => prop_assert!(!refusal.to_string().contains(char::is_control)),
        }
    }
}
