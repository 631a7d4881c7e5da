//! The totals of lines, areas and occupancy. `totals` decides when a visit goes into them.

use rusqlite::{Connection, params};

use crate::domain::Timestamp;
use crate::report::{
    Count, Crossing, OccupancySums, OccupancyTotal, Passage, Scope, Stay, Tally, Visit,
};

/// Adds what a visit did at lines and in areas, or with a `sign` of -1 subtracts it. A row of zeroes
/// would still show that someone was there, so it is deleted.
pub fn write(
    db: &Connection,
    visit: &Visit,
    passages: &[Passage],
    sign: i8,
) -> rusqlite::Result<()> {
    for one in visit.crossings(passages) {
        let [inward, outward] =
            [one.inward, one.outward].map(|count| i64::from(count) * i64::from(sign));
        db.prepare_cached(
            "INSERT INTO crossings VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET inward = max(0, inward + ?5), outward = max(0, outward + ?6)",
        )?
        .execute(params![one.quarter, one.line, one.zone, one.tags, inward, outward])?;
        db.prepare_cached("DELETE FROM crossings WHERE quarter = ? AND max(inward, outward) <= 0")?
            .execute([one.quarter])?;
    }
    for stay in visit.area_stays(passages) {
        let seconds = stay.count.seconds * f64::from(sign);
        db.prepare_cached(
            "INSERT INTO area_stays VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT DO UPDATE SET identities = identities + ?6, seconds = max(0, seconds + ?7)",
        )?
        .execute(params![stay.quarter, stay.camera, stay.zone, stay.tags, stay.class, sign, seconds])?;
        db.prepare_cached("DELETE FROM area_stays WHERE quarter = ? AND identities <= 0")?
            .execute([stay.quarter])?;
    }
    Ok(())
}

fn name_of(scope: &Scope) -> String {
    match scope {
        Scope::Site => "site".to_owned(),
        Scope::Camera(id) => format!("camera {id}"),
        Scope::Area(id) => format!("area {id}"),
    }
}

pub fn add_occupancy(db: &Connection, total: &OccupancyTotal) -> rusqlite::Result<()> {
    let sums = total.sums;
    db.prepare_cached(
        "INSERT INTO occupancy VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO UPDATE SET seconds = seconds + ?3, person_seconds = person_seconds + ?4,
             most = max(most, ?5)",
    )?
    .execute(params![
        name_of(&total.scope),
        total.quarter,
        sums.seconds,
        sums.person_seconds,
        sums.most
    ])
    .map(drop)
}

/// Deletes each table's oldest quarter if it is before a time, and says whether any was.
pub fn drop_oldest(db: &Connection, before: Timestamp) -> rusqlite::Result<bool> {
    let mut deleted = 0;
    for table in ["crossings", "area_stays", "occupancy"] {
        let sql = format!(
            "DELETE FROM {table} WHERE quarter = (SELECT min(quarter) FROM {table}) AND quarter < ?"
        );
        deleted += db.prepare_cached(&sql)?.execute([before])?;
    }
    Ok(deleted > 0)
}

pub fn read_crossings(db: &Connection, tally: &mut Tally) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached(
        "SELECT quarter, line, zone, tags, inward, outward FROM crossings
         WHERE quarter >= ? AND quarter < ?",
    )?;
    let mut rows = statement.query([tally.quarters().start, tally.quarters().end])?;
    while let Some(row) = rows.next()? {
        tally.add_crossing(Crossing {
            quarter: row.get(0)?,
            line: row.get_ref(1)?.as_str()?,
            zone: row.get_ref(2)?.as_str()?,
            tags: row.get_ref(3)?.as_str()?,
            inward: row.get(4)?,
            outward: row.get(5)?,
        });
    }
    Ok(())
}

pub fn read_area_stays(db: &Connection, area: &str, tally: &mut Tally) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached(
        "SELECT quarter, zone, tags, class, identities, seconds FROM area_stays
         WHERE quarter >= ? AND quarter < ? AND area = ?",
    )?;
    let mut rows = statement.query(params![tally.quarters().start, tally.quarters().end, area])?;
    while let Some(row) = rows.next()? {
        tally.add_area_stay(Stay {
            camera: area,
            quarter: row.get(0)?,
            zone: row.get_ref(1)?.as_str()?,
            tags: row.get_ref(2)?.as_str()?,
            class: row.get(3)?,
            count: Count::plain(row.get(4)?, row.get(5)?),
        });
    }
    Ok(())
}

/// The site's rows say how long reidd was watching.
pub fn read_occupancy(db: &Connection, scope: &Scope, tally: &mut Tally) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached(
        "SELECT site.quarter, site.seconds, coalesce(own.person_seconds, 0), coalesce(own.most, 0)
         FROM occupancy site LEFT JOIN occupancy own ON own.scope = ? AND own.quarter = site.quarter
         WHERE site.scope = 'site' AND site.quarter >= ? AND site.quarter < ?",
    )?;
    let quarters = tally.quarters();
    let mut rows = statement.query(params![name_of(scope), quarters.start, quarters.end])?;
    while let Some(row) = rows.next()? {
        let sums = OccupancySums {
            seconds: row.get(1)?,
            person_seconds: row.get(2)?,
            most: row.get(3)?,
        };
        tally.add_occupancy(row.get(0)?, sums);
    }
    Ok(())
}
