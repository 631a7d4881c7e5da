//! The totals behind reports. An identity is in them, or else is read from its tracks, and never both.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, params};

use super::{Reader, StoreError, place_totals, presence, still, tags};
use crate::domain::{CameraId, IdentityId, Timestamp, TrackKey};
use crate::identity::CountEvidence;
use crate::report::{Count, Estimator, Move, Needs, Sighting, Stay, Tally, Visit};

/// A sum below this is rounding error, left after a figure was added and then subtracted.
const ROUNDING: f64 = 1e-9;

/// The zone of each camera that has one.
pub type Zones = HashMap<CameraId, String>;

/// An identity's visit, unless it has no track or has never moved.
pub fn visit(
    db: &Connection,
    identity: IdentityId,
    zones: &Zones,
) -> rusqlite::Result<Option<Visit>> {
    if !still::objects_of(db, identity)?.is_empty() {
        return Ok(None);
    }
    let sightings: Vec<_> = db
        .prepare_cached(
            "SELECT camera, first, last, crops, novelty, crowd, placed, elsewhere FROM tracks
             WHERE identity = ? ORDER BY first, key",
        )?
        .query_map([identity], |row| {
            Ok(Sighting {
                camera: row.get(0)?,
                first: row.get(1)?,
                last: row.get(2)?,
                crops: row.get(3)?,
                novelty: row.get(4)?,
                crowd: row.get(5)?,
                placed: row.get(6)?,
                elsewhere: row.get(7)?,
            })
        })?
        .collect::<Result<_, _>>()?;
    let Some(first) = sightings.first() else {
        return Ok(None);
    };
    Ok(Some(Visit {
        zone: zones.get(&first.camera).cloned().unwrap_or_default(),
        tags: tags::of(db, identity)?.join(" "),
        sightings,
        estimator: Estimator::latest(),
    }))
}

/// Until these are first given for a track, the probability of its first decision stands in.
pub fn set_count_evidence(
    db: &Connection,
    track_key: TrackKey,
    count_evidence: CountEvidence,
) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE tracks SET novelty = ?, elsewhere = ? WHERE key = ?")?
        .execute(params![
            count_evidence.novelty,
            count_evidence.elsewhere,
            track_key
        ])
        .map(drop)
}

/// Adds an expired identity's visit, and notes what it takes to remove it again.
pub fn add(db: &Connection, identity: IdentityId, visit: &Visit) -> rusqlite::Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO counted VALUES (?, ?, ?, ?)")?
        .execute(params![identity, visit.zone, visit.tags, Estimator::LATEST])?;
    place_totals::write(db, visit, &presence::passages(db, identity)?, 1)?;
    write(db, visit, 1)
}

/// Takes an identity out of the totals, if it is in them. Its tracks have not changed since it
/// expired, so they give the same figures again.
pub fn take_out(db: &Connection, identity: IdentityId) -> rusqlite::Result<()> {
    let sql = "SELECT zone, tags, estimator FROM counted WHERE identity = ?";
    let counted = db
        .query_row(sql, [identity], |row| row.try_into())
        .optional()?;
    let (Some((zone, tags, version)), Some(visit)) = (counted, visit(db, identity, &Zones::new())?)
    else {
        return Ok(());
    };
    let visit = Visit {
        zone,
        tags,
        estimator: Estimator::version(version).unwrap_or(visit.estimator),
        ..visit
    };
    place_totals::write(db, &visit, &presence::passages(db, identity)?, -1)?;
    write(db, &visit, -1)?;
    // A row of zeroes would still show that someone was there. A row below zero is of a quarter that
    // retention had dropped.
    for stay in visit.views().into_iter().flat_map(|view| visit.stays(view)) {
        db.prepare_cached(
            "DELETE FROM stays WHERE camera = ? AND quarter = ? AND identities <= 0 AND people < ?",
        )?
        .execute(params![stay.camera, stay.quarter, ROUNDING])?;
    }
    for step in visit.moves() {
        db.prepare_cached("DELETE FROM moves WHERE quarter = ? AND max(moves, handovers) < ?")?
            .execute(params![step.quarter, ROUNDING])?;
    }
    Ok(())
}

/// Adds a visit to the totals, or with a `sign` of -1 subtracts it.
fn write(db: &Connection, visit: &Visit, sign: i8) -> rusqlite::Result<()> {
    for stay in visit.views().into_iter().flat_map(|view| visit.stays(view)) {
        let count = stay.count;
        let [people, variance, partial, seconds] =
            [count.people, count.variance, count.partial, count.seconds]
                .map(|figure| figure * f64::from(sign));
        let identities = i64::from(count.identities) * i64::from(sign);
        db.prepare_cached(
            "INSERT INTO stays VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
             ON CONFLICT DO UPDATE SET identities = max(0, identities + ?6),
                 people = max(0, people + ?7), variance = max(0, variance + ?8),
                 partial = max(0, partial + ?9), seconds = max(0, seconds + ?10)",
        )?
        .execute((
            stay.camera,
            stay.quarter,
            stay.zone,
            stay.tags,
            stay.class,
            identities,
            people,
            variance,
            partial,
            seconds,
        ))?;
    }
    for step in visit.moves() {
        let [moves, seconds, handovers] =
            [step.moves, step.seconds, step.handovers].map(|figure| figure * f64::from(sign));
        db.prepare_cached(
            "INSERT INTO moves VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT DO UPDATE SET moves = max(0, moves + ?6), seconds = max(0, seconds + ?7),
                 handovers = max(0, handovers + ?8)",
        )?
        .execute((
            step.quarter,
            step.from,
            step.to,
            step.zone,
            step.tags,
            moves,
            seconds,
            handovers,
        ))?;
    }
    Ok(())
}

