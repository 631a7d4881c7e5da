use ndarray::{Array1, Array2};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::metric::{KernelStage, LinearStage};
use crate::simd::Isa;

/// Bands of colour under noise.
fn crops(count: usize) -> Vec<Crop> {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    let crop = |_| {
        let bands: [[u8; 3]; 4] = rng.random();
        let byte = |i: usize| bands[i / 3 / 40 / 25][i % 3].saturating_add(rng.random_range(0..40));
        Crop::from_rgb(40, 100, (0..3 * 40 * 100).map(byte).collect())
    };
    (0..count).map(crop).collect()
}

struct Trained {
    model: Model,
    /// The crops' embeddings in plain `f32`.
    exact: Array2<f32>,
}

/// A model whose directions and anchors are the crops themselves, as a trained one's are near to.
fn train(descriptor: &str, crops: &[Crop], linear: bool, kernel: bool) -> Trained {
    let descriptor: Descriptor = descriptor.parse().unwrap();
    let values = crops
        .iter()
        .flat_map(|crop| descriptor.describe(crop))
        .collect();
    let mut rows = Array2::from_shape_vec((crops.len(), descriptor.len()), values).unwrap();
    let normaliser = Normaliser::fit(&descriptor, rows.view());
    for mut row in rows.rows_mut() {
        normaliser.apply(row.as_slice_mut().unwrap());
    }
    let mut projection = Projection::default();
    if linear {
        let mean = rows.mean_axis(ndarray::Axis(0)).unwrap();
        let weights = (&rows - &mean).reversed_axes();
        projection.linear = Some(LinearStage {
            offset: mean.dot(&weights),
            weights,
        });
    }
    if kernel {
        let anchors = projection.apply(rows.view());
        projection.kernel = Some(KernelStage {
            width: 2.0 * anchors.pow2().sum() / crops.len() as f32,
            anchors,
            coefficients: Array2::from_shape_fn((crops.len(), 3), |(i, j)| {
                ((i + j) % 3) as f32 - 1.0
            }),
            offset: Array1::from_elem(3, 0.125),
        });
    }
    let exact = projection.apply(rows.view());
    let (calibration, provenance) = Default::default();
    let model = Model::assemble(descriptor, normaliser, &projection, calibration, provenance);
    Trained {
        model: model.unwrap(),
        exact,
    }
}

static SMALL: LazyLock<Vec<u8>> =
    LazyLock::new(|| train("pixels:4x8", &crops(4), true, true).model.to_bytes());

/// The small model, changed and given a true checksum again.
fn rewritten(change: impl FnOnce(&mut Header, &mut Tensors)) -> Result<Model, ModelError> {
    let (mut header, mut tensors) = file::read(&SMALL).unwrap();
    change(&mut header, &mut tensors);
    Model::from_bytes(&file::write(header, &tensors))
}

#[test]
fn serving_follows_the_projection_for_any_descriptor_and_stages() {
    let crops = crops(5);
    for descriptor in ["lomo-plus", "gog,lomo-star,whos", "pixels:30x50"] {
        for (linear, kernel) in [(true, true), (true, false), (false, true), (false, false)] {
            let Trained { model, exact } = train(descriptor, &crops, linear, kernel);
            assert_eq!(model.dimensions(), exact.ncols());
            let size = (exact.pow2().sum() / crops.len() as f32).sqrt();
            for (crop, exact) in crops.iter().zip(exact.rows()) {
                let row = model.descriptor().describe(crop);
                let mut embedder = Embedder::new(&model);
                embedder.push(crop);
                embedder.push_row(&row);
                for served in embedder.finish() {
                    let error = (&exact - &ndarray::aview1(served.as_slice()))
                        .pow2()
                        .sum()
                        .sqrt();
                    assert!(
                        error < 0.02 * size,
                        "{descriptor} {linear} {kernel}: {error} of {size}"
                    );
                }
            }
        }
    }
}

#[test]
fn embeddings_have_the_same_bits_at_any_batch_size_on_any_path() {
    let crops = crops(37);
    let model = train("lomo-plus", &crops, true, true).model;
    let alone: Vec<_> = crops.iter().map(|crop| model.embed(crop)).collect();
    for isa in Isa::available() {
        let mut embedder = Embedder::with_isa(&model, isa);
        for size in [5, 37] {
            assert_eq!(embedder.finish(), []);
            let batched = crops.chunks(size).flat_map(|batch| {
                batch.iter().for_each(|crop| embedder.push(crop));
                embedder.finish()
            });
            assert_eq!(Vec::from_iter(batched), alone, "{isa} in batches of {size}");
        }
    }
}

#[test]
fn linear_weights_give_the_differences_between_embeddings() {
    let crops = crops(3);
    let Trained { model, exact } = train("lomo,whos", &crops, true, false);
    let [a, b] = [0, 1].map(|i| {
        let mut row = model.descriptor().describe(&crops[i]);
        model.projector().normaliser.apply(&mut row);
        Array1::from(row).dot(&model.linear_weights().unwrap())
    });
    let expected = &exact.row(0) - &exact.row(1);
    assert!((a - b - &expected).pow2().sum() < 1e-4 * expected.pow2().sum());
}

