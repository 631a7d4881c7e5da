//! Which of an edge's entries a hub has committed.
//!
//! Entries are taken in order, so one number usually says it. But the entries of a camera may be
//! held back while those of others go on, and then that camera has a number of its own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::CameraId;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The highest number met.
    pub through: i64,
    /// Cameras whose entries are taken only through an earlier number.
    behind: BTreeMap<CameraId, i64>,
}

impl Progress {
    /// Reads what [`Self::to_text`] wrote.
    pub fn from_text(text: &str) -> Self {
        match text.parse() {
            Ok(through) => Self {
                through,
                ..Self::default()
            },
            Err(_) => serde_json::from_str(text).unwrap_or_default(),
        }
    }

    pub fn to_text(&self) -> String {
        if self.behind.is_empty() {
            return self.through.to_string();
        }
        serde_json::to_string(self).expect("ids are text")
    }

    pub fn has_taken(&self, camera: &CameraId, number: i64) -> bool {
        number <= *self.behind.get(camera).unwrap_or(&self.through)
    }

    pub fn take(&mut self, camera: &CameraId, number: i64) {
        if number < self.through {
            self.behind.insert(camera.clone(), number);
        } else {
            self.behind.remove(camera);
            self.through = number;
        }
    }

    /// Passes over an entry. No later one of its camera may be taken before it.
    pub fn hold(&mut self, camera: &CameraId, number: i64) {
        self.behind.entry(camera.clone()).or_insert(self.through);
        self.through = self.through.max(number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_camera_catches_up_across_restarts_and_nothing_is_taken_twice() {
        let [gate, yard]: [CameraId; 2] = ["gate", "yard"].map(|id| id.parse().unwrap());
        let entries = [(&gate, 1), (&yard, 2), (&gate, 3), (&yard, 4), (&gate, 5)];
        let untaken = |progress: &Progress| {
            let restarted = Progress::from_text(&progress.to_text());
            let left = entries
                .iter()
                .filter(|entry| !restarted.has_taken(entry.0, entry.1));
            Vec::from_iter(left.map(|entry| entry.1))
        };
        let mut progress = Progress::from_text("1");
        progress.hold(&yard, 2);
        progress.take(&gate, 3);
        progress.hold(&yard, 4);
        progress.take(&gate, 5);
        assert_eq!(untaken(&progress), [2, 4]);
        progress.take(&yard, 2);
        assert_eq!(untaken(&progress), [4]);
        progress.take(&yard, 4);
        assert_eq!(untaken(&progress), [0; 0]);
        progress.take(&yard, 6);
        assert_eq!(progress.to_text(), "6");
    }
}
