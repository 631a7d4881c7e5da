//! The tables of learning: each track's sketch, and what has been learnt from them.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::columns::{from_json, to_json};
use super::{Reader, StoreError};
use crate::domain::{Sketch, SteadyTime, TrackKey};
use crate::engine::{LearningChanges, SavedModels, StoredLearning};
use crate::identity::vector::Direction;
use reidd_core::learning::{KeptTrack, TrackMeans};

pub fn write(db: &Connection, changes: &LearningChanges, now: SteadyTime) -> rusqlite::Result<()> {
    for (key, means) in &changes.tracks {
        match means {
            Some(means) => db
                .prepare_cached("INSERT OR REPLACE INTO sketches VALUES
                         (?1, ?2, (SELECT probability FROM sketches WHERE track_key = ?1), ?3, ?4, ?5, ?6)")?
                .execute(params![
                    key,
                    now,
                    means.crops,
                    to_json(&means.quality)?,
                    bytemuck::cast_slice::<_, u8>(means.embedding.bytes()),
                    bytemuck::cast_slice::<_, u8>(&means.sketch.0),
                ])?,
            None => db.execute("DELETE FROM sketches WHERE track_key = ?", [key])?,
        };
    }
    for (key, link) in &changes.links {
        let earlier: Option<Option<f32>> = db
            .prepare_cached("SELECT probability FROM sketches WHERE track_key = ?")?
            .query_row([key], |row| row.get(0))
            .optional()?;
        let probability = link.applied_to(earlier.flatten());
        db.prepare_cached("UPDATE sketches SET probability = ? WHERE track_key = ?")?
            .execute(params![probability, key])?;
    }
    if let Some(state) = &changes.state {
        put(db, "state", Some(to_json(state)?.as_bytes()))?;
    }
    if let Some(SavedModels { current, previous }) = &changes.models {
        put(db, "current", current.as_deref())?;
        put(db, "previous", previous.as_deref())?;
    }
    Ok(())
}

fn put(db: &Connection, name: &str, value: Option<&[u8]>) -> rusqlite::Result<usize> {
    match value {
        Some(value) => db
            .prepare_cached("INSERT OR REPLACE INTO learning VALUES (?, ?)")?
            .execute(params![name, value]),
        None => db.execute("DELETE FROM learning WHERE name = ?", [name]),
    }
}

fn get(db: &Connection, name: &str) -> rusqlite::Result<Option<Vec<u8>>> {
    let sql = "SELECT value FROM learning WHERE name = ?";
    db.query_row(sql, [name], |row| row.get(0)).optional()
}

/// Deletes the oldest sketches that are past either limit, up to `most` of them. Tracks are
/// numbered as they begin, so the count goes by their keys.
pub fn prune(
    db: &Connection,
    (age, count): (Duration, usize),
    now: SteadyTime,
    most: i64,
) -> rusqlite::Result<usize> {
    // The lowest key may be a long track that was stored recently, so the next rows are checked
    // too.
    const LOOKED_AT: i64 = 256;
    let mut delete = db.prepare_cached(
        "DELETE FROM sketches WHERE track_key IN (
             SELECT track_key FROM (SELECT track_key, stored FROM sketches ORDER BY track_key LIMIT ?)
             WHERE stored < ? OR track_key <= (SELECT max(track_key) FROM sketches) - ?)",
    )?;
    let count = i64::try_from(count).unwrap_or(i64::MAX);
    let mut deleted = 0;
    loop {
        let rows = delete.execute(params![LOOKED_AT, now - age, count])?;
        deleted += rows;
        if rows == 0 || deleted >= most as usize {
            return Ok(deleted.min(most as usize));
        }
    }
}

fn means(row: &Row) -> rusqlite::Result<TrackMeans> {
    let bytes = |column: usize| -> rusqlite::Result<Vec<i8>> {
        Ok(bytemuck::cast_slice(row.get_ref(column)?.as_blob()?).to_vec())
    };
    Ok(TrackMeans {
        crops: row.get(0)?,
        quality: from_json(row.get_ref(1)?.as_str()?)?,
        embedding: Direction::from_bytes(bytes(2)?.into_iter()),
        sketch: Sketch(bytes(3)?),
    })
}

/// A store from before learning, which a command may read, has none of its tables.
fn has_tables(db: &Connection) -> rusqlite::Result<bool> {
    db.table_exists(None::<&str>, "learning")
}

pub fn read(db: &Connection) -> rusqlite::Result<StoredLearning> {
    if !has_tables(db)? {
        return Ok(StoredLearning::default());
    }
    let state = get(db, "state")?.map(|bytes| from_json(&String::from_utf8_lossy(&bytes)));
    Ok(StoredLearning {
        state: state.transpose()?.unwrap_or_default(),
        models: SavedModels {
            current: get(db, "current")?,
            previous: get(db, "previous")?,
        },
    })
}

pub fn track_means(db: &Connection, track: TrackKey) -> rusqlite::Result<Option<TrackMeans>> {
    let sql = "SELECT crops, quality, embedding, sketch FROM sketches WHERE track_key = ?";
    db.prepare_cached(sql)?.query_row([track], means).optional()
}

pub fn kept_tracks(db: &Connection, most: usize) -> rusqlite::Result<Vec<KeptTrack>> {
    if !has_tables(db)? {
        return Ok(Vec::new());
    }
    // Only an operator's decision is certain, and that outweighs the review before it.
    let sql = "SELECT s.crops, s.quality, s.embedding, s.sketch, t.key, t.camera, t.first, t.last,
                          t.identity, iif(t.placed, 1, s.probability)
                   FROM sketches s JOIN tracks t ON t.key = s.track_key
                   WHERE t.crops IS NOT NULL ORDER BY s.track_key DESC LIMIT ?";
    let track = |row: &Row| {
        Ok(KeptTrack {
            means: means(row)?,
            key: row.get(4)?,
            camera: row.get(5)?,
            first: row.get(6)?,
            last: row.get(7)?,
            identity: row.get(8)?,
            probability: row.get(9)?,
        })
    };
    let mut statement = db.prepare(sql)?;
    let mut tracks: Vec<_> = statement
        .query_map([most as i64], track)?
        .collect::<Result<_, _>>()?;
    tracks.reverse();
    Ok(tracks)
}

impl Reader {
    pub fn learning(&self) -> Result<StoredLearning, StoreError> {
        self.read(read)
    }

    /// The latest ended tracks that have a sketch, the oldest first.
    pub fn kept_tracks(&self, most: usize) -> Result<Vec<KeptTrack>, StoreError> {
        self.read(|db| kept_tracks(db, most))
    }
}
