//! The one list of what the store holds about people. Erasure, export and retention all go by it,
//! and its tests fail when a table or a kind of the matcher's records is missing from it.
//!
//! Outside the store, only the event log holds personal data. It repeats `events`, and follows its
//! redactions through `erasures`.

use std::collections::BTreeMap;

use rusqlite::Connection;

use crate::domain::IdentityId;

/// How a row is tied to a person.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Tie {
    /// This column holds the key of one of their tracks.
    Track(&'static str),
    /// One of these columns holds their id, or one that was merged into it.
    Identity(&'static [&'static str]),
}

/// When a person's rows go at the latest, if they are not erased. Limits of age and size, which
/// `prune` keeps, may take them sooner.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Until {
    /// Their visit has been added to the totals, just after they expired.
    Counted,
    /// `history.keep` has passed since they expired.
    HistoryEnds,
    /// Their last event has gone too, so that no one could ask about them any more.
    LastEventGoes,
}

/// What a table holds.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Holds {
    /// Rows that are each one person's, and are deleted.
    Rows(Tie, Until),
    /// Rows that must outlast an erasure, so only this column, a track key, is cleared.
    Links(&'static str),
    /// Something of many people at once. The module that takes one person out of it is named.
    Shared(&'static str),
    /// Something that an erasure leaves, for the reason given. docs/explanation/privacy.md must say so.
    Exempt(&'static str),
    Nothing,
}

const BY_TRACK: Tie = Tie::Track("track_key");
const BY_IDENTITY: Tie = Tie::Identity(&["identity"]);

/// Rows are deleted in this order, so `tracks` and `identities`, which lead to the others, are last.
#[rustfmt::skip]
const TABLES: &[(&str, Holds)] = &[
    ("meta", Holds::Nothing),
    ("positions", Holds::Exempt("of crops it has only the digests of a frozen picture")),
    ("erasures", Holds::Nothing),
    ("model", Holds::Exempt("it is what the configuration names")),
    ("learning", Holds::Exempt("a fitted model cannot be unpicked, and the next fit replaces it")),
    ("audit", Holds::Exempt("it must show who erased which id")),
    ("files", Holds::Exempt("it has only digests, which keep a file from being read again")),
    ("spool", Holds::Exempt("only an edge has one, and an edge knows no identities")),
    ("records", Holds::Shared("identity::apply")),
    ("events", Holds::Shared("store::erase")),
    ("stays", Holds::Shared("store::totals")),
    ("moves", Holds::Shared("store::totals")),
    ("crossings", Holds::Shared("store::place_totals")),
    ("area_stays", Holds::Shared("store::place_totals")),
    ("occupancy", Holds::Exempt("it has only how many people were in view, and never knew who")),
    // A key stays, so that a repeated upload does not bring the person back.
    ("keys", Holds::Links("track_key")),
    ("tags", Holds::Rows(BY_IDENTITY, Until::Counted)),
    // These two normally go sooner, with the visit and the track.
    ("visits", Holds::Rows(BY_IDENTITY, Until::LastEventGoes)),
    ("walkers", Holds::Rows(BY_TRACK, Until::LastEventGoes)),
    ("passages", Holds::Rows(BY_TRACK, Until::LastEventGoes)),
    ("corrections", Holds::Rows(Tie::Identity(&["identity", "source"]), Until::LastEventGoes)),
    ("thumbnails", Holds::Rows(BY_TRACK, Until::HistoryEnds)),
    ("embeddings", Holds::Rows(BY_TRACK, Until::HistoryEnds)),
    ("descriptors", Holds::Rows(BY_TRACK, Until::LastEventGoes)),
    ("sketches", Holds::Rows(BY_TRACK, Until::LastEventGoes)),
    ("departed", Holds::Rows(BY_IDENTITY, Until::HistoryEnds)),
    ("counted", Holds::Rows(BY_IDENTITY, Until::LastEventGoes)),
    ("tracks", Holds::Rows(BY_IDENTITY, Until::LastEventGoes)),
    ("identities", Holds::Rows(Tie::Identity(&["id"]), Until::LastEventGoes)),
];

impl Tie {
    /// A condition on a row, for the identity `?1`.
    fn condition(self) -> String {
        const IDS: &str = "SELECT ?1 UNION ALL SELECT id FROM identities WHERE successor = ?1";
        match self {
            Self::Track(column) => {
                format!("{column} IN (SELECT key FROM tracks WHERE identity = ?1)")
            }
            Self::Identity(columns) => {
                let each = columns.iter().map(|column| format!("{column} IN ({IDS})"));
                Vec::from_iter(each).join(" OR ")
            }
        }
    }
}

fn delete(db: &Connection, table: &str, tie: Tie, identity: IdentityId) -> rusqlite::Result<usize> {
    db.prepare_cached(&format!("DELETE FROM {table} WHERE {}", tie.condition()))?
        .execute([identity])
}

/// Deletes all of an identity's rows. What it shares with others must have been dealt with first.
pub fn erase(db: &Connection, identity: IdentityId) -> rusqlite::Result<()> {
    for &(table, holds) in TABLES {
        match holds {
            Holds::Rows(tie, _) => delete(db, table, tie, identity)?,
            Holds::Links(column) => {
                let condition = Tie::Track(column).condition();
                let sql = format!("UPDATE {table} SET {column} = NULL WHERE {condition}");
                db.execute(&sql, [identity])?
            }
            Holds::Shared(_) | Holds::Exempt(_) | Holds::Nothing => 0,
        };
    }
    Ok(())
}

/// Deletes those of an identity's rows whose time has come.
pub fn expire(db: &Connection, identity: IdentityId, now: Until) -> rusqlite::Result<()> {
    for &(table, holds) in TABLES {
        if let Holds::Rows(tie, until) = holds
            && until == now
        {
            delete(db, table, tie, identity)?;
        }
    }
    Ok(())
}

/// How many of an identity's rows each table has.
pub fn count(db: &Connection, identity: IdentityId) -> rusqlite::Result<BTreeMap<String, u32>> {
    let mut counts = BTreeMap::new();
    for &(table, holds) in TABLES {
        let tie = match holds {
            Holds::Rows(tie, _) => tie,
            Holds::Links(column) => Tie::Track(column),
            Holds::Shared(_) | Holds::Exempt(_) | Holds::Nothing => continue,
        };
        let sql = format!("SELECT count(*) FROM {table} WHERE {}", tie.condition());
        counts.insert(
            table.to_owned(),
            db.query_row(&sql, [identity], |row| row.get(0))?,
        );
    }
    Ok(counts)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::domain::{Observation, Timestamp};
    use crate::identity::{Correction, Matcher, Settings, record_kinds};

    /// The kinds of row in `records`, each with whether it is one person's. The matcher deletes
    /// those when their identity expires or is erased.
    const RECORDS: &[(&str, bool)] = &[
        ("Version", false),
        ("Ledger", false),
        ("Camera", false),
        ("Node", false),
        // One of few people is made again whenever one of them leaves.
        ("Look", false),
        ("Zone", false),
        ("Identity", true),
        ("Track", true),
        ("Pins", true),
        ("Trail", true),
        // A floor map keeps boxes, but with no time, track or appearance.
        ("Overlap", false),
        ("Association", true),
        ("ZoneAssociation", false),
    ];

    fn names(db: &Connection, sql: &str) -> BTreeSet<String> {
        let mut statement = db.prepare(sql).unwrap();
        let rows = statement.query_map([], |row| row.get(0)).unwrap();
        rows.map(Result::unwrap).collect()
    }

    #[test]
    fn every_table_is_listed_and_none_that_names_a_person_is_said_to_hold_nothing() {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(include_str!("schema.sql")).unwrap();
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
        let listed = TABLES.iter().map(|(table, _)| table.to_string());
        assert_eq!(names(&db, sql), listed.collect());
        for (table, _) in TABLES.iter().filter(|(_, holds)| *holds == Holds::Nothing) {
            let columns = names(
                &db,
                &format!("SELECT name FROM pragma_table_info('{table}')"),
            );
            for column in ["identity", "subject", "track", "track_key"] {
                assert!(!columns.contains(column), "{table}.{column}");
            }
        }
    }

    #[test]
    fn every_kind_of_record_is_listed_and_no_personal_one_outlasts_its_identity() {
        let kinds = record_kinds();
        assert_eq!(kinds, Vec::from_iter(RECORDS.iter().map(|(kind, _)| *kind)));

        for erases in [true, false] {
            let mut matcher =
                Matcher::restore(Settings::default(), &Default::default(), []).unwrap();
            let mut stored = BTreeSet::new();
            let mut personal_kinds = |matcher: &mut Matcher| {
                for change in matcher.take_changes() {
                    match change.value {
                        Some(_) => stored.insert(change.key),
                        None => stored.remove(&change.key),
                    };
                }
                // A key begins with the number of its kind.
                let held = stored.iter().map(|key| RECORDS[usize::from(key[0])]);
                BTreeSet::from_iter(held.filter(|kind| kind.1).map(|kind| kind.0))
            };
            let time = Timestamp::from_millis(1_700_000_000_000);
            let mut crop = Observation::new("gate".parse().unwrap(), time, vec![1.0, 0.0].into());
            (crop.end, crop.position) = (true, "0,0,40,100".parse().ok());
            let track = matcher.observe(crop).unwrap().track_key;
            let id = matcher
                .correct(Correction::Move { track, to: None })
                .unwrap();
            let all = RECORDS.iter().filter(|kind| kind.1).map(|kind| kind.0);
            assert_eq!(personal_kinds(&mut matcher), all.collect());
            match erases {
                true => matcher.erase(id),
                false => matcher.tick(time + Settings::default().max_age),
            }
            assert_eq!(personal_kinds(&mut matcher), BTreeSet::new());
        }
    }
}
