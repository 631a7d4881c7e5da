//! A cut track. The switch is noticed late, so some of what was kept under the old key shows the
//! next person, and must be exported and erased with them.

use rusqlite::{Connection, params};

use crate::domain::{Timestamp, TrackKey};

/// Crops of one track are much alike, so more would teach little.
pub const DESCRIPTORS_PER_TRACK: i64 = 8;

/// Gives `next` the thumbnail and the descriptors of `track` that are dated after `last`.
pub fn hand_over(
    db: &Connection,
    track: TrackKey,
    last: Timestamp,
    next: TrackKey,
) -> rusqlite::Result<()> {
    // Of two thumbnails the earlier stays, unless it alone is flagged.
    db.prepare_cached(
        "INSERT INTO thumbnails
         SELECT ?3, flagged, jpeg, time FROM thumbnails WHERE track_key = ?1 AND time > ?2
         ON CONFLICT DO UPDATE
             SET flagged = excluded.flagged, jpeg = excluded.jpeg, time = excluded.time
             WHERE (excluded.flagged, excluded.time) < (flagged, time)",
    )?
    .execute(params![track, last, next])?;
    db.prepare_cached("DELETE FROM thumbnails WHERE track_key = ? AND time > ?")?
        .execute(params![track, last])?;

    db.prepare_cached("UPDATE descriptors SET track_key = ?3 WHERE track_key = ?1 AND time > ?2")?
        .execute(params![track, last, next])?;
    db.prepare_cached(
        "DELETE FROM descriptors WHERE id IN
             (SELECT id FROM descriptors WHERE track_key = ? ORDER BY id LIMIT -1 OFFSET ?)",
    )?
    .execute(params![next, DESCRIPTORS_PER_TRACK])
    .map(drop)
}
