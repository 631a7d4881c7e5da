//! What follows an expiry. The identity is added to the totals at the next pass of retention, and
//! its embeddings and thumbnails go once `history.keep` has run out. Until both are done, its rows
//! in `identities` and `tracks` stay, even if its events do not.

use std::time::Duration;

use rusqlite::{Connection, params};

use super::personal::{self, Until};
use super::totals::{self, Zones};
use crate::domain::{EventId, IdentityId, Skew, SteadyTime};

/// The most identities that one pass adds to the totals, or deletes the history of. Each takes a
/// few dozen statements.
pub const A_PASS: usize = 250;

/// Notes an expiry. A thumbnail outlasts it only beside its track's embedding.
pub fn add(db: &Connection, event: EventId, identity: IdentityId) -> rusqlite::Result<()> {
    db.prepare_cached("INSERT INTO departed VALUES (?, ?, NULL)")?
        .execute(params![event, identity])?;
    db.prepare_cached(
        "DELETE FROM thumbnails WHERE track_key IN (SELECT key FROM tracks WHERE identity = ?
             AND NOT EXISTS (SELECT 1 FROM embeddings WHERE track_key = key))",
    )?
    .execute([identity])
    .map(drop)
}

/// Adds the expired identities that are not yet counted to the totals, and returns their number.
pub fn count(
    db: &Connection,
    zones: &Zones,
    now: SteadyTime,
    skew: Skew,
) -> rusqlite::Result<usize> {
    let waiting: Vec<(EventId, IdentityId)> = db
        .prepare_cached(
            "SELECT event, identity FROM departed WHERE expired IS NULL ORDER BY event LIMIT ?",
        )?
        .query_map([A_PASS as i64], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    for &(event, identity) in &waiting {
        if let Some(visit) = totals::visit(db, identity, zones)? {
            totals::add(db, identity, &visit)?;
        }
        personal::expire(db, identity, Until::Counted)?;
        db.prepare_cached(
            "UPDATE departed SET expired =
                 max(0, min(?2, coalesce((SELECT ended + ?3 FROM identities WHERE id = identity), 0)))
             WHERE event = ?1",
        )?
        .execute(params![event, now, skew.millis])?;
    }
    Ok(waiting.len())
}

/// Deletes the history of identities that expired more than `keep` ago, and returns their number.
pub fn delete_history(
    db: &Connection,
    keep: Option<Duration>,
    now: SteadyTime,
) -> rusqlite::Result<usize> {
    let latest = keep.map_or(SteadyTime::MAX, |keep| now - keep);
    let mut oldest =
        db.prepare_cached("SELECT identity, expired <= ? FROM departed ORDER BY event LIMIT ?")?;
    let mut rows = oldest.query(params![latest, A_PASS as i64])?;
    let mut due = Vec::<IdentityId>::new();
    while let Some(row) = rows.next()?
        && row.get::<_, Option<bool>>(1)? == Some(true)
    {
        due.push(row.get(0)?);
    }
    drop(rows);
    for &identity in &due {
        personal::expire(db, identity, Until::HistoryEnds)?;
    }
    Ok(due.len())
}
