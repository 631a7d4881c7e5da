//! Folds events into the `identities` and `tracks` tables, as a consumer would. What the API
//! reports therefore always equals what the events say. Only [`super::spans`] and the evidence for counts in
//! [`super::totals`] add to that.

use rusqlite::{Connection, params};

use super::columns::to_json;
use super::{cut, departed, presence, tags};
use crate::domain::{
    Decision, EventId, EventKind, IdentityId, Occurrence, Timestamp, TrackKey, TrackSummary,
    Unmerge,
};

/// An erasure is left to [`super::erase`], since more events follow from it.
pub fn fold(db: &Connection, id: EventId, event: &Occurrence) -> rusqlite::Result<()> {
    if let EventKind::TrackEnded(track) = &event.kind
        && let Some(next) = track.next
    {
        cut::hand_over(db, track.track_key, track.last, next)?;
        presence::hand_over(db, track.track_key, track.last, next)?;
    }
    let Some(subject) = event.subject else {
        return Ok(());
    };
    match &event.kind {
        EventKind::Reassigned(decision) if event.is_restatement() => {
            restate(db, id, subject, decision.track_key)
        }
        EventKind::Created(decision)
        | EventKind::Matched(decision)
        | EventKind::Reassigned(decision) => decide(db, id, event, subject, decision),
        EventKind::TrackEnded(track) => end(db, id, subject, track),
        EventKind::Merged(merge) => {
            if merge.by.is_some() {
                db.prepare_cached("UPDATE tracks SET placed = 1 WHERE identity = ?")?
                    .execute([merge.from])?;
            }
            tags::hand_over(db, merge.from, subject)?;
            merge_into(db, id, event.time, merge.from, subject)
        }
        EventKind::Unmerged(unmerge) => part(db, id, subject, unmerge),
        EventKind::Tagged(tagging) => tags::change(db, subject, tagging),
        EventKind::Expired(departure) => {
            let reason = to_json(&departure.reason)?;
            db.prepare_cached(
                "UPDATE identities SET state = 'expired', reason = ?, ended = ?, last_event = ? WHERE id = ?",
            )?
            .execute(params![reason.trim_matches('"'), event.time, id, subject])?;
            departed::add(db, id, subject)
        }
        _ => Ok(()),
    }
}

fn decide(
    db: &Connection,
    id: EventId,
    event: &Occurrence,
    subject: IdentityId,
    decision: &Decision,
) -> rusqlite::Result<()> {
    let time = event.time;
    db.prepare_cached(
        "INSERT INTO identities (id, created, last_seen, last_camera, first_event, last_event)
         VALUES (?1, ?2, ?2, ?3, ?4, ?4)
         ON CONFLICT DO UPDATE SET last_event = ?4, last_seen = max(last_seen, ?2),
             last_camera = iif(?2 >= last_seen, ?3, last_camera)",
    )?
    .execute(params![subject, time, decision.camera, id])?;
    db.prepare_cached(
        "INSERT INTO tracks (key, identity, camera, track, first, last, probability, first_event, event,
                             novelty, crowd)
         VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?7, iif(?9, ?6, 1 - ?6), ?10)
         ON CONFLICT DO UPDATE SET identity = ?2, probability = ?6, event = ?7, placed = ?8",
    )?
    .execute(params![
        decision.track_key,
        subject,
        decision.camera,
        decision.track,
        time,
        decision.probability.get(),
        id,
        decision.by.is_some(),
        matches!(event.kind, EventKind::Created(_)),
        decision.crowd
    ])?;
    if let Some(from) = decision.from {
        for identity in [from, subject] {
            recount(db, id, identity)?;
        }
    }
    Ok(())
}

/// No one was seen and nothing moved.
fn restate(
    db: &Connection,
    id: EventId,
    subject: IdentityId,
    track: TrackKey,
) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE tracks SET event = ? WHERE key = ?")?
        .execute(params![id, track])?;
    db.prepare_cached("UPDATE identities SET last_event = ? WHERE id = ?")?
        .execute(params![id, subject])
        .map(drop)
}

fn end(
    db: &Connection,
    id: EventId,
    subject: IdentityId,
    track: &TrackSummary,
) -> rusqlite::Result<()> {
    db.prepare_cached(
        "UPDATE tracks SET first = ?, last = ?, crops = ?, next = ?, still_at = ? WHERE key = ?",
    )?
    .execute(params![
        track.first,
        track.last,
        track.crops,
        track.next,
        track.still_at,
        track.track_key
    ])?;
    if track.next.is_some() {
        // Its decisions may be dated after the cut, when this person was no longer there.
        return recount(db, id, subject);
    }
    db.prepare_cached(
        "UPDATE identities SET last_event = ?2, last_seen = max(last_seen, ?3),
             last_camera = iif(?3 >= last_seen, ?4, last_camera) WHERE id = ?1",
    )?
    .execute(params![subject, id, track.last, track.camera])
    .map(drop)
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

/// The tracks follow in events of their own.
fn part(
    db: &Connection,
    id: EventId,
    subject: IdentityId,
    unmerge: &Unmerge,
) -> rusqlite::Result<()> {
    db.execute(
        "UPDATE identities SET state = 'live', successor = NULL, ended = NULL, last_event = ? WHERE id = ?",
        params![id, subject],
    )?;
    for merged in &unmerge.merged_ids {
        db.prepare_cached("UPDATE identities SET successor = ? WHERE id = ?")?
            .execute([subject, *merged])?;
    }
    Ok(())
}

/// Brings an identity's row into line with its tracks, after some moved or one was cut.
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
