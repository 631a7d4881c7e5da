//! What it takes to undo a correction: how its two identities stood, and the tracks that moved. A
//! correction is known by the id of the event that announced it.

use serde::{Deserialize, Serialize};

use crate::domain::{EventId, IdentityId, Timestamp, TrackKey};
use crate::identity::Snapshot;

/// A correction that has not been undone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Undoable {
    pub event: EventId,
    pub time: Timestamp,
    /// The identity that took the tracks.
    pub identity: IdentityId,
    pub earlier: Earlier,
}

/// How things stood before a correction. Its JSON is part of the store's format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    /// The identity that the tracks left.
    pub source: Party,
    /// The one that took them, unless the correction made it.
    pub target: Option<Party>,
    /// Whether the source then ceased to be.
    pub merged: bool,
    /// Oldest first.
    pub tracks: Vec<Placing>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Party {
    pub snapshot: Snapshot,
    pub tags: Vec<String>,
    /// The ids that led to it.
    pub merged_ids: Vec<IdentityId>,
}

/// What a track's row said of how it came to its identity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Placing {
    pub key: TrackKey,
    pub probability: f64,
    /// Its latest decision.
    pub event: EventId,
    /// Whether an operator made that.
    pub placed: bool,
}

/// A commit's change to the corrections, which follows its events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum CorrectionChange {
    Made(Undoable),
    /// With the tracks that went back.
    Undone(EventId, Vec<Placing>),
}
