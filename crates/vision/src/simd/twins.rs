//! The plain twin of each kernel, and property tests that hold every path to it.
//!
//! Integer kernels must equal their twins. Float kernels must be near theirs, and have the same
//! bits on every path.

use std::fmt::Debug;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;

/// What every path gives, which must be one thing.
fn agreed<T: PartialEq + Debug>(kernel: impl Fn(Isa) -> T) -> T {
    let first = kernel(Isa::best());
    for isa in Isa::available() {
        assert!(kernel(isa) == first, "{isa} differs from {}", Isa::best());
    }
    first
}

/// Runs of colours from a band of levels, with extremes and greys among them.
fn pictures() -> impl Strategy<Value = Box<Plane<[u8; 3]>>> {
    (any::<u64>(), any::<(u8, u8)>(), 0..3u32).prop_map(|(seed, (a, b), run)| {
        let (mut rng, mut colour) = (ChaCha8Rng::seed_from_u64(seed), [a; 3]);
        Box::new(std::array::from_fn(|_| {
            if rng.random_ratio(1, 40u32.pow(run)) {
                colour = [(); 3].map(|()| rng.random_range(a.min(b)..=a.max(b)));
                match rng.random_range(0..20) {
                    0 => colour = colour.map(|byte| byte % 2 * 255),
                    1 => colour = [colour[0]; 3],
                    _ => {}
                }
            }
            colour
        }))
    })
}

fn planes_of(pixels: &Plane<[u8; 3]>) -> [Plane<u8>; 3] {
    [0, 1, 2].map(|channel| std::array::from_fn(|i| pixels[i][channel]))
}

/// Hue in sixths of a turn times the spread, the spread, and the value.
fn hue(pixel: [u8; 3]) -> [i32; 3] {
    let [r, g, b] = pixel.map(i32::from);
    let (v, d) = (r.max(g).max(b), r.max(g).max(b) - r.min(g).min(b));
    let n = if b == v {
        4 * d + r - g
    } else if g == v {
        2 * d + b - r
    } else {
        g - b
    };
    [n.checked_rem_euclid(6 * d).unwrap_or(0), d, v]
}

fn colour_code(pixel: [u8; 3]) -> u16 {
    let [n, d, v] = hue(pixel);
    let digit = |part: i32, whole| (8 * part).checked_div(whole).unwrap_or(0).min(7);
    (digit(n, 6 * d) + 8 * digit(d, v) + 64 * digit(v, 255)) as u16
}

fn grey(pixel: [u8; 3]) -> u16 {
    let [r, g, b] = pixel.map(u32::from);
    ((2989 * r + 5870 * g + 1140 * b + 5000) / 10_000) as u16
}

fn halved(values: &[u16], width: usize) -> Vec<u16> {
    let corner = |i: usize| 2 * (i / (width / 2) * width + i % (width / 2));
    let sum = |i| {
        [0, 1, width, width + 1]
            .iter()
            .map(|at| values[corner(i) + at])
            .sum()
    };
    (0..values.len() / 4).map(sum).collect()
}

/// The value at a place, or at the nearest one inside the picture.
fn near<T: Copy>(values: &[T], width: usize, at: usize, (dy, dx): (isize, isize)) -> T {
    let y = (at / width)
        .saturating_add_signed(dy)
        .min(values.len() / width - 1);
    values[y * width + (at % width).saturating_add_signed(dx).min(width - 1)]
}

fn siltp(grey: &[u16], width: usize, p: isize) -> Vec<u16> {
    let code = |i: usize| {
        let digits = [(p, 0), (0, -p), (-p, 0), (0, p)].map(|step| {
            let (n, c) = (u32::from(near(grey, width, i, step)), u32::from(grey[i]));
            u16::from(10 * n < 7 * c) + 2 * u16::from(10 * n > 13 * c)
        });
        digits.iter().fold(0, |code, digit| 3 * code + digit)
    };
    (0..grey.len()).map(code).collect()
}

