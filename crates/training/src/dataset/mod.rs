//! Lists of crops on disk: recorded streams, labelled sets, splits and pairs.
//!
//! Nothing here opens an image. Every crop keeps the [`Place`] that listed it, so that whoever does
//! can name the file and line.

mod embeddings;
mod entries;
mod images;
mod labelled;
mod layouts;
mod market;
mod memory;
mod pairs;
mod splits;
mod stream;
mod table;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

pub use embeddings::read_embeddings;
pub use entries::{Item, Role, Row};
pub use labelled::LabelledSet;
pub use pairs::{Pair, PairList};
pub use splits::Split;
pub use stream::Stream;

use crate::crop::span::SpanError;
use crate::domain::{BoxError, IdError, TimeError};

/// A file or folder, and the line in it if there is one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<Path>,
    /// From 1.
    pub line: Option<u64>,
}

impl Place {
    /// A whole file or folder.
    pub fn of(file: &Path) -> Self {
        Self {
            file: file.into(),
            line: None,
        }
    }

    fn at(&self, line: u64) -> Self {
        Self {
            file: self.file.clone(),
            line: Some(line),
        }
    }

    fn error(&self, fault: impl Into<Fault>) -> DatasetError {
        DatasetError {
            place: self.clone(),
            fault: fault.into(),
        }
    }

    /// The folder that this file's relative paths start from.
    fn folder(&self) -> PathBuf {
        self.file.parent().unwrap_or(Path::new("")).to_owned()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ", line {line}"))
    }
}

/// What is wrong with a list of crops, and where.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {fault}")]
pub struct DatasetError {
    pub place: Place,
    pub fault: Fault,
}

/// What is wrong with a list of crops.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is past the limit of {} MiB: split it", table::MAX_BYTES >> 20)]
    TooLarge,
    #[error(
        "it needs about {} MB of memory, and only {} MB is available: split it, or give reidd more",
        needed / 1_000_000, available / 1_000_000
    )]
    OutOfMemory { needed: u64, available: u64 },
    #[error("it is not UTF-8 text: save it as CSV in UTF-8")]
    NotText,
    #[error(
        "no header with a `path` column in the first {} lines: expected CSV such as {example}",
        table::MAX_TITLE_LINES
    )]
    NoHeader { example: &'static str },
    #[error("the header has no `{column}` column: expected CSV such as {example}")]
    MissingColumn {
        column: &'static str,
        example: &'static str,
    },
    #[error("the header has two `{column}` columns: rename one")]
    RepeatedColumn { column: &'static str },
    #[error(
        "the row has {found} fields and the header has {expected}: put quotes around a value that \
         holds the separator"
    )]
    ExtraFields { found: usize, expected: usize },
    #[error("`{column}` runs over several lines: close its quotes")]
    OpenQuote { column: &'static str },
    #[error("`{column}` is empty")]
    EmptyField { column: &'static str },
    #[error(transparent)]
    Id(#[from] IdError),
    #[error(transparent)]
    Time(#[from] TimeError),
    #[error(transparent)]
    Position(#[from] BoxError),
    #[error(
        "only `replay` cuts a `box` from a frame: save each person as an image or, if these are \
         crops already, name the column `position`"
    )]
    Uncut,
    #[error(transparent)]
    Span(#[from] SpanError),
    #[error("the time {text} has lost digits: save it in full, or as RFC 3339")]
    RoundedTime { text: String },
    #[error(
        "the {column} {:?} differs from {:?} only in letter case: spell them alike, or rename one",
        names[0], names[1]
    )]
    OtherCase {
        column: &'static str,
        names: [String; 2],
    },
    #[error("{text:?} is not a role: expected train, probe, gallery or nothing")]
    UnknownRole { text: String },
    #[error(
        "expected a two-dimensional NumPy array of float32 or float64, as numpy.save writes: {cause}"
    )]
    NotEmbeddings { cause: String },
    #[error(
        "it has {found} rows, and the manifest {expected}: give one embedding for each of its rows"
    )]
    EmbeddingRows { found: usize, expected: usize },
    #[error("it lists no crops")]
    Empty,
    #[error(
        "no images in a known layout: expected manifest.csv, one subfolder a person, or VIPeR, \
         GRID, PRID450S, CUHK01, CUHK03 or Market-1501 as published"
    )]
    UnknownLayout,
    #[error(
        "not a stream: name a manifest, or Market-1501's bounding_box_train or bounding_box_test"
    )]
    NotAStream,
    #[error("{layout} names its images like {example}: move this one out of the folder")]
    StrayImage {
        layout: &'static str,
        example: &'static str,
    },
    #[error("person {person:?} is not in {}", data.display())]
    UnknownPerson { person: String, data: PathBuf },
    #[error(
        "too few people: {training} to train on and {tested} to test, where each needs at least 2"
    )]
    TooFewPeople { training: usize, tested: usize },
    #[error(
        "person {person:?} has the role train and a testing role too: give them one or the other"
    )]
    TrainedAndTested { person: String },
    #[error(
        "person {person:?} has {images} images, so none is left to test after the first {first}"
    )]
    TooFewImages {
        person: String,
        images: usize,
        first: usize,
    },
    #[error("it lists no trial: expected one line of training people for each")]
    NoTrials,
    #[error(
        "expected 8 whole numbers: two images, their two objects, two unused, same (1 or 0) and \
         training (1 or 0)"
    )]
    MalformedPair,
    #[error("the testing pairs need both matches and mismatches")]
    OneSidedPairs,
}
