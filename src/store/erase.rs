//! Erasure: first from the tables, in the transaction that announces it, then from the bytes of
//! the files.
//!
//! `secure_delete` zeroes a deleted row and, in the bundled SQLite, the copies left as rows move
//! between pages. The write-ahead log still holds earlier versions of those pages until it is
//! emptied.

use rusqlite::{Connection, params};

use super::columns::{from_json, to_json};
use super::{Store, StoreError};
use crate::domain::{Event, EventId, EventKind, IdentityId};

pub fn erase(db: &Connection, identity: IdentityId) -> rusqlite::Result<()> {
    redact_events(db, identity)?;
    for sql in [
        "DELETE FROM thumbnails WHERE track_key IN (SELECT key FROM tracks WHERE identity = ?1)",
        "DELETE FROM descriptors WHERE track_key IN (SELECT key FROM tracks WHERE identity = ?1)",
        // The keys stay, so that a repeated upload does not bring the person back.
        "UPDATE keys SET track = NULL, track_key = NULL
         WHERE track_key IN (SELECT key FROM tracks WHERE identity = ?1)",
        "DELETE FROM tracks WHERE identity = ?1",
        "DELETE FROM identities WHERE id = ?1 OR successor = ?1",
    ] {
        db.execute(sql, [identity])?;
    }
    Ok(())
}

/// Redacts the events of the identity, of those merged into it, and of its tracks while they
/// were taken for someone else's.
fn redact_events(db: &Connection, identity: IdentityId) -> rusqlite::Result<()> {
    let mut select = db.prepare(
        "WITH names AS (SELECT id, first_event, last_event FROM identities WHERE id = ?1 OR successor = ?1)
         SELECT id, line FROM events
         WHERE id BETWEEN (SELECT min(first_event) FROM names) AND (SELECT max(last_event) FROM names)
           AND (subject IN (SELECT id FROM names)
                OR track_key IN (SELECT key FROM tracks WHERE identity = ?1))",
    )?;
    let events: Vec<(EventId, String)> = select
        .query_map([identity], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<Result<_, _>>()?;
    let mut update = db.prepare(
        "UPDATE events SET type = ?, subject = NULL, camera = NULL, track_key = NULL, line = ? WHERE id = ?",
    )?;
    for (id, line) in events {
        let mut event: Event = from_json(&line)?;
        event.occurrence.subject = None;
        event.occurrence.kind = EventKind::Redacted;
        update.execute(params![EventKind::Redacted.name(), to_json(&event)?, id])?;
    }
    Ok(())
}

impl Store {
    /// Moves the write-ahead log into the file and cuts it to nothing. Gives `false` if a reader
    /// is in the way, after waiting a moment for it.
    pub fn empty_write_ahead_log(&mut self) -> Result<bool, StoreError> {
        let busy =
            self.query(|db| db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)));
        busy.map(|busy: bool| !busy)
    }
}