fn pooled(codes: &[u16], width: usize, bins: usize) -> Vec<u8> {
    let mut out = Vec::new();
    for top in (0..=codes.len() / width - 10).step_by(5) {
        let mut most = vec![0; bins];
        for left in (0..=width - 10).step_by(5) {
            let mut counts = vec![0; bins];
            for i in 0..100 {
                let code = usize::from(codes[(top + i / 10) * width + left + i % 10]);
                counts[code] += 1;
                most[code] = most[code].max(counts[code]);
            }
        }
        out.extend(most);
    }
    out
}

/// Holds the kernels of one pyramid level to their twins.
fn check_level<const W: usize>(colours: &[u16], grey: &[u16]) {
    let filled = |len: usize, fill: &dyn Fn(&mut [u16])| {
        let mut out = vec![0; len];
        fill(&mut out);
        out
    };
    let (len, digit) = (grey.len(), |place| {
        Vec::from_iter(colours.iter().map(|c| c / place % 8))
    });
    let [h, s, v] = [1, 8, 64].map(|place| halved(&digit(place), W));
    let half_colours =
        Vec::from_iter((0..len / 4).map(|i| h[i] / 4 + s[i] / 4 * 8 + v[i] / 4 * 64));
    let textures = [siltp(grey, W, 3), siltp(grey, W, 5)].concat();
    let counts = [
        pooled(colours, W, COLOUR_CODES),
        pooled(&textures[..len], W, TEXTURE_CODES),
    ];
    for isa in Isa::available() {
        assert_eq!(
            filled(len / 4, &|out| isa.halve::<W>(grey, out)),
            halved(grey, W)
        );
        assert_eq!(
            filled(len / 4, &|out| isa.halve_colour::<W>(colours, out)),
            half_colours
        );
        let found = filled(2 * len, &|out| {
            let (near, far) = out.split_at_mut(len);
            isa.texture_codes::<W>(grey, near, far);
        });
        assert_eq!(found, textures, "{isa}");
        let mut found = Vec::new();
        isa.pool_colour::<W>(colours, &mut found);
        isa.pool_texture::<W>(&textures[..len], &mut found);
        assert_eq!(found, counts.concat(), "{isa}");
    }
}

fn features(pixels: &[[u8; 3]], at: usize) -> [f64; FEATURES] {
    let mean = |step| {
        near(pixels, WIDTH, at, step)
            .map(f64::from)
            .iter()
            .sum::<f64>()
            / 765.0
    };
    let (across, down) = (mean((0, 1)) - mean((0, -1)), mean((1, 0)) - mean((-1, 0)));
    let [r, g, b] = pixels[at].map(|byte| f64::from(byte) / 255.0);
    let light = [r, g, b].map(|c| {
        if c <= 0.04045 {
            c / 12.92
        } else {
            ((c + 0.055) / 1.055).powf(2.4)
        }
    });
    let [x, y, z] = [
        [0.4124, 0.3576, 0.1805],
        [0.2126, 0.7152, 0.0722],
        [0.0193, 0.1192, 0.9505],
    ]
    .map(|row: [f64; 3]| (0..3).map(|i| row[i] * light[i]).sum::<f64>() / row.iter().sum::<f64>())
    .map(|t| {
        if t > 0.008_856 {
            t.cbrt()
        } else {
            7.787 * t + 16.0 / 116.0
        }
    });
    let [n, d, v] = hue(pixels[at]).map(f64::from);
    let (s, (sine, cosine)) = (
        d / v.max(1.0),
        (n / d.max(1.0) * std::f64::consts::FRAC_PI_3).sin_cos(),
    );
    let place = [
        (at / WIDTH) as f64 / 128.0,
        ((at % WIDTH) as f64 - 23.5).abs() / 48.0,
    ];
    let slopes = [across, -across, down, -down].map(|slope| slope.max(0.0));
    let colours = [
        r,
        g,
        b,
        1.16 * y - 0.16,
        5.0 * (x - y),
        2.0 * (y - z),
        s,
        v / 255.0,
    ];
    let shares = [r, g].map(|c| c / (r + g + b + 0.01));
    [
        &place[..],
        &slopes,
        &colours,
        &shares,
        &[s * cosine, s * sine, 1.0],
    ]
    .concat()
    .try_into()
    .unwrap()
}

fn upper_triangle(side: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..side).flat_map(move |i| (i..side).map(move |j| (i, j)))
}

