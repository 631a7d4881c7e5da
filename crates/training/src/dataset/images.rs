//! Listing the images in a folder, and reading what their names say.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

use super::{DatasetError, Fault, Item, Place, Role};

/// A folder that holds a file of this name stands for that file.
pub const MANIFEST: &str = "manifest.csv";
pub const PAIRS: &str = "pairs.txt";
const IMAGE_ENDINGS: [&str; 8] = ["jpg", "jpeg", "png", "webp", "bmp", "pgm", "ppm", "pnm"];

pub fn item(top: &Path, file: &Path, person: Option<String>, camera: &str, role: Role) -> Item {
    Item {
        file: file.to_owned(),
        person,
        camera: camera.parse().ok(),
        role: Some(role),
        place: Place::of(top),
    }
}

/// How a published set names its images.
pub struct Naming {
    layout: &'static str,
    example: &'static str,
    pattern: Regex,
}

impl Naming {
    pub fn new(layout: &'static str, example: &'static str, pattern: &str) -> Self {
        let pattern = Regex::new(pattern).expect("the pattern is valid");
        Self {
            layout,
            example,
            pattern,
        }
    }

    /// What `parse` makes of the parts of a file's name.
    pub fn read<T>(
        &self,
        file: &Path,
        parse: impl FnOnce(Captures) -> Option<T>,
    ) -> Result<T, DatasetError> {
        let Self {
            layout, example, ..
        } = *self;
        (self.pattern.captures(&name(file)).and_then(parse))
            .ok_or_else(|| Place::of(file).error(Fault::StrayImage { layout, example }))
    }
}

pub fn name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The images in a folder, by their file endings.
pub fn images(folder: &Path) -> Result<Vec<PathBuf>, DatasetError> {
    let mut files = entries(folder)?;
    files.retain(|file| {
        let ending = file.extension().unwrap_or_default();
        IMAGE_ENDINGS
            .iter()
            .any(|known| ending.eq_ignore_ascii_case(known))
    });
    Ok(files)
}

/// What a folder holds but for hidden entries, ordered so that `2.pgm` comes before `10.pgm`.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>, DatasetError> {
    let listing = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = listing.map_err(|error| Place::of(folder).error(error))?;
    entries.retain(|entry| !name(entry).starts_with('.'));
    entries.sort_by_cached_key(|entry| {
        let name = name(entry).into_bytes();
        let runs = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let weigh = |run: &[u8]| {
            (
                usize::from(run[0].is_ascii_digit()) * run.len(),
                run.to_vec(),
            )
        };
        runs.map(weigh).collect::<Vec<_>>()
    });
    Ok(entries)
}
