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

/// The ratio of one shift to the next.
const RATIO: f64 = 8.0;

impl Isa {
    /// Replaces each `N` x `N` matrix, given as its upper triangle row by row, by its logarithm
    /// with the mean log eigenvalue removed and the off-diagonal entries times the root of 2.
    ///
    /// Eigenvalues should lie between `lowest` and `lowest` x 8^(`SHIFTS` - 3). Beyond those the
    /// logarithm levels off.
    pub fn logarithms<const N: usize, const SHIFTS: usize>(
        self,
        lowest: f64,
        triangles: &mut [[f64; MATRICES]],
    ) {
        assert_eq!(triangles.len(), N * (N + 1) / 2, "an upper triangle");
        let rule = Rule::<SHIFTS>::from(lowest);
        dispatch!(self, |B| logarithms::<<B as Backend>::F64, N, SHIFTS>(
            &rule, triangles
        ));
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

/// Only the lower triangle of `a` is used.
#[inline(always)]
fn logarithms<V: Vector<Scalar = f64>, const N: usize, const SHIFTS: usize>(
    rule: &Rule<SHIFTS>,
    triangles: &mut [[f64; MATRICES]],
) {
    let zero = V::splat(0.0);
    // Reflection k is I - scales[k] v v', with v = mirrors[k][..k].
    let (mut a, mut mirrors, mut scales) = ([[zero; N]; N], [[zero; N]; N], [zero; N]);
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
            reflect(&mut a, mirror, scales[k]);
        }
        tridiagonal_logarithm(&mut a, rule);
        for k in 2..N {
            let mirror = &mirrors[k][..k];
            reflect(&mut a, mirror, scales[k]);
            for row in &mut a[k..] {
                let along = inner(&row[..k], mirror) * scales[k];
                for (entry, &v) in row.iter_mut().zip(mirror) {
                    *entry = *entry - along * v;
                }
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
fn reflect<V: Vector<Scalar = f64>, const N: usize>(a: &mut [[V; N]; N], v: &[V], scale: V) {
    let k = v.len().min(N);
    let mut p = [V::splat(0.0); N];
    for i in 0..k {
        let mut sum = a[i][i] * v[i];
        for j in 0..i {
            sum = sum + a[i][j] * v[j];
            p[j] = p[j] + a[i][j] * v[i];
        }
        p[i] = sum;
    }
    let along = inner(&p, v) * scale * V::splat(0.5);
    for i in 0..k {
        p[i] = (p[i] - along * v[i]) * scale;
        for j in 0..i + 1 {
            a[i][j] = a[i][j] - (v[i] * p[j] + p[i] * v[j]);
        }
    }
}

/// Reads the two diagonals and fills the lower triangle with the rule's sum of inverses.
#[inline(always)]
fn tridiagonal_logarithm<V: Vector<Scalar = f64>, const N: usize, const SHIFTS: usize>(
    a: &mut [[V; N]; N],
    rule: &Rule<SHIFTS>,
) {
    let zero = V::splat(0.0);
    // Each shifted matrix is L D L'. `below[i]` is minus L's entry under its diagonal in column i.
    let (mut inverse_pivots, mut below) = ([[zero; SHIFTS]; N], [[zero; SHIFTS]; N]);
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
