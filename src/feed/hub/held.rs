//! The observations of one edge that a hub cannot use as it is configured.
//!
//! They stay in the broker, unacknowledged, and are read again when the hub is reloaded or
//! restarted. One is given up only once its own edge no longer has its camera or its model.

use std::collections::BTreeMap;

use crate::client::observations::{CheckIn, Entry, Standing, name_of};
use crate::domain::CameraId;
use crate::pipeline::Handle;

/// Each one lengthens the position that is saved with every entry. Past this many, all of the edge's
/// cameras wait.
const MAX_CAMERAS: usize = 64;

/// Why an entry cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error(
        "the hub has no camera {:?}: add it to the hub's `cameras`, or remove it from the edge's to \
         discard them",
        .0.as_str()
    )]
    UnlistedCamera(CameraId),
    #[error(
        "they are of model {edge:?}, and the hub uses {hub:?}: give the hub the edge's `model`, or \
         give the edge the hub's to discard them"
    )]
    OtherModel { edge: String, hub: String },
}

impl Obstacle {
    pub fn find(handle: &Handle, entry: &Entry) -> Option<Self> {
        if handle.config().camera(&entry.camera).is_none() {
            return Some(Self::UnlistedCamera(entry.camera.clone()));
        }
        let hub = name_of(handle.model());
        let edge = entry.model().filter(|&model| model != hub)?;
        Some(Self::OtherModel {
            edge: edge.chars().take(hub.len()).collect(),
            hub: hub.to_owned(),
        })
    }

    /// Whether the edge has changed to the hub's configuration since it made this entry, which can
    /// then never be used.
    pub fn is_permanent(&self, number: i64, edge: &CheckIn) -> bool {
        number <= edge.through
            && match self {
                Self::UnlistedCamera(camera) => !edge.cameras.contains(camera),
                Self::OtherModel { hub, .. } => edge.model == *hub,
            }
    }
}

#[derive(Default)]
pub struct Held {
    /// The first entry of each camera. Its later ones wait behind it.
    firsts: BTreeMap<CameraId, (i64, Obstacle)>,
    /// Why a message could not be read. Every later one waits behind it.
    pub unreadable: Option<String>,
    pub entries: u64,
    /// Of the messages that are not acknowledged.
    pub bytes: u64,
}

impl Held {
    pub fn is_empty(&self) -> bool {
        self.firsts.is_empty() && self.unreadable.is_none()
    }

    pub fn has_camera(&self, camera: &CameraId) -> bool {
        self.firsts.contains_key(camera)
    }

    pub fn add_camera(&mut self, camera: CameraId, number: i64, obstacle: Obstacle) {
        self.firsts.insert(camera, (number, obstacle));
    }

    /// Whether no later message may be read.
    pub fn stops_all(&self) -> bool {
        self.unreadable.is_some() || self.firsts.len() >= MAX_CAMERAS
    }

    pub fn can_give_up(&self, edge: &CheckIn) -> bool {
        (self.firsts.values()).any(|(number, obstacle)| obstacle.is_permanent(*number, edge))
    }

    /// Why they wait, and the remedy.
    pub fn cause(&self) -> Option<String> {
        let first = self.firsts.values().min_by_key(|(number, _)| number);
        (self.unreadable.clone()).or(first.map(|(_, obstacle)| obstacle.to_string()))
    }

    /// An edge goes on sending while its other cameras can be used, until `max_bytes` of its messages are held.
    pub fn standing(&self, max_bytes: u64) -> Standing {
        let is_model =
            |(_, obstacle): &(_, Obstacle)| matches!(obstacle, Obstacle::OtherModel { .. });
        Standing {
            fault: self.cause(),
            pause: self.stops_all() || self.firsts.values().any(is_model) || self.bytes > max_bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_in_says_nothing_of_entries_made_after_it() {
        let edge = CheckIn {
            model: "old".to_owned(),
            cameras: ["gate".parse().unwrap()].into(),
            through: 7,
        };
        let camera = |id: &str| Obstacle::UnlistedCamera(id.parse().unwrap());
        let model = |hub: &str| Obstacle::OtherModel {
            edge: "new".to_owned(),
            hub: hub.to_owned(),
        };
        for gone in [camera("yard"), model("old")] {
            assert!(gone.is_permanent(7, &edge) && !gone.is_permanent(8, &edge));
        }
        for kept in [camera("gate"), model("third")] {
            assert!(!kept.is_permanent(7, &edge));
        }
    }
}
