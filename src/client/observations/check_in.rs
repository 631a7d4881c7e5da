//! How an edge learns that its hub cannot use what it sends.
//!
//! Every second, an edge sends the hub of each of its zones a [`CheckIn`] as a NATS request, and gets
//! its [`Standing`]. Both are JSON and are stored nowhere, so that hosts of any two releases
//! understand each other. A key may be added, but never changed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::domain::CameraId;

/// Follows the subject of an edge's observations. No stream takes so long a subject.
pub const CHECK_IN_SUFFIX: &str = ".check-in";

/// How an edge is configured now.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckIn {
    /// The start of its model's checksum.
    pub model: String,
    /// Those in the zone.
    pub cameras: BTreeSet<CameraId>,
    /// The number of its latest entry. A later one may come from a later configuration.
    pub through: i64,
}

/// What a hub says to an edge.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    /// Why some of the edge's observations wait unread, and the remedy.
    pub fault: Option<String>,
    /// The edge is to keep further ones in its spool, and leave the broker's room to other edges.
    pub pause: bool,
}
