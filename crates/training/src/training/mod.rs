//! Training and benchmark runs: from lists of crops on disk to models and scores.
//!
//! Crops are described once, into a [`Described`]. A [`Recipe`] says how [`Example`]s of them become
//! the rows that a method is fitted to. The same input always gives the same model.

pub mod benchmark;
mod described;
mod design;
mod files;
pub mod import;
mod recipe;
pub mod rule;
mod rule_data;
pub mod site;
pub mod speed;
mod train;

use std::io;
use std::path::PathBuf;

pub use described::Described;
pub use design::Example;
pub use files::{CropFileError, check_writable, read_bytes, read_crop, save, write_atomically};
pub use recipe::Recipe;
pub use rule_data::people_of;
pub use train::{HeldOut, train};

use crate::dataset::Place;
use crate::descriptor::DescribeError;
use crate::metric::{FitError, Method};
use crate::model::ModelError;
use crate::network::NetworkError;

/// A data set of fewer people than this cannot fill the sites that the rule is fitted on.
const FEWEST_RULE_PEOPLE: usize = 20;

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
    #[error("only nk3ml and nfst on lomo-plus can be blended with the bundled model")]
    CannotBlend,
    #[error("{place}: no probe has an image of its person from another camera in the gallery")]
    NoMatches { place: Place },
    #[error(
        "{place}: fitting the rule needs {FEWEST_RULE_PEOPLE} labelled people with their cameras, and there are {people}"
    )]
    TooFewForRule { place: Place, people: usize },
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Describe(#[from] DescribeError),
    #[error("cannot import {}: {cause}", file.display())]
    Network { file: PathBuf, cause: NetworkError },
    #[error("it shows {people} people, and at least {least} are needed")]
    TooFewToCheck { people: usize, least: usize },
    #[error("cannot read {}: {cause}", file.display())]
    Read { file: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", file.display())]
    Write { file: PathBuf, cause: io::Error },
}
