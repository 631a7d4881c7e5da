//! Reading crops, and writing results so that a file is either whole or as it was.

use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

use super::TrainingError;
use crate::crop::{self, Crop, Refusal, Rules};
use crate::dataset::Item;
use crate::model::Model;

/// Why a file gave no crop.
#[derive(Debug, thiserror::Error)]
pub enum CropFileError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// A file's bytes, unless there are more than a crop may have.
pub fn read_bytes(file: &Path) -> Result<Vec<u8>, CropFileError> {
    let (file, limit) = (File::open(file)?, crop::MAX_BYTES as u64);
    let length = file.metadata()?.len();
    if length > limit {
        return Err(Refusal::TooManyBytes { bytes: length }.into());
    }
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Decodes an image file of any shape.
pub fn read_crop(file: &Path) -> Result<Crop, CropFileError> {
    Ok(crop::decode(&read_bytes(file)?, None, Rules::Benchmark)?)
}

/// As [`read_crop`], naming the line that listed it.
pub(super) fn read_item(item: &Item) -> Result<Crop, TrainingError> {
    read_crop(&item.file).map_err(|cause| refusal(item, cause))
}

/// Finds a missing image before any long work begins.
pub(super) fn check_present(items: &[Item]) -> Result<(), TrainingError> {
    items
        .iter()
        .try_for_each(|item| match item.file.metadata() {
            Ok(_) => Ok(()),
            Err(cause) => Err(refusal(item, cause.into())),
        })
}

fn refusal(item: &Item, cause: CropFileError) -> TrainingError {
    TrainingError::Crop {
        place: item.place.clone(),
        file: item.file.clone(),
        cause,
    }
}

/// Finds out, before any long work begins, whether its result could be written here.
pub fn check_writable(file: &Path) -> Result<(), TrainingError> {
    with_draft(file, |_| Ok(()))
}

/// Writes a model file.
pub fn save(model: &Model, file: &Path) -> Result<(), TrainingError> {
    write_atomically(file, &model.to_bytes())
}

/// Replaces a file in one step.
pub fn write_atomically(file: &Path, bytes: &[u8]) -> Result<(), TrainingError> {
    with_draft(file, |mut draft| {
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(file)?;
        Ok(())
    })
}

fn with_draft(
    file: &Path,
    finish: impl FnOnce(NamedTempFile) -> io::Result<()>,
) -> Result<(), TrainingError> {
    let attempt = || {
        let existing = file.metadata().ok();
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is not an ordinary file"));
        }
        let whole = std::path::absolute(file)?;
        let folder = whole.parent().unwrap_or(&whole);
        folder.metadata()?;
        let mode = existing.map_or(Permissions::from_mode(0o666), |found| found.permissions());
        finish(
            tempfile::Builder::new()
                .permissions(mode)
                .tempfile_in(folder)?,
        )
    };
    attempt().map_err(|cause| TrainingError::Write {
        file: file.to_owned(),
        cause,
    })
}
