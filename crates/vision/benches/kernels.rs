//! Times each kernel on each path that this processor has: `cargo bench --bench kernels`.

use divan::{Bencher, black_box};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use reidd_vision::crop::{Crop, Rules};
use reidd_vision::descriptor::{Descriptor, Features};
use reidd_vision::simd::{
    CELLS, FEATURES, HEIGHT, Isa, MATRICES, MOMENTS, PIXELS, Plane, RowFilter, WIDTH, Weights,
};

const JPEG: &[u8] = include_bytes!("../../../tests/fixtures/golden/figure.jpg");
/// The length of the bundled model's embeddings.
const DIMENSIONS: usize = 192;

fn main() {
    divan::main();
}

fn paths() -> Vec<Isa> {
    Isa::available().collect()
}

fn rng() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(1)
}

/// The figure at each step on its way to codes.
struct Picture {
    pixels: Plane<[u8; 3]>,
    planes: [Plane<u8>; 3],
    grey: Plane<u16>,
    colours: Plane<u16>,
    textures: [Plane<u16>; 2],
}

fn prepared_picture() -> Box<Picture> {
    let (isa, crop) = (Isa::best(), decode());
    let resized = crop.resized(WIDTH as u32, HEIGHT as u32);
    let mut picture = Box::new(Picture {
        pixels: resized.as_chunks().0.try_into().unwrap(),
        planes: [[0; PIXELS]; 3],
        grey: [0; PIXELS],
        colours: [0; PIXELS],
        textures: [[0; PIXELS]; 2],
    });
    isa.planes(&picture.pixels, &mut picture.planes);
    isa.grey(&picture.planes, &mut picture.grey);
    isa.colour_codes(&picture.planes, &mut picture.colours);
    let [near, far] = &mut picture.textures;
    isa.texture_codes::<WIDTH>(&picture.grey, near, far);
    picture
}

#[divan::bench(args = paths())]
fn resize_rows(bencher: Bencher, isa: Isa) {
    let (rows, filter) = (vec![128; 3 * 64 * HEIGHT], RowFilter::new(64));
    let mut out = [[0; 3]; PIXELS];
    bencher.bench_local(|| isa.resize_rows(black_box(&rows), &filter, black_box(&mut out)));
}

#[divan::bench]
fn decode() -> Crop {
    reidd_vision::crop::decode(black_box(JPEG), None, Rules::Feed).unwrap()
}

#[divan::bench]
fn resize(bencher: Bencher) {
    let crop = decode();
    bencher.bench(|| crop.resized(WIDTH as u32, HEIGHT as u32));
}

#[divan::bench(args = ["lomo-plus:2", "lomo-plus", "lomo", "lomo-no-retinex", "lomo-star", "gog", "whos"])]
fn describe(bencher: Bencher, name: &str) {
    let (crop, mut features) = (decode(), Features::new(&name.parse().unwrap(), Isa::best()));
    bencher.bench_local(|| black_box(&mut features).extract(&crop));
}

#[divan::bench(args = paths())]
fn stretch(bencher: Bencher, isa: Isa) {
    let picture = prepared_picture();
    (bencher.with_inputs(|| picture.planes))
        .bench_refs(|planes| isa.stretch(planes.as_flattened_mut()));
}

#[divan::bench(args = paths())]
fn colour_codes(bencher: Bencher, isa: Isa) {
    let mut picture = prepared_picture();
    bencher.bench_local(|| isa.colour_codes(&picture.planes, black_box(&mut picture.colours)));
}

#[divan::bench(args = paths())]
fn texture_codes(bencher: Bencher, isa: Isa) {
    let mut picture = prepared_picture();
    bencher.bench_local(|| {
        let [near, far] = black_box(&mut picture.textures);
        isa.texture_codes::<WIDTH>(&picture.grey, near, far);
    });
}

#[divan::bench(args = paths())]
fn pooling(bencher: Bencher, isa: Isa) {
    let (it, mut counts) = (prepared_picture(), Vec::new());
    bencher.bench_local(|| {
        counts.clear();
        isa.pool_colour::<WIDTH>(&it.colours, black_box(&mut counts));
        for codes in &it.textures {
            isa.pool_texture::<WIDTH>(codes, black_box(&mut counts));
        }
    });
}

#[divan::bench(args = paths())]
fn strip_moments(bencher: Bencher, isa: Isa) {
    let (it, mut moments) = (prepared_picture(), [[0.0; CELLS]; MOMENTS]);
    bencher.bench_local(|| isa.moments(&it.pixels, 1, &[0.5; WIDTH], black_box(&mut moments)));
}

#[divan::bench(args = paths())]
fn eight_logarithms(bencher: Bencher, isa: Isa) {
    let mut moments = [[0.0; CELLS]; MOMENTS];
    isa.moments(&prepared_picture().pixels, 1, &[0.05; WIDTH], &mut moments);
    let mut matrices =
        moments.map(|cells| std::array::from_fn::<_, MATRICES, _>(|i| f64::from(cells[i])));
    for row in 0..FEATURES {
        let diagonal = &mut matrices[row * (2 * FEATURES - row + 1) / 2];
        *diagonal = diagonal.map(|moment| moment + 1e-4);
    }
    (bencher.with_inputs(|| matrices))
        .bench_refs(|matrices| isa.logarithms::<FEATURES, 10>(1e-5, matrices));
}

/// Every crop of the batch has the figure's codes, so its zeros fall as a real crop's do.
#[divan::bench(args = paths(), consts = [1, 4, 16])]
fn projection<const BATCH: usize>(bencher: Bencher, isa: Isa) {
    let (row, mut rng) = (Descriptor::default().describe(&decode()), rng());
    let matrix = Vec::from_iter((0..row.len() * DIMENSIONS).map(|_| rng.random()));
    let weights = Weights::new(&matrix, DIMENSIONS);
    let mut codes = Vec::from_iter(row.iter().map(|&value| u8::from(value != 0.0)));
    codes.resize(weights.rows(), 0);
    let (codes, mut out) = (codes.repeat(BATCH), Vec::new());
    (bencher.counter(BATCH)).bench_local(|| isa.project(&codes, &weights, black_box(&mut out)));
}

/// A thousand candidates from a gallery of this many rows.
#[divan::bench(args = paths(), consts = [1000, 100_000])]
fn gallery_search<const ROWS: u32>(bencher: Bencher, isa: Isa) {
    let mut rng = rng();
    let rows = Vec::from_iter((0..ROWS as usize * DIMENSIONS).map(|_| rng.random()));
    bencher
        .with_inputs(|| Vec::from_iter((0..1000).map(|_| rng.random_range(0..ROWS))))
        .bench_local_refs(|picks| {
            let row = |pick: u32| &rows[pick as usize * DIMENSIONS..][..DIMENSIONS];
            picks
                .iter()
                .map(|&pick| isa.dot_bytes(row(0), row(pick)))
                .max()
        });
}

#[divan::bench(args = paths())]
fn matrix_times_vector(bencher: Bencher, isa: Isa) {
    let (mut rng, mut out) = (rng(), [0.0; DIMENSIONS]);
    let matrix = Vec::from_iter((0..DIMENSIONS * DIMENSIONS).map(|_| rng.random()));
    bencher.bench_local(|| isa.mat_vec(&matrix, &matrix[..DIMENSIONS], black_box(&mut out)));
}
