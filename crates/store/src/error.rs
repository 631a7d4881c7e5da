//! Why the store cannot be opened, read or written.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another reidd is using the state in {}: stop it, or give this one its own state_dir", dir.display())]
    InUse { dir: PathBuf },
    #[error("there is no store at {}: reidd has not run with this state_dir", path.display())]
    Missing { path: PathBuf },
    #[error(
        "the store {} is damaged ({cause}) and was left as it is: use `reidd restore`, or move \
         the state and events folders aside to start empty",
        path.display()
    )]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "the store {} is from a newer reidd (format {found}; this one reads up to {known}) and was \
         left as it is: upgrade reidd",
        path.display()
    )]
    Newer {
        path: PathBuf,
        found: u32,
        known: u32,
    },
    #[error("the disk that holds {} is full: free some space", path.display())]
    Full { path: PathBuf },
    #[error("cannot use the store {}: {cause}; check the disk and its free space", path.display())]
    Sqlite {
        path: PathBuf,
        cause: rusqlite::Error,
    },
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl StoreError {
    pub(super) fn sqlite(path: &Path, cause: rusqlite::Error) -> Self {
        let path = path.to_owned();
        match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged {
                path,
                cause: cause.to_string(),
            },
            Some(ErrorCode::DiskFull) => Self::Full { path },
            _ => Self::Sqlite { path, cause },
        }
    }

    pub(super) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io {
            path: path.to_owned(),
            cause,
        }
    }
}
