//! An edge's role: sightings go to the store's spool, for a hub to match.

use crate::domain::Timestamp;
use crate::model::Model;
use crate::pipeline::clock::shifted;
use crate::pipeline::{Alarm, Observed, Rejection, Spool};

pub struct Edge {
    pub spool: Spool,
    /// In the store's spool, and in the open commit.
    pub bytes: u64,
    pub alarm: Alarm,
}

impl Edge {
    /// The message for a sighting, if the spool has room.
    pub fn message(
        &mut self,
        model: &Model,
        mut sighting: Observed,
        backlog: bool,
        skew: i64,
    ) -> Result<Vec<u8>, Rejection> {
        if self.bytes >= self.spool.max_bytes {
            let cause = format!(
                "the spool has reached its limit of {} bytes: mend the fault of `edge`",
                self.spool.max_bytes
            );
            self.alarm.raise(&cause);
            return Err(Rejection::Unavailable { cause });
        }
        // A hub knows nothing of this host's steady timeline.
        for time in times(&mut sighting) {
            *time = shifted(*time, -skew);
        }
        let message = (self.spool.encode)(model, sighting, backlog);
        self.bytes += message.len() as u64;
        Ok(message)
    }

    pub fn free(&mut self, bytes: u64) {
        self.bytes = self.bytes.saturating_sub(bytes);
        self.alarm.clear();
    }
}

fn times(sighting: &mut Observed) -> impl Iterator<Item = &mut Timestamp> {
    let times = match sighting {
        Observed::Crop(it, _) => [
            Some(&mut it.time),
            it.first_seen.as_mut(),
            it.last_seen.as_mut(),
        ],
        Observed::SignOfLife(it) => [Some(&mut it.time), it.first_seen.as_mut(), None],
        Observed::End { time, .. } => [Some(time), None, None],
    };
    times.into_iter().flatten()
}
