//! From crop to embedding.
//!
//! A [`Model`] has three parts: a [`Descriptor`] extracts features, a [`Projector`] turns them into an
//! embedding, and a [`Calibration`] tells the matcher of the site. A site can make an [`Addition`] to
//! it. It is always made by reading its own file's bytes, so what is trained, saved and served is one
//! thing. An embedding has the same bits at any batch size and on any instruction set.

mod addition;
mod calibration;
mod embedder;
mod error;
mod file;
mod header;
mod imported;
mod kernel;
mod linear;
mod projector;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::crop::{self, Crop};
use crate::descriptor::{DescribeError, Descriptor, Normaliser, Source};
use crate::domain::Embedding;
use crate::metric::{Method, Projection};
use crate::network::Runtime;
pub use addition::Addition;
pub use calibration::{Calibration, Departures, Transits};
pub use embedder::Embedder;
pub use error::ModelError;
use file::Tensors;
use header::Header;
use projector::Projector;

/// The newest format.
const FORMAT: u32 = 2;

/// A descriptor and a learnt projection. Clones share the weights.
#[derive(Clone)]
pub struct Model(Arc<Parts>);

struct Parts {
    bytes: Cow<'static, [u8]>,
    header: Header,
    descriptor: Descriptor,
    projector: Projector,
    additions: Vec<Addition>,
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
    #[doc(hidden)]
    pub fn assemble(
        descriptor: Descriptor,
        normaliser: Normaliser,
        projection: &Projection,
        calibration: Calibration,
        provenance: Provenance,
    ) -> Result<Self, ModelError> {
        let mut tensors = Tensors::default();
        Projector::write(&descriptor, &normaliser, projection, &mut tensors)?;
        let imported = imported::write(&descriptor, &mut tensors);
        let (name, version) = descriptor.name_and_version();
        let header = Header {
            format: if imported.is_some() { FORMAT } else { 1 },
            imported,
            checksum: String::new(),
            descriptor: name,
            descriptor_version: version,
            resize_filter: crop::RESIZE_FILTER.to_owned(),
            calibration,
            provenance,
        };
        Self::read(file::write(header, &tensors).into())
    }

    /// A model whose embedding is the descriptor itself, at unit length.
    #[doc(hidden)]
    pub fn untrained(descriptor: Descriptor) -> Result<Self, ModelError> {
        let normaliser = Normaliser::fit(&descriptor, Array2::zeros((0, descriptor.len())).view());
        let projection = Projection {
            linear: None,
            kernel: None,
        };
        let provenance = Provenance {
            method: Method::None.to_string(),
            ..Provenance::default()
        };
        Self::assemble(
            descriptor,
            normaliser,
            &projection,
            Calibration::default(),
            provenance,
        )
    }

    fn read(bytes: Cow<'static, [u8]>) -> Result<Self, ModelError> {
        Self::read_with_additions(bytes, true)
    }

    /// An addition has none of its own, which bounds how deep a file can nest.
    fn read_with_additions(bytes: Cow<'static, [u8]>, wanted: bool) -> Result<Self, ModelError> {
        let (mut header, tensors) = file::read(&bytes)?;
        let version = header.descriptor_version;
        let descriptor = match &header.imported {
            Some(imported) => (version == 1).then_some(imported::read(imported, &tensors)?),
            None => Descriptor::from_name_and_version(&header.descriptor, version),
        };
        let known = header.resize_filter == crop::RESIZE_FILTER;
        let Some(descriptor) = descriptor.filter(|_| known) else {
            return Err(ModelError::UnknownDescriptor {
                name: header.descriptor,
                version: header.descriptor_version,
                filter: header.resize_filter,
            });
        };
        let projector = Projector::read(&tensors, &descriptor)?;
        let additions = match wanted {
            true => Addition::read_all(&tensors, &descriptor)?,
            false => Vec::new(),
        };
        header.calibration.has_addition = !additions.is_empty();
        Ok(Self(Arc::new(Parts {
            additions,
            bytes,
            header,
            descriptor,
            projector,
        })))
    }

    /// The model file's contents.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.bytes.to_vec()
    }

    /// The format of its file.
    #[doc(hidden)]
    pub fn format(&self) -> u32 {
        self.0.header.format
    }

    /// The size of the model's file, in bytes.
    #[doc(hidden)]
    pub fn file_size(&self) -> usize {
        self.0.bytes.len()
    }

    /// Names this model and no other: 64 hexadecimal digits of SHA-256.
    pub fn checksum(&self) -> &str {
        &self.0.header.checksum
    }

    /// The length of its embeddings.
    pub fn dimensions(&self) -> usize {
        let added = self.additions().iter().map(Addition::dimensions);
        self.projector().outputs() + added.sum::<usize>()
    }

    #[doc(hidden)]
    pub fn additions(&self) -> &[Addition] {
        &self.0.additions
    }

    /// This model with one more addition, as a file holds the two.
    #[must_use]
    #[doc(hidden)]
    pub fn extended(&self, addition: &Addition) -> Self {
        let (mut header, mut tensors) = file::read(&self.0.bytes).expect("it was read before");
        addition.write(self.additions().len(), &mut tensors);
        header.format = FORMAT;
        Self::read(file::write(header, &tensors).into()).expect("an addition reads back")
    }

    /// The linear stage's weights as they are served, one row for each value of the descriptor.
    #[doc(hidden)]
    pub fn linear_weights(&self) -> Option<Array2<f32>> {
        let (_, tensors) = file::read(&self.0.bytes).expect("it was read before");
        self.projector().linear_weights(&tensors, self.descriptor())
    }

    #[doc(hidden)]
    pub fn descriptor(&self) -> &Descriptor {
        &self.0.descriptor
    }

    #[doc(hidden)]
    pub fn projector(&self) -> &Projector {
        &self.0.projector
    }

    /// What the matcher needs to know of this model.
    pub fn calibration(&self) -> &Calibration {
        &self.0.header.calibration
    }

    /// The same weights with another calibration, and so another checksum.
    #[must_use]
    #[doc(hidden)]
    pub fn with_calibration(&self, calibration: Calibration) -> Self {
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

    #[doc(hidden)]
    pub fn provenance(&self) -> &Provenance {
        &self.0.header.provenance
    }

    /// Checks that it can describe crops. A model of a network needs ONNX Runtime, which this loads
    /// from `ORT_DYLIB_PATH` or the system's library path. A model of a producer's vectors never can.
    pub fn check(&self) -> Result<(), ModelError> {
        let checked = match self.descriptor().source() {
            Source::HandMade(_) => Ok(()),
            Source::Network(network) => network
                .start(&Runtime::default())
                .map_err(DescribeError::from),
            Source::Vectors { .. } => Err(DescribeError::NeedsVector),
        };
        checked.map_err(|cause| ModelError::CannotDescribe {
            cause: cause.to_string(),
        })
    }

    /// One crop's embedding.
    ///
    /// # Panics
    /// If the model cannot describe crops, which [`Self::check`] tells beforehand.
    pub fn embed(&self, crop: &Crop) -> Embedding {
        let mut embedder = Embedder::new(self);
        embedder.push(crop);
        embedder.finish().remove(0)
    }

    /// The embedding of a producer's vector.
    #[doc(hidden)]
    pub fn embed_vector(&self, values: &[f32]) -> Result<Embedding, DescribeError> {
        let mut embedder = Embedder::new(self);
        embedder.push_row(&self.descriptor().take_vector(values)?);
        Ok(embedder.try_finish()?.remove(0))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Model({}, {})", self.descriptor(), self.checksum())
    }
}
