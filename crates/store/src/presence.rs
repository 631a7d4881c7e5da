//! The state behind visits, lines and areas, and what each track did at those lines and areas.

use std::collections::BTreeMap;

use reidd_core::presence::{Changes, Saved};
use rusqlite::types::{FromSql, ToSql};
use rusqlite::{Connection, params};

use crate::domain::{IdentityId, Timestamp, TrackKey, VisitEnd, VisitSighting};
use crate::report::{Passage, PassageKind};

/// It keeps a `visit.ended` well below a broker's usual limit of 1 MB.
const MAX_SIGHTINGS: u32 = 1000;

pub fn write(db: &Connection, changes: &Changes) -> rusqlite::Result<()> {
    write_states(db, ("visits", "identity"), &changes.saved.visits)?;
    write_states(db, ("walkers", "track_key"), &changes.saved.walkers)?;
    for (track_key, passage) in &changes.passages {
        let kind = match passage.kind {
            PassageKind::In => "in",
            PassageKind::Out => "out",
            PassageKind::Inside => "inside",
        };
        db.prepare_cached(
            "INSERT INTO passages VALUES (?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET last = max(last, excluded.last)",
        )?
        .execute(params![
            track_key,
            passage.place,
            kind,
            passage.first,
            passage.last
        ])?;
    }
    Ok(())
}

fn write_states(
    db: &Connection,
    (table, column): (&str, &str),
    states: &BTreeMap<impl ToSql, Option<String>>,
) -> rusqlite::Result<()> {
    for (key, state) in states {
        match state {
            Some(state) => db
                .prepare_cached(&format!("INSERT OR REPLACE INTO {table} VALUES (?, ?)"))?
                .execute(params![key, state])?,
            None => db
                .prepare_cached(&format!("DELETE FROM {table} WHERE {column} = ?"))?
                .execute([key])?,
        };
    }
    Ok(())
}

pub fn read(db: &Connection) -> rusqlite::Result<Saved> {
    Ok(Saved {
        visits: read_states(db, "visits")?,
        walkers: read_states(db, "walkers")?,
    })
}

fn read_states<K: FromSql + Ord>(
    db: &Connection,
    table: &str,
) -> rusqlite::Result<BTreeMap<K, Option<String>>> {
    (db.prepare(&format!("SELECT * FROM {table}"))?)
        .query_map([], |row| row.try_into())?
        .collect()
}

/// In order of their start.
pub fn passages(db: &Connection, identity: IdentityId) -> rusqlite::Result<Vec<Passage>> {
    db.prepare_cached(
        "SELECT place, kind, passages.first, passages.last
         FROM tracks CROSS JOIN passages ON track_key = key
         WHERE identity = ? ORDER BY passages.first",
    )?
    .query_map([identity], |row| {
        Ok(Passage {
            place: row.get(0)?,
            kind: match row.get_ref(1)?.as_str()? {
                "in" => PassageKind::In,
                "out" => PassageKind::Out,
                _ => PassageKind::Inside,
            },
            first: row.get(2)?,
            last: row.get(3)?,
        })
    })?
    .collect()
}

/// Gives `next` all that a cut track did after `last`.
pub fn hand_over(
    db: &Connection,
    track: TrackKey,
    last: Timestamp,
    next: TrackKey,
) -> rusqlite::Result<()> {
    db.prepare_cached(
        "INSERT INTO passages
         SELECT ?3, place, kind, max(first, ?2 + 1), last FROM passages WHERE track_key = ?1 AND last > ?2
         ON CONFLICT DO UPDATE SET last = max(last, excluded.last)",
    )?
    .execute(params![track, last, next])?;
    db.prepare_cached("DELETE FROM passages WHERE track_key = ? AND first > ?")?
        .execute(params![track, last])?;
    db.prepare_cached("UPDATE passages SET last = ?2 WHERE track_key = ?1 AND last > ?2")?
        .execute(params![track, last])
        .map(drop)
}

/// Adds an identity's journey to the event that ends its visit.
pub fn fill(db: &Connection, identity: IdentityId, visit: &mut VisitEnd) -> rusqlite::Result<()> {
    (visit.first, visit.last, visit.sighting_count) = db
        .prepare_cached(
            "SELECT coalesce(min(first), ?2), coalesce(max(last), ?2), count(*) FROM tracks
             WHERE identity = ?1",
        )?
        .query_row(params![identity, visit.last], |row| row.try_into())?;
    visit.sightings = db
        .prepare_cached(
            "SELECT camera, track, key, first, last FROM tracks WHERE identity = ?
             ORDER BY first, key LIMIT ?",
        )?
        .query_map(params![identity, MAX_SIGHTINGS], |row| {
            Ok(VisitSighting {
                camera: row.get(0)?,
                track: row.get(1)?,
                track_key: row.get(2)?,
                first: row.get(3)?,
                last: row.get(4)?,
            })
        })?
        .collect::<Result<_, _>>()?;
    Ok(())
}
