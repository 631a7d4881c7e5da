//! Reading a store, whether or not a daemon is writing to it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use reidd_vision::model::Calibration;
use rusqlite::{Connection, OptionalExtension, params};

use super::columns::from_json;
use super::{StoreError, file};
use crate::domain::{CameraId, EventId, StoreId};
use crate::engine::{FileMark, KeptDescriptor, PositionKey};
use crate::identity::{Matcher, RestoreError, Settings};

const IDLE_CONNECTIONS: usize = 4;

/// Read-only access. Clones share a few connections. Every call blocks, and never on the writer.
#[derive(Clone)]
pub struct Reader {
    pub(super) path: Arc<Path>,
    idle: Arc<Mutex<Vec<Connection>>>,
}

/// An event as it is published.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredEvent {
    pub id: EventId,
    /// Its `type`.
    pub kind: String,
    /// Its JSON, with no line end.
    pub line: String,
}

/// A store's id, its ancestors, and the range of event ids that it holds.
#[derive(Debug, Clone)]
pub struct Lineage {
    pub id: StoreId,
    /// The stores that it was restored from. Their events keep their `source`.
    pub ancestors: Vec<StoreId>,
    /// The oldest event kept, or the next one to come if none is.
    pub first_event: EventId,
    pub last_event: EventId,
}

impl Reader {
    pub(super) fn at(path: PathBuf) -> Self {
        Self {
            path: path.into(),
            idle: Arc::default(),
        }
    }

    /// Opens the store in a state folder, from a process that is not its daemon.
    ///
    /// It is not migrated, so it may be of any earlier version. The methods in this file and
    /// [`Self::back_up`] read every version; those in `query` only the latest.
    pub fn open(state_dir: &Path) -> Result<Self, StoreError> {
        let path = file::path_in(state_dir);
        file::check_header(&path)?;
        Ok(Self::at(path))
    }

