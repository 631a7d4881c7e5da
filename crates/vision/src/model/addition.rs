//! What a site adds to a model: more values for each embedding, worked out from the crop's sketch.
//!
//! The model's own embedding stays in front, at unit length. So an addition can be changed or taken
//! away with no need of the crops, and a track that has no sketch can still be compared.
//!
//! An addition is stored as a model file of its own, whose descriptor is the sketch. The file of an
//! extended model holds those as the tensors `addition.0`, `addition.1` and so on.

use ndarray::ArrayView2;

use super::file::Tensors;
use super::{Calibration, Model, ModelError, Provenance};
use crate::descriptor::{Descriptor, Normaliser, Source};
use crate::domain::{Embedding, Sketch};
use crate::metric::Projection;
use crate::simd::dot;

#[derive(Debug, Clone)]
pub struct Addition(Model);

fn tensor_name(place: usize) -> String {
    format!("addition.{place}")
}

impl Addition {
    fn descriptor(length: usize) -> Descriptor {
        let name = "sketch".to_owned();
        Source::Vectors { name, length }.into()
    }

    /// What is to be done to these sketches, one a row at unit length, before they are fitted to.
    pub fn normaliser(sketches: ArrayView2<f32>) -> Normaliser {
        Normaliser::fit(&Self::descriptor(sketches.ncols()), sketches)
    }

    pub fn assemble(
        normaliser: Normaliser,
        projection: &Projection,
        provenance: Provenance,
    ) -> Result<Self, ModelError> {
        let (descriptor, calibration) = (
            Self::descriptor(normaliser.means().len()),
            Calibration::default(),
        );
        Model::assemble(descriptor, normaliser, projection, calibration, provenance).map(Self)
    }

    /// Reads an addition to a model of this descriptor.
    pub fn from_bytes(bytes: &[u8], to: &Descriptor) -> Result<Self, ModelError> {
        let model = Model::read_with_additions(bytes.to_vec().into(), false)?;
        if *model.descriptor() != Self::descriptor(to.sketch_len()) {
            return Err(ModelError::damaged(format!(
                "what a site added to it is not for {to}"
            )));
        }
        Ok(Self(model))
    }

    pub(super) fn read_all(tensors: &Tensors, to: &Descriptor) -> Result<Vec<Self>, ModelError> {
        let names = (0..).map(tensor_name).take_while(|name| tensors.has(name));
        let read = |name: String| {
            let (_, bytes) = tensors.bytes(&name, [None])?;
            Self::from_bytes(bytemuck::cast_slice(bytes), to)
        };
        names.map(read).collect()
    }

    pub(super) fn write(&self, place: usize, tensors: &mut Tensors) {
        let bytes = self.to_bytes();
        tensors.put_bytes(
            &tensor_name(place),
            &[bytes.len()],
            bytemuck::cast_slice(&bytes),
        );
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    pub fn dimensions(&self) -> usize {
        self.0.dimensions()
    }

    pub fn provenance(&self) -> &Provenance {
        self.0.provenance()
    }

    /// The values that it adds. They are zeroes where there is no sketch to go by.
    pub fn values(&self, sketch: Option<&Sketch>) -> Vec<f32> {
        match sketch.map(|sketch| self.0.embed_vector(&sketch.unit())) {
            Some(Ok(added)) => added.as_slice().to_vec(),
            Some(Err(_)) | None => vec![0.0; self.dimensions()],
        }
    }

    pub fn extend(&self, embedding: &[f32], sketch: Option<&Sketch>) -> Embedding {
        let scale = dot(embedding, embedding).sqrt().max(1e-30).recip();
        let unit = embedding.iter().map(|value| value * scale);
        Vec::from_iter(unit.chain(self.values(sketch))).into()
    }
}
