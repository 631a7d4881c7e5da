//! An edge's role: observations go to the store's spool, for a hub to match.

use super::draft::Draft;
use super::output::{Accepted, Effect, Outcome};
use super::rejection::Rejection;
use super::role::{Observed, Progress, Role};
use crate::domain::{Skew, SteadyTime, Timestamp, TrackId, TrackKey};
use crate::model::Model;

#[derive(Clone, Copy)]
pub struct SpoolSettings {
    /// Past this, items are refused as temporary.
    pub max_bytes: u64,
    /// Makes the message. The last argument says whether the item is of a backlog.
    pub encode: fn(&Model, Observed, bool) -> Vec<u8>,
}

pub struct Spool {
    settings: SpoolSettings,
    model: Model,
    /// In the store's spool, and in the draft.
    bytes: u64,
    /// Whether the caller has been told that it is full.
    has_warned: bool,
}

impl Spool {
    pub fn new(settings: SpoolSettings, model: Model, bytes: u64) -> Self {
        Self {
            settings,
            model,
            bytes,
            has_warned: false,
        }
    }

    pub fn free(&mut self, bytes: u64) {
        self.bytes = self.bytes.saturating_sub(bytes);
        self.has_warned = false;
    }
}

impl Role for Spool {
    /// A hub knows nothing of this host's steady timeline.
    fn timestamp(&self, time: SteadyTime, skew: Skew) -> Timestamp {
        skew.to_host(time)
    }

    fn take(&mut self, observed: Observed, progress: Progress, draft: &mut Draft) -> Outcome {
        let SpoolSettings { max_bytes, encode } = self.settings;
        if self.bytes >= max_bytes {
            let cause = format!(
                "the spool has reached its limit of {max_bytes} bytes: mend the fault of `edge`"
            );
            if !self.has_warned {
                self.has_warned = true;
                let cause = cause.clone();
                draft.effects.push(Effect::SpoolFull { cause });
            }
            return Err(Rejection::Unavailable { cause });
        }
        let message = encode(&self.model, observed, progress.backlog.is_some());
        self.bytes += message.len() as u64;
        draft.commit.spool.push(message);
        Ok(Accepted::default())
    }

    fn track_id(&self, _: TrackKey) -> Option<TrackId> {
        None
    }
}
