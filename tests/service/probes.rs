//! Ways of looking at a daemon that the tests of the service share.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::harness::{Daemon, Site, wait_for, wait_until};

pub const GATE: &str = "cameras: [id: gate]\n";

/// Every file below a folder, with its bytes.
pub fn files_in(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(dir).into_iter().flatten().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            files.extend(files_in(&entry.path()));
        } else if let Ok(bytes) = fs::read(entry.path()) {
            files.insert(entry.path(), bytes);
        }
    }
    files
}

pub fn id_of(event: &Value) -> u64 {
    event["id"].as_str().unwrap().parse().unwrap()
}

#[track_caller]
pub fn assert_no_gap(events: &[Value]) {
    assert!(
        events.iter().map(id_of).eq(1..=events.len() as u64),
        "ids have a gap or a repeat"
    );
}

/// The events that gave a track its first identity.
pub fn first_decisions(events: &[Value]) -> Vec<&Value> {
    let is_first = |event: &&Value| {
        event["type"] == "reidd.identity.created" || event["type"] == "reidd.identity.matched"
    };
    events.iter().filter(is_first).collect()
}

impl Site {
    /// Reads the store as another program would.
    pub fn query<T: rusqlite::types::FromSql>(&self, sql: &str) -> Vec<T> {
        let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
        let db = rusqlite::Connection::open_with_flags(self.path("state/reidd.db"), flags).unwrap();
        let mut statement = db.prepare(sql).unwrap();
        statement
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }

    /// Checks that the log of a stopped daemon holds exactly the store's events, and gives them.
    #[track_caller]
    pub fn assert_log_equals_store(&self) -> Vec<Value> {
        let stored: String = self
            .query::<String>("SELECT line || char(10) FROM events ORDER BY id")
            .concat();
        let logged = Vec::from_iter(files_in(&self.path("state/events")).into_values().flatten());
        assert!(
            logged == stored.as_bytes(),
            "the log differs from the store"
        );
        let events = self.events();
        assert_no_gap(&events);
        events
    }
}

impl Daemon {
    #[track_caller]
    pub fn wait_for_accepted(&self, camera: &str, count: u64) {
        let accepted = || {
            self.camera(camera)["accepted"]
                .as_u64()
                .filter(|accepted| *accepted >= count)
        };
        assert_eq!(
            wait_for(&format!("{count} crops of {camera}"), accepted),
            count
        );
    }

    #[track_caller]
    pub fn wait_for_refused(&self, camera: &str, reason: &str, count: u64) {
        let refused = || {
            self.camera(camera)["refused"][reason]
                .as_u64()
                .filter(|refused| *refused >= count)
        };
        assert_eq!(
            wait_for(&format!("{count} refusals as {reason}"), refused),
            count
        );
    }

    /// Waits until trouble shows in the status, in `/readyz` and in the log. `list` is `faults`,
    /// which make it not ready, or `notices`, which do not.
    #[track_caller]
    pub fn wait_for_trouble(&self, list: &str, text: &str) {
        wait_until(&format!("{text:?} among the {list} and in /readyz"), || {
            let ready = self
                .request(reqwest::Method::GET, "/readyz")
                .send()
                .unwrap();
            ready.status() == if list == "faults" { 503 } else { 200 }
                && ready.text().unwrap().contains(text)
                && self.status()[list].to_string().contains(text)
        });
        self.wait_for_log(text);
    }

    #[track_caller]
    pub fn wait_until_ready(&self) {
        wait_until("the daemon to be ready", || {
            self.get("/readyz").status == 200
        });
    }

    /// A figure in kB from `/proc`, such as `VmRSS`.
    pub fn memory(&self, name: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }
}
