//! Which files of a folder have been read.
//!
//! Every file read is marked until the horizon passes it, and files before the horizon are not
//! read. The horizon stays at least `gallery.retention` back, and never passes a file that waits,
//! so the marks are bounded and nothing that arrives during an outage is skipped.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config::Start;
use crate::domain::{CameraId, Timestamp};
use crate::engine::{FileMark, PositionKey};
use crate::pipeline::{Handle, host_time};
use crate::store::StoreError;

pub fn digest(bytes: &[u8]) -> i64 {
    i64::from_le_bytes(
        *Sha256::digest(bytes)
            .first_chunk()
            .expect("a digest has 32 bytes"),
    )
}

/// Tells a file from another that is later given the same name.
pub fn version(file: &Metadata) -> i64 {
    digest(
        [file.size() as i64, file.mtime(), file.mtime_nsec()]
            .map(i64::to_le_bytes)
            .as_flattened(),
    )
}

/// When a file was last written or moved. Unlike its modification time, this cannot be set.
pub fn arrival(file: &Metadata) -> Timestamp {
    Timestamp::from_millis(file.ctime().saturating_mul(1000) + file.ctime_nsec() / 1_000_000)
}

/// What is saved of a ledger, besides its marks.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Position {
    horizon: Timestamp,
    /// Files that arrived before this have been read, or counted as skipped.
    scanned: Timestamp,
}

#[derive(Debug, Clone, Copy)]
pub struct Entry {
    pub mark: FileMark,
    pub arrival: Timestamp,
    /// It was only counted, so `after` does not apply to it.
    pub passed_over: bool,
}

pub struct Ledger {
    camera: CameraId,
    position: Position,
    /// By the digest of the name.
    entries: HashMap<i64, Entry>,
    /// The latest stamp of a file read. The horizon has no need to go past it, and so does not
    /// follow a host clock that leaps ahead.
    newest: Option<Timestamp>,
    unsaved: bool,
}

impl Ledger {
    pub fn load(handle: &Handle, camera: &CameraId, start: Start) -> Result<Self, StoreError> {
        let marks = handle.reader().file_marks(camera)?;
        let saved = handle
            .reader()
            .position(&PositionKey::Folder(camera.clone()))?;
        let saved = saved.and_then(|text| serde_json::from_str(&text).ok());
        let horizon = match start {
            Start::Recent => host_time() - handle.config().gallery.retention.0,
            Start::Backlog => Timestamp::MIN,
        };
        let entry = |mark: &FileMark| {
            (
                mark.name,
                Entry {
                    mark: *mark,
                    arrival: Timestamp::MIN,
                    passed_over: false,
                },
            )
        };
        Ok(Self {
            camera: camera.clone(),
            position: saved.unwrap_or(Position {
                horizon,
                scanned: Timestamp::MIN,
            }),
            entries: marks.iter().map(entry).collect(),
            newest: marks.iter().map(|mark| mark.stamp).max(),
            unsaved: saved.is_none(),
        })
    }

    pub fn horizon(&self) -> Timestamp {
        self.position.horizon
    }

    /// Whether a file that is passed over has yet to be counted.
    pub fn is_uncounted(&mut self, arrival: Timestamp) -> bool {
        self.unsaved |= arrival >= self.position.scanned;
        arrival >= self.position.scanned
    }

    pub fn get(&self, name: i64) -> Option<Entry> {
        self.entries.get(&name).copied()
    }

    pub fn insert(&mut self, entry: Entry) {
        self.newest = self.newest.max(Some(entry.mark.stamp));
        self.entries.insert(entry.mark.name, entry);
    }

    /// The file is no longer in the folder.
    pub fn remove(&mut self, name: i64) {
        self.entries.remove(&name);
    }

    /// Moves the horizon on after a whole scan that began at `scanned`, but not past `unread`.
    pub fn advance(&mut self, handle: &Handle, scanned: Timestamp, unread: Timestamp) {
        let needed = self
            .newest
            .map_or(Timestamp::MIN, |newest| newest + Duration::from_millis(1));
        let allowed = unread.min(scanned - handle.config().gallery.retention.0);
        let horizon = self.position.horizon.max(needed.min(allowed));
        let before = self.entries.len();
        self.entries.retain(|_, entry| {
            entry.mark.stamp >= horizon || entry.arrival >= scanned - Duration::from_secs(1)
        });
        let changed = horizon != self.position.horizon || self.entries.len() < before;
        self.position = Position { horizon, scanned };
        if std::mem::take(&mut self.unsaved) || changed {
            self.entries.shrink_to(2 * self.entries.len());
            let text = serde_json::to_string(&self.position).expect("times can be written");
            handle.save_horizon(self.camera.clone(), horizon, text);
        }
    }
}
