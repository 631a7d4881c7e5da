//! The state on disk: one SQLite file, which is the authority for everything that reidd has
//! acknowledged or published. `schema.sql` describes it.
//!
//! There is one [`Store`], which holds a lock on the state folder and makes every write, and any
//! number of [`Reader`]s, in any process. Every call blocks. A commit costs one `fsync`.

mod backup;
mod columns;
mod commit;
mod corrections;
mod cut;
mod departed;
mod embeddings;
mod erase;
mod error;
mod file;
mod history;
mod learning;
mod lock;
mod migrations;
mod ownership;
mod personal;
mod place_totals;
mod presence;
mod prune;
pub mod query;
mod reader;
mod revival;
mod spans;
mod still;
mod stored;
mod tags;
#[cfg(test)]
mod tests;
mod totals;

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reidd_core::{domain, engine, identity, report};
use rusqlite::Connection;

pub use self::backup::restore;
pub use self::error::StoreError;
pub use self::file::{FILE_NAME, draft, install};
pub use self::lock::LockableFolder;
pub use self::prune::Limits;
pub use self::reader::{Lineage, Reader, StoredEvent};
pub use self::totals::Zones;
use crate::domain::StoreId;

/// The characters that a URI's authority cannot hold as they are.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// The one writer.
pub struct Store {
    db: Connection,
    path: PathBuf,
    id: StoreId,
    source: String,
    /// Dropped after the connection, so that the next daemon finds the files closed.
    _lock: LockableFolder,
}

impl Store {
    /// Opens the store in `dir`, or makes one with the id `new_id` if there is none. An older store
    /// is migrated. One that is damaged, newer or in use is refused and left as it is.
    pub fn open(dir: &Path, site: &str, new_id: StoreId) -> Result<Self, StoreError> {
        let lock = file::lock(dir)?;
        let path = file::path_in(dir);
        if !file::exists(&path)? {
            file::create(&path, new_id)?;
        }
        let db = file::open_to_write(&path)?;
        let id = (db.query_row("SELECT store_id FROM meta", [], |row| row.get(0)))
            .map_err(|cause| StoreError::sqlite(&path, cause))?;
        let source = format!("reidd://{}/{id}", utf8_percent_encode(site, RESERVED));
        Ok(Self {
            db,
            path,
            id,
            source,
            _lock: lock,
        })
    }

    pub fn id(&self) -> StoreId {
        self.id
    }

    pub fn reader(&self) -> Reader {
        Reader::at(self.path.clone())
    }

    fn query<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        read(&self.db).map_err(|cause| StoreError::sqlite(&self.path, cause))
    }

    /// Runs one transaction, which is rolled back if any part of it fails.
    fn write<T>(
        &mut self,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let run = |db: &mut Connection| {
            let transaction = db.transaction()?;
            let result = change(&transaction)?;
            transaction.commit().map(|()| result)
        };
        run(&mut self.db).map_err(|cause| StoreError::sqlite(&self.path, cause))
    }

    /// Deletes spooled messages up to this one, and gives their bytes.
    pub fn unspool(&mut self, through: i64) -> Result<u64, StoreError> {
        self.write(|db| {
            db.prepare_cached("DELETE FROM spool WHERE id <= ? RETURNING length(message)")?
                .query_map([through], |row| row.get(0).map(i64::unsigned_abs))?
                .sum()
        })
    }

    /// Tests whether there is room to commit again, by writing a quarter of a megabyte.
    pub fn probe(&mut self) -> Result<(), StoreError> {
        // A checkpoint lets the write-ahead log be reused from its start. It needs room too.
        let _ = self.db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        self.write(|db| {
            db.execute_batch(
                "INSERT OR REPLACE INTO positions VALUES ('probe', hex(randomblob(131072)))",
            )
        })?;
        self.write(|db| db.execute_batch("DELETE FROM positions WHERE name = 'probe'"))
    }
}
