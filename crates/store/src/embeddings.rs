//! The embeddings of tracks that have left the gallery, for searches that look back.

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{Store, StoreError};
use crate::domain::{Timestamp, TrackKey};
use crate::engine::PastPage;
use crate::identity::{Among, PastTrack, TRACKS_A_STEP};

/// An embedding is deleted early once this many later tracks have begun.
const MAX_TRACKS: i64 = 2_000_000;

const SELECT: &str = "
    SELECT track_key, camera, colourless, direction, identity, first, last
    FROM embeddings CROSS JOIN tracks ON key = track_key";

pub fn add(db: &Connection, track: &PastTrack) -> rusqlite::Result<()> {
    let bytes: &[u8] = bytemuck::cast_slice(&track.direction);
    db.prepare_cached("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)")?
        .execute(params![track.key, track.colourless, bytes])
        .map(drop)
}

pub fn shorten(db: &Connection, length: usize) -> rusqlite::Result<()> {
    let sql =
        "UPDATE embeddings SET direction = substr(direction, 1, ?1) WHERE length(direction) > ?1";
    db.execute(sql, [length as i64]).map(drop)
}

/// Deletes up to `most` of those past the limit on their number.
pub fn trim(db: &Connection, most: i64) -> rusqlite::Result<usize> {
    db.prepare_cached(
        "DELETE FROM embeddings WHERE track_key IN (SELECT track_key FROM embeddings
             WHERE track_key <= (SELECT max(track_key) FROM embeddings) - ? LIMIT ?)",
    )?
    .execute([MAX_TRACKS, most])
}

pub fn read(row: &Row) -> rusqlite::Result<PastTrack> {
    Ok(PastTrack {
        key: row.get(0)?,
        camera: row.get(1)?,
        colourless: row.get(2)?,
        direction: bytemuck::cast_slice(row.get_ref(3)?.as_blob()?).to_vec(),
    })
}

pub fn of_track(db: &Connection, key: TrackKey) -> rusqlite::Result<Option<PastTrack>> {
    let sql = format!("{SELECT} WHERE track_key = ?");
    db.prepare_cached(&sql)?.query_row([key], read).optional()
}

pub fn page(db: &Connection, after: TrackKey, among: &Among) -> rusqlite::Result<PastPage> {
    let sql = format!("{SELECT} WHERE track_key > ? ORDER BY track_key LIMIT ?");
    let mut statement = db.prepare_cached(&sql)?;
    let mut rows = statement.query(params![after, TRACKS_A_STEP as i64])?;
    let mut page = PastPage {
        tracks: Vec::new(),
        next: None,
    };
    while let Some(row) = rows.next()? {
        let track = read(row)?;
        page.next = Some(track.key);
        if among.has(&track.camera, row.get(5)?, row.get(6)?) {
            page.tracks.push((row.get(4)?, track));
        }
    }
    Ok(page)
}

impl Store {
    /// When the kept track with the lowest key ended.
    pub fn oldest_past_track(&self) -> Result<Option<Timestamp>, StoreError> {
        let sql = format!("{SELECT} ORDER BY track_key LIMIT 1");
        self.query(|db| db.query_row(&sql, [], |row| row.get(6)).optional())
    }
}