/// Builds each matrix from its eigenvectors and eigenvalues, so that its logarithm is known.
fn check_logarithms<const N: usize, const SHIFTS: usize>(lowest: f64, seed: u64) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let range = lowest.ln()..lowest.ln() + (SHIFTS - 3) as f64 * 8f64.ln();
    let mut matrices = vec![[0.0; MATRICES]; N * (N + 1) / 2];
    let mut expected = matrices.clone();
    for lane in 0..MATRICES {
        let mut logs = [(); N].map(|()| rng.random_range(range.clone()));
        logs.copy_within(0..2, 2);
        // Lane 0 stays diagonal.
        let mut axes: [[f64; N]; N] =
            std::array::from_fn(|i| std::array::from_fn(|j| f64::from(i == j)));
        for _ in 0..lane * lane * N / 4 {
            let (i, (sine, cosine)) = (
                rng.random_range(0..N),
                rng.random_range(0.0..7f64).sin_cos(),
            );
            let j = (i + rng.random_range(1..N)) % N;
            for row in &mut axes {
                (row[i], row[j]) = (
                    cosine * row[i] - sine * row[j],
                    sine * row[i] + cosine * row[j],
                );
            }
        }
        let mean = logs.iter().sum::<f64>() / N as f64;
        for (at, (i, j)) in upper_triangle(N).enumerate() {
            let entry = |of: &dyn Fn(f64) -> f64| -> f64 {
                (0..N).map(|k| axes[i][k] * of(logs[k]) * axes[j][k]).sum()
            };
            matrices[at][lane] = entry(&f64::exp);
            expected[at][lane] = entry(&|log| log - mean) * if i == j { 1.0 } else { 2f64.sqrt() };
        }
    }
    let found = agreed(|isa| {
        let mut found = matrices.clone();
        isa.logarithms::<N, SHIFTS>(lowest, &mut found);
        found
    });
    for (found, expected) in found.as_flattened().iter().zip(expected.as_flattened()) {
        assert!(
            (found - expected).abs() < 0.002,
            "{N}: {found} for {expected}"
        );
    }
}

#[test]
fn every_colour_has_its_code_and_its_grey() {
    let mut colours = (0..1u32 << 24)
        .map(|n| [n as u8, (n >> 8) as u8, (n >> 16) as u8])
        .peekable();
    let paths = Vec::from_iter(Isa::available());
    // The paths take turns, and each meets every kind of colour in the property test below.
    for isa in paths.iter().cycle() {
        if colours.peek().is_none() {
            return;
        }
        let pixels = std::array::from_fn(|_| colours.next().unwrap_or_default());
        let (planes, mut codes, mut greys) = (planes_of(&pixels), [0; PIXELS], [0; PIXELS]);
        isa.colour_codes(&planes, &mut codes);
        isa.grey(&planes, &mut greys);
        for (i, &pixel) in pixels.iter().enumerate() {
            assert_eq!(
                (codes[i], greys[i]),
                (colour_code(pixel), grey(pixel)),
                "{pixel:?}"
            );
        }
    }
}

