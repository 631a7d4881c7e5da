//! Labelled sets as folders: the published benchmarks, or one subfolder a person.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

use super::{DatasetError, Fault, Item, Place, Role, market};

/// A folder that holds a file of this name stands for that file.
pub const MANIFEST: &str = "manifest.csv";
const IMAGE_ENDINGS: [&str; 8] = ["jpg", "jpeg", "png", "webp", "bmp", "pgm", "ppm", "pnm"];

/// Reads the first layout that fits.
pub fn read(top: &Path) -> Result<Vec<Item>, DatasetError> {
    let has = |folder: &str| top.join(folder).is_dir();
    let items = if has(market::TRAIN) {
        market::ranking_set(top)?
    } else if has("cam_a") && has("cam_b") {
        two_cameras(top)?
    } else if has("probe") && has("gallery") {
        grid(top)?
    } else if has("campus") {
        cuhk01(&top.join("campus"))?
    } else if top.ends_with("campus") && !images(top)?.is_empty() {
        cuhk01(top)?
    } else {
        one_folder_a_person(top)?
    };
    if items.is_empty() {
        return Err(Place::of(top).error(Fault::UnknownLayout));
    }
    Ok(items)
}

/// VIPeR (`cam_a/001_45.bmp`) and PRID450S (`cam_a/img_0001.png`, beside masks).
fn two_cameras(top: &Path) -> Result<Vec<Item>, DatasetError> {
    let is_prid = |file: &PathBuf| name(file).starts_with("img_");
    let prid = images(&top.join("cam_a"))?.iter().any(is_prid);
    let (naming, roles) = if prid {
        let naming = Naming::new("PRID450S", "img_0001.png", r"^img_(\d+)\.");
        (naming, [Role::Probe, Role::Gallery])
    } else {
        let naming = Naming::new("VIPeR", "001_45.bmp", r"^(\d+)_");
        (naming, [Role::Gallery, Role::Probe])
    };
    let mut items = Vec::new();
    for (camera, role) in ["a", "b"].into_iter().zip(roles) {
        let files = images(&top.join(format!("cam_{camera}")))?;
        for file in files.iter().filter(|file| !prid || is_prid(file)) {
            let person = naming.read(file, |parts| Some(parts[1].to_owned()))?;
            items.push(item(top, file, Some(person), camera, role));
        }
    }
    Ok(items)
}

/// Person 0000 marks a distractor.
fn grid(top: &Path) -> Result<Vec<Item>, DatasetError> {
    let naming = Naming::new(
        "GRID",
        "0001_1_25004_107_32_106_221.jpeg",
        r"^(\d+)_(\d{1,3})_",
    );
    let mut items = Vec::new();
    for (folder, role) in [("probe", Role::Probe), ("gallery", Role::Gallery)] {
        for file in images(&top.join(folder))? {
            items.push(naming.read(&file, |parts| {
                let person = Some(parts[1].to_owned()).filter(|person| person != "0000");
                Some(item(top, &file, person, &parts[2], role))
            })?);
        }
    }
    Ok(items)
}

/// Each person's images 001 and 002 are from one camera, and 003 and 004 from the other.
fn cuhk01(campus: &Path) -> Result<Vec<Item>, DatasetError> {
    let naming = Naming::new("CUHK01", "0001001.png", r"^(\d{4})00([1-4])\.");
    let read = |file: &PathBuf| {
        naming.read(file, |parts| {
            let (camera, role) = match &parts[2] {
                "1" | "2" => ("a", Role::Probe),
                _ => ("b", Role::Gallery),
            };
            Some(item(campus, file, Some(parts[1].to_owned()), camera, role))
        })
    };
    images(campus)?.iter().map(read).collect()
}

fn one_folder_a_person(top: &Path) -> Result<Vec<Item>, DatasetError> {
    let mut items = Vec::new();
    for folder in entries(top)?.iter().filter(|entry| entry.is_dir()) {
        items.extend(images(folder)?.into_iter().map(|file| Item {
            file,
            person: Some(name(folder)),
            camera: None,
            role: None,
            place: Place::of(top),
        }));
    }
    Ok(items)
}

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
fn entries(folder: &Path) -> Result<Vec<PathBuf>, DatasetError> {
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
