//! Each method is held to its mathematical facts, computed the plain way in descriptor space.

mod baselines;
mod degenerate;
mod nk3ml;

use ndarray::{Array2, ArrayView2, Axis};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;

/// Labelled points, scattered about one centre for each person.
struct Crowd {
    rows: Array2<f32>,
    people: Vec<usize>,
}

impl Crowd {
    /// Person i has `sizes[i]` samples of this length.
    fn new(sizes: &[usize], length: usize, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut uniform =
            |rows| Array2::from_shape_simple_fn((rows, length), || rng.random::<f32>());
        let people: Vec<usize> = (sizes.iter().enumerate())
            .flat_map(|(person, &size)| vec![person; size])
            .collect();
        let rows = uniform(sizes.len()).select(Axis(0), &people) + uniform(people.len()) * 0.7;
        Self { rows, people }
    }

    fn classes(&self) -> Classes {
        Classes::new(&self.people)
    }

    /// Samples take turns on two cameras.
    fn fit(&self, method: Method, settings: Settings) -> Result<Projection, FitError> {
        let cameras = Classes::new((0..self.people.len()).map(|sample| sample % 2));
        let samples = Samples::new(self.rows.view(), self.classes(), cameras);
        fit(method, &samples, &settings)
    }

    fn directions(&self, method: Method, settings: Settings) -> Array2<f64> {
        wide(&self.fit(method, settings).unwrap().linear.unwrap().weights)
    }

    /// The sum of the residuals' outer products, d x d.
    fn within_scatter(&self) -> Array2<f64> {
        let residuals = self.classes().residuals(wide(&self.rows).view());
        residuals.t().dot(&residuals)
    }
}

fn relaxed(relaxation: f64) -> Settings {
    Settings {
        relaxation,
        ..Settings::default()
    }
}

fn wide(matrix: &Array2<f32>) -> Array2<f64> {
    matrix.mapv(f64::from)
}

/// Squared distances between all rows of two matrices.
fn between(left: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    Array2::from_shape_fn((left.nrows(), right.nrows()), |(i, j)| {
        (&left.row(i) - &right.row(j)).pow2().sum()
    })
}

fn among(rows: &Array2<f64>) -> Array2<f64> {
    between(rows.view(), rows.view())
}

fn peak(matrix: &Array2<f64>) -> f64 {
    matrix.fold(0.0, |most, value| value.abs().max(most))
}

#[track_caller]
fn assert_close(found: &Array2<f64>, expected: &Array2<f64>) {
    assert_eq!(found.dim(), expected.dim());
    let error = peak(&(found - expected)) / peak(expected);
    assert!(error < 1e-3, "they differ by {error} of the largest entry");
}

#[track_caller]
fn assert_collapses(crowd: &Crowd, projection: &Projection) {
    let points = wide(&projection.apply(crowd.rows.view()));
    let spread = peak(&crowd.classes().residuals(points.view()));
    assert!(spread < 1e-3 * peak(&points), "a person spreads {spread}");
}