/// Deletes the oldest quarter if it is before a time, and says whether it was. Each stay begins
/// with a move to its camera, so `moves` leads to all of them.
pub fn drop_oldest(db: &Connection, before: Timestamp) -> rusqlite::Result<bool> {
    let oldest: Option<Timestamp> = db
        .prepare_cached("SELECT quarter FROM moves WHERE quarter < ? ORDER BY quarter LIMIT 1")?
        .query_row([before], |row| row.get(0))
        .optional()?;
    let Some(quarter) = oldest else {
        return Ok(false);
    };
    db.execute(
        "DELETE FROM stays WHERE quarter = ?1
             AND camera IN (SELECT destination FROM moves WHERE quarter = ?1 UNION SELECT '')",
        [quarter],
    )?;
    db.execute("DELETE FROM moves WHERE quarter = ?", [quarter])?;
    Ok(true)
}

fn read_stays(db: &Connection, camera: &str, tally: &mut Tally) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached(
        "SELECT quarter, zone, tags, class, identities, people, variance, partial, seconds
         FROM stays WHERE camera = ? AND quarter >= ? AND quarter < ?",
    )?;
    let mut rows = statement.query(params![
        camera,
        tally.quarters().start,
        tally.quarters().end
    ])?;
    while let Some(row) = rows.next()? {
        tally.add_stay(Stay {
            camera,
            quarter: row.get(0)?,
            zone: row.get_ref(1)?.as_str()?,
            tags: row.get_ref(2)?.as_str()?,
            class: row.get(3)?,
            count: Count {
                identities: row.get(4)?,
                people: row.get(5)?,
                variance: row.get(6)?,
                partial: row.get(7)?,
                seconds: row.get(8)?,
            },
        });
    }
    Ok(())
}

fn read_moves(db: &Connection, tally: &mut Tally) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached(
        "SELECT quarter, origin, destination, zone, tags, moves, seconds, handovers
         FROM moves WHERE quarter >= ? AND quarter < ?",
    )?;
    let mut rows = statement.query([tally.quarters().start, tally.quarters().end])?;
    while let Some(row) = rows.next()? {
        tally.add_move(Move {
            quarter: row.get(0)?,
            from: row.get_ref(1)?.as_str()?,
            to: row.get_ref(2)?.as_str()?,
            zone: row.get_ref(3)?.as_str()?,
            tags: row.get_ref(4)?.as_str()?,
            moves: row.get(5)?,
            seconds: row.get(6)?,
            handovers: row.get(7)?,
        });
    }
    Ok(())
}

impl Reader {
    /// Feeds a tally the stored totals that its report needs, and every visit that is not yet in
    /// them.
    pub fn tally(&self, tally: &mut Tally, zones: &Zones) -> Result<(), StoreError> {
        self.read(|db| {
            let needs = tally.needs();
            match &needs {
                Needs::Stays(views) => {
                    (views.iter()).try_for_each(|camera| read_stays(db, camera, tally))?
                }
                Needs::Moves => read_moves(db, tally)?,
                Needs::AreaStays(area) => place_totals::read_area_stays(db, area, tally)?,
                Needs::Crossings => place_totals::read_crossings(db, tally)?,
                Needs::Occupancy(scope) => return place_totals::read_occupancy(db, scope, tally),
            }
            let needs_passages = matches!(needs, Needs::AreaStays(_) | Needs::Crossings);
            let mut uncounted = db.prepare_cached(
                "SELECT id FROM identities WHERE state = 'live' AND last_seen >= ?
                 UNION ALL SELECT identity FROM departed WHERE expired IS NULL",
            )?;
            for identity in uncounted.query_map([tally.quarters().start], |row| row.get(0))? {
                let (identity, mut passages) = (identity?, Vec::new());
                if needs_passages {
                    passages = presence::passages(db, identity)?;
                    if passages.is_empty() {
                        continue;
                    }
                }
                if let Some(visit) = visit(db, identity, zones)? {
                    tally.add_visit(&visit, &passages);
                }
            }
            Ok(())
        })
    }

    /// Whether the totals know of an area, which may since have been removed.
    pub fn has_counted_area(&self, area: &str) -> Result<bool, StoreError> {
        let sql = "SELECT 1 FROM occupancy WHERE scope = 'area ' || ?";
        self.read(|db| db.prepare_cached(sql)?.exists([area]))
    }

    /// Whether the totals know of a camera, which may since have been removed.
    pub fn has_counted(&self, camera: &CameraId) -> Result<bool, StoreError> {
        let sql = "SELECT 1 FROM stays WHERE camera = ?";
        self.read(|db| db.prepare_cached(sql)?.exists([camera]))
    }
}
