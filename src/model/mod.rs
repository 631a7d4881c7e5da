//! From crop to embedding.
//!
//! A [`Model`] is always made by reading its own file's bytes, so what is trained, saved and served
//! is one thing. An embedding has the same bits at any batch size and on any instruction set.

mod calibration;
mod embedder;
mod error;
mod file;
mod kernel;
mod linear;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::crop::{self, Crop};
use crate::descriptor::{self, Descriptor, Normaliser};
use crate::domain::Embedding;
use crate::metric::Projection;
pub use calibration::{Calibration, Curve, Departures, Rule, Separation, Terms, Transits};
pub use embedder::Embedder;
pub use error::ModelError;
pub use file::FORMAT;
use file::{Header, Tensors};
use kernel::Kernel;
use linear::Linear;

const MEANS: &str = "normaliser.means";

/// A descriptor and a learnt projection. Clones share the weights.
#[derive(Clone)]
pub struct Model(Arc<Parts>);

struct Parts {
    bytes: Cow<'static, [u8]>,
    header: Header,
    descriptor: Descriptor,
    normaliser: Normaliser,
    linear: Option<Linear>,
    kernel: Option<Kernel>,
}

/// How a model was made.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// The learning method's name.
    pub method: String,
    /// The names of the data sets.
    pub data: Vec<String>,
    /// How many crops it was trained on.
    pub crops: usize,
    /// How many people they showed.
    pub people: usize,
    /// The method's settings.
    pub settings: BTreeMap<String, String>,
}

impl Model {
    /// The model that is built into reidd.
    pub fn bundled() -> Self {
        static BUNDLED: LazyLock<Model> = LazyLock::new(|| {
            let bytes = include_bytes!("../../models/bundled.safetensors");
            Model::read(Cow::Borrowed(bytes)).expect("the bundled model is sound")
        });
        BUNDLED.clone()
    }

    /// Reads a model file's contents.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        Self::read(Cow::Owned(bytes.to_vec()))
    }

    /// Rounds a trained projection's linear stage to 8 bits. Fails if a value is not finite or the
    /// shapes disagree.
    pub(crate) fn assemble(
        descriptor: Descriptor,
        normaliser: Normaliser,
        projection: &Projection,
        calibration: Calibration,
        provenance: Provenance,
    ) -> Result<Self, ModelError> {
        let mut tensors = Tensors::default();
        let means = normaliser.means();
        tensors.put_floats(MEANS, &[means.len()], means);
        if let Some(stage) = &projection.linear {
            Linear::write(stage, &descriptor, &mut tensors)?;
        }
        if let Some(stage) = &projection.kernel {
            Kernel::write(stage, &mut tensors);
        }
        let header = Header {
            format: FORMAT,
            checksum: String::new(),
            descriptor: descriptor.to_string(),
            descriptor_version: descriptor::VERSION,
            resize_filter: crop::RESIZE_FILTER.to_owned(),
            calibration,
            provenance,
        };
        Self::read(file::write(header, &tensors).into())
    }

    fn read(bytes: Cow<'static, [u8]>) -> Result<Self, ModelError> {
        let (header, tensors) = file::read(&bytes)?;
        let known = header.descriptor_version == descriptor::VERSION
            && header.resize_filter == crop::RESIZE_FILTER;
        let descriptor = header.descriptor.parse::<Descriptor>().ok();
        let Some(descriptor) = descriptor.filter(|_| known) else {
            return Err(ModelError::UnknownDescriptor {
                name: header.descriptor,
                version: header.descriptor_version,
                filter: header.resize_filter,
            });
        };
        let ([_], means) = tensors.floats(MEANS, [None])?;
        let normaliser = Normaliser::from_means(&descriptor, means)
            .ok_or_else(|| ModelError::damaged(format!("{MEANS} does not fit {descriptor}")))?;
        let linear = Linear::read(&tensors, &descriptor)?;
        let inputs = linear.as_ref().map_or(descriptor.len(), Linear::outputs);
        let kernel = Kernel::read(&tensors, inputs)?;
        Ok(Self(Arc::new(Parts {
            bytes,
            header,
            descriptor,
            normaliser,
            linear,
            kernel,
        })))
    }

    /// The model file's contents.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.bytes.to_vec()
    }

    /// The size of the model's file, in bytes.
    pub(crate) fn file_size(&self) -> usize {
        self.0.bytes.len()
    }

    /// Names this model and no other: 64 hexadecimal digits of SHA-256.
    pub fn checksum(&self) -> &str {
        &self.0.header.checksum
    }

    /// The length of its embeddings.
    pub fn dimensions(&self) -> usize {
        let linear = self
            .linear_dimensions()
            .unwrap_or_else(|| self.0.descriptor.len());
        self.0.kernel.as_ref().map_or(linear, Kernel::outputs)
    }

    /// How many values the linear stage gives, if there is one.
    pub(crate) fn linear_dimensions(&self) -> Option<usize> {
        self.0.linear.as_ref().map(Linear::outputs)
    }

    /// The linear stage's weights as they are served, one row for each value of the descriptor.
    pub(crate) fn linear_weights(&self) -> Option<Array2<f32>> {
        let (_, tensors) = file::read(&self.0.bytes).expect("it was read before");
        self.0
            .linear
            .as_ref()
            .map(|linear| linear.weights(&tensors, self.descriptor()))
    }

    /// How many points the kernel stage measures from, if there is one.
    pub(crate) fn anchors(&self) -> Option<usize> {
        self.0.kernel.as_ref().map(Kernel::anchors)
    }

    pub(crate) fn descriptor(&self) -> &Descriptor {
        &self.0.descriptor
    }

    pub(crate) fn normaliser(&self) -> &Normaliser {
        &self.0.normaliser
    }

    /// What the matcher needs to know of this model.
    pub fn calibration(&self) -> &Calibration {
        &self.0.header.calibration
    }

    /// The same weights with another calibration, and so another checksum.
    #[must_use]
    pub(crate) fn with_calibration(&self, calibration: Calibration) -> Self {
        let (header, tensors) = file::read(&self.0.bytes).expect("it was read before");
        let bytes = file::write(
            Header {
                calibration,
                ..header
            },
            &tensors,
        );
        Self::read(bytes.into()).expect("a calibration reads back")
    }

    pub(crate) fn provenance(&self) -> &Provenance {
        &self.0.header.provenance
    }

    /// One crop's embedding.
    pub fn embed(&self, crop: &Crop) -> Embedding {
        let mut embedder = Embedder::new(self);
        embedder.push(crop);
        embedder.finish().remove(0)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Model({}, {})", self.descriptor(), self.checksum())
    }
}