    /// Like [`Self::open`], for a brief look from one thread. It checks every page, and leaves no
    /// file behind in the folder of a stopped daemon.
    pub fn inspect(state_dir: &Path) -> Result<Self, StoreError> {
        let reader = Self::open(state_dir)?;
        let db = match file::exists(&file::companion(&reader.path, "-wal"))? {
            true => file::open_to_read(&reader.path)?,
            false => file::open_at_rest(&reader.path)?,
        };
        file::check_pages(&db, &reader.path)?;
        reader.idle().push(db);
        Ok(reader)
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs queries that all see the store as it was at one moment.
    pub fn read<T>(
        &self,
        queries: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let idle = self.idle().pop();
        let mut db = idle.map_or_else(|| file::open_to_read(&self.path), Ok)?;
        let result = db.transaction().and_then(|snapshot| queries(&snapshot));
        let mut idle = self.idle();
        if idle.len() < IDLE_CONNECTIONS {
            idle.push(db);
        }
        result.map_err(|cause| StoreError::sqlite(&self.path, cause))
    }

    /// The matcher that wrote the store's records.
    pub fn matcher(
        &self,
        settings: Settings,
        calibration: &Calibration,
    ) -> Result<Result<Matcher, RestoreError>, StoreError> {
        self.read(|db| matcher(db, settings, calibration))
    }

    /// Closes the idle connections, so that the writer can close last and tidy its files.
    pub fn close(&self) {
        self.idle().clear();
    }

    pub fn lineage(&self) -> Result<Lineage, StoreError> {
        self.read(|db| {
            let sql = "SELECT store_id, ancestors, coalesce((SELECT min(id) FROM events), last_event + 1), last_event FROM meta";
            db.prepare_cached(sql)?.query_row([], |row| {
                let ancestors: String = row.get(1)?;
                Ok(Lineage {
                    id: row.get(0)?,
                    ancestors: ancestors.split(' ').filter_map(|id| id.parse().ok()).collect(),
                    first_event: row.get(2)?,
                    last_event: row.get(3)?,
                })
            })
        })
    }

    /// The kept events that follow `after`, oldest first.
    pub fn events_after(
        &self,
        after: EventId,
        limit: usize,
    ) -> Result<Vec<StoredEvent>, StoreError> {
        self.read(|db| {
            db.prepare_cached("SELECT id, type, line FROM events WHERE id > ? ORDER BY id LIMIT ?")?
                .query_map(params![after, limit as i64], |row| {
                    Ok(StoredEvent {
                        id: row.get(0)?,
                        kind: row.get(1)?,
                        line: row.get(2)?,
                    })
                })?
                .collect()
        })
    }

    /// The checksum of the model that the gallery was built with.
    pub fn model_checksum(&self) -> Result<Option<String>, StoreError> {
        self.read(model_checksum)
    }

    /// The file of the model that the gallery was built with.
    pub fn model(&self) -> Result<Option<Vec<u8>>, StoreError> {
        self.read(|db| {
            db.query_row("SELECT bytes FROM model", [], |row| row.get(0))
                .optional()
        })
    }

    /// The kept descriptors, in order of capture.
    pub fn kept_descriptors(&self) -> Result<Vec<KeptDescriptor>, StoreError> {
        let mut kept = self.read(|db| {
            db.prepare(
                "SELECT camera, track_key, time, quality, bytes FROM descriptors ORDER BY id",
            )?
            .query_map([], |row| {
                Ok(KeptDescriptor {
                    camera: row.get(0)?,
                    track_key: row.get(1)?,
                    time: row.get(2)?,
                    quality: from_json(&row.get::<_, String>(3)?)?,
                    bytes: row.get(4)?,
                })
            })?
            .collect::<Result<Vec<_>, _>>()
        })?;
        kept.sort_by_key(|descriptor| descriptor.time);
        Ok(kept)
    }

    /// What a feed or sink last saved under this key.
    pub fn position(&self, key: &PositionKey) -> Result<Option<String>, StoreError> {
        self.read(|db| {
            db.prepare_cached("SELECT value FROM positions WHERE name = ?")?
                .query_row([key.to_string()], |row| row.get(0))
                .optional()
        })
    }

    /// The subject of each zone that this edge has ever published to.
    pub fn published_subjects(&self) -> Result<Vec<String>, StoreError> {
        let prefix = PositionKey::Edge {
            subject: String::new(),
        }
        .to_string();
        let sql = "SELECT substr(name, length(?1) + 1) FROM positions WHERE name GLOB ?1 || '*'";
        self.read(|db| {
            db.prepare_cached(sql)?
                .query_map([&prefix], |row| row.get(0))?
                .collect()
        })
    }

    /// The files that a camera's folder feed has read since its horizon, in the order read.
    pub fn file_marks(&self, camera: &CameraId) -> Result<Vec<FileMark>, StoreError> {
        self.read(|db| {
            db.prepare_cached(
                "SELECT stamp, name, version, content FROM files WHERE camera = ? ORDER BY id",
            )?
            .query_map([camera], |row| {
                Ok(FileMark {
                    stamp: row.get(0)?,
                    name: row.get(1)?,
                    version: row.get(2)?,
                    content: row.get(3)?,
                })
            })?
            .collect()
        })
    }

    /// The number of the latest message ever spooled, or 0.
    pub fn last_spooled(&self) -> Result<i64, StoreError> {
        let sql = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'spool'";
        self.read(|db| db.prepare_cached(sql)?.query_row([], |row| row.get(0)))
    }

    /// The oldest spooled messages, with their numbers. A store never uses a number twice.
    pub fn spooled(&self, limit: usize) -> Result<Vec<(i64, Vec<u8>)>, StoreError> {
        self.read(|db| {
            db.prepare_cached("SELECT id, message FROM spool ORDER BY id LIMIT ?")?
                .query_map([limit as i64], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect()
        })
    }
}

pub(super) fn model_checksum(db: &Connection) -> rusqlite::Result<Option<String>> {
    db.query_row("SELECT checksum FROM model", [], |row| row.get(0))
        .optional()
}

/// The records are read one at a time, so that they are never all in memory.
pub(super) fn matcher(
    db: &Connection,
    settings: Settings,
    calibration: &Calibration,
) -> rusqlite::Result<Result<Matcher, RestoreError>> {
    let mut statement = db.prepare("SELECT key, value FROM records ORDER BY key")?;
    let mut failure = Ok(());
    let records = statement
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .map_while(|record| record.map_err(|cause| failure = Err(cause)).ok());
    let restored = Matcher::restore(settings, calibration, records);
    failure.map(|()| restored)
}
