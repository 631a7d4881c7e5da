//! Training and benchmark runs: from lists of crops on disk to models and scores.
//!
//! Crops are described once, into a [`Described`]. A [`Recipe`] says how [`Example`]s of them become
//! the rows that a method is fitted to. The same input always gives the same model.

pub mod benchmark;
mod described;
mod design;
mod files;
mod recipe;
pub mod site;
mod train;

use std::io;
use std::path::PathBuf;

pub use described::Described;
pub use design::Example;
pub use files::{CropFileError, check_writable, read_crop, save, write_atomically};
pub use recipe::Recipe;
pub use train::{HeldOut, all_streams, fit_model, train, wants_blend};

use crate::dataset::Place;
use crate::metric::{FitError, Method};
use crate::model::ModelError;

/// Why a model could not be trained or scored.
#[derive(Debug, thiserror::Error)]
pub enum TrainingError {
    #[error("{place}: {}: {cause}", file.display())]
    Crop {
        place: Place,
        file: PathBuf,
        cause: CropFileError,
    },
    #[error("{crops} crops are past the limit of {limit} for this descriptor: use a part of them")]
    TooManyCrops { crops: usize, limit: usize },
    #[error("cannot fit {method} to {data}: {cause}")]
    Fit {
        method: Method,
        data: String,
        cause: FitError,
    },
    #[error("only nk3ml and nfst on the bundled model's descriptor can be blended with it")]
    CannotBlend,
    #[error("{place}: no probe has an image of its person from another camera in the gallery")]
    NoMatches { place: Place },
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("cannot write {}: {cause}", file.display())]
    Write { file: PathBuf, cause: io::Error },
}
