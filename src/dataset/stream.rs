//! Recorded streams: crops with their camera and capture time.

use std::path::{Path, PathBuf};

use super::layouts::MANIFEST;
use super::table::{Record, Table};
use super::{DatasetError, Fault, Place, market};
use crate::domain::{CameraId, Timestamp, TrackId};

const EXAMPLE: &str = "path,camera,time,track,person";

/// One crop of a stream.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// The image, as the manifest writes it.
    pub path: String,
    /// The image, as a path to open.
    pub file: PathBuf,
    pub camera: CameraId,
    pub time: Timestamp,
    pub track: Option<TrackId>,
    /// The true person, where known.
    pub person: Option<String>,
    /// Where the crop is listed.
    pub place: Place,
}

/// A recorded stream.
#[derive(Debug, Clone, PartialEq)]
pub struct Stream {
    /// At least one, in capture order. Crops of the same instant keep the order of their lines.
    pub rows: Vec<Row>,
}

impl Stream {
    /// Reads a manifest, a folder that holds `manifest.csv`, or one of Market-1501's
    /// `bounding_box_train` and `bounding_box_test`.
    pub fn read(path: &Path) -> Result<Self, DatasetError> {
        if !path.is_dir() {
            Self::from_table(&Table::read(&Place::of(path), EXAMPLE)?)
        } else if path.join(MANIFEST).is_file() {
            Self::read(&path.join(MANIFEST))
        } else {
            market::stream(path)?.ok_or_else(|| Place::of(path).error(Fault::NotAStream))
        }
    }

    /// As [`Self::read`], and Market-1501's top folder stands for its training stream.
    pub fn read_for_training(path: &Path) -> Result<Self, DatasetError> {
        let training = path.join(market::TRAIN);
        Self::read(if training.is_dir() { &training } else { path })
    }

    pub(super) fn from_table(table: &Table) -> Result<Self, DatasetError> {
        let mut rows = table.rows(&["camera", "time"], |record| {
            Ok(Row {
                path: record.required("path")?.to_owned(),
                file: record.file()?,
                camera: record.required("camera")?.parse()?,
                time: time(record)?,
                track: record.parsed("track")?,
                person: record.optional("person")?.map(str::to_owned),
                place: record.place.clone(),
            })
        })?;
        rows.sort_by_key(|row| row.time);
        Ok(Self { rows })
    }
}

/// Takes a decimal comma too, and refuses the 1.71498E+09 that a spreadsheet makes of a Unix time.
fn time(record: &Record) -> Result<Timestamp, Fault> {
    let text = record.required("time")?;
    let number = text.replacen(',', ".", 1);
    if number.parse::<f64>().is_err() {
        return Ok(text.parse()?);
    }
    match number.split_once(['e', 'E']) {
        Some((digits, _)) if digits.len() < "1.714983243".len() => {
            Err(Fault::RoundedTime { text: text.into() })
        }
        _ => Ok(number.parse()?),
    }
}
