//! Logarithms of small positive definite matrices, eight at a time with one in each lane.
//!
//! No eigenvalue is computed, so there is no iteration and no branch. Householder reflections make
//! the matrix tridiagonal. Then, up to a constant, ln x = -integral of s / (x + s) over ln s, which
//! the trapezoid rule turns into a few shifted inverses, each quadratic in cost for a tridiagonal
//! matrix. The reflections are undone last. That is about 4 N^3 operations, and an error below
//! 0.002 in each log eigenvalue.

use std::f64::consts::{LN_2, SQRT_2};

use super::Isa;
use super::lanes::{Backend, Vector};

/// How many matrices are taken at once.
pub const MATRICES: usize = 8;

/// A reflection takes so many rows at once, which share its loads.
const ROWS: usize = 4;
/// The ratio of one shift to the next.
const RATIO: f64 = 8.0;

impl Isa {
    /// Replaces each `N` x `N` matrix, given as its upper triangle row by row, by its logarithm
    /// with the mean log eigenvalue removed and the off-diagonal entries times the root of 2.
    ///
    /// Any number of groups of [`MATRICES`] may follow one another. Eigenvalues should lie between `lowest` and `lowest` x 8^(`SHIFTS` - 3). Beyond those the
    /// logarithm levels off.
    pub fn logarithms<const N: usize, const SHIFTS: usize>(
        self,
        lowest: f64,
        triangles: &mut [[f64; MATRICES]],
    ) {
        assert!(
            triangles.len().is_multiple_of(N * (N + 1) / 2),
            "upper triangles"
        );
        let rule = Rule::<SHIFTS>::from(lowest);
        dispatch!(self, |B| {
            let mut room = Room::<<B as Backend>::F64, N, SHIFTS>::new();
            for group in triangles.chunks_exact_mut(N * (N + 1) / 2) {
                logarithms(&rule, &mut room, group);
            }
        });
    }
}

/// ln x = constant + sum of weight / (x + shift).
struct Rule<const SHIFTS: usize> {
    shifts: [f64; SHIFTS],
    weights: [f64; SHIFTS],
}

impl<const SHIFTS: usize> From<f64> for Rule<SHIFTS> {
    fn from(lowest: f64) -> Self {
        let mut shifts = [lowest; SHIFTS];
        for i in 2..SHIFTS {
            shifts[i] = shifts[i - 1] * RATIO;
        }
        let mut weights = shifts;
        // The first and last terms each stand for an endless tail, whose two leading orders they match.
        (shifts[0], weights[0]) = (lowest / (RATIO + 1.0), lowest / (RATIO - 1.0));
        shifts[SHIFTS - 1] = shifts[SHIFTS - 2] * (RATIO + 1.0);
        weights[SHIFTS - 1] = shifts[SHIFTS - 1] * (RATIO + 1.0) / (RATIO - 1.0);
        let weights = weights.map(|weight| -3.0 * LN_2 * weight);
        Self { shifts, weights }
    }
}

/// Working space. Each value is written before it is read, so it is never cleared.
struct Room<V, const N: usize, const SHIFTS: usize> {
    /// Only its lower triangle is used.
    a: [[V; N]; N],
    /// Reflection k is I - scales[k] v v', with v = mirrors[k][..k].
    mirrors: [[V; N]; N],
    scales: [V; N],
    /// The matrix times a mirror.
    p: [V; N],
    factors: Factors<V, N, SHIFTS>,
}

/// Each shifted matrix is L D L'.
struct Factors<V, const N: usize, const SHIFTS: usize> {
    inverse_pivots: [[V; SHIFTS]; N],
    /// Minus L's entry under its diagonal, in each column.
    below: [[V; SHIFTS]; N],
}

impl<V: Vector<Scalar = f64>, const N: usize, const SHIFTS: usize> Room<V, N, SHIFTS> {
    #[inline(always)]
    fn new() -> Self {
        let zero = V::splat(0.0);
        Self {
            a: [[zero; N]; N],
            mirrors: [[zero; N]; N],
            scales: [zero; N],
            p: [zero; N],
            factors: Factors {
                inverse_pivots: [[zero; SHIFTS]; N],
                below: [[zero; SHIFTS]; N],
            },
        }
    }
}

