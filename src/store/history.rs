//! Folds events into the `identities` and `tracks` tables, as a consumer would. What the API
//! reports therefore always equals what the events say.

use rusqlite::{Connection, OptionalExtension, params};

use super::columns::to_json;
use super::erase;
use crate::domain::{Decision, EventId, EventKind, IdentityId, Occurrence, Timestamp, TrackKey};

pub fn identity_of(db: &Connection, track: TrackKey) -> rusqlite::Result<Option<IdentityId>> {
    db.prepare_cached("SELECT identity FROM tracks WHERE key = ?")?
        .query_row([track], |row| row.get(0))
        .optional()
}

pub fn fold(db: &Connection, id: EventId, event: &Occurrence) -> rusqlite::Result<()> {
    let Some(subject) = event.subject else {
        return Ok(());
    };
    match &event.kind {
        EventKind::Created(decision)
        | EventKind::Matched(decision)
        | EventKind::Reassigned(decision) => decide(db, id, event.time, subject, decision),
        EventKind::TrackEnded(track) => {
            db.prepare_cached("UPDATE tracks SET first = ?, last = ?, crops = ? WHERE key = ?")?
                .execute(params![
                    track.first,
                    track.last,
                    track.crops,
                    track.track_key
                ])?;
            db.prepare_cached(
                "UPDATE identities SET last_event = ?2, last_seen = max(last_seen, ?3),
                     last_camera = iif(?3 >= last_seen, ?4, last_camera) WHERE id = ?1",
            )?
            .execute(params![subject, id, track.last, track.camera])
            .map(drop)
        }
        EventKind::Merged(merge) => merge_into(db, id, event.time, merge.from, subject),
        EventKind::Expired(departure) => {
            let reason = to_json(&departure.reason)?;
            db.prepare_cached(
                "UPDATE identities SET state = 'expired', reason = ?, ended = ?, last_event = ? WHERE id = ?",
            )?
            .execute(params![reason.trim_matches('"'), event.time, id, subject])?;
            db.prepare_cached(
                "DELETE FROM thumbnails WHERE track_key IN (SELECT key FROM tracks WHERE identity = ?)",
            )?
            .execute([subject])
            .map(drop)
        }
        EventKind::Erased(_) => erase::erase(db, subject),
        EventKind::CameraSilent(_) | EventKind::CameraResumed(_) | EventKind::Redacted => Ok(()),
    }
}

fn decide(
    db: &Connection,
    id: EventId,
    time: Timestamp,
    subject: IdentityId,
    decision: &Decision,
) -> rusqlite::Result<()> {
    db.prepare_cached(
        "INSERT INTO identities (id, created, last_seen, last_camera, first_event, last_event)
         VALUES (?1, ?2, ?2, ?3, ?4, ?4)
         ON CONFLICT DO UPDATE SET last_event = ?4, last_seen = max(last_seen, ?2),
             last_camera = iif(?2 >= last_seen, ?3, last_camera)",
    )?
    .execute(params![subject, time, decision.camera, id])?;
    db.prepare_cached(
        "INSERT INTO tracks VALUES (?1, ?2, ?3, ?4, ?5, ?5, NULL, ?6, ?7, ?7)
         ON CONFLICT DO UPDATE SET identity = ?2, probability = ?6, event = ?7",
    )?
    .execute(params![
        decision.track_key,
        subject,
        decision.camera,
        decision.track,
        time,
        decision.probability.get(),
        id
    ])?;
    if let Some(from) = decision.from {
        for identity in [from, subject] {
            recount(db, id, identity)?;
        }
    }
    Ok(())
}

fn merge_into(
    db: &Connection,
    id: EventId,
    time: Timestamp,
    from: IdentityId,
    into: IdentityId,
) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE tracks SET identity = ?2 WHERE identity = ?1")?
        .execute([from, into])?;
    db.prepare_cached("UPDATE identities SET successor = ?2 WHERE successor = ?1")?
        .execute([from, into])?;
    db.prepare_cached(
        "UPDATE identities SET state = 'merged', successor = ?, ended = ?, last_event = ? WHERE id = ?",
    )?
    .execute(params![into, time, id, from])?;
    recount(db, id, into)
}

/// Brings an identity's row into line with its tracks, after some moved to it or from it.
fn recount(db: &Connection, id: EventId, identity: IdentityId) -> rusqlite::Result<()> {
    db.prepare_cached(
        "UPDATE identities SET last_event = ?2,
             first_event = min(first_event, (SELECT min(first_event) FROM tracks WHERE identity = ?1)),
             (last_seen, last_camera) = (SELECT max(last), camera FROM tracks WHERE identity = ?1)
         WHERE id = ?1 AND EXISTS (SELECT 1 FROM tracks WHERE identity = ?1)",
    )?
    .execute(params![identity, id])
    .map(drop)
}
