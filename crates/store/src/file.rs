//! The store's file: its lock, permissions, version and settings.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use super::StoreError;
use super::lock::LockableFolder;
use super::migrations::{self, LATEST};
use crate::domain::StoreId;

/// "reid", held in SQLite's `application_id`.
const APPLICATION: u32 = 0x7265_6964;
/// Checking a larger file would hold up the start for seconds. Its damage shows when it is read.
const LARGEST_CHECKED: u64 = 512 << 20;

/// The store's name in the state folder.
pub const FILE_NAME: &str = "reidd.db";

pub fn path_in(dir: &Path) -> PathBuf {
    dir.join(FILE_NAME)
}

/// SQLite's write-ahead log (`-wal`) or its index (`-shm`).
pub fn companion(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub fn exists(path: &Path) -> Result<bool, StoreError> {
    path.try_exists().map_err(StoreError::io(path))
}

/// Makes the state folder if need be, and locks it until it is dropped or the process ends.
pub fn lock(dir: &Path) -> Result<LockableFolder, StoreError> {
    let open = || {
        fs::create_dir_all(dir.parent().unwrap_or(dir))?;
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        LockableFolder::open(dir)
    };
    let folder = open().map_err(StoreError::io(dir))?;
    match folder.file.try_lock() {
        Ok(()) => Ok(folder),
        Err(TryLockError::WouldBlock) => Err(StoreError::InUse {
            dir: dir.to_owned(),
        }),
        Err(TryLockError::Error(cause)) => Err(StoreError::io(dir)(cause)),
    }
}

/// A private, empty file that [`install`] can rename to `path`.
pub fn draft(path: &Path) -> Result<NamedTempFile, StoreError> {
    NamedTempFile::with_prefix_in(".reidd-", folder_of(path)).map_err(StoreError::io(path))
}

/// Puts a finished file in place, so that a crash leaves all of it or none.
pub fn install(draft: NamedTempFile, path: &Path) -> Result<(), StoreError> {
    let install = || {
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        File::open(folder_of(path))?.sync_all()
    };
    install().map_err(StoreError::io(path))
}

fn folder_of(path: &Path) -> &Path {
    (path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty()))
    .unwrap_or(Path::new("."))
}

pub fn create(path: &Path, id: StoreId) -> Result<(), StoreError> {
    if exists(&companion(path, "-wal"))? {
        let cause = "it is missing, but its write-ahead log is there".to_owned();
        return Err(StoreError::Damaged {
            path: path.to_owned(),
            cause,
        });
    }
    let draft = draft(path)?;
    let fill = || {
        let db = Connection::open(draft.path())?;
        db.execute_batch(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
             PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {LATEST};"
        ))?;
        db.execute_batch(include_str!("schema.sql"))?;
        db.execute("INSERT INTO meta (store_id) VALUES (?)", [id])
    };
    fill().map_err(|cause| StoreError::sqlite(path, cause))?;
    install(draft, path)
}

/// Checks the file's header before SQLite can change anything, and gives the file's size.
///
/// Closing a file drops every lock that its process holds on it, so this must not be called
/// while a connection to the file is open.
pub fn check_header(path: &Path) -> Result<u64, StoreError> {
    let mut header = Vec::new();
    let mut read = || {
        let file = File::open(path)?;
        (&file).take(100).read_to_end(&mut header)?;
        file.metadata()
    };
    let size = read().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => StoreError::Missing {
            path: path.to_owned(),
        },
        _ => StoreError::io(path)(cause),
    })?;
    let field = |at: usize| Some(u32::from_be_bytes(*header.get(at..)?.first_chunk()?));
    let format = field(60).filter(|_| field(68) == Some(APPLICATION));
    check_format(path, format.unwrap_or(0)).map(|()| size.len())
}

fn check_format(path: &Path, found: u32) -> Result<(), StoreError> {
    let path = path.to_owned();
    match found {
        1..=LATEST => Ok(()),
        0 => Err(StoreError::Damaged {
            path,
            cause: "it does not begin as a store does".to_owned(),
        }),
        _ => Err(StoreError::Newer {
            path,
            found,
            known: LATEST,
        }),
    }
}

pub fn check_pages(db: &Connection, path: &Path) -> Result<(), StoreError> {
    match db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)) {
        Ok(verdict) if verdict == "ok" => Ok(()),
        Ok(verdict) => Err(StoreError::Damaged {
            path: path.to_owned(),
            cause: verdict.replace('\n', " "),
        }),
        Err(cause) => Err(StoreError::sqlite(path, cause)),
    }
}

fn open(path: &Path, flags: OpenFlags) -> Result<Connection, StoreError> {
    let open = || {
        let db = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        db.busy_timeout(Duration::from_secs(2))?;
        db.set_prepared_statement_cache_capacity(48);
        // Temporary files would put personal data outside the state folder.
        db.execute_batch("PRAGMA temp_store = MEMORY")?;
        Ok((migrations::version(&db)?, db))
    };
    let (format, db) = open().map_err(|cause| StoreError::sqlite(path, cause))?;
    check_format(path, format).map(|()| db)
}

pub fn open_to_read(path: &Path) -> Result<Connection, StoreError> {
    open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

/// Opens a store that no one has open, without making its companion files.
pub fn open_at_rest(path: &Path) -> Result<Connection, StoreError> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let name = percent_encoding::percent_encode(bytes, percent_encoding::NON_ALPHANUMERIC);
    let uri = format!("file:{name}?immutable=1");
    Connection::open_with_flags(
        uri,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
    )
    .map_err(|cause| StoreError::sqlite(path, cause))
}

/// Opens the store for its one writer, and migrates it if it is older.
pub fn open_to_write(path: &Path) -> Result<Connection, StoreError> {
    let size = check_header(path)?;
    // Only a writer folds the write-ahead log into the file, so a reader goes first.
    let inspection = if exists(&companion(path, "-wal"))? {
        open_to_read(path)?
    } else {
        open_at_rest(path)?
    };
    if size <= LARGEST_CHECKED {
        check_pages(&inspection, path)?;
    }
    drop(inspection);
    // SQLite gives the companion files the same permissions.
    fs::set_permissions(path, Permissions::from_mode(0o600)).map_err(StoreError::io(path))?;
    let mut db = open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
         PRAGMA journal_size_limit = 16777216; PRAGMA wal_autocheckpoint = 2000;
         PRAGMA cache_size = -8000;",
    )
    .and_then(|()| migrations::run(&mut db))
    .map_err(|cause| StoreError::sqlite(path, cause))?;
    Ok(db)
}
