//! The corrections that can still be undone. A row is written and deleted in the transactions that
//! make its correction and undo it.

use rusqlite::{Connection, OptionalExtension, params};

use super::columns::{from_json, to_json};
use crate::domain::{EventId, IdentityId};
use crate::engine::{CorrectionChange, Placing, Undoable};

pub fn write(db: &Connection, change: &CorrectionChange) -> rusqlite::Result<()> {
    match change {
        CorrectionChange::Made(made) => {
            let (source, earlier) = (made.earlier.source.snapshot.id, to_json(&made.earlier)?);
            db.execute(
                "INSERT INTO corrections VALUES (?, ?, ?, ?, ?)",
                params![made.event, made.time, made.identity, source, earlier],
            )?;
        }
        CorrectionChange::Undone(event, tracks) => {
            db.execute("DELETE FROM corrections WHERE event = ?", [event])?;
            for track in tracks {
                restore(db, track)?;
            }
        }
    }
    Ok(())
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

pub fn placings(db: &Connection, identity: IdentityId) -> rusqlite::Result<Vec<Placing>> {
    let sql = "SELECT key, probability, event, placed FROM tracks
               WHERE identity = ? ORDER BY first, key";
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
}

pub fn announced_by(db: &Connection, event: EventId) -> rusqlite::Result<Option<Undoable>> {
    let sql = "SELECT time, identity, earlier FROM corrections WHERE event = ?";
    db.query_row(sql, [event], |row| {
        Ok(Undoable {
            event,
            time: row.get(0)?,
            identity: row.get(1)?,
            earlier: from_json(row.get_ref(2)?.as_str()?)?,
        })
    })
    .optional()
}

pub fn later_than(db: &Connection, made: &Undoable) -> rusqlite::Result<Option<EventId>> {
    let sql = "SELECT max(event) FROM corrections
               WHERE event > ?1 AND (identity IN (?2, ?3) OR source IN (?2, ?3))";
    let values = params![made.event, made.identity, made.earlier.source.snapshot.id];
    db.query_row(sql, values, |row| row.get(0))
}
