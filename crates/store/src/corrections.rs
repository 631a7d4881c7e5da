//! What it takes to undo a correction: how its two identities stood, and the tracks that moved.
//!
//! A correction is known by the id of the event that announced it. Its row is written and deleted in
//! the transactions that make it and undo it.

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::columns::{from_json, to_json};
use super::{Store, StoreError, ownership, tags};
use crate::domain::{EventId, IdentityId, Timestamp, TrackKey};
use crate::identity::Snapshot;

/// A correction that has not been undone.
#[derive(Debug, Clone)]
pub struct Undoable {
    pub event: EventId,
    pub time: Timestamp,
    /// The identity that took the tracks.
    pub identity: IdentityId,
    pub earlier: Earlier,
}

/// How things stood before a correction. Its JSON is part of the store's format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Earlier {
    /// The identity that the tracks left.
    pub source: Party,
    /// The one that took them, unless the correction made it.
    pub target: Option<Party>,
    /// Whether the source then ceased to be.
    pub merged: bool,
    /// Oldest first.
    pub tracks: Vec<Placing>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Party {
    pub snapshot: Snapshot,
    pub tags: Vec<String>,
    /// The ids that led to it.
    pub merged_ids: Vec<IdentityId>,
}

/// What a track's row said of how it came to its identity.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Placing {
    pub key: TrackKey,
    pub probability: f64,
    event: EventId,
    placed: bool,
}

/// A commit's change to the corrections, which follows its events.
pub enum CorrectionChange {
    Made(Undoable),
    /// With the tracks that went back.
    Undone(EventId, Vec<Placing>),
}

impl CorrectionChange {
    pub(super) fn write(&self, db: &Connection) -> rusqlite::Result<()> {
        match self {
            Self::Made(made) => {
                let (source, earlier) = (made.earlier.source.snapshot.id, to_json(&made.earlier)?);
                db.execute(
                    "INSERT INTO corrections VALUES (?, ?, ?, ?, ?)",
                    params![made.event, made.time, made.identity, source, earlier],
                )?;
            }
            Self::Undone(event, tracks) => {
                db.execute("DELETE FROM corrections WHERE event = ?", [event])?;
                for track in tracks {
                    restore(db, track)?;
                }
            }
        }
        Ok(())
    }
}

/// A track shows its earlier decision again, unless an erasure has since redacted that.
fn restore(db: &Connection, track: &Placing) -> rusqlite::Result<()> {
    db.prepare_cached(
        "UPDATE tracks SET probability = ?2, placed = ?3,
             event = iif((SELECT type FROM events WHERE id = ?4) = 'reidd.redacted', event, ?4)
         WHERE key = ?1",
    )?
    .execute(params![
        track.key,
        track.probability,
        track.placed,
        track.event
    ])
    .map(drop)
}

impl Store {
    /// An identity's side of a correction that is about to be made.
    pub fn party(&self, snapshot: Snapshot) -> Result<Party, StoreError> {
        self.query(|db| {
            Ok(Party {
                tags: tags::of(db, snapshot.id)?,
                merged_ids: ownership::merged_ids(db, snapshot.id)?,
                snapshot,
            })
        })
    }

    /// An identity's tracks, in order of their start.
    pub fn placings(&self, identity: IdentityId) -> Result<Vec<Placing>, StoreError> {
        let sql = "SELECT key, probability, event, placed FROM tracks
                   WHERE identity = ? ORDER BY first, key";
        self.query(|db| {
            db.prepare(sql)?
                .query_map([identity], |row| {
                    Ok(Placing {
                        key: row.get(0)?,
                        probability: row.get(1)?,
                        event: row.get(2)?,
                        placed: row.get(3)?,
                    })
                })?
                .collect()
        })
    }

    pub fn correction(&self, event: EventId) -> Result<Option<Undoable>, StoreError> {
        let sql = "SELECT time, identity, earlier FROM corrections WHERE event = ?";
        self.query(|db| {
            db.query_row(sql, [event], |row| {
                Ok(Undoable {
                    event,
                    time: row.get(0)?,
                    identity: row.get(1)?,
                    earlier: from_json(row.get_ref(2)?.as_str()?)?,
                })
            })
            .optional()
        })
    }

    /// The latest correction after this one that concerns either of its identities.
    pub fn later_correction(&self, made: &Undoable) -> Result<Option<EventId>, StoreError> {
        let sql = "SELECT max(event) FROM corrections
                   WHERE event > ?1 AND (identity IN (?2, ?3) OR source IN (?2, ?3))";
        let values = params![made.event, made.identity, made.earlier.source.snapshot.id];
        self.query(|db| db.query_row(sql, values, |row| row.get(0)))
    }

    /// Whether another identity has been merged into this one since an event.
    pub fn has_absorbed(&self, identity: IdentityId, since: EventId) -> Result<bool, StoreError> {
        let sql = "SELECT 1 FROM identities WHERE successor = ? AND last_event > ?";
        self.query(|db| db.prepare(sql)?.exists(params![identity, since]))
    }
}