#[inline(always)]
fn logarithms<V: Vector<Scalar = f64>, const N: usize, const SHIFTS: usize>(
    rule: &Rule<SHIFTS>,
    room: &mut Room<V, N, SHIFTS>,
    triangles: &mut [[f64; MATRICES]],
) {
    let zero = V::splat(0.0);
    let Room {
        a,
        mirrors,
        scales,
        p,
        factors,
    } = room;
    for part in 0..MATRICES / V::LANES {
        let lane = part * V::LANES;
        let mut entries = triangles.iter();
        for j in 0..N {
            for (row, entry) in a[j..].iter_mut().zip(&mut entries) {
                row[j] = V::load(&entry[lane..]);
            }
        }

        for k in (2..N).rev() {
            let mirror = &mut mirrors[k][..k];
            mirror.copy_from_slice(&a[k][..k]);
            let (square, last) = (inner(mirror, mirror), mirror[k - 1]);
            let length = square.sqrt();
            let image = last.if_less(zero, length, zero - length);
            mirror[k - 1] = last - image;
            scales[k] = V::splat(1.0) / (square - image * last).max(V::splat(1e-100));
            a[k][k - 1] = image;
            reflect(a, p, mirror, scales[k]);
        }
        tridiagonal_logarithm(a, factors, rule);
        for k in 2..N {
            let mirror = &mirrors[k][..k];
            reflect(a, p, mirror, scales[k]);
            let (blocks, rest) = a[k..].as_chunks_mut::<ROWS>();
            for rows in blocks {
                reflect_rows(rows, mirror, scales[k]);
            }
            for row in rest {
                reflect_rows(std::array::from_mut(row), mirror, scales[k]);
            }
        }

        let mut trace = zero;
        for (i, row) in a.iter().enumerate() {
            trace = trace + row[i];
        }
        let mean = trace / V::splat(N as f64);
        let mut entries = triangles.iter_mut();
        for j in 0..N {
            for (i, entry) in (j..N).zip(&mut entries) {
                let value = if i == j {
                    a[i][j] - mean
                } else {
                    a[i][j] * V::splat(SQRT_2)
                };
                value.store(&mut entry[lane..]);
            }
        }
    }
}

#[inline(always)]
fn inner<V: Vector<Scalar = f64>>(a: &[V], b: &[V]) -> V {
    let mut sum = V::splat(0.0);
    for (&a, &b) in a.iter().zip(b) {
        sum = sum + a * b;
    }
    sum
}

/// Reflects the leading `v.len()` rows and columns from both sides.
#[inline(always)]
fn reflect<V: Vector<Scalar = f64>, const N: usize>(
    a: &mut [[V; N]; N],
    p: &mut [V; N],
    v: &[V],
    scale: V,
) {
    let k = v.len().min(N);
    for first in 0..k % ROWS {
        multiply_rows::<V, N, 1>(a, p, v, first);
    }
    for first in (k % ROWS..k).step_by(ROWS) {
        multiply_rows::<V, N, ROWS>(a, p, v, first);
    }
    let along = inner(p, v) * scale * V::splat(0.5);
    for i in 0..k {
        p[i] = (p[i] - along * v[i]) * scale;
    }
    for first in 0..k % ROWS {
        update_rows::<V, N, 1>(a, p, v, first);
    }
    for first in (k % ROWS..k).step_by(ROWS) {
        update_rows::<V, N, ROWS>(a, p, v, first);
    }
}

/// Reflects the leading `v.len()` entries of whole rows.
#[inline(always)]
fn reflect_rows<V: Vector<Scalar = f64>, const N: usize, const R: usize>(
    rows: &mut [[V; N]; R],
    v: &[V],
    scale: V,
) {
    let (k, mut along) = (v.len().min(N), [V::splat(0.0); R]);
    for j in 0..k {
        for r in 0..R {
            along[r] = along[r] + rows[r][j] * v[j];
        }
    }
    for r in 0..R {
        along[r] = along[r] * scale;
    }
    for j in 0..k {
        for r in 0..R {
            rows[r][j] = rows[r][j] - along[r] * v[j];
        }
    }
}

