//! Why a crop or a producer's vector gives no descriptor.

use crate::network::NetworkError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DescribeError {
    #[error(transparent)]
    Network(#[from] NetworkError),
    #[error(
        "the model takes a producer's embeddings, and cannot describe a picture: send an `embedding`"
    )]
    NeedsVector,
    #[error(
        "the model describes pictures, and takes no embeddings: send a picture, or make a model with \
         `reidd import --vectors`"
    )]
    NeedsPicture,
    #[error("the embedding has {found} values, and the model takes {expected}")]
    Length { found: usize, expected: usize },
    #[error("the embedding holds NaN or an infinity")]
    NotFinite,
    #[error("the embedding is all zeroes")]
    Zero,
}

impl DescribeError {
    /// A lasting name, by which refusals are counted.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Network(_) => "network_failed",
            Self::NeedsVector => "needs_embedding",
            Self::NeedsPicture => "needs_picture",
            Self::Length { .. } => "embedding_length",
            Self::NotFinite => "embedding_not_finite",
            Self::Zero => "embedding_zero",
        }
    }
}
