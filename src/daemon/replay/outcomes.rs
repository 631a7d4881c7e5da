//! What became of each crop or box of a replay, according to its events.

use std::collections::HashSet;

use crate::daemon::DaemonError;
use crate::domain::{Event, EventId, IdentityId, Timestamp, TrackId, TrackKey};
use crate::eval::cuts::Cuts;
use crate::eval::stream::Fold;
use crate::store::Reader;

/// The track that an item joined, if any.
pub type Joined = Option<(TrackId, TrackKey)>;

/// What became of one row of a manifest, or one box of a video.
pub struct Assignment {
    /// After the camera's `clock_offset`.
    pub time: Timestamp,
    /// Its track after any cuts, unless the row was refused.
    pub track: Joined,
    /// That track's final identity.
    pub identity: Option<IdentityId>,
}

impl Assignment {
    pub fn key(&self) -> Option<TrackKey> {
        self.track.as_ref().map(|(_, key)| *key)
    }
}

#[derive(Default)]
pub struct Outcomes {
    pub(super) fold: Fold<TrackKey>,
    cuts: Cuts,
}

impl Outcomes {
    pub(super) fn read(reader: &Reader) -> Result<Self, DaemonError> {
        let (mut outcomes, mut cursor) = (Self::default(), EventId::new(0));
        loop {
            let events = reader.events_after(cursor, 1000)?;
            let Some(last) = events.last() else {
                return Ok(outcomes);
            };
            cursor = last.id;
            for stored in &events {
                let event: Event =
                    serde_json::from_str(&stored.line).expect("this process wrote the event");
                (outcomes.fold).apply(&event.occurrence, |decision| decision.track_key);
                outcomes.cuts.apply(&event.occurrence);
            }
        }
    }

    pub(super) fn assign(&self, time: Timestamp, joined: Joined) -> Assignment {
        let track = joined.map(|(id, key)| (id, self.cuts.follow(key, time)));
        let identity = track.as_ref().and_then(|(_, key)| self.fold.identity(key));
        Assignment {
            time,
            track,
            identity,
        }
    }
}

/// What all the assignments come to.
#[derive(Default)]
pub struct Totals {
    pub tracks: HashSet<TrackKey>,
    pub identities: HashSet<IdentityId>,
    pub span: Option<(Timestamp, Timestamp)>,
}

impl Totals {
    pub fn add(&mut self, assignment: &Assignment) {
        self.tracks.extend(assignment.key());
        self.identities.extend(assignment.identity);
        let time = assignment.time;
        let (first, last) = self.span.unwrap_or((time, time));
        self.span = Some((first.min(time), last.max(time)));
    }
}
