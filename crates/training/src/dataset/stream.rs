//! Recorded streams: crops with their camera and capture time.

use std::path::Path;

use super::images::MANIFEST;
use super::table::{ManifestRow, Table};
use super::{DatasetError, Fault, Place, Row, market};
use crate::crop::span;
use crate::domain::Timestamp;

const EXAMPLE: &str = "path,camera,time,track,person";

/// A recorded stream.
#[derive(Debug, Clone, PartialEq)]
pub struct Stream {
    /// At least one, in capture order. Crops of the same instant keep the order of their lines.
    pub rows: Vec<Row>,
    /// How many rows gave a placeholder for their track.
    pub placeholder_ids: usize,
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
            Self::from_market(path)?.ok_or_else(|| Place::of(path).error(Fault::NotAStream))
        }
    }

    /// As [`Self::read`], and Market-1501's top folder stands for its training stream. Every
    /// image is a crop already.
    pub fn read_for_training(path: &Path) -> Result<Self, DatasetError> {
        let training = path.join(market::TRAIN);
        let stream = Self::read(if training.is_dir() { &training } else { path })?;
        match stream.rows.iter().find(|row| row.region.is_some()) {
            Some(row) => Err(row.place.error(Fault::Uncut)),
            None => Ok(stream),
        }
    }

    pub(super) fn from_market(folder: &Path) -> Result<Option<Self>, DatasetError> {
        Ok(market::rows(folder)?.map(|rows| Self {
            rows,
            placeholder_ids: 0,
        }))
    }

    pub(super) fn from_table(table: &Table) -> Result<Self, DatasetError> {
        let mut rows = table.rows(&["camera", "time"], row)?;
        let (mut placeholder_ids, mut first) = (0, None);
        for row in &mut rows {
            if let Some(id) = row.track.take_if(|id| id.is_placeholder()) {
                placeholder_ids += 1;
                first.get_or_insert((row.place.clone(), id));
            }
        }
        if let Some((place, id)) = first {
            tracing::warn!(
                "{place}: a track id is a placeholder: {:?} is taken to mean no track \
                 ({placeholder_ids} in all)",
                id.as_str()
            );
        }
        rows.sort_by_key(|row| row.time);
        Ok(Self {
            rows,
            placeholder_ids,
        })
    }
}

fn row(record: &ManifestRow) -> Result<Row, Fault> {
    let optional_time = |column| record.optional(column)?.map(time).transpose();
    let row = Row {
        path: record.required("path")?.to_owned(),
        file: record.file()?,
        camera: record.required("camera")?.parse()?,
        time: time(record.required("time")?)?,
        track: record.parsed("track")?,
        region: record.parsed("box")?,
        position: record.parsed("position")?,
        first_seen: optional_time("first_seen")?,
        last_seen: optional_time("last_seen")?,
        person: record.optional("person")?.map(str::to_owned),
        place: record.place.clone(),
    };
    span::check(row.first_seen, Some(row.time), row.last_seen)?;
    Ok(row)
}

/// Takes a decimal comma too, and refuses the 1.71498E+09 that a spreadsheet makes of a Unix time.
fn time(text: &str) -> Result<Timestamp, Fault> {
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
