//! Erasure: first from the tables, in the transaction that announces it, then from the bytes of
//! the files.
//!
//! `secure_delete` zeroes a deleted row, but that is not enough. The write-ahead log holds earlier
//! versions of its page, and SQLite leaves stale copies in the unused part of a page when it moves
//! rows between pages. So [`Store::scrub`] writes the pages afresh and empties the log.

use rusqlite::{Connection, params};

use super::columns::{from_json, to_json};
use super::{Store, StoreError};
use crate::domain::{Event, EventId, EventKind, IdentityId};

/// Rewriting a whole store takes as much memory as it has bytes, and holds up commits meanwhile.
const LARGEST_REWRITTEN: i64 = 64 << 20;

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
    db.execute_batch("UPDATE meta SET unscrubbed = 1")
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
    /// Clears what erasures left in the files, if anything. Gives `false` if a long read, such as a
    /// backup, is in the way; call it again later.
    ///
    /// A large store has only its embeddings and thumbnails rewritten, so the cost is bounded by
    /// the size of the gallery.
    pub fn scrub(&mut self) -> Result<bool, StoreError> {
        let sql = "SELECT unscrubbed, (page_count - freelist_count) * page_size
                   FROM meta, pragma_page_count, pragma_freelist_count, pragma_page_size";
        let (unscrubbed, bytes): (bool, i64) = self.query(|db| {
            db.prepare_cached(sql)?
                .query_row([], |row| Ok((row.get(0)?, row.get(1)?)))
        })?;
        if !unscrubbed {
            return Ok(true);
        }
        if !self.empty_write_ahead_log()? {
            return Ok(false);
        }
        if bytes <= LARGEST_REWRITTEN {
            self.query(|db| db.execute_batch("VACUUM"))?;
        } else {
            self.rewrite_pictures_and_embeddings()?;
        }
        let emptied = self.empty_write_ahead_log()?;
        if emptied {
            self.write(|db| db.execute_batch("UPDATE meta SET unscrubbed = 0"))?;
        }
        Ok(emptied)
    }

    pub(super) fn rewrite_pictures_and_embeddings(&mut self) -> Result<(), StoreError> {
        self.write(|db| {
            ["records", "thumbnails"].iter().try_for_each(|table| {
                db.execute_batch(&format!(
                    "CREATE TABLE copy AS SELECT * FROM {table}; DELETE FROM {table};
                     INSERT INTO {table} SELECT * FROM copy; DROP TABLE copy;"
                ))
            })
        })
    }

    /// Moves the write-ahead log into the file and cuts it to nothing. Gives `false` if a reader
    /// is in the way, after waiting a moment for it.
    pub fn empty_write_ahead_log(&mut self) -> Result<bool, StoreError> {
        let busy =
            self.query(|db| db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)));
        busy.map(|busy: bool| !busy)
    }
}
