use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use rusqlite::types::Value;
use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use tempfile::TempDir;

use super::*;
use crate::domain::StoreId;
use crate::{FILE_NAME, Store, file};

const VERSION_1: &[u8] = include_bytes!("../../../../tests/fixtures/state-1/reidd.db");
const LOG_NAME: &str = "reidd.db-wal";

fn state(files: &[(&str, &[u8])]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(dir.path().join(name), bytes).unwrap();
    }
    dir
}

fn open(dir: &Path) -> Store {
    Store::open(dir, "site", StoreId(7)).unwrap()
}

fn rows(db: &Connection, sql: &str) -> Vec<Vec<Value>> {
    let mut statement = db.prepare(sql).unwrap();
    let columns = statement.column_count();
    let rows = statement.query_map([], |row| (0..columns).map(|at| row.get(at)).collect());
    rows.unwrap().map(Result::unwrap).collect()
}

/// The version, and every definition as its words, without comments.
fn schema(db: &Connection) -> (u32, Vec<String>) {
    let mut statement = db
        .prepare("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name")
        .unwrap();
    let token = regex::Regex::new(r"--.*|\w+|\S").unwrap();
    let words = |sql: String| {
        let tokens = token.find_iter(&sql).map(|found| found.as_str());
        Vec::from_iter(tokens.filter(|text| !text.starts_with("--"))).join(" ")
    };
    let definitions = statement.query_map([], |row| row.get(0).map(words));
    let definitions = definitions.unwrap().map(Result::unwrap).collect();
    (version(db).unwrap(), definitions)
}

/// What version 1 held.
fn content(db: &Connection) -> [Vec<Vec<Value>>; 6] {
    [
        "SELECT * FROM records ORDER BY key",
        "SELECT * FROM events",
        "SELECT * FROM identities",
        "SELECT key, identity, camera, track, first, last, crops, event FROM tracks",
        "SELECT track_key, flagged, jpeg FROM thumbnails",
        "SELECT * FROM descriptors",
    ]
    .map(|sql| rows(db, sql))
}

#[test]
fn a_migrated_store_has_the_schema_of_a_new_one_and_all_that_it_held() {
    let (old, new) = (state(&[(FILE_NAME, VERSION_1)]), state(&[]));
    let before = file::open_at_rest(&file::path_in(old.path())).unwrap();
    let (found, held) = (version(&before).unwrap(), content(&before));
    drop(before);
    assert!(found == 1 && held.iter().all(|rows| !rows.is_empty()));

    for _ in 0..2 {
        let migrated = open(old.path());
        assert_eq!(schema(&migrated.db), schema(&open(new.path()).db));
        assert_eq!(version(&migrated.db).unwrap(), LATEST);
        assert!(content(&migrated.db) == held);
    }
}

/// The file and the write-ahead log that a crash of version 1 leaves. The log is longer than its
/// index, so that a limit on the size of files stops the log first.
fn crashed() -> [Vec<u8>; 2] {
    let dir = state(&[(FILE_NAME, VERSION_1)]);
    let db = Connection::open(file::path_in(dir.path())).unwrap();
    db.execute_batch("INSERT INTO spool (message) VALUES (zeroblob(65536))")
        .unwrap();
    [FILE_NAME, LOG_NAME].map(|name| fs::read(dir.path().join(name)).unwrap())
}

/// Runs itself again as the process to be killed. The kernel does that at the first write past a
/// limit on the size of files, which moves through all that the migrations write.
#[test]
fn a_kill_at_any_point_leaves_a_whole_version_and_the_next_start_carries_on() {
    const LIMIT: &str = "REIDD_TEST_KILL_AT_BYTE";
    if let Ok(limit) = std::env::var(LIMIT) {
        for (resource, most) in [
            (Resource::Core, 0),
            (Resource::Fsize, limit.parse().unwrap()),
        ] {
            setrlimit(
                resource,
                Rlimit {
                    current: Some(most),
                    maximum: Some(most),
                },
            )
            .unwrap();
        }
        // Closing would write too.
        return std::mem::forget(open(Path::new(".")));
    }

    let [store, log] = crashed();
    let crashed = || state(&[(FILE_NAME, &store), (LOG_NAME, &log)]);
    let reference = crashed();
    let db = Connection::open(file::path_in(reference.path())).unwrap();
    let (held, mut versions) = (content(&db), vec![schema(&db)]);
    for (next, step) in (2..).zip(STEPS) {
        db.execute_batch(step).unwrap();
        versions.push((next, schema(&db).1));
    }

    let mut torn = 0;
    for limit in (log.len()..).step_by(1500) {
        let dir = crashed();
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .env(LIMIT, limit.to_string())
            .current_dir(dir.path())
            .output()
            .unwrap();
        let written = dir.path().join(LOG_NAME).metadata().unwrap().len();
        let left = schema(&file::open_to_read(&file::path_in(dir.path())).unwrap());
        assert!(versions.contains(&left), "killed at byte {limit}: {left:?}");
        let next_start = open(dir.path());
        assert_eq!(Some(&schema(&next_start.db)), versions.last());
        assert!(content(&next_start.db) == held);
        if child.status.success() {
            assert_eq!(left.0, LATEST);
            break;
        }
        assert_eq!(
            child.status.signal(),
            Some(Signal::XFSZ.as_raw()),
            "{child:?}"
        );
        torn += usize::from(written > log.len() as u64 && left.0 < LATEST);
    }
    assert!(torn > 1, "no kill came in the middle of a migration");
}
