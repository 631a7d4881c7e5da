//! Labelled sets: crops with the person they show.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::images::{MANIFEST, PAIRS, images, item};
use super::table::Table;
use super::{DatasetError, Fault, Item, Place, Role, Row, Stream, layouts, market};

const EXAMPLE: &str = "path,person,camera,role";

/// A labelled set.
#[derive(Debug, Clone, PartialEq)]
pub struct LabelledSet {
    /// The manifest or folder.
    pub place: Place,
    /// At least one.
    pub items: Vec<Item>,
    /// The same crops in the same order, if they have cameras and times and no roles.
    pub stream: Option<Stream>,
}

impl LabelledSet {
    /// Reads a manifest, a folder that holds `manifest.csv`, or a folder in a known layout.
    pub fn read(path: &Path) -> Result<Self, DatasetError> {
        let place = Place::of(path);
        let (items, stream) = if !path.is_dir() {
            let table = Table::read(&place, EXAMPLE)?;
            let items = items_of(&table)?;
            let timed = table.has("time") && table.has("camera") && !table.has("role");
            (
                items,
                timed.then(|| Stream::from_table(&table)).transpose()?,
            )
        } else if path.join(MANIFEST).is_file() {
            return Self::read(&path.join(MANIFEST));
        } else if let Some(stream) = Stream::from_market(path)? {
            (Vec::new(), Some(stream))
        } else {
            (layouts::read(path)?, None)
        };
        let items = (stream.as_ref()).map_or(items, |s| s.rows.iter().map(Item::from).collect());
        Ok(Self {
            place,
            items,
            stream,
        })
    }

    /// As [`Self::read`], but only what may be trained on: the crops with the role `train` if any
    /// has it, and of Market-1501's top folder its training stream.
    pub fn read_for_training(path: &Path) -> Result<Self, DatasetError> {
        let training = path.join(market::TRAIN);
        let mut set = Self::read(if training.is_dir() { &training } else { path })?;
        if set.has_role(Role::Train) {
            set.items.retain(|item| item.role == Some(Role::Train));
        }
        Ok(set)
    }

    /// The crops of a set, or of a plain folder of images, whether or not they are labelled. Where
    /// a stream names no people, each track stands for one.
    pub fn read_any_crops(path: &Path) -> Result<Vec<Item>, DatasetError> {
        if let Ok(stream) = Stream::read_for_training(path) {
            let item = |row: &Row| {
                let track = row.track.as_ref().map(|id| format!("{} {id}", row.camera));
                Item {
                    person: row.person.clone().or(track),
                    ..Item::from(row)
                }
            };
            return Ok(stream.rows.iter().map(item).collect());
        }
        match Self::read(path) {
            Err(DatasetError {
                fault: Fault::UnknownLayout,
                ..
            }) => {
                let unlabelled = |file: &PathBuf| item(path, file, None, "", Role::Gallery);
                Ok(images(path)?.iter().map(unlabelled).collect())
            }
            set => Ok(set?.items),
        }
    }

    /// A short name that does not give away where the files are kept.
    pub fn name(&self) -> String {
        let file = std::path::absolute(&self.place.file).unwrap_or(self.place.file.to_path_buf());
        let mut names = file.iter().rev().map(|name| name.to_string_lossy());
        names
            .find(|name| name != MANIFEST && name != PAIRS)
            .unwrap_or_default()
            .into_owned()
    }

    /// Everyone in the set, in order of first appearance.
    pub fn people(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let people = self.items.iter().filter_map(|item| item.person.as_deref());
        people.filter(|person| seen.insert(*person)).collect()
    }

    /// Whether any crop has this role.
    pub fn has_role(&self, role: Role) -> bool {
        self.items.iter().any(|item| item.role == Some(role))
    }
}

fn items_of(table: &Table) -> Result<Vec<Item>, DatasetError> {
    table.rows(&["person"], |record| {
        let role = |text: &str| match text.to_lowercase().as_str() {
            "train" => Ok(Role::Train),
            "probe" | "query" => Ok(Role::Probe),
            "gallery" => Ok(Role::Gallery),
            _ => Err(Fault::UnknownRole { text: text.into() }),
        };
        if record.optional("box")?.is_some() {
            return Err(Fault::Uncut);
        }
        Ok(Item {
            file: record.file()?,
            person: record.optional("person")?.map(str::to_owned),
            camera: record.parsed("camera")?,
            role: record.optional("role")?.map(role).transpose()?,
            place: record.place.clone(),
        })
    })
}
