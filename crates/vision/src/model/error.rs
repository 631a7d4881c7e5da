//! Why some bytes are not a model.

use super::FORMAT;

/// Why some bytes are not a model. The caller adds the file's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// It is a safetensors file of some other program.
    #[error("not a reidd model: it has no \"reidd\" metadata; make one with `reidd train`")]
    Foreign,
    /// It is cut short, altered, or not a model at all.
    #[error("the model is damaged, or is not a model: {cause}; copy it again or train a new one")]
    Damaged {
        /// What is wrong with it.
        cause: String,
    },
    /// A later release wrote it.
    #[error(
        "the model has format version {format}, newer than the {FORMAT} that this reidd reads: upgrade reidd"
    )]
    Newer {
        /// Its format version.
        format: u32,
    },
    /// It needs a descriptor from a later release.
    #[error(
        "the model needs descriptor {name:?} version {version} with {filter:?} resizing, which is \
         newer than this reidd: upgrade reidd"
    )]
    UnknownDescriptor {
        /// The descriptor's name.
        name: String,
        /// Its version.
        version: u32,
        /// The resize filter.
        filter: String,
    },
    /// It is an ONNX network, which has yet to be made into a model.
    #[error("it is an ONNX network, not a reidd model: make one of it with `reidd import`")]
    Onnx,
    /// It is sound, but cannot turn a crop into an embedding here.
    #[error("{cause}")]
    CannotDescribe {
        /// Why not, and the remedy.
        cause: String,
    },
}

impl ModelError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged {
            cause: cause.to_string(),
        }
    }
}