#[test]
fn the_largest_products_do_not_overflow() {
    for weight in [i8::MIN, i8::MAX] {
        let weights = Weights::new(&vec![weight; 65_536], 1);
        let found = agreed(|isa| {
            let mut projected = Vec::new();
            isa.project(&vec![TOP_CODE; 65_536], &weights, &mut projected);
            let dotted = isa.dot_bytes(&vec![i8::MIN; 65_536], &vec![weight; 65_536]);
            [projected[0], dotted]
        });
        assert_eq!(
            found,
            [127, -128].map(|factor| 65_536 * factor * i32::from(weight))
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn codes_and_pooling(pixels in pictures()) {
        let (planes, colours, greys) = agreed(|isa| {
            let (mut planes, mut colours, mut greys) = ([[0; PIXELS]; 3], [0; PIXELS], [0; PIXELS]);
            isa.planes(&pixels, &mut planes);
            isa.colour_codes(&planes, &mut colours);
            isa.grey(&planes, &mut greys);
            (planes, colours, greys)
        });
        prop_assert!(planes == planes_of(&pixels));
        prop_assert!(colours == pixels.map(colour_code) && greys == pixels.map(grey));
        check_level::<48>(&colours, &greys);
        check_level::<24>(&colours[..PIXELS / 4], &halved(&greys, 48));
        check_level::<12>(&colours[..PIXELS / 16], &halved(&halved(&greys, 48), 24));
    }

    #[test]
    fn stretching(pixels in pictures(), len in prop_oneof![Just(3 * PIXELS), 1..500usize]) {
        let values = &pixels.as_flattened()[..len];
        let found = agreed(|isa| {
            let mut found = values.to_vec();
            isa.stretch(&mut found);
            found
        });
        let mut sorted = values.to_vec();
        sorted.sort_unstable();
        let [low, high] = [len / 100, len - 1 - len / 100].map(|rank| f64::from(sorted[rank]));
        for (&found, &value) in found.iter().zip(values) {
            let value = f64::from(value);
            let expected = if low < high { 255.0 * ((value - low) / (high - low)).clamp(0.0, 1.0) } else { value };
            prop_assert!((f64::from(found) - expected).abs() < 1.0);
        }
    }

    #[test]
    fn moments(pixels in pictures(), step in 1..=2usize, roots in prop::array::uniform::<_, WIDTH>(0.0..=1f32)) {
        let found = agreed(|isa| {
            let mut found = [[0.0; CELLS]; MOMENTS];
            isa.moments(&pixels, step, &roots, &mut found);
            found
        });
        let mut expected = [[0.0; CELLS]; MOMENTS];
        for at in (0..PIXELS).filter(|at| (at / WIDTH).is_multiple_of(step)) {
            let (values, weight) = (features(&pixels[..], at), f64::from(roots[at % WIDTH]).powi(2));
            for (sums, (i, j)) in expected.iter_mut().zip(upper_triangle(FEATURES)) {
                sums[at * CELLS / PIXELS] += weight * values[i] * values[j];
            }
        }
        for (&found, expected_sum) in found.as_flattened().iter().zip(expected.as_flattened()) {
            let error = (f64::from(found) - expected_sum).abs() / expected[MOMENTS - 1][0];
            prop_assert!(error < 0.003, "{found} for {expected_sum}");
        }
    }

    #[test]
    fn logarithms(seed: u64) {
        check_logarithms::<9, 14>(1e-7, seed);
        check_logarithms::<19, 10>(1e-5, seed);
        check_logarithms::<46, 14>(1e-7, seed);
    }

    #[test]
    fn projection(rows in 1..400usize, columns in 1..450usize, batch in 0..5usize, filled in 0.0..=1.0, seed: u64) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let matrix = Vec::from_iter((0..rows * columns).map(|_| rng.random::<i8>()));
        let weights = Weights::new(&matrix, columns);
        let code = |_| rng.random_range(0..=TOP_CODE) * u8::from(rng.random_bool(filled * filled));
        let codes = Vec::from_iter((0..batch * weights.rows()).map(code));
        let found = agreed(|isa| {
            let mut found = vec![7];
            isa.project(&codes, &weights, &mut found);
            found
        });
        let product = |i: usize| -> i32 {
            let (codes, column) = (&codes[i / columns * weights.rows()..], &matrix[i % columns..]);
            (0..rows).map(|row| i32::from(codes[row]) * i32::from(column[row * columns])).sum()
        };
        prop_assert_eq!(found, Vec::from_iter((0..batch * columns).map(product)));
    }

    #[test]
    fn gallery_search(bytes in vec(any::<i8>(), 2 * 256), runs in 1..=4usize) {
        let (a, b) = bytes[..128 * runs].split_at(64 * runs);
        let product: i32 = a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
        prop_assert_eq!(agreed(|isa| isa.dot_bytes(a, b)), product);
        let square = agreed(|isa| isa.dot_bytes(a, a));
        prop_assert_eq!(agreed(|isa| isa.dot_bytes_each(a, &[b, a])), [product, square]);
    }

    #[test]
    fn scaling_planes(pixels in vec(any::<[u8; 3]>(), 0..200)) {
        let (means, gains) = ([123.675, 0.0, -4.0], [0.017, 1.0, 3.0]);
        let found = agreed(|isa| {
            let mut planes = [(); 3].map(|()| vec![0.0; pixels.len()]);
            isa.scale_planes(&pixels, [means, gains], planes.each_mut().map(Vec::as_mut_slice));
            planes
        });
        let plane = |c: usize| Vec::from_iter(pixels.iter().map(|pixel| (f32::from(pixel[c]) - means[c]) * gains[c]));
        prop_assert_eq!(found, [0, 1, 2].map(plane));
    }

    #[test]
    fn panels(values in vec(-1.0..1f32, 4300), len in 1..100usize, rows in 1..40usize, batch in 0..3usize) {
        let (vectors, matrix) = (&values[..batch * len], &values[300..][..rows * len]);
        let found = agreed(|isa| isa.products(vectors, &Panels::new(matrix, len)));
        let expected = vectors.chunks(len).flat_map(|x| matrix.chunks(len).map(|row| dot(row, x)));
        prop_assert_eq!(found, Vec::from_iter(expected));
    }

    #[test]
    fn adding_rows(values in vec(-1.0..1f32, 1510), len in 0..150usize, rows in 0..10usize) {
        let (factors, start, matrix) = (&values[..rows], &values[10..][..len], &values[160..][..rows * len]);
        let found = agreed(|isa| {
            let mut sum = start.to_vec();
            isa.add_rows(&mut sum, factors, matrix);
            sum
        });
        let column = |i: usize| (0..rows).fold(start[i], |sum, row| sum + factors[row] * matrix[row * len + i]);
        prop_assert_eq!(found, Vec::from_iter((0..len).map(column)));
    }

    #[test]
    fn matrix_times_vector(values in vec(-1.0..1f32, 1100), len in 0..100usize, rows in 0..10usize) {
        let (x, matrix) = (&values[..len], &values[100..][..rows * len]);
        let found = agreed(|isa| {
            let mut found = vec![7.0; rows];
            isa.mat_vec(matrix, x, &mut found);
            found
        });
        for (row, found) in found.iter().enumerate() {
            let expected: f64 = (0..len).map(|i| f64::from(matrix[row * len + i]) * f64::from(x[i])).sum();
            prop_assert!((f64::from(*found) - expected).abs() < 1e-5);
            prop_assert_eq!(agreed(|isa| isa.dot(&matrix[row * len..][..len], x)), *found);
        }
    }

    #[test]
    fn quantising(values in vec(-3.0..5f32, 0..300), scale in prop::sample::select(&[0.0, 1e-9, 1.0, 1e9f32][..])) {
        let values = Vec::from_iter(values.iter().map(|value| value * scale));
        let ((low, step), codes) = agreed(|isa| {
            let mut codes = vec![0; values.len()];
            (isa.quantise(&values, &mut codes), codes)
        });
        prop_assert!(step <= 8.0 * scale / 127.0 + 1e-30);
        for (value, code) in values.iter().zip(codes) {
            prop_assert!((low + step * f32::from(code) - value).abs() <= 0.501 * step);
        }
    }

    #[test]
    fn looking_up(table in prop::array::uniform::<_, 112>(0..=TOP_CODE), bytes in vec(0..112u8, 192)) {
        let bytes = [&[0; 64], &bytes[..]].concat();
        let found = agreed(|isa| {
            let mut found = bytes.clone();
            (isa.look_up(&table, &mut found), found)
        });
        let entries = Vec::from_iter(bytes.iter().map(|&byte| table[usize::from(byte)]));
        prop_assert_eq!(found, (entries.iter().map(|&entry| i32::from(entry).pow(2)).sum(), entries));
    }

    #[test]
    fn decay_and_roots(values in vec(-1.0..40f32, 70), counts in vec(any::<u16>(), 71)) {
        let (decayed, roots) = agreed(|isa| {
            let (mut decayed, mut roots) = (values.clone(), [0.0; 70]);
            isa.decay(&mut decayed);
            isa.roots(&counts, &counts[1..], 0.25, &mut roots);
            (decayed, roots)
        });
        for i in 0..70 {
            prop_assert!((decayed[i] / (-values[i].clamp(0.0, 32.0)).exp() - 1.0).abs() < 1e-5);
            prop_assert_eq!(roots[i], (f32::from(counts[i]) + f32::from(counts[i + 1])).sqrt() / 2.0);
        }
    }
}
