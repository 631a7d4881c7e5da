//! Which of n samples show the same person.

use std::collections::HashMap;
use std::hash::Hash;

use ndarray::{Array1, Array2, ArrayView2, Axis};

/// A partition of n samples into c classes, numbered in order of first appearance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Classes {
    labels: Vec<usize>,
    sizes: Vec<usize>,
}

impl Classes {
    /// Puts samples with equal names in one class.
    pub fn new<T: Hash + Eq>(names: impl IntoIterator<Item = T>) -> Self {
        let (mut numbers, mut labels, mut sizes) = (HashMap::new(), Vec::new(), Vec::new());
        for name in names {
            let label = *numbers.entry(name).or_insert(sizes.len());
            if label == sizes.len() {
                sizes.push(0);
            }
            sizes[label] += 1;
            labels.push(label);
        }
        Self { labels, sizes }
    }

    /// The number of classes.
    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    /// Each sample's class.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// Each class's number of samples.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// Each class's samples, in order.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.count()];
        for (sample, &label) in self.labels.iter().enumerate() {
            members[label].push(sample);
        }
        members
    }

    /// Each class's share of the samples.
    pub(super) fn shares(&self) -> Array1<f64> {
        let total = self.labels.len() as f64;
        self.sizes.iter().map(|&size| size as f64 / total).collect()
    }

    /// The c x k class means of n x k rows.
    pub(super) fn means(&self, rows: ArrayView2<f64>) -> Array2<f64> {
        let mut means = Array2::zeros((self.count(), rows.ncols()));
        for (row, &label) in rows.outer_iter().zip(&self.labels) {
            (means.row_mut(label)).scaled_add(1.0 / self.sizes[label] as f64, &row);
        }
        means
    }

    /// Each of n rows less its class's mean.
    pub(super) fn residuals(&self, rows: ArrayView2<f64>) -> Array2<f64> {
        &rows - self.means(rows).select(Axis(0), &self.labels)
    }
}
