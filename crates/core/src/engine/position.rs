//! The one list of what feeds, sinks and the status save beside the gallery.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::CameraId;

/// Names a row of the store's `positions`. Its value is text, in a form that its owner chooses.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PositionKey {
    /// How far a camera's folder has been scanned.
    Folder(CameraId),
    /// Present if a camera's producer queues its uploads during an outage.
    ProducerQueues(CameraId),
    /// The time up to which a Frigate server's events have been read.
    FrigateCatchUp { server: String },
    /// The events of a Frigate server whose labels are not yet final.
    FrigateLabels { server: String },
    /// The topics of an MQTT session.
    Subscriptions { role: String },
    /// Present once this store has run as a hub.
    HubHasRun,
    /// The entries that a hub has taken from one edge.
    Hub { subject: String },
    /// The last entry that an edge has published for one zone.
    Edge { subject: String },
    /// The last event that a sink has delivered.
    Sink { name: String },
    /// The MQTT topics on which a sink has left retained messages.
    Retained { sink: String },
    /// The last erasure that the event log has been redacted for.
    LogRedacted,
    /// The quality monitor's counts for a camera.
    Quality(CameraId),
    /// Which of a camera's latest crops were refused.
    Refusals(CameraId),
    /// How far back a search can look.
    SearchReach,
}

/// The name in the store. It is part of the store's format, so it may never change.
impl fmt::Display for PositionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(camera) => write!(f, "folder/{camera}"),
            Self::ProducerQueues(camera) => write!(f, "queues {camera}"),
            Self::FrigateCatchUp { server } => write!(f, "frigate/{server}"),
            Self::FrigateLabels { server } => write!(f, "frigate-labels/{server}"),
            Self::Subscriptions { role } => write!(f, "subscriptions/{role}"),
            Self::HubHasRun => f.write_str("hub"),
            Self::Hub { subject } => write!(f, "hub/{subject}"),
            Self::Edge { subject } => write!(f, "edge/{subject}"),
            Self::Sink { name } => write!(f, "sink/{name}"),
            Self::Retained { sink } => write!(f, "retained/{sink}"),
            Self::LogRedacted => f.write_str("log-redacted"),
            Self::Quality(camera) => write!(f, "quality {camera}"),
            Self::Refusals(camera) => write!(f, "refusals {camera}"),
            Self::SearchReach => f.write_str("search-reach"),
        }
    }
}
