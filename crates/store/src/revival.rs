//! Making every expired identity live again, as a replay that is kept ends.

use rusqlite::Connection;

use super::{embeddings, totals};
use crate::domain::IdentityId;
use crate::identity::DepartedTrack;

/// Every track that has left the gallery and still has its embedding.
pub fn departed_tracks(db: &Connection) -> rusqlite::Result<Vec<DepartedTrack>> {
    db.prepare(
        "SELECT track_key, camera, colourless, direction, identity, track, first, last, coalesce(crops, 1)
         FROM embeddings CROSS JOIN tracks ON key = track_key ORDER BY first",
    )?
    .query_map([], |row| {
        Ok(DepartedTrack {
            past: embeddings::read(row)?,
            identity: row.get(4)?,
            id: row.get(5)?,
            first: row.get(6)?,
            last: row.get(7)?,
            crops: row.get(8)?,
        })
    })?
    .collect()
}

/// The gallery has taken those tracks back, so their identities leave the totals.
pub fn write(db: &Connection) -> rusqlite::Result<()> {
    let counted: Vec<IdentityId> = (db.prepare("SELECT identity FROM counted")?)
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for identity in counted {
        totals::take_out(db, identity)?;
    }
    db.execute_batch(
        "DELETE FROM counted; DELETE FROM departed; DELETE FROM embeddings;
         UPDATE identities SET state = 'live', reason = NULL, ended = NULL WHERE state = 'expired';",
    )
}
