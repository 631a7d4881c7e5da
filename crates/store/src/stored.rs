//! What the engine reads. It uses the writer's connection, so it sees each commit at once.

use reidd_core::learning::{KeptTrack, TrackMeans};
use reidd_core::presence::Saved;
use reidd_vision::model::Calibration;
use rusqlite::{Connection, OptionalExtension, params};

use super::{Store, corrections, embeddings, learning, ownership, presence, reader, revival, tags};
use crate::domain::{EventId, IdentityId, Skew, TrackKey};
use crate::engine::{
    KeyMark, PastPage, Placing, ReadError, Stored, StoredLearning, StoredTrack, Times, Undoable,
};
use crate::identity::{Among, DepartedTrack, Matcher, PastTrack, RestoreError, Settings};

impl Store {
    fn read<T>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, ReadError> {
        self.query(query).map_err(|failure| ReadError {
            cause: failure.to_string(),
        })
    }
}

impl Stored for Store {
    fn times(&self) -> Result<Times, ReadError> {
        let sql = "SELECT tick, skew FROM meta";
        let (tick, millis) = self.read(|db| db.query_row(sql, [], |row| row.try_into()))?;
        Ok(Times {
            now: tick,
            tick,
            skew: Skew { millis },
        })
    }

    fn last_event(&self) -> Result<EventId, ReadError> {
        self.read(|db| db.query_row("SELECT last_event FROM meta", [], |row| row.get(0)))
    }

    fn model_checksum(&self) -> Result<Option<String>, ReadError> {
        self.read(reader::model_checksum)
    }

    fn matcher(
        &self,
        settings: Settings,
        calibration: &Calibration,
    ) -> Result<Result<Matcher, RestoreError>, ReadError> {
        self.read(|db| reader::matcher(db, settings, calibration))
    }

    fn presence(&self) -> Result<Saved, ReadError> {
        self.read(presence::read)
    }

    fn spooled_bytes(&self) -> Result<u64, ReadError> {
        let sql = "SELECT coalesce(sum(length(message)), 0) FROM spool";
        self.read(|db| {
            db.query_row(sql, [], |row| row.get(0))
                .map(i64::unsigned_abs)
        })
    }

    fn key_mark(&self, digest: &[u8; 16]) -> Result<Option<KeyMark>, ReadError> {
        self.read(|db| {
            db.prepare_cached("SELECT expires, track_key FROM keys WHERE key = ?")?
                .query_row([digest], |row| {
                    Ok(KeyMark {
                        expires: row.get(0)?,
                        track: row.get(1)?,
                    })
                })
                .optional()
        })
    }

    fn track(&self, key: TrackKey) -> Result<Option<StoredTrack>, ReadError> {
        self.read(|db| {
            db.prepare_cached("SELECT identity, camera, track, last FROM tracks WHERE key = ?")?
                .query_row([key], |row| {
                    Ok(StoredTrack {
                        identity: row.get(0)?,
                        camera: row.get(1)?,
                        id: row.get(2)?,
                        last: row.get(3)?,
                    })
                })
                .optional()
        })
    }

    fn resolve(&self, id: IdentityId) -> Result<Option<IdentityId>, ReadError> {
        self.read(|db| ownership::resolve(db, id))
    }

    fn merged_ids(&self, identity: IdentityId) -> Result<Vec<IdentityId>, ReadError> {
        self.read(|db| ownership::merged_ids(db, identity))
    }

    fn has_absorbed(&self, identity: IdentityId, since: EventId) -> Result<bool, ReadError> {
        let sql = "SELECT 1 FROM identities WHERE successor = ? AND last_event > ?";
        self.read(|db| db.prepare(sql)?.exists(params![identity, since]))
    }

    fn tags(&self, identity: IdentityId) -> Result<Vec<String>, ReadError> {
        self.read(|db| tags::of(db, identity))
    }

    fn placings(&self, identity: IdentityId) -> Result<Vec<Placing>, ReadError> {
        self.read(|db| corrections::placings(db, identity))
    }

    fn correction(&self, event: EventId) -> Result<Option<Undoable>, ReadError> {
        self.read(|db| corrections::announced_by(db, event))
    }

    fn later_correction(&self, made: &Undoable) -> Result<Option<EventId>, ReadError> {
        self.read(|db| corrections::later_than(db, made))
    }

    fn departed_tracks(&self) -> Result<Vec<DepartedTrack>, ReadError> {
        self.read(revival::departed_tracks)
    }

    fn past_track(&self, key: TrackKey) -> Result<Option<PastTrack>, ReadError> {
        self.read(|db| embeddings::of_track(db, key))
    }

    fn past_tracks(&self, after: TrackKey, among: &Among) -> Result<PastPage, ReadError> {
        self.read(|db| embeddings::page(db, after, among))
    }

    fn learning(&self) -> Result<StoredLearning, ReadError> {
        self.read(learning::read)
    }

    fn track_means(&self, key: TrackKey) -> Result<Option<TrackMeans>, ReadError> {
        self.read(|db| learning::track_means(db, key))
    }

    fn kept_tracks(&self, most: usize) -> Result<Vec<KeptTrack>, ReadError> {
        self.read(|db| learning::kept_tracks(db, most))
    }
}
