//! The kernel stages, with k(a, b) = exp(-|a - b|^2 / w). The width w is a multiple of the mean
//! squared distance over all pairs of training samples; the papers leave that multiple open.

use std::cmp::Reverse;

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::samples::{centre, distances_from};
use super::{Classes, FitError, KernelStage, Samples, Settings, null_space};
use crate::linalg::{product, symmetric_eigen};

/// Components with less than this share of the largest eigenvalue would only amplify rounding.
const SMALLEST_COMPONENT: f64 = 1e-8;

/// NK3ML's second stage, the normalised kernel maximum margin criterion, on c x k class points.
///
/// The paper solves (M - N) a = l K a with a'Ka = 1 over all n samples. After the null space a
/// class is one point, so N is zero and K is singular. On the c class points the same problem is
/// kernel PCA with each point weighted by its class's share, and is solved as that, in O(c^3).
/// After a relaxed null space the class means stand for their classes.
pub fn maximum_margin(
    points: ArrayView2<f64>,
    classes: &Classes,
    settings: &Settings,
) -> Result<KernelStage, FitError> {
    let mut largest = Vec::from_iter(0..classes.count());
    largest.sort_by_key(|&class| Reverse(classes.sizes()[class]));
    largest.truncate(settings.anchors.unwrap_or(usize::MAX));
    largest.sort_unstable();
    let points = points.select(Axis(0), &largest);
    let shares = classes.shares().select(Axis(0), &largest);
    let (points, shares) = (points.view(), &shares / shares.sum());
    let (kernel, width) = gaussian(product(points, points.t()).view(), &shares, settings);
    let roots = shares.mapv(f64::sqrt);
    let column = roots.view().insert_axis(Axis(1));
    let components = symmetric_eigen((centre(kernel.view(), &shares) * &roots * column).view())?;
    let floor = SMALLEST_COMPONENT * components.values[0];
    let kept = settings.dimensions.unwrap_or(usize::MAX);
    let power = -0.5 * (1.0 + settings.whitening);
    let coefficients = components.above(floor).leading(kept).scaled(power) * column;
    let anchors = points.mapv(|value| value as f32);
    Ok(stage(anchors, width, &coefficients, kernel.dot(&shares)))
}

/// KNFST: the null space of the kernel's feature space. Every training descriptor is an anchor.
pub fn null_space(samples: &Samples, settings: &Settings) -> Result<KernelStage, FitError> {
    let crops = samples.rows().nrows();
    let evenly = Array1::from_elem(crops, 1.0 / crops as f64);
    let (kernel, width) = gaussian(samples.gram().view(), &evenly, settings);
    let space = null_space::fit(
        centre(kernel.view(), &evenly).view(),
        samples.classes(),
        settings.relaxation,
        settings.dimensions.unwrap_or(usize::MAX),
    )?;
    let anchors = samples.rows().to_owned();
    Ok(stage(anchors, width, &space.dual, kernel.dot(&evenly)))
}

/// The kernel matrix and width of points with these inner products and weights.
fn gaussian(
    gram: ArrayView2<f64>,
    shares: &Array1<f64>,
    settings: &Settings,
) -> (Array2<f64>, f64) {
    let distances = distances_from(gram);
    let width = settings.kernel_width * distances.dot(shares).dot(shares);
    (distances.mapv_into(|value| (-value / width).exp()), width)
}

fn stage(
    anchors: Array2<f32>,
    width: f64,
    coefficients: &Array2<f64>,
    mean_kernel: Array1<f64>,
) -> KernelStage {
    KernelStage {
        anchors,
        width: width as f32,
        coefficients: coefficients.mapv(|value| value as f32),
        offset: mean_kernel.dot(coefficients).mapv(|value| value as f32),
    }
}
