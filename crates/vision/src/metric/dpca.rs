//! Discriminative PCA (Qiao 2019). The formulas are inferred from the paper's prose.
//!
//! With one uncentred sample in each column of X, the columns of G = X'X are taken as samples.
//! Direct LDA on them, less its m directions of most within-class scatter, gives A, and W = XA.
//! The result is the p leading principal axes of W's centred columns. That depends on each column's
//! sign, which is fixed so that the column makes no obtuse angle with the mean sample.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::direct_lda::{Scatters, remaining};
use super::samples::distances_from;
use super::{Classes, FitError, Samples, Scaling, Settings};
use crate::linalg::{product, symmetric_eigen};

/// The candidates for m, as shares of the discriminant directions. A tie goes to the earlier.
const DROPPED_SHARES: [f64; 6] = [0.0, 0.1, 0.25, 0.4, 0.55, 0.7];
/// The candidates for p, as shares of the axes that m leaves.
const KEPT_SHARES: [f64; 4] = [1.0, 0.75, 0.5, 0.25];
/// Each of this many parts of the training data is held out in turn.
const FOLDS: usize = 4;
/// Axes with less than this share of the largest eigenvalue are rounding error.
const ZERO: f64 = 1e-9;

/// The axes in dual form. An m or p that the settings leave open is chosen on held-out samples.
pub fn fit(samples: &Samples, settings: &Settings) -> Result<Array2<f64>, FitError> {
    let gram = samples.uncentred_gram();
    let directions = discriminants(gram.view(), samples.classes(), settings.scaling)?;
    let total = directions.ncols();
    let shares = match (settings.dropped, settings.dimensions) {
        (Some(_), Some(_)) => (0.0, 1.0),
        _ => choose_shares(gram.view(), samples.classes(), settings, total),
    };
    let dropped = settings.dropped.unwrap_or(part(shares.0, total));
    let left = remaining(total, dropped)?;
    let axes = principal_axes(gram.view(), directions.slice(s![.., ..left]))?;
    let kept = settings.dimensions.unwrap_or(part(shares.1, axes.ncols()));
    Ok(axes.slice(s![.., ..kept.clamp(1, axes.ncols())]).to_owned())
}

fn part(share: f64, whole: usize) -> usize {
    (share * whole as f64) as usize
}

/// The columns of A, from the least within-class scatter up.
fn discriminants(
    gram: ArrayView2<f64>,
    classes: &Classes,
    scaling: Scaling,
) -> Result<Array2<f64>, FitError> {
    let mut scatters = Scatters::of(gram, classes);
    for factor in [&mut scatters.between, &mut scatters.within] {
        let divisor = match scaling {
            Scaling::Mean => factor.sum_axis(Axis(1)).pow2().sum() / gram.len() as f64,
            // The largest entry of a scatter matrix is on its diagonal.
            Scaling::Max => factor
                .pow2()
                .sum_axis(Axis(0))
                .fold(0.0, |a: f64, &b| a.max(b)),
        };
        if divisor.is_normal() {
            *factor /= divisor.sqrt();
        }
    }
    let directions = scatters.directions()?;
    let signs = gram.sum_axis(Axis(0)).dot(&directions).mapv(f64::signum);
    Ok(directions * signs)
}

/// Orthonormal principal axes of dual directions taken as points. A lone direction is its own axis.
fn principal_axes(
    gram: ArrayView2<f64>,
    directions: ArrayView2<f64>,
) -> Result<Array2<f64>, FitError> {
    let mut points = directions.to_owned();
    if points.ncols() > 1 {
        points -= &(directions.sum_axis(Axis(1)) / directions.ncols() as f64).insert_axis(Axis(1));
    }
    let axes = symmetric_eigen(product(points.t(), product(gram, points.view()).view()).view())?;
    let floor = ZERO * axes.values[0].abs();
    match axes.above(floor) {
        axes if axes.values.is_empty() => Err(FitError::NoDifference),
        axes => Ok(product(points.view(), axes.scaled(-0.5).view())),
    }
}

/// The shares for m and p that rank held-out samples best. A fold too small to fit has no vote.
fn choose_shares(
    gram: ArrayView2<f64>,
    classes: &Classes,
    settings: &Settings,
    total: usize,
) -> (f64, f64) {
    let given = settings.dropped.map(|m| [m as f64 / total as f64]);
    let dropped_shares = given.as_ref().map_or(&DROPPED_SHARES[..], |share| share);
    let mut merits = Array2::<f64>::zeros((dropped_shares.len(), KEPT_SHARES.len()));
    for fold in 0..FOLDS {
        let (fitted, held) = split(classes, fold, settings.closed_set);
        let people = Classes::new(fitted.iter().map(|&sample| classes.labels()[sample]));
        if people.count() < 2 {
            continue;
        }
        let columns = gram.select(Axis(1), &fitted);
        let inner = columns.select(Axis(0), &fitted);
        let Ok(directions) = discriminants(inner.view(), &people, settings.scaling) else {
            continue;
        };
        let gallery = if settings.closed_set { &fitted } else { &held };
        for (&share, merits) in dropped_shares.iter().zip(merits.outer_iter_mut()) {
            let left = directions
                .ncols()
                .saturating_sub(part(share, directions.ncols()));
            let Ok(axes) = principal_axes(inner.view(), directions.slice(s![.., ..left.max(1)]))
            else {
                continue;
            };
            let points = product(columns.view(), axes.view());
            for (share, merit) in KEPT_SHARES.into_iter().zip(merits) {
                let kept = settings.dimensions.unwrap_or(part(share, axes.ncols()));
                let points = points.slice(s![.., ..kept.clamp(1, axes.ncols())]);
                *merit += reciprocal_ranks(points, classes.labels(), &held, gallery);
            }
        }
    }
    let best =
        (merits.indexed_iter()).reduce(|best, next| if next.1 > best.1 { next } else { best });
    let (row, column) = best.map_or((0, 0), |(index, _)| index);
    (dropped_shares[row], KEPT_SHARES[column])
}

/// The samples to fit and to hold out: some images of everyone, or all images of some people.
fn split(classes: &Classes, fold: usize, closed_set: bool) -> (Vec<usize>, Vec<usize>) {
    let (mut fitted, mut held) = (Vec::new(), Vec::new());
    for (person, members) in classes.members().into_iter().enumerate() {
        for (place, &sample) in members.iter().enumerate() {
            let turn = if closed_set { place } else { person };
            if members.len() > 1 && turn % FOLDS == fold {
                held.push(sample);
            } else {
                fitted.push(sample);
            }
        }
    }
    (fitted, held)
}

/// The sum over probes of one over the rank of the nearest other image of the same person.
fn reciprocal_ranks(
    points: ArrayView2<f64>,
    people: &[usize],
    probes: &[usize],
    gallery: &[usize],
) -> f64 {
    let distances = distances_from(product(points, points.t()).view());
    let reciprocal = |&probe: &usize| {
        let (own, others): (Vec<usize>, Vec<usize>) = (gallery.iter())
            .filter(|&&other| other != probe)
            .partition(|&&other| people[other] == people[probe]);
        let from = distances.row(probe);
        let nearest = own
            .iter()
            .fold(f64::INFINITY, |least, &i| least.min(from[i]));
        1.0 / (1 + others.iter().filter(|&&i| from[i] <= nearest).count()) as f64
    };
    probes.iter().map(reciprocal).sum()
}
