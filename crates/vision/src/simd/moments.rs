//! Weighted second moments of 18 per-pixel features and a constant, in 16 cells of 8 rows.
//!
//! Each cell is a lane, so nothing is ever summed across a register. The features are listed at
//! [`features`]. Powers and angles come from polynomials, within 0.003 of the exact feature.
//! Weighted features are rounded to 2048ths, so that their products are summed exactly in integers.

use super::lanes::{Backend, Vector, polynomial};
use super::{HEIGHT, Isa, Plane, WIDTH};

/// Cells from top to bottom.
pub const CELLS: usize = 16;
/// A pixel's values, the last of which is 1.
pub const FEATURES: usize = 19;
/// The upper triangle of their outer product.
pub const MOMENTS: usize = FEATURES * (FEATURES + 1) / 2;

/// Each moment, row by row, in each cell.
pub type Moments = [[f32; CELLS]; MOMENTS];

const ROWS: usize = HEIGHT / CELLS;
/// Pairs of pixels whose features are held at once: as many as stay in the first-level cache.
const RUN: usize = 12;
/// What a weighted feature is multiplied by before it is rounded.
const UNIT: f32 = 2048.0;
/// Moments are summed in squares of this side, which fit AVX2's registers.
const SIDE: usize = 3;

/// Pixels by row within the cell, column and cell, with the clamped edge all round.
#[repr(align(64))]
struct Cells([[[u32; CELLS]; WIDTH + 2]; ROWS + 2]);

impl Isa {
    /// Sums the outer products of each cell's pixels, in its first row and then every `step` rows.
    /// Column x weighs `roots[x]` squared, and no root passes 1.
    pub fn moments(
        self,
        pixels: &Plane<[u8; 3]>,
        step: usize,
        roots: &[f32; WIDTH],
        out: &mut Moments,
    ) {
        // Outside the dispatch, where the compiler would turn plain moves into slower gathers.
        let mut cells = Cells([[[0; CELLS]; WIDTH + 2]; ROWS + 2]);
        cells.fill(pixels);
        dispatch!(self, |B| moments::<B>(&cells, step, roots, out));
    }
}

impl Cells {
    fn fill(&mut self, pixels: &Plane<[u8; 3]>) {
        for (row, line) in self.0.iter_mut().enumerate() {
            for cell in 0..CELLS {
                let y = (ROWS * cell + row).saturating_sub(1).min(HEIGHT - 1);
                let source = &pixels.as_chunks::<WIDTH>().0[y];
                let bytes = source.as_flattened();
                for x in 0..WIDTH - 1 {
                    // The top byte, which belongs to the next pixel, is never looked at.
                    let four = bytes[3 * x..].first_chunk().expect("within the row");
                    line[x + 1][cell] = u32::from_le_bytes(*four);
                }
                let [r, g, b] = source[WIDTH - 1];
                line[WIDTH][cell] = u32::from_le_bytes([r, g, b, 0]);
            }
            (line[0], line[WIDTH + 1]) = (line[1], line[WIDTH]);
        }
    }
}

#[inline(always)]
fn moments<B: Backend>(cells: &Cells, step: usize, roots: &[f32; WIDTH], out: &mut Moments) {
    let tops: [f32; CELLS] = std::array::from_fn(|cell| cell as f32 / CELLS as f32);
    let mut run = [[B::ZERO; FEATURES]; RUN];
    for part in 0..CELLS / B::F32::LANES {
        let lane = part * B::F32::LANES;
        let mut sums = [B::ZERO; MOMENTS];
        for (row, around) in cells.0.array_windows().enumerate().step_by(step) {
            let height = B::F32::load(&tops[lane..]) + B::F32::splat(row as f32 / HEIGHT as f32);
            for start in (0..WIDTH).step_by(2 * RUN) {
                for (x, pair) in (start..).step_by(2).zip(&mut run) {
                    let left = features::<B>(around, x, lane, height);
                    let right = features::<B>(around, x + 1, lane, height);
                    let weights = [
                        B::F32::splat(UNIT * roots[x]),
                        B::F32::splat(UNIT * roots[x + 1]),
                    ];
                    for i in 0..FEATURES {
                        pair[i] = B::pair(left[i] * weights[0], right[i] * weights[1]);
                    }
                }
                add_products::<B>(&run, &mut sums);
            }
        }
        for (&sum, out) in sums.iter().zip(&mut *out) {
            (B::to_floats(sum) * B::F32::splat(1.0 / (UNIT * UNIT))).store(&mut out[lane..]);
        }
    }
}

#[inline(always)]
fn add_products<B: Backend>(run: &[[B::I32; FEATURES]; RUN], sums: &mut [B::I32; MOMENTS]) {
    const LAST: usize = FEATURES - 1;
    for top in 0..LAST / SIDE {
        for left in top..LAST / SIDE {
            add_block::<B, SIDE>(run, SIDE * top, SIDE * left, sums);
        }
        add_block::<B, 1>(run, SIDE * top, LAST, sums);
    }
    for pair in run {
        sums[MOMENTS - 1] = B::add_pairs(sums[MOMENTS - 1], pair[LAST], pair[LAST]);
    }
}

/// Adds the products of `SIDE` features from `top` with `N` from `left`.
#[inline(always)]
fn add_block<B: Backend, const N: usize>(
    run: &[[B::I32; FEATURES]; RUN],
    top: usize,
    left: usize,
    sums: &mut [B::I32; MOMENTS],
) {
    let mut block = [[B::ZERO; N]; SIDE];
    for (i, line) in block.iter_mut().enumerate() {
        line.copy_from_slice(&sums[place(top + i, left)..][..N]);
    }
    for pair in run {
        let (rows, columns) = (&pair[top..top + SIDE], &pair[left..left + N]);
        for i in 0..SIDE {
            for j in 0..N {
                block[i][j] = B::add_pairs(block[i][j], rows[i], columns[j]);
            }
        }
    }
    for (i, line) in block.iter().enumerate() {
        for (j, &sum) in line.iter().enumerate() {
            if left + j >= top + i {
                sums[place(top + i, left + j)] = sum;
            }
        }
    }
}

