//! Embedding crops in batches, which share each pass over the model's weights.

use super::Model;
use super::projector::Pending;
use crate::crop::Crop;
use crate::descriptor::{DescribeError, Features, Sketcher, Source, pack_row};
use crate::domain::{Embedding, Sketch};
use crate::simd::Isa;

/// One thread's buffers for embedding. Push some crops, then finish. Past 16 a batch gains little.
pub struct Embedder {
    model: Model,
    isa: Isa,
    features: Features,
    /// The crops that wait for a network's batch to fill.
    pixels: Vec<f32>,
    pending: Pending,
    /// The descriptors so far, if they are wanted.
    kept: Option<Vec<Vec<u8>>>,
    /// Made once sketches are needed, for the model's additions or for the caller.
    sketcher: Option<Sketcher>,
    sketches: Vec<Sketch>,
    failure: Option<DescribeError>,
}

impl Embedder {
    /// Uses the processor's fastest instructions.
    pub fn new(model: &Model) -> Self {
        Self::with_isa(model, Isa::best())
    }

    #[doc(hidden)]
    pub fn with_isa(model: &Model, isa: Isa) -> Self {
        Self {
            model: model.clone(),
            isa,
            features: Features::new(model.descriptor(), isa),
            pixels: Vec::new(),
            pending: Pending::default(),
            kept: None,
            sketcher: (!model.additions().is_empty()).then(|| Sketcher::new(model.descriptor())),
            sketches: Vec::new(),
            failure: None,
        }
    }

    /// Describes a crop, which is not needed afterwards.
    pub fn push(&mut self, crop: &Crop) {
        let crop = &*crop.as_whole_person();
        match self.model.descriptor().source() {
            Source::HandMade(_) => {
                self.features.extract(crop);
                (self.model.projector()).push_features(self.isa, &self.features, &mut self.pending);
                if let Some(kept) = &mut self.kept {
                    kept.push(self.features.pack());
                }
                if self.sketcher.is_some() {
                    self.sketch(self.features.row());
                }
            }
            Source::Network(network) => {
                let input = &network.wiring().input;
                input.append(crop, &mut self.pixels);
                if self.pixels.len() == input.batch * input.values() {
                    self.run_network();
                }
            }
            Source::Vectors { .. } => self.failure = Some(DescribeError::NeedsVector),
        }
    }

    fn run_network(&mut self) {
        let network = self.model.descriptor().network();
        let Some(network) = network.filter(|_| !self.pixels.is_empty()) else {
            return;
        };
        let rows = network.run(&self.pixels);
        self.pixels.clear();
        match rows {
            Ok(rows) => rows.iter().for_each(|row| self.push_row(row)),
            Err(failure) => self.failure = Some(failure.into()),
        }
    }

    /// Takes a crop as its descriptor's row. Histograms are rounded to codes on another grid than
    /// in [`Self::push`], so the embeddings differ by about a hundredth of their length.
    #[doc(hidden)]
    pub fn push_row(&mut self, row: &[f32]) {
        (self.model.projector()).push_row(self.isa, row, &mut self.pending);
        if let Some(kept) = &mut self.kept {
            kept.push(pack_row(row));
        }
        if self.sketcher.is_some() {
            self.sketch(row.to_vec());
        }
    }

    fn sketch(&mut self, mut row: Vec<f32>) {
        self.model.projector().normaliser.apply(&mut row);
        (self.sketches).extend(self.sketcher.as_ref().map(|sketcher| sketcher.sketch(&row)));
    }

    /// Says whether [`Self::finish_with_sketches`] is to give them. Call it between batches.
    #[doc(hidden)]
    pub fn want_sketches(&mut self, wanted: bool) {
        if !wanted && self.model.additions().is_empty() {
            self.sketcher = None;
        } else if self.sketcher.is_none() {
            self.sketcher = Some(Sketcher::new(self.model.descriptor()));
        }
    }

    /// Says whether to keep the next batch's descriptors, for [`Self::take_kept`].
    #[doc(hidden)]
    pub fn keep(&mut self, wanted: bool) {
        self.kept = wanted.then(Vec::new);
    }

    /// Once a batch is finished, its descriptors in the form that `Descriptor::unpack` reads.
    #[doc(hidden)]
    pub fn take_kept(&mut self) -> Vec<Vec<u8>> {
        self.kept.take().unwrap_or_default()
    }

    /// The embeddings of the crops pushed since the last call, in order.
    ///
    /// # Panics
    /// If the model cannot describe crops, which [`Model::check`] tells beforehand.
    pub fn finish(&mut self) -> Vec<Embedding> {
        self.try_finish()
            .unwrap_or_else(|failure| panic!("{failure}"))
    }

    #[doc(hidden)]
    pub fn try_finish(&mut self) -> Result<Vec<Embedding>, DescribeError> {
        let finished = self.finish_with_sketches()?.into_iter();
        Ok(finished.map(|(embedding, _)| embedding).collect())
    }

    #[doc(hidden)]
    pub fn finish_with_sketches(
        &mut self,
    ) -> Result<Vec<(Embedding, Option<Sketch>)>, DescribeError> {
        self.run_network();
        let embeddings = self.model.projector().finish(self.isa, &mut self.pending);
        let mut sketches = std::mem::take(&mut self.sketches).into_iter();
        let extend = |mut embedding: Embedding| {
            let sketch = sketches.next();
            for addition in self.model.additions() {
                embedding = addition.extend(embedding.as_slice(), sketch.as_ref());
            }
            (embedding, sketch)
        };
        let finished = embeddings.into_iter().map(extend).collect();
        self.failure.take().map_or(Ok(finished), Err)
    }
}
