//! Erasure: first from the tables, in the transaction that announces it, then from the bytes of
//! the files.
//!
//! An event is either redacted completely or left unchanged. So another person's event is also
//! redacted if it names the erased identity, tells where it was, or may lead to a picture of it.
//! Where that was a track's latest decision, a new event restates it, and the events still fold to
//! what the tables hold.
//!
//! `secure_delete` zeroes a deleted row and, in the bundled SQLite, the copies left as rows move
//! between pages. The write-ahead log still holds earlier versions of those pages until it is
//! emptied.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension, named_params, params};

use super::columns::{from_json, to_json};
use super::ownership::{self, NAMES_IT, OWN, follows_a_track_of};
use super::{Reader, Store, StoreError, personal, totals};
use crate::domain::{CropRef, Event, EventId, EventKind, IdentityId, Occurrence, Timestamp};

/// Gives the restatements, which are to follow the event that announces the erasure.
pub fn erase(
    db: &Connection,
    identity: IdentityId,
    announced_by: EventId,
) -> rusqlite::Result<Vec<Occurrence>> {
    let events = events_to_redact(db, identity)?;
    // Events that have left the store may still be in the log.
    let (first, _) = ownership::stretch(db, identity)?;
    let first = events.first().map_or(first, |&event| event.min(first));
    db.execute("INSERT INTO erasures VALUES (?, ?)", [announced_by, first])?;
    totals::take_out(db, identity)?;
    personal::erase(db, identity)?;
    let mut restatements = Vec::new();
    for id in events {
        let original = redact(db, id)?;
        restatements.extend(restate(db, id, &original)?);
    }
    Ok(restatements)
}

fn events_to_redact(db: &Connection, identity: IdentityId) -> rusqlite::Result<BTreeSet<EventId>> {
    let (first, last) = ownership::stretch(db, identity)?;
    let names = ownership::names(db, identity)?;
    let (follows_it, follows_own) = (
        follows_a_track_of(":identity"),
        follows_a_track_of("own.identity"),
    );
    let sql = format!(
        "SELECT id FROM events WHERE id BETWEEN :first AND :last
             AND ({OWN} OR {NAMES_IT} OR {follows_it} AND NOT {follows_own})"
    );
    let bounds =
        named_params! { ":first": first, ":last": last, ":identity": identity, ":names": names };
    let mut events: BTreeSet<EventId> = (db.prepare(&sql)?)
        .query_map(bounds, |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    events.extend(ownership::visits_with_its_tracks(db, identity)?);
    events.extend(ownership::late_decisions(db, identity)?);
    Ok(events)
}

/// Gives what the event said.
fn redact(db: &Connection, id: EventId) -> rusqlite::Result<Occurrence> {
    let line: String = db
        .prepare_cached("SELECT line FROM events WHERE id = ?")?
        .query_row([id], |row| row.get(0))?;
    let mut event: Event = from_json(&line)?;
    let original = event.occurrence.clone();
    event.redact();
    db.prepare_cached(
        "UPDATE events SET type = ?, subject = NULL, camera = NULL, track_key = NULL, line = ? WHERE id = ?",
    )?
    .execute(params![EventKind::Redacted.name(), to_json(&event)?, id])?;
    Ok(original)
}

/// If the event was the latest decision of a track that remains, says again whose that track is.
fn restate(
    db: &Connection,
    id: EventId,
    original: &Occurrence,
) -> rusqlite::Result<Option<Occurrence>> {
    let Some(mut decision) = original.kind.decision().cloned() else {
        return Ok(None);
    };
    // After an undo, a track's row names its earlier decision, and not its latest.
    let track: Option<(IdentityId, Option<Timestamp>)> = db
        .prepare_cached(
            "SELECT identity, iif(next IS NULL, NULL, last) FROM tracks
             WHERE key = ?1 AND (event = ?2 OR event < ?2 AND NOT EXISTS (
                 SELECT 1 FROM events
                 WHERE id > ?2 AND track_key = ?1 AND type LIKE 'reidd.identity.%'))",
        )?
        .query_row(params![decision.track_key, id], |row| row.try_into())
        .optional()?;
    let Some((owner, cut_at)) = track else {
        return Ok(None);
    };
    decision.from = Some(owner);
    (decision.runner_up, decision.previous) = (None, None);
    let mut time = original.time;
    if let Some(last) = cut_at
        && time > last
    {
        time = last;
        decision.crop = CropRef::default();
        decision.flags.clear();
    }
    Ok(Some(Occurrence::new(
        time,
        Some(owner),
        EventKind::Reassigned(decision),
    )))
}

impl Reader {
    /// The stretch of events that the erasures after `after` may have redacted. The last of those
    /// erasures ends it.
    pub fn erased_stretch(&self, after: EventId) -> Result<Option<(EventId, EventId)>, StoreError> {
        let sql = "SELECT min(first_event), max(event) FROM erasures WHERE event > ?";
        self.read(|db| {
            db.prepare_cached(sql)?.query_row([after], |row| {
                Ok(row.get::<_, Option<_>>(0)?.zip(row.get(1)?))
            })
        })
    }

    /// The redacted events among those from `first` to `last`.
    pub fn redacted(&self, first: EventId, last: EventId) -> Result<BTreeSet<EventId>, StoreError> {
        let sql = "SELECT id FROM events WHERE id BETWEEN ? AND ? AND type = 'reidd.redacted'";
        self.read(|db| {
            db.prepare(sql)?
                .query_map([first, last], |row| row.get(0))?
                .collect()
        })
    }
}

impl Store {
    /// Moves the write-ahead log into the file and cuts it to nothing. Gives `false` if a reader
    /// is in the way, after waiting a moment for it.
    pub fn empty_write_ahead_log(&mut self) -> Result<bool, StoreError> {
        let busy =
            self.query(|db| db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)));
        busy.map(|busy: bool| !busy)
    }
}
