//! Retention. Every table has a bound, and this is where those of age and size are kept.
//!
//! With nothing to delete, a pass reads a few rows and writes nothing.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, params};

use super::personal::{self, Until};
use super::{Store, StoreError, Zones, departed, embeddings, learning, place_totals, totals};
use crate::domain::{IdentityId, SteadyTime, Timestamp};
use crate::engine::Times;

/// Rows of one table that a pass deletes at most, so that it never holds up commits for long.
const ROWS_A_PASS: i64 = 5000;
const AUDIT_ROWS: i64 = 100_000;
/// Time that followers get to read an event, however small the limit on size.
const GRACE: Duration = Duration::from_secs(2);

/// How long rows are kept, and how many bytes of them.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub events: (Duration, u64),
    /// `None` keeps none.
    pub descriptors: Option<(Duration, u64)>,
    /// How long, and how many. `None` keeps none.
    pub sketches: Option<(Duration, usize)>,
    pub thumbnails: bool,
    /// How long embeddings and thumbnails outlast their identity.
    pub history: Option<Duration>,
    /// The totals of quarters before this time go.
    pub totals_since: Timestamp,
}

/// What a pass did.
#[derive(Debug, Clone, Copy)]
pub struct Pruned {
    pub any: bool,
    /// It left rows for the next pass.
    pub more: bool,
}

impl Store {
    /// Adds identities that have expired to the totals, each under the zone that it was seen in.
    pub fn count_departed(&mut self, zones: &Zones, times: Times) -> Result<Pruned, StoreError> {
        let counted = self.write(|db| departed::count(db, zones, times.now, times.skew))?;
        Ok(Pruned {
            any: counted > 0,
            more: counted == departed::A_PASS,
        })
    }

    /// Deletes what is past its limit at `now`.
    pub fn prune(&mut self, limits: Limits, now: SteadyTime) -> Result<Pruned, StoreError> {
        self.write(|db| {
            let descriptors = match limits.descriptors {
                Some(limit) => oldest_rows(db, "descriptors", limit, now)?,
                None => first_rows(db, "descriptors", "id")?,
            };
            let sketches = match limits.sketches {
                Some(limit) => learning::prune(db, limit, now, ROWS_A_PASS)?,
                None => first_rows(db, "sketches", "track_key")?,
            };
            let thumbnails = if limits.thumbnails { 0 } else { first_rows(db, "thumbnails", "track_key")? };
            let keys = db
                .prepare_cached("DELETE FROM keys WHERE key IN (SELECT key FROM keys WHERE expires < ? LIMIT ?)")?
                .execute(params![now, ROWS_A_PASS])?;
            db.prepare_cached("DELETE FROM audit WHERE id <= (SELECT max(id) FROM audit) - ?")?
                .execute([AUDIT_ROWS])?;
            let events = oldest_rows(db, "events", limits.events, now)?;
            rows_of_lost_events(db, "corrections")?;
            rows_of_lost_events(db, "erasures")?;
            let embeddings = match limits.history {
                Some(_) => embeddings::trim(db, ROWS_A_PASS)?,
                None => first_rows(db, "embeddings", "track_key")?,
            };
            let delete_history = departed::delete_history(db, limits.history, now)?;
            let quarter = totals::drop_oldest(db, limits.totals_since)?
                | place_totals::drop_oldest(db, limits.totals_since)?;
            let deleted = [descriptors, sketches, thumbnails, keys, events, embeddings, departed_identities(db)?];
            Ok(Pruned {
                any: deleted.iter().any(|&rows| rows > 0) || delete_history > 0 || quarter,
                more: deleted.contains(&(ROWS_A_PASS as usize)) || delete_history == departed::A_PASS || quarter,
            })
        })
    }
}

fn first_rows(db: &Connection, table: &str, key: &str) -> rusqlite::Result<usize> {
    let sql = format!("DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM {table} LIMIT ?)");
    db.prepare_cached(&sql)?.execute([ROWS_A_PASS])
}

/// Deletes from a table that has the column `event`, where that event is no longer kept.
fn rows_of_lost_events(db: &Connection, table: &str) -> rusqlite::Result<usize> {
    let sql = format!(
        "DELETE FROM {table}
         WHERE event < (SELECT coalesce((SELECT min(id) FROM events), last_event + 1) FROM meta)"
    );
    db.prepare_cached(&sql)?.execute([])
}

/// Deletes from the front of a table that has the columns `id`, `stored` and `written`.
fn oldest_rows(
    db: &Connection,
    table: &str,
    (age, bytes): (Duration, u64),
    now: SteadyTime,
) -> rusqlite::Result<usize> {
    let newest: Option<i64> = db
        .prepare_cached(&format!(
            "SELECT written FROM {table} ORDER BY id DESC LIMIT 1"
        ))?
        .query_row([], |row| row.get(0))
        .optional()?;
    let mut oldest = db.prepare_cached(&format!(
        "SELECT id, stored, written FROM {table} ORDER BY id LIMIT ?"
    ))?;
    let mut rows = oldest.query([ROWS_A_PASS])?;
    let mut through = 0;
    while let Some(row) = rows.next()? {
        let stored: SteadyTime = row.get(1)?;
        let beyond_size = newest.unwrap_or(0).abs_diff(row.get(2)?) > bytes;
        if stored >= now - if beyond_size { GRACE.min(age) } else { age } {
            break;
        }
        through = row.get::<_, i64>(0)?;
    }
    drop(rows);
    db.prepare_cached(&format!("DELETE FROM {table} WHERE id <= ?"))?
        .execute([through])
}

/// Deletes the history of identities that have left the gallery and have no event or embedding left.
/// All else of theirs goes too, since no one could ask for it to be forgotten afterwards.
fn departed_identities(db: &Connection) -> rusqlite::Result<usize> {
    let departed: Vec<IdentityId> = db
        .prepare_cached(
            "SELECT id FROM identities WHERE state IN ('expired', 'merged') AND last_event <
                 (SELECT min(coalesce((SELECT min(id) FROM events), meta.last_event + 1),
                             coalesce((SELECT min(event) FROM departed), meta.last_event + 1)) FROM meta)
             LIMIT ?",
        )?
        .query_map([ROWS_A_PASS], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for &identity in &departed {
        personal::expire(db, identity, Until::LastEventGoes)?;
    }
    Ok(departed.len())
}
