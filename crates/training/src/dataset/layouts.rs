//! Labelled sets as folders: the published benchmarks, or one subfolder a person.

use std::path::{Path, PathBuf};

use super::images::{Naming, entries, images, item, name};
use super::{DatasetError, Fault, Item, Place, Role, market};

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
    } else if let Some(items) = cuhk03(top)? {
        items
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

/// A folder of `0001_07.jpg` and the like. Shots 0 to 4 are from one camera, and 5 to 9 from the other.
fn cuhk03(top: &Path) -> Result<Option<Vec<Item>>, DatasetError> {
    let naming = Naming::new("CUHK03", "0001_07.jpg", r"^(\d{4})_0(\d)\.");
    let read = |file: &PathBuf| {
        let item = naming.read(file, |parts| {
            let (camera, role) = if &parts[2] < "5" {
                ("a", Role::Probe)
            } else {
                ("b", Role::Gallery)
            };
            Some(item(top, file, Some(parts[1].to_owned()), camera, role))
        });
        item.ok()
    };
    let items: Option<Vec<_>> = images(top)?.iter().map(read).collect();
    Ok(items.filter(|items| !items.is_empty()))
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
