//! The matcher's state as records for a store to keep.
//!
//! Whatever a decision depends on is in a record, or is a pure function of the records, so a
//! restart at any point changes no decision. Keys and values are postcard.
//!
//! Each format has its own frozen types, and a conversion from the format before. The working types
//! meet only the newest, in `load` and `save`. Records of an older format are converted as they are
//! read, and replaced by the next commit, all at once.

mod association;
mod floor;
pub mod kinds;
mod load;
mod save;
mod v1;
mod v2;
mod v3;

use std::collections::BTreeSet;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::apply::{Editor, Record};
use super::settings::Settings;

const FORMAT: u32 = 3;
/// The key of the record that holds the format, in every format.
const VERSION_KEY: [u8; 1] = [0];

/// A record to write, or with no value, to delete.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error(
        "the gallery is in format {found}, but this reidd reads up to format {FORMAT}; \
         run the newer reidd that wrote it"
    )]
    Newer { found: u32 },
    #[error("the gallery's record {record} is damaged; restore the state from a backup")]
    Damaged { record: String },
}

impl RestoreError {
    fn damaged(key: &impl std::fmt::Debug) -> Self {
        Self::Damaged {
            record: format!("{key:?}"),
        }
    }

    fn unknown_key() -> Self {
        Self::Damaged {
            record: "of unknown kind".to_owned(),
        }
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("records hold nothing that postcard cannot write")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

/// The gallery of some records, with a journal; and the changes that bring them to the newest format.
pub fn read(
    records: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
    settings: &Settings,
) -> Result<(Editor, Vec<Change>), RestoreError> {
    let records = Vec::from_iter(records);
    let version = records.iter().find(|record| record.0 == VERSION_KEY);
    let mut upgrade = Vec::new();
    let newest = match version.and_then(|record| decode::<u32>(&record.1)) {
        None if records.is_empty() => Vec::new(),
        Some(1) => {
            let mut zones = BTreeSet::from([None]);
            zones.extend(settings.cameras.iter().map(|camera| camera.zone.clone()));
            let converted = v2::from_v1(&records, &Vec::from_iter(zones))?;
            upgrade.extend(
                records
                    .into_iter()
                    .map(|(key, _)| Change { key, value: None }),
            );
            let converted = converted
                .into_iter()
                .map(|(key, value)| (encode(&key), value));
            let converted = Vec::from_iter(converted);
            upgrade.extend(converted.iter().cloned().map(|(key, value)| Change {
                key,
                value: Some(value),
            }));
            converted
        }
        Some(2 | FORMAT) => records,
        None | Some(0) => return Err(RestoreError::damaged(&v3::Key::Version)),
        Some(found) => return Err(RestoreError::Newer { found }),
    };
    let keyed = newest
        .into_iter()
        .map(|(key, value)| Some((decode(&key)?, value)));
    let keyed = keyed
        .collect::<Option<_>>()
        .ok_or_else(RestoreError::unknown_key)?;
    let mut editor = load::editor(keyed)?;
    editor.journal.changed = Some(BTreeSet::new());
    Ok((editor, upgrade))
}

/// Adds to `changes` what the journal has noted, and empties that.
pub fn write(editor: &mut Editor, mut changes: Vec<Change>) -> Vec<Change> {
    let mut changed = editor
        .journal
        .changed
        .as_mut()
        .map(std::mem::take)
        .unwrap_or_default();
    if !changed.is_empty() || !changes.is_empty() {
        changed.insert(Record::Counters);
        changes.push(change(&v3::Key::Version, Some(encode(&FORMAT))));
    }
    for record in changed {
        let (key, value) = save::record(editor, record);
        changes.push(change(&key, value));
    }
    changes
}

fn change(key: &v3::Key, value: Option<Vec<u8>>) -> Change {
    Change {
        key: encode(key),
        value,
    }
}
