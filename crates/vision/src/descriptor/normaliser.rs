//! The one learnt step of a descriptor: the training mean of its [`Kind::Centred`] blocks.

use std::ops::Range;

use ndarray::{Array1, ArrayView2, s};

use super::unit::scale_to_unit;
use super::{Descriptor, Kind};

/// Takes the training mean from each centred block, and scales the block to unit length.
#[derive(Debug, Clone, PartialEq)]
pub struct Normaliser {
    ranges: Vec<Range<usize>>,
    /// The blocks' means, end to end.
    means: Vec<f32>,
}

impl Normaliser {
    /// Learns from rows as [`Descriptor::describe`] gives them. With no rows, the means are zero.
    pub fn fit(descriptor: &Descriptor, rows: ArrayView2<f32>) -> Self {
        let ranges = centred_ranges(descriptor);
        let mut means = Vec::new();
        for range in &ranges {
            let mut sums = Array1::<f64>::zeros(range.len());
            for row in rows.slice(s![.., range.clone()]).rows() {
                sums.zip_mut_with(&row, |sum, &value| *sum += f64::from(value));
            }
            means.extend(
                sums.iter()
                    .map(|sum| (sum / rows.nrows().max(1) as f64) as f32),
            );
        }
        Self { ranges, means }
    }

    /// From stored [`Self::means`], if there are as many as the descriptor needs.
    pub fn from_means(descriptor: &Descriptor, means: Vec<f32>) -> Option<Self> {
        let ranges = centred_ranges(descriptor);
        (ranges.iter().map(Range::len).sum::<usize>() == means.len())
            .then_some(Self { ranges, means })
    }

    /// The centred blocks' means, end to end.
    pub fn means(&self) -> &[f32] {
        &self.means
    }

    /// Normalises one row in place.
    pub fn apply(&self, row: &mut [f32]) {
        let mut means = self.means.iter();
        for range in &self.ranges {
            let block = &mut row[range.clone()];
            block
                .iter_mut()
                .zip(&mut means)
                .for_each(|(value, mean)| *value -= mean);
            scale_to_unit(block);
        }
    }
}

fn centred_ranges(descriptor: &Descriptor) -> Vec<Range<usize>> {
    let centred = descriptor
        .blocks()
        .into_iter()
        .filter(|block| block.kind == Kind::Centred);
    centred.map(|block| block.range).collect()
}