/// If this fails, a stored gallery no longer matches the embeddings that its model gives.
#[test]
fn a_stored_model_keeps_its_embedding() {
    let model = Model::from_bytes(include_bytes!(
        "../../../../tests/fixtures/model/v1.safetensors"
    ));
    let figure = include_bytes!("../../../../tests/fixtures/golden/figure.png");
    let crop = crop::decode(figure, None, crop::Rules::Feed).unwrap();
    let found = model.unwrap().embed(&crop);
    let error =
        Array1::from(vec![0.2943, 0.2953, 0.3676, 0.0579]) - ndarray::aview1(found.as_slice());
    assert!(error.iter().all(|part| part.abs() < 3e-4), "{found:?}");
}

#[test]
fn the_same_model_gives_the_same_file() {
    let model = train("pixels:4x8", &crops(4), true, true).model;
    assert_eq!(model.to_bytes(), *SMALL);
    assert_eq!(
        model
            .with_calibration(model.calibration().clone())
            .checksum(),
        model.checksum()
    );
    let other = rewritten(|header, _| header.provenance.people += 1).unwrap();
    assert_ne!(other.checksum(), model.checksum());
}

#[test]
fn newer_and_foreign_files_are_refused_as_such() {
    let newer = rewritten(|header, _| header.format = FORMAT + 1);
    assert_eq!(newer.unwrap_err(), ModelError::Newer { format: FORMAT + 1 });
    for unknown in [
        rewritten(|header, _| header.descriptor_version += 1),
        rewritten(|header, _| header.descriptor = "lomo-max".into()),
        rewritten(|header, _| header.resize_filter = "lanczos".into()),
    ] {
        assert!(matches!(unknown, Err(ModelError::UnknownDescriptor { .. })));
    }
    assert_eq!(
        Model::from_bytes(b"\x02\0\0\0\0\0\0\0{}").unwrap_err(),
        ModelError::Foreign
    );
}

#[test]
fn values_that_cannot_be_served_are_refused() {
    for (name, shape, value) in [
        ("kernel.width", 1, 0.0),
        ("kernel.width", 1, f32::NAN),
        ("linear.offset", 4, f32::INFINITY),
    ] {
        let model = rewritten(|_, tensors| tensors.put_floats(name, &[shape], &vec![value; shape]));
        assert!(
            matches!(model, Err(ModelError::Damaged { .. })),
            "{name} = {value}"
        );
    }
}

#[test]
fn a_change_to_any_byte_or_to_the_length_is_refused() {
    for at in 0..SMALL.len() {
        let mut bytes = SMALL.clone();
        bytes[at] ^= 1 << (at % 8);
        assert!(Model::from_bytes(&bytes).is_err(), "byte {at}");
        assert!(Model::from_bytes(&SMALL[..at]).is_err(), "{at} bytes");
    }
    assert!(Model::from_bytes(&[&SMALL[..], &[0]].concat()).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_edit_of_the_header_is_refused(at in 0..900usize, cut in 0..12usize, text in r#"[-0-9\[\]{}",:\\e]{0,22}"#) {
        let length = u64::from_le_bytes(SMALL[..8].try_into().unwrap()) as usize;
        let mut header = SMALL[8..8 + length].to_vec();
        let at = at % (length - cut);
        header.splice(at..at + cut, text.bytes());
        let bytes = [&(header.len() as u64).to_le_bytes(), &header[..], &SMALL[8 + length..]].concat();
        prop_assert_eq!(Model::from_bytes(&bytes).is_ok(), bytes == *SMALL);
    }

    #[test]
    fn a_tensor_of_any_shape_is_refused_or_served(
        name in prop::sample::select(&[
            "normaliser.means", "linear.weights", "linear.scales", "linear.offset",
            "kernel.anchors", "kernel.width", "kernel.coefficients", "kernel.offset",
        ][..]),
        shape in prop::collection::vec(prop::sample::select(&[0usize, 1, 3, 4, 32][..]), 0..4),
        floats: bool,
    ) {
        let len = shape.iter().product();
        let model = rewritten(|_, tensors| match floats {
            true => tensors.put_floats(name, &shape, &vec![0.5; len]),
            false => tensors.put_bytes(name, &shape, &vec![i8::MIN; len]),
        });
        match model {
            Ok(model) => prop_assert_eq!(model.embed(&crops(1)[0]).as_slice().len(), 3),
            Err(error) => prop_assert!(error.to_string().contains("damaged")),
        }
    }

    #[test]
    fn any_text_survives_in_the_provenance(text in any::<String>()) {
        let data = vec![text, "0".repeat(64)];
        let model = rewritten(|header, _| header.provenance.data = data.clone()).unwrap();
        prop_assert_eq!(&model.provenance().data, &data);
    }
}