/// Adds to p = A v what `R` rows of the triangle give, as rows and as columns.
#[inline(always)]
fn multiply_rows<V: Vector<Scalar = f64>, const N: usize, const R: usize>(
    a: &[[V; N]; N],
    p: &mut [V; N],
    v: &[V],
    first: usize,
) {
    let (rows, own) = (some::<_, R>(a, first), *some::<_, R>(v, first));
    let mut sums = own;
    for r in 0..R {
        sums[r] = rows[r][first + r] * own[r];
    }
    for j in 0..first {
        let mut column = p[j];
        for r in 0..R {
            sums[r] = sums[r] + rows[r][j] * v[j];
            column = column + rows[r][j] * own[r];
        }
        p[j] = column;
    }
    for r in 0..R {
        for j in 0..r {
            sums[r] = sums[r] + rows[r][first + j] * own[j];
            sums[j] = sums[j] + rows[r][first + j] * own[r];
        }
    }
    p[first..first + R].copy_from_slice(&sums);
}

/// Takes v p' + p v' off `R` rows of the triangle.
#[inline(always)]
fn update_rows<V: Vector<Scalar = f64>, const N: usize, const R: usize>(
    a: &mut [[V; N]; N],
    p: &[V; N],
    v: &[V],
    first: usize,
) {
    let (own_v, own_p) = (*some::<_, R>(v, first), *some::<_, R>(p, first));
    let rows = &mut a[first..first + R];
    for j in 0..first {
        for r in 0..R {
            rows[r][j] = rows[r][j] - (own_v[r] * p[j] + own_p[r] * v[j]);
        }
    }
    for r in 0..R {
        for j in 0..r + 1 {
            rows[r][first + j] = rows[r][first + j] - (own_v[r] * own_p[j] + own_p[r] * own_v[j]);
        }
    }
}

#[inline(always)]
fn some<T, const R: usize>(all: &[T], first: usize) -> &[T; R] {
    all[first..].first_chunk().expect("within the matrix")
}

/// Reads the two diagonals and fills the lower triangle with the rule's sum of inverses.
#[inline(always)]
fn tridiagonal_logarithm<V: Vector<Scalar = f64>, const N: usize, const SHIFTS: usize>(
    a: &mut [[V; N]; N],
    Factors {
        inverse_pivots,
        below,
    }: &mut Factors<V, N, SHIFTS>,
    rule: &Rule<SHIFTS>,
) {
    let zero = V::splat(0.0);
    let mut carried = [zero; SHIFTS];
    for i in 0..N {
        let next = if i + 1 < N { a[i + 1][i] } else { zero };
        for s in 0..SHIFTS {
            let pivot = a[i][i] + V::splat(rule.shifts[s]) + carried[s];
            inverse_pivots[i][s] = V::splat(1.0) / pivot;
            below[i][s] = (zero - next) * inverse_pivots[i][s];
            carried[s] = below[i][s] * next;
        }
    }
    let mut diagonal = [zero; SHIFTS];
    for i in (0..N).rev() {
        for s in 0..SHIFTS {
            let own = inverse_pivots[i][s] * V::splat(rule.weights[s]);
            diagonal[s] = own + below[i][s] * below[i][s] * diagonal[s];
        }
        let mut terms = diagonal;
        a[i][i] = total(&terms);
        for j in (0..i).rev() {
            for s in 0..SHIFTS {
                terms[s] = terms[s] * below[j][s];
            }
            a[i][j] = total(&terms);
        }
    }
}

#[inline(always)]
fn total<V: Vector, const SHIFTS: usize>(terms: &[V; SHIFTS]) -> V {
    let mut sum = terms[0];
    for &term in &terms[1..] {
        sum = sum + term;
    }
    sum
}
