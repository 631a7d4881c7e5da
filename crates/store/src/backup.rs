//! Backups. One is a whole store in a single file, with its model.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;

use rusqlite::Connection;

use super::{Reader, StoreError, file};
use crate::domain::StoreId;

impl Reader {
    /// Writes the store as it is at one moment to a file that only its owner can read. Commits
    /// carry on meanwhile.
    pub fn back_up(&self, to: &Path) -> Result<(), StoreError> {
        let draft = file::draft(to)?;
        let name = std::path::absolute(draft.path()).map_err(StoreError::io(to))?;
        file::open_to_read(&self.path)?
            .execute("VACUUM INTO ?", [name.to_string_lossy()])
            .map_err(|cause| match StoreError::sqlite(&self.path, cause) {
                StoreError::Full { .. } => StoreError::Full {
                    path: to.to_owned(),
                },
                other => other,
            })?;
        file::install(draft, to)
    }
}

/// Makes a backup the store of `state_dir`, under a new id, since its next event ids may already
/// have been published for other events. It keeps its version until a daemon opens it.
///
/// Once the backup has been checked, `set_aside` is given the paths of the store that it replaces,
/// if any, and must move them away.
pub fn restore(
    backup: &Path,
    state_dir: &Path,
    new_id: StoreId,
    set_aside: impl FnOnce(&[&Path]) -> io::Result<()>,
) -> Result<(), StoreError> {
    let mut source = File::open(backup).map_err(StoreError::io(backup))?;
    file::check_header(backup)?;
    let lock = file::lock(state_dir)?;
    let path = file::path_in(state_dir);
    let mut draft = file::draft(&path)?;
    io::copy(&mut source, &mut draft).map_err(StoreError::io(&path))?;

    let failed = |cause| StoreError::sqlite(backup, cause);
    let db = Connection::open(draft.path()).map_err(failed)?;
    file::check_pages(&db, backup)?;
    let rename = "UPDATE meta SET ancestors = trim(ancestors || ' ' || store_id), store_id = ?";
    db.execute(rename, [new_id]).map_err(failed)?;
    db.close().map_err(|(_, cause)| failed(cause))?;

    // Root restores on behalf of the user that the daemon runs as.
    if rustix::process::geteuid().is_root() {
        let owner = lock.file.metadata().map_err(StoreError::io(state_dir))?;
        chown(draft.path(), Some(owner.uid()), Some(owner.gid())).map_err(StoreError::io(&path))?;
    }
    let old = [
        path.clone(),
        file::companion(&path, "-wal"),
        file::companion(&path, "-shm"),
    ];
    let present: Vec<&Path> = (old.iter().map(AsRef::as_ref))
        .filter(|path| fs::symlink_metadata(path).is_ok())
        .collect();
    set_aside(&present).map_err(StoreError::io(state_dir))?;
    file::install(draft, &path)
}
