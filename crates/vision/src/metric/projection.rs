//! What every method reduces to: an optional linear stage, then an optional kernel stage.

use ndarray::{Array1, Array2, ArrayView2, Axis, CowArray, Zip};

use crate::linalg::product_f32;

/// Turns descriptors of length d into embeddings that rank by Euclidean distance.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Projection {
    /// Gives z from a descriptor. Without it, z is the descriptor.
    pub linear: Option<LinearStage>,
    /// Gives the embedding from z. Without it, the embedding is z.
    pub kernel: Option<KernelStage>,
}

/// z = x `weights` - `offset`.
#[derive(Debug, Clone, PartialEq)]
pub struct LinearStage {
    /// d x k.
    pub weights: Array2<f32>,
    /// k.
    pub offset: Array1<f32>,
}

/// y = [exp(-|z - anchor|^2 / `width`) for each anchor] `coefficients` - `offset`.
#[derive(Debug, Clone, PartialEq)]
pub struct KernelStage {
    /// m x k.
    pub anchors: Array2<f32>,
    /// A squared distance, above 0.
    pub width: f32,
    /// m x p.
    pub coefficients: Array2<f32>,
    /// p.
    pub offset: Array1<f32>,
}

impl Projection {
    /// Embeds one descriptor a row.
    pub fn apply(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let z: CowArray<_, _> = match &self.linear {
            Some(stage) => (product_f32(rows, stage.weights.view()) - &stage.offset).into(),
            None => rows.into(),
        };
        let Some(stage) = &self.kernel else {
            return z.into_owned();
        };
        let kernel = squared_distances(z.view(), stage.anchors.view())
            .mapv_into(|distance| (-distance / stage.width).exp());
        product_f32(kernel.view(), stage.coefficients.view()) - &stage.offset
    }
}

/// The squared distance from each row of `left` (m x k) to each row of `right` (n x k), as m x n.
pub fn squared_distances(left: ArrayView2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
    let lengths = |rows: ArrayView2<f32>| rows.map_axis(Axis(1), |row| row.dot(&row));
    let mut table = product_f32(left, right.t());
    Zip::from(&mut table)
        .and_broadcast(&lengths(left).insert_axis(Axis(1)))
        .and_broadcast(&lengths(right))
        .for_each(|entry, a, b| *entry = (a + b - 2.0 * *entry).max(0.0));
    table
}
