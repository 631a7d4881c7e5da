//! Finds the identities that have never moved. It goes by their tracks as they are now, so it
//! follows merges, corrections and erasures with no state of its own.

use std::time::Duration;

use reidd_core::report::{StillObject, StillTrack, still_objects};
use rusqlite::{Connection, params};

use super::{Reader, StoreError};
use crate::domain::IdentityId;

/// A look for still objects reads the identities of at most this many tracks, the latest first.
const MAX_TRACKS: i64 = 1024;

/// What an identity is on each of its cameras, if it is not a visitor. Otherwise it is empty.
pub fn objects_of(db: &Connection, identity: IdentityId) -> rusqlite::Result<Vec<StillObject>> {
    let mut statement = db.prepare_cached(
        "SELECT camera, first, last, still_at FROM tracks WHERE identity = ? ORDER BY key",
    )?;
    let (mut rows, mut tracks) = (statement.query([identity])?, Vec::new());
    while let Some(row) = rows.next()? {
        let Some(place) = row.get(3)? else {
            return Ok(Vec::new());
        };
        tracks.push(StillTrack {
            camera: row.get(0)?,
            first: row.get(1)?,
            last: row.get(2)?,
            place,
        });
    }
    Ok(still_objects(&tracks))
}

impl Reader {
    /// The still objects seen within so long of the matcher's time, the latest first.
    pub fn still_objects(&self, within: Duration) -> Result<Vec<StillObject>, StoreError> {
        self.read(|db| {
            let mut recent = db.prepare_cached(
                "SELECT DISTINCT identity FROM (
                     SELECT identity FROM tracks
                     WHERE still_at IS NOT NULL AND last > first
                         AND last >= (SELECT tick - skew FROM meta) - ?
                     ORDER BY last DESC LIMIT ?)",
            )?;
            let limits = params![within.as_millis() as i64, MAX_TRACKS];
            let mut objects = Vec::new();
            for identity in recent.query_map(limits, |row| row.get(0))? {
                objects.extend(objects_of(db, identity?)?);
            }
            Ok(objects)
        })
    }
}
