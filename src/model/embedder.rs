//! Embedding crops in batches, which share each pass over the model's weights.

use super::Model;
use super::linear::Batch;
use crate::crop::Crop;
use crate::descriptor::{Features, Values};
use crate::domain::Embedding;
use crate::simd::Isa;

/// One thread's buffers for embedding. Push some crops, then finish. Past 16 a batch gains little.
pub struct Embedder {
    model: Model,
    isa: Isa,
    features: Features,
    batch: Batch,
    /// The normalised descriptors, if the model has no linear stage.
    rows: Vec<f32>,
}

impl Embedder {
    /// Uses the processor's fastest instructions.
    pub fn new(model: &Model) -> Self {
        Self::with_isa(model, Isa::best())
    }

    pub(crate) fn with_isa(model: &Model, isa: Isa) -> Self {
        Self {
            model: model.clone(),
            isa,
            features: Features::new(model.descriptor(), isa),
            batch: Batch::default(),
            rows: Vec::new(),
        }
    }

    /// Describes a crop, which is not needed afterwards.
    pub fn push(&mut self, crop: &Crop) {
        self.features.extract(crop);
        let Some(linear) = &self.model.0.linear else {
            return self.push_row(&self.features.row());
        };
        let blocks = self.features.blocks().map(|(_, values)| values);
        linear.encode(
            self.isa,
            blocks,
            self.model.normaliser().means(),
            &mut self.batch,
        );
    }

    /// Takes a crop as its descriptor's row. Histograms are rounded to codes on another grid than
    /// in [`Self::push`], so the embeddings differ by about a hundredth of their length.
    pub(crate) fn push_row(&mut self, row: &[f32]) {
        let (descriptor, normaliser) = (self.model.descriptor(), self.model.normaliser());
        assert_eq!(row.len(), descriptor.len(), "a row of {descriptor}");
        if let Some(linear) = &self.model.0.linear {
            let blocks = descriptor.blocks().into_iter();
            let values = blocks.map(|block| Values::Reals(&row[block.range]));
            linear.encode(self.isa, values, normaliser.means(), &mut self.batch);
        } else {
            let start = self.rows.len();
            self.rows.extend_from_slice(row);
            normaliser.apply(&mut self.rows[start..]);
        }
    }

    /// The descriptor of the crop pushed last, in the form that `Descriptor::unpack` reads.
    pub(crate) fn kept(&self) -> Vec<u8> {
        self.features.pack()
    }

    /// The embeddings of the crops pushed since the last call, in order.
    pub fn finish(&mut self) -> Vec<Embedding> {
        let mut rows = match &self.model.0.linear {
            Some(linear) => linear.project(self.isa, &mut self.batch),
            None => std::mem::take(&mut self.rows),
        };
        if let Some(kernel) = &self.model.0.kernel {
            rows = kernel.apply(self.isa, &rows);
        }
        let rows = rows.chunks_exact(self.model.dimensions());
        rows.map(|row| row.to_vec().into()).collect()
    }
}
