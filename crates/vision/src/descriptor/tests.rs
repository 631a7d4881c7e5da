use std::collections::BTreeMap;

use ndarray::Array2;

use super::*;
use crate::crop::{Rules, decode};

fn figure() -> Crop {
    decode(
        include_bytes!("../../../../tests/fixtures/golden/figure.png"),
        None,
        Rules::Feed,
    )
    .unwrap()
}

fn everything() -> Descriptor {
    NAMES.map(|(name, _)| name).join(",").parse().unwrap()
}

fn length(values: &[f32]) -> f32 {
    values.iter().map(|value| value * value).sum::<f32>().sqrt()
}

#[test]
fn names_are_read_loosely_and_written_one_way() {
    let read = |text: &str| text.parse::<Descriptor>().map(|found| found.to_string());
    assert_eq!(read(" GOG, lomo-star").unwrap(), "gog,lomo-star");
    assert_eq!(read("pixels:92x112,whos").unwrap(), "pixels:92x112,whos");
    for text in [
        "",
        "gog,",
        "sift",
        "gog,gog",
        "pixels,pixels:2x2",
        "pixels:0x4",
        "pixels:257x4",
    ] {
        assert!(read(text).is_err(), "{text}");
    }
}

#[test]
fn a_combination_is_its_parts_end_to_end() {
    let crop = figure();
    let parts = NAMES.map(|(name, _)| name.parse::<Descriptor>().unwrap().describe(&crop));
    assert_eq!(
        parts.each_ref().map(Vec::len),
        [26_960, 26_960, 47_440, 38_820, 38_820, 27_622, 5138, 6144]
    );
    assert_eq!(everything().len(), parts.concat().len());
    assert!(everything().describe(&crop) == parts.concat());
}

#[test]
fn pixels_takes_the_size_of_the_first_crop_within_a_bound() {
    let sized = |text: &str, width: u32, height: u32| {
        let crop = Crop::from_rgb(width, height, vec![9; (3 * width * height) as usize]);
        text.parse::<Descriptor>()
            .unwrap()
            .sized_for(&crop)
            .to_string()
    };
    assert_eq!(sized("pixels", 92, 112), "pixels:92x112");
    assert_eq!(sized("pixels", 256, 1024), "pixels:64x256");
    assert_eq!(sized("pixels:4x8", 92, 112), "pixels:4x8");
}

#[test]
fn every_path_gives_the_same_bits_in_reused_buffers() {
    let (crop, descriptor) = (figure(), everything());
    for isa in Isa::available() {
        let mut features = Features::new(&descriptor, isa);
        features.extract(&crop.flipped());
        features.extract(&crop);
        assert!(features.row() == descriptor.describe(&crop), "{isa}");
    }
}

#[test]
fn flat_and_harsh_pictures_give_finite_values() {
    let stripes = |i: usize| (i / 3 % 2 * 255) as u8;
    let blue = |i: usize| (i % 3 / 2 * 255) as u8;
    for paint in [|_| 0, |_| 255, stripes, blue] {
        let crop = Crop::from_rgb(48, 128, (0..3 * 48 * 128).map(paint).collect());
        assert!(
            everything()
                .describe(&crop)
                .iter()
                .all(|value| value.abs() < 100.0)
        );
    }
}

#[test]
fn retinex_and_the_stretch_undo_dim_light() {
    let bright = figure();
    let dim = bright.rgb().iter().map(|byte| byte / 2).collect();
    let dim = Crop::from_rgb(bright.width(), bright.height(), dim);
    let likeness = |name: &str| {
        let [a, b] = [&bright, &dim].map(|crop| name.parse::<Descriptor>().unwrap().describe(crop));
        crate::simd::dot(&a[..lomo::COLOUR_LEN], &b[..lomo::COLOUR_LEN])
    };
    assert!(likeness("lomo-no-retinex") < 0.6);
    assert!(likeness("lomo") > 0.9 && likeness("lomo-plus") > 0.9);
}

#[test]
fn normalised_blocks_have_unit_length_about_the_training_mean() {
    let descriptor: Descriptor = "lomo-plus,gog".parse().unwrap();
    let mut rows = [figure(), figure().flipped()].map(|crop| descriptor.describe(&crop));
    let table = Array2::from_shape_vec((2, descriptor.len()), rows.concat()).unwrap();
    let normaliser = Normaliser::fit(&descriptor, table.view());
    rows.iter_mut().for_each(|row| normaliser.apply(row));
    for Block { range, kind } in descriptor.blocks() {
        let [a, b] = rows.each_ref().map(|row| &row[range.clone()]);
        assert!((length(a) - 1.0).abs() < 1e-3, "{range:?}");
        // Two rows lie on opposite sides of their mean.
        assert_eq!(crate::simd::dot(a, b) < -0.999, kind == Kind::Centred);
    }
}

#[test]
fn packed_descriptors_are_small_and_read_back() {
    let descriptor = Descriptor::default();
    let mut features = Features::new(&descriptor, Isa::best());
    features.extract(&figure());
    let bytes = features.pack();
    assert!(bytes.len() < 25_000, "{}", bytes.len());
    let (found, expected) = (descriptor.unpack(&bytes).unwrap(), features.row());
    assert_eq!(found.len(), expected.len());
    assert!(
        found
            .iter()
            .zip(expected)
            .all(|(a, b)| (a - b).abs() < 2e-4)
    );

    assert_eq!(descriptor.unpack(&bytes[..bytes.len() - 1]), None);
    assert_eq!(descriptor.unpack(&[&[2], &bytes[1..]].concat()), None);
    assert_eq!("lomo".parse::<Descriptor>().unwrap().unpack(&bytes), None);
}

/// Sums of each 32nd of a row under scrambled signs, which a change to any value moves.
fn digest(row: &[f32]) -> Vec<f64> {
    let mut sums = vec![0.0; 32];
    for (i, &value) in row.iter().enumerate() {
        let odd = (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).count_ones() % 2;
        sums[32 * i / row.len()] += f64::from(value) * (1.0 - 2.0 * f64::from(odd));
    }
    sums
}

/// If this fails, stored models and galleries no longer mean what they did. Leave the released
/// descriptor as it was, and give the change a new version.
#[test]
fn released_descriptors_keep_their_values() {
    let text = include_str!("../../../../tests/fixtures/golden/descriptors-v1.json");
    let later = include_str!("../../../../tests/fixtures/golden/descriptors-v2.json");
    let read = |text| serde_json::from_str::<BTreeMap<String, BTreeMap<String, Vec<f64>>>>(text);
    let golden = Vec::from_iter(
        [text, later]
            .into_iter()
            .flat_map(|text| read(text).unwrap()),
    );
    assert_eq!(golden.len(), NAMES.len());
    let jpeg = include_bytes!("../../../../tests/fixtures/golden/figure.jpg");
    let crops = BTreeMap::from([
        ("figure.png", figure()),
        ("figure.jpg", decode(jpeg, None, Rules::Feed).unwrap()),
    ]);
    for (name, by_image) in golden {
        for (image, expected) in by_image {
            let crop = &crops[image.as_str()];
            let descriptor = name.parse::<Descriptor>().unwrap().sized_for(crop);
            let row = descriptor.describe(crop);
            let found = digest(&row);
            // Room for the last digits of a mathematical library, and no more.
            let room = 1e-3 * f64::from(length(&row)) / 32_f64.sqrt();
            let agree = (0..32).all(|i| (found[i] - expected[i]).abs() < room);
            assert!(agree, "{name} of {image} gives {found:?}");
        }
    }
}
