//! Whose an event is. Export, erasure and the filter by identity all ask here.
//!
//! An event of a track belongs to whoever has that track now, whatever its `subject` was. Any other
//! belongs to its subject, or to the identity that the subject was merged into.
//!
//! Each constant is a condition on a row of `events`, for an `:identity` that is not merged.

use rusqlite::{Connection, OptionalExtension};

use super::columns::to_json;
use crate::domain::{EventId, IdentityId};

/// The event is the identity's.
pub const OWN: &str = "iif(track_key IS NULL,
    subject = :identity OR subject IN (SELECT id FROM identities WHERE successor = :identity),
    track_key IN (SELECT key FROM tracks WHERE identity = :identity))";

/// The event takes a track from the identity. It needs [`names`] as `:names`.
pub const TAKES_A_TRACK: &str = "(type = 'reidd.identity.reassigned'
    AND line ->> '$.data.from' IN (SELECT value FROM json_each(:names))
    AND line ->> '$.subject' NOT IN (SELECT value FROM json_each(:names)))";

/// The event holds one of the identity's ids, whoever's it is. It needs [`names`] as `:names`.
pub const NAMES_IT: &str = "(line ->> '$.subject' IN (SELECT value FROM json_each(:names))
    OR line ->> '$.data.from' IN (SELECT value FROM json_each(:names))
    OR EXISTS (SELECT 1 FROM json_each(line, '$.data.merged_ids') merged
               WHERE merged.value IN (SELECT value FROM json_each(:names)))
    OR line ->> '$.data.runner_up.identity' IN (SELECT value FROM json_each(:names)))";

/// The event's `previous` gives the camera and time of another track of an identity. `identity` is
/// SQL, in which `own` is the event's own track. An open track's `last` may be a second behind.
pub fn follows_a_track_of(identity: &str) -> String {
    format!(
        "(line ->> '$.data.previous.camera' IS NOT NULL AND EXISTS (
             SELECT 1 FROM tracks own CROSS JOIN tracks other ON other.identity = {identity}
             WHERE own.key = events.track_key AND other.key != own.key
                 AND +other.camera = line ->> '$.data.previous.camera'
                 AND own.first - round(1000 * (line ->> '$.data.previous.transit_seconds'))
                     BETWEEN +other.first AND other.last + iif(other.crops IS NULL, 1000, 0)))"
    )
}

/// The identity that `id` now is, if the store has any history of it.
pub fn resolve(db: &Connection, id: IdentityId) -> rusqlite::Result<Option<IdentityId>> {
    db.prepare_cached("SELECT coalesce(successor, id) FROM identities WHERE id = ?")?
        .query_row([id], |row| row.get(0))
        .optional()
}

pub fn merged_ids(db: &Connection, identity: IdentityId) -> rusqlite::Result<Vec<IdentityId>> {
    db.prepare_cached("SELECT id FROM identities WHERE successor = ?")?
        .query_map([identity], |row| row.get(0))?
        .collect()
}

/// The identity's id and those merged into it, as a JSON array.
pub fn names(db: &Connection, identity: IdentityId) -> rusqlite::Result<String> {
    let mut names = merged_ids(db, identity)?;
    names.push(identity);
    to_json(&names)
}

/// The first and last event that can be the identity's or name it. Until it expires, any decision
/// may have it as the runner-up.
pub fn stretch(db: &Connection, identity: IdentityId) -> rusqlite::Result<(EventId, EventId)> {
    db.prepare_cached(
        "SELECT coalesce(min(first_event), 0),
                coalesce(max(iif(state = 'live', (SELECT max(id) FROM events), last_event)), 0)
         FROM identities WHERE id = ?1 OR successor = ?1",
    )?
    .query_row([identity], |row| row.try_into())
}

/// Events of other tracks that may show the identity, by a decision's `crop` or at a line or an area:
/// those dated after a tracker switched to it, and made before that was noticed. Several cuts may lie
/// between.
pub fn late_decisions(db: &Connection, identity: IdentityId) -> rusqlite::Result<Vec<EventId>> {
    db.prepare_cached(
        "WITH RECURSIVE earlier (key, switch) AS (
             SELECT key, last FROM tracks WHERE next IN (SELECT key FROM tracks WHERE identity = ?)
             UNION SELECT tracks.key, switch FROM earlier JOIN tracks ON tracks.next = earlier.key)
         SELECT e.id FROM earlier CROSS JOIN tracks t ON t.key = earlier.key
             CROSS JOIN identities owner ON owner.id = t.identity
             CROSS JOIN events e ON e.id BETWEEN t.first_event AND owner.last_event
         WHERE e.track_key = t.key AND e.time > switch AND e.type != 'reidd.track.ended'",
    )?
    .query_map([identity], |row| row.get(0))?
    .collect()
}

/// Each `visit.ended` that lists one of the identity's tracks. In a kept replay that may be someone
/// else's, since a track can be moved after its visit has ended.
pub fn visits_with_its_tracks(
    db: &Connection,
    identity: IdentityId,
) -> rusqlite::Result<Vec<EventId>> {
    db.prepare_cached(
        "SELECT DISTINCT events.id FROM events INDEXED BY events_of_visits, json_each(line, '$.data.sightings') seen
         WHERE events.type = 'reidd.visit.ended'
             AND seen.value ->> 'track_key' IN (SELECT CAST(key AS TEXT) FROM tracks WHERE identity = ?)",
    )?
    .query_map([identity], |row| row.get(0))?
    .collect()
}