/// Where an entry on or above the diagonal is listed.
#[inline(always)]
fn place(row: usize, column: usize) -> usize {
    row * (2 * FEATURES - row - 1) / 2 + column
}

/// y / 128; |x - 23.5| / 48; the positive and negative parts of the central differences of
/// mean(r, g, b), across and then down; r, g, b in 0..1; Lab / 100; saturation; value; r and g
/// over (r + g + b + 0.01); saturation times the cosine and the sine of hue; 1.
#[inline(always)]
fn features<B: Backend>(
    [above, row, below]: &[[[u32; CELLS]; WIDTH + 2]; 3],
    x: usize,
    lane: usize,
    height: B::F32,
) -> [B::F32; FEATURES] {
    let of = B::F32::splat;
    let zero = of(0.0);
    let across = (total::<B>(&row[x + 2][lane..]) - total::<B>(&row[x][lane..])) * of(1.0 / 765.0);
    let down =
        (total::<B>(&below[x + 1][lane..]) - total::<B>(&above[x + 1][lane..])) * of(1.0 / 765.0);
    let [r, g, b] = B::channels(&row[x + 1][lane..]);
    let [r, g, b] = [
        r * of(1.0 / 255.0),
        g * of(1.0 / 255.0),
        b * of(1.0 / 255.0),
    ];
    let [lightness, green_red, blue_yellow] = lab(r, g, b);
    let share = of(1.0) / (r + g + b + of(0.01));
    let [saturation, value, cosine, sine] = hsv(r, g, b);
    [
        height,
        of((x as f32 - 23.5).abs() * (1.0 / WIDTH as f32)),
        across.max(zero),
        (zero - across).max(zero),
        down.max(zero),
        (zero - down).max(zero),
        r,
        g,
        b,
        lightness,
        green_red,
        blue_yellow,
        saturation,
        value,
        r * share,
        g * share,
        saturation * cosine,
        saturation * sine,
        of(1.0),
    ]
}

#[inline(always)]
fn total<B: Backend>(pixels: &[u32]) -> B::F32 {
    let [r, g, b] = B::channels(pixels);
    r + g + b
}

/// CIE Lab over 100, from sRGB under D65.
#[inline(always)]
fn lab<V: Vector<Scalar = f32>>(r: V, g: V, b: V) -> [V; 3] {
    let of = V::splat;
    let [r, g, b] = [linear(r), linear(g), linear(b)];
    let x = cube_root(r * of(0.433_95) + g * of(0.376_21) + b * of(0.189_84));
    let y = cube_root(r * of(0.212_67) + g * of(0.715_15) + b * of(0.072_18));
    let z = cube_root(r * of(0.017_76) + g * of(0.109_47) + b * of(0.872_77));
    [
        y * of(1.16) - of(0.16),
        (x - y) * of(5.0),
        (y - z) * of(2.0),
    ]
}

/// Undoes sRGB's gamma. The polynomial interpolates u^0.4 at Chebyshev nodes, as those below do
/// their functions.
#[inline(always)]
fn linear<V: Vector<Scalar = f32>>(value: V) -> V {
    const POWER: [f32; 6] = [
        0.219_565_8,
        2.142_735,
        -4.033_079,
        5.511_86,
        -4.014_338,
        1.173_545,
    ];
    let u = (value + V::splat(0.055)) * V::splat(1.0 / 1.055);
    let curved = u * u * polynomial(u, POWER);
    value.if_less(V::splat(0.040_45), value * V::splat(1.0 / 12.92), curved)
}

/// Lab's cube root, which is straight near zero. The polynomial is s^(2/3).
#[inline(always)]
fn cube_root<V: Vector<Scalar = f32>>(t: V) -> V {
    const POWER: [f32; 7] = [
        0.053_172_62,
        1.880_182,
        -3.045_551,
        5.394_938,
        -6.018_857,
        3.653_392,
        -0.917_320_7,
    ];
    let straight = t * V::splat(7.787) + V::splat(16.0 / 116.0);
    t.if_less(V::splat(0.008_856), straight, polynomial(t.sqrt(), POWER))
}

/// Saturation, value, and the cosine and sine of hue.
#[inline(always)]
fn hsv<V: Vector<Scalar = f32>>(r: V, g: V, b: V) -> [V; 4] {
    // cos(pi t) and sin(pi t) / t, as polynomials in t squared.
    const COSINE: [f32; 5] = [0.999_958_2, -4.932_71, 4.041_84, -1.287_157, 0.178_107_6];
    const SINE: [f32; 5] = [3.141_58, -5.167_098, 2.545_21, -0.585_180_4, 0.065_499_43];
    let of = V::splat;
    let value = r.max(g).max(b);
    let spread = value - r.min(g).min(b);
    // Hue in sixths of a turn from red, -3 to 3, times the spread.
    let not_blue = g.if_less(value, g - b, spread + spread + b - r);
    let sixths = b.if_less(value, not_blue, r - g - spread - spread);
    let half_turns = sixths / (spread * of(3.0)).max(of(1e-6));
    let square = half_turns * half_turns;
    [
        spread / value.max(of(1e-6)),
        value,
        polynomial(square, COSINE),
        half_turns * polynomial(square, SINE),
    ]
}
