//! What is learnt: from a descriptor's values to an embedding.

use ndarray::Array2;

use super::ModelError;
use super::file::Tensors;
use super::kernel::Kernel;
use super::linear::{Batch, Linear};
use crate::descriptor::{Block, Descriptor, Features, Normaliser, Values};
use crate::domain::Embedding;
use crate::metric::Projection;
use crate::simd::Isa;

const MEANS: &str = "normaliser.means";

/// A normaliser, and then either or both of two stages, or neither.
pub struct Projector {
    blocks: Vec<Block>,
    pub(super) normaliser: Normaliser,
    linear: Option<Linear>,
    kernel: Option<Kernel>,
}

/// The descriptors that await [`Projector::finish`].
#[derive(Default)]
pub struct Pending {
    coded: Batch,
    /// Normalised, if there is no linear stage to code them for.
    rows: Vec<f32>,
}

impl Projector {
    /// Rounds the linear stage to 8 bits.
    pub fn write(
        descriptor: &Descriptor,
        normaliser: &Normaliser,
        projection: &Projection,
        tensors: &mut Tensors,
    ) -> Result<(), ModelError> {
        let means = normaliser.means();
        tensors.put_floats(MEANS, &[means.len()], means);
        if let Some(stage) = &projection.linear {
            Linear::write(stage, descriptor, tensors)?;
        }
        if let Some(stage) = &projection.kernel {
            Kernel::write(stage, tensors);
        }
        Ok(())
    }

    pub fn read(tensors: &Tensors, descriptor: &Descriptor) -> Result<Self, ModelError> {
        let ([_], means) = tensors.floats(MEANS, [None])?;
        let normaliser = Normaliser::from_means(descriptor, means)
            .ok_or_else(|| ModelError::damaged(format!("{MEANS} does not fit {descriptor}")))?;
        let linear = Linear::read(tensors, descriptor)?;
        let inputs = linear.as_ref().map_or(descriptor.len(), Linear::outputs);
        Ok(Self {
            blocks: descriptor.blocks(),
            kernel: Kernel::read(tensors, inputs)?,
            normaliser,
            linear,
        })
    }

    fn inputs(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.range.end)
    }

    pub fn outputs(&self) -> usize {
        let linear = self.linear_dimensions().unwrap_or(self.inputs());
        self.kernel.as_ref().map_or(linear, Kernel::outputs)
    }

    /// How many values the linear stage gives, if there is one.
    pub fn linear_dimensions(&self) -> Option<usize> {
        self.linear.as_ref().map(Linear::outputs)
    }

    /// How many points the kernel stage measures from, if there is one.
    pub fn anchors(&self) -> Option<usize> {
        self.kernel.as_ref().map(Kernel::anchors)
    }

    pub(super) fn linear_weights(
        &self,
        tensors: &Tensors,
        descriptor: &Descriptor,
    ) -> Option<Array2<f32>> {
        Some(self.linear.as_ref()?.weights(tensors, descriptor))
    }

    pub(super) fn push_features(&self, isa: Isa, features: &Features, pending: &mut Pending) {
        let Some(linear) = &self.linear else {
            return self.push_row(isa, &features.row(), pending);
        };
        let blocks = features.blocks().map(|(_, values)| values);
        linear.encode(isa, blocks, self.normaliser.means(), &mut pending.coded);
    }

    pub(super) fn push_row(&self, isa: Isa, row: &[f32], pending: &mut Pending) {
        assert_eq!(row.len(), self.inputs(), "a row of the model's descriptor");
        if let Some(linear) = &self.linear {
            let values = self
                .blocks
                .iter()
                .map(|block| Values::Reals(&row[block.range.clone()]));
            linear.encode(isa, values, self.normaliser.means(), &mut pending.coded);
        } else {
            let start = pending.rows.len();
            pending.rows.extend_from_slice(row);
            self.normaliser.apply(&mut pending.rows[start..]);
        }
    }

    /// The embeddings of what was pushed, in order.
    pub(super) fn finish(&self, isa: Isa, pending: &mut Pending) -> Vec<Embedding> {
        let mut rows = match &self.linear {
            Some(linear) => linear.project(isa, &mut pending.coded),
            None => std::mem::take(&mut pending.rows),
        };
        if let Some(kernel) = &self.kernel {
            rows = kernel.apply(isa, &rows);
        }
        let rows = rows.chunks_exact(self.outputs());
        rows.map(|row| row.to_vec().into()).collect()
    }
}
