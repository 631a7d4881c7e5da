//! Records every change: as events for consumers, and as records to write for a store.

use std::collections::BTreeSet;

use crate::domain::{EventKind, IdentityId, Occurrence, Timestamp, TrackKey};
use crate::identity::gallery::{CameraIndex, CameraPair, PastTrack, View};

/// A part of the gallery that is stored as one record.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Record {
    Counters,
    Camera(CameraIndex),
    Routes(CameraIndex),
    Look(View),
    Zone(Option<String>),
    Identity(IdentityId),
    Track(TrackKey),
    Pins(IdentityId),
    Trail(TrackKey),
    Overlap(CameraPair),
    Association(TrackKey),
    ZoneAssociation(Option<String>),
}

#[derive(Default)]
pub struct Journal {
    pub events: Vec<Occurrence>,
    /// The tracks that have left the gallery, where history is kept.
    pub past: Vec<PastTrack>,
    /// `None` where no store will ask, so that it cannot grow for ever.
    pub changed: Option<BTreeSet<Record>>,
}

impl Journal {
    pub fn note(&mut self, record: Record) {
        if let Some(changed) = &mut self.changed {
            changed.insert(record);
        }
    }

    pub fn emit(&mut self, time: Timestamp, subject: Option<IdentityId>, kind: EventKind) {
        self.events.push(Occurrence {
            time,
            subject,
            kind,
        });
    }
}
