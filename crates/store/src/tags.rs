//! Tags. The matcher knows nothing of them: they are folded from events here, and added to the
//! events that follow.

use rusqlite::{Connection, params};

use crate::domain::{IdentityId, Occurrence, Tagging};

/// In order.
pub fn of(db: &Connection, identity: IdentityId) -> rusqlite::Result<Vec<String>> {
    db.prepare_cached("SELECT tag FROM tags WHERE identity = ? ORDER BY tag")?
        .query_map([identity], |row| row.get(0))?
        .collect()
}

pub fn change(db: &Connection, identity: IdentityId, tagging: &Tagging) -> rusqlite::Result<()> {
    let sql = match tagging.set {
        true => "INSERT OR IGNORE INTO tags VALUES (?, ?)",
        false => "DELETE FROM tags WHERE identity = ? AND tag = ?",
    };
    db.execute(sql, params![identity, tagging.tag]).map(drop)
}

pub fn hand_over(db: &Connection, from: IdentityId, into: IdentityId) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE OR REPLACE tags SET identity = ?2 WHERE identity = ?1")?
        .execute([from, into])
        .map(drop)
}

/// An event that has been folded, with the tags that its subject then has.
pub fn added_to(db: &Connection, mut event: Occurrence) -> rusqlite::Result<Occurrence> {
    if let (Some(subject), Some(tags)) = (event.subject, event.kind.tags_mut()) {
        *tags = of(db, subject)?;
    }
    Ok(event)
}
