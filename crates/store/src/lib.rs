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
mod prune;
pub mod query;
mod reader;
mod spans;
mod still;
mod tags;
#[cfg(test)]
mod tests;
mod totals;

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reidd_core::{domain, identity, report};
use rusqlite::{Connection, OptionalExtension};

pub use self::backup::restore;
pub use self::commit::{
    Action, Audit, Commit, FileMark, KeptDescriptor, KeyMark, Thumbnail, Times,
};
pub use self::corrections::{CorrectionChange, Earlier, Party, Undoable};
pub use self::error::StoreError;
pub use self::file::{FILE_NAME, draft, install};
pub use self::learning::LearningChanges;
pub use self::lock::LockableFolder;
pub use self::prune::Limits;
pub use self::reader::{Lineage, Reader, StoredEvent};
pub use self::spans::OpenSpan;
pub use self::totals::Zones;
use crate::domain::{EventId, IdentityId, StoreId, TrackId, TrackKey};

/// The characters that a URI's authority cannot hold as they are.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// One of the matcher's records: a key and its value.
pub type Record = (Vec<u8>, Vec<u8>);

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

    /// The id of the last event, and the times of the last commit.
    pub fn progress(&self) -> Result<(EventId, Times), StoreError> {
        self.query(|db| {
            db.query_row("SELECT last_event, tick, skew FROM meta", [], |row| {
                let tick = row.get(1)?;
                Ok((
                    row.get(0)?,
                    Times {
                        now: tick,
                        tick,
                        skew: row.get(2)?,
                    },
                ))
            })
        })
    }

    /// Hands the matcher's records to `restore` one at a time, in order of key. Gives `None` if
    /// there are none.
    pub fn with_records<T>(
        &self,
        restore: impl FnOnce(&mut dyn Iterator<Item = Record>) -> T,
    ) -> Result<Option<T>, StoreError> {
        self.query(|db| reader::with_records(db, restore))
    }

    /// What an idempotency key led to, if it is known: a track, unless there was none or its
    /// identity was erased.
    pub fn key(&self, key: &[u8; 16]) -> Result<Option<Option<TrackKey>>, StoreError> {
        self.query(|db| {
            db.prepare_cached("SELECT track_key FROM keys WHERE key = ?")?
                .query_row([key], |row| row.get(0))
                .optional()
        })
    }

    /// The tracker's id of a decided track.
    pub fn track_id(&self, track: TrackKey) -> Result<Option<TrackId>, StoreError> {
        self.query(|db| {
            db.prepare_cached("SELECT track FROM tracks WHERE key = ?")?
                .query_row([track], |row| row.get(0))
                .optional()
        })
    }

    /// The identity that a track belongs to, once it is decided.
    pub fn identity_of(&self, track: TrackKey) -> Result<Option<IdentityId>, StoreError> {
        self.query(|db| history::identity_of(db, track))
    }

    /// The identity that `id` now is, if the store has any history of it.
    pub fn resolve(&self, id: IdentityId) -> Result<Option<IdentityId>, StoreError> {
        self.query(|db| ownership::resolve(db, id))
    }

    /// Bytes in the spool.
    pub fn spooled_bytes(&self) -> Result<u64, StoreError> {
        let sql = "SELECT coalesce(sum(length(message)), 0) FROM spool";
        self.query(|db| {
            db.query_row(sql, [], |row| row.get(0))
                .map(i64::unsigned_abs)
        })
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
