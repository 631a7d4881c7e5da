//! Applies a commit, in one transaction.

use rusqlite::{Connection, MAIN_DB, OptionalExtension, params};

use super::columns::to_json;
use super::cut::DESCRIPTORS_PER_TRACK;
use super::{
    Store, StoreError, corrections, embeddings, erase, history, learning, place_totals, presence,
    revival, spans, tags, totals,
};
use crate::domain::{Event, EventId, EventKind, Occurrence, SteadyTime};
use crate::engine::{Commit, Times};

/// Those closer together than this show the same thing.
const DESCRIPTOR_SPACING_MILLIS: i64 = 900;

impl Store {
    /// Makes all of a commit durable or none of it, and gives the id of the last event. After an
    /// `identity.erased`, call [`Store::empty_write_ahead_log`].
    pub fn commit(&mut self, commit: &Commit) -> Result<EventId, StoreError> {
        let (source, times) = (self.source.clone(), commit.times);
        self.write(|db| {
            write_records(db, commit)?;
            write_consumed(db, commit)?;
            // Before the events, since one of them may erase or move what is written here.
            write_kept(db, commit, times.now)?;
            learning::write(db, &commit.learning, times.now)?;
            presence::write(db, &commit.presence)?;
            for total in &commit.presence.occupancy {
                place_totals::add_occupancy(db, total)?;
            }
            let last_event = write_events(db, &commit.events, &source, times)?;
            // After the events, since a track's first decision makes its row.
            for span in &commit.spans {
                spans::write(db, span)?;
            }
            for (&track_key, &count_evidence) in &commit.count_evidence {
                totals::set_count_evidence(db, track_key, count_evidence)?;
            }
            if commit.revives_all {
                revival::write(db)?;
            }
            if let Some(correction) = &commit.correction {
                corrections::write(db, correction)?;
            }
            Ok(last_event)
        })
    }
}

fn write_records(db: &Connection, commit: &Commit) -> rusqlite::Result<()> {
    let mut put = db.prepare_cached(
        "INSERT INTO records VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
    )?;
    let mut delete = db.prepare_cached("DELETE FROM records WHERE key = ?")?;
    for (key, value) in &commit.records {
        match value {
            Some(value) => put.execute([key, value])?,
            None => delete.execute([key])?,
        };
    }
    if let Some((checksum, bytes)) = &commit.model {
        db.execute_batch(
            "DELETE FROM model; DELETE FROM descriptors;
             DELETE FROM embeddings; DELETE FROM sketches; DELETE FROM learning;",
        )?;
        // Given the bytes as a value, SQLite would hold two more copies: the peak of a whole run.
        let room = params![checksum, bytes.len() as i64];
        db.execute("INSERT INTO model VALUES (?, zeroblob(?))", room)?;
        db.blob_open(MAIN_DB, "model", "bytes", db.last_insert_rowid(), false)?
            .write_all_at(bytes, 0)?;
    }
    Ok(())
}

fn write_consumed(db: &Connection, commit: &Commit) -> rusqlite::Result<()> {
    for (key, mark) in &commit.keys {
        db.prepare_cached("INSERT OR REPLACE INTO keys VALUES (?, ?, ?)")?
            .execute(params![key, mark.expires, mark.track])?;
    }
    for (camera, mark) in &commit.files {
        db.prepare_cached("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)")?
            .execute(params![
                camera,
                mark.stamp,
                mark.name,
                mark.version,
                mark.content
            ])?;
    }
    for (camera, horizon) in &commit.horizons {
        db.prepare_cached("DELETE FROM files WHERE camera = ? AND stamp < ?")?
            .execute(params![camera, horizon])?;
    }
    for (key, value) in &commit.positions {
        db.prepare_cached("INSERT OR REPLACE INTO positions VALUES (?, ?)")?
            .execute([&key.to_string(), value])?;
    }
    Ok(())
}

fn write_kept(db: &Connection, commit: &Commit, now: SteadyTime) -> rusqlite::Result<()> {
    for thumbnail in &commit.thumbnails {
        db.prepare_cached(
            "INSERT INTO thumbnails VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET flagged = ?2, jpeg = ?3, time = ?4 WHERE flagged AND NOT ?2",
        )?
        .execute(params![
            thumbnail.track_key,
            thumbnail.flagged,
            thumbnail.jpeg,
            thumbnail.time
        ])?;
    }
    for kept in &commit.descriptors {
        let written: Option<i64> = db
            .prepare_cached(
                "SELECT written + length(bytes) FROM descriptors ORDER BY id DESC LIMIT 1",
            )?
            .query_row([], |row| row.get(0))
            .optional()?;
        db.prepare_cached(
            "INSERT INTO descriptors SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7
             WHERE (SELECT count(*) FROM descriptors WHERE track_key = ?3) < ?8
             AND NOT EXISTS (SELECT 1 FROM descriptors WHERE track_key = ?3 AND abs(time - ?5) < ?9)",
        )?
        .execute(params![
            now,
            written.unwrap_or(0),
            kept.track_key,
            kept.camera,
            kept.time,
            to_json(&kept.quality)?,
            kept.bytes,
            DESCRIPTORS_PER_TRACK,
            DESCRIPTOR_SPACING_MILLIS,
        ])?;
    }
    for track in &commit.embeddings {
        embeddings::add(db, track)?;
    }
    if let Some(length) = commit.shorten_embeddings {
        embeddings::shorten(db, length)?;
    }
    for message in &commit.spool {
        db.prepare_cached("INSERT INTO spool (message) VALUES (?)")?
            .execute([message])?;
    }
    for audit in &commit.audit {
        db.prepare_cached("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?)")?
            .execute(params![
                audit.time,
                audit.action.name(),
                audit.identity,
                audit.actor
            ])?;
    }
    Ok(())
}

fn write_events(
    db: &Connection,
    events: &[Occurrence],
    source: &str,
    times: Times,
) -> rusqlite::Result<EventId> {
    let (mut id, mut written): (EventId, i64) = db
        .prepare_cached("SELECT last_event, written FROM meta")?
        .query_row([], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let mut insert = db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut append = |id: EventId, occurrence: &Occurrence| -> rusqlite::Result<()> {
        history::fold(db, id, occurrence)?;
        let Occurrence {
            time,
            subject,
            kind,
            ..
        } = occurrence;
        let mut published = tags::added_to(db, occurrence.clone())?;
        if let (Some(identity), EventKind::VisitEnded(visit)) = (*subject, &mut published.kind) {
            presence::fill(db, identity, visit)?;
        }
        let line = to_json(&Event::new(id, source.to_owned(), published))?;
        insert.execute(params![
            id,
            times.now,
            written,
            time,
            kind.name(),
            subject,
            kind.camera(),
            kind.track_key(),
            line
        ])?;
        written += line.len() as i64 + 1;
        Ok(())
    };
    for occurrence in events {
        id = EventId::new(id.get() + 1);
        let restatements = match (&occurrence.kind, occurrence.subject) {
            (EventKind::Erased(_), Some(identity)) => erase::erase(db, identity, id)?,
            _ => Vec::new(),
        };
        append(id, occurrence)?;
        for restatement in &restatements {
            id = EventId::new(id.get() + 1);
            append(id, restatement)?;
        }
    }
    db.prepare_cached("UPDATE meta SET last_event = ?, written = ?, tick = ?, skew = ?")?
        .execute(params![id, written, times.tick, times.skew.millis])?;
    Ok(id)
}
