//! The times of open tracks. No event gives them, so they come with the commits of the crops.

use rusqlite::{Connection, OptionalExtension, params};

use crate::domain::{CameraId, IdentityId};
use crate::engine::OpenSpan;

/// A track's `last` is written once it has moved this far, so that most crops change no more pages.
const STEP_MILLIS: i64 = 1000;

/// Brings a track up to date, and its identity with it. An undecided track has no row yet.
pub fn write(db: &Connection, span: &OpenSpan) -> rusqlite::Result<()> {
    let changed: Option<(IdentityId, CameraId)> = db
        .prepare_cached(
            "UPDATE tracks SET first = ?2, last = ?3, still_at = ?5
             WHERE key = ?1 AND (first != ?2 OR last <= ?3 - ?4 OR (still_at IS NULL) != (?5 IS NULL))
             RETURNING identity, camera",
        )?
        .query_row(
            params![span.track_key, span.first, span.last, STEP_MILLIS, span.still_at],
            |row| row.try_into(),
        )
        .optional()?;
    if let Some((identity, camera)) = changed {
        db.prepare_cached(
            "UPDATE identities SET last_seen = ?2, last_camera = ?3 WHERE id = ?1 AND last_seen < ?2",
        )?
        .execute(params![identity, span.last, camera])?;
    }
    Ok(())
}
