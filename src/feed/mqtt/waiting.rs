//! Telling the messages that waited at the broker from live ones. MQTT does not mark them, so they
//! are those of a resumed session that are dated before it was resumed.

use std::time::Duration;

use tokio::time::Instant;

use crate::domain::Timestamp;
use crate::pipeline::{Backlog, Handle, Submission, Timing, host_time};

/// A broker sends what it kept as fast as it is acknowledged. After this long with none, the
/// backlog is over.
const LULL: Duration = Duration::from_secs(1);
/// If the broker had only stalled, the rest is still taken. Later, an old time is a wrong clock.
const LONGEST_STALL: Duration = Duration::from_secs(30);

pub struct Waiting {
    handle: Handle,
    /// When the session was resumed, until no more that waited can come.
    resumed: Option<Timestamp>,
    backlog: Option<Backlog>,
    last: Instant,
}

impl Waiting {
    pub fn new(handle: &Handle, session_present: bool, backlog: Option<Backlog>) -> Self {
        Self {
            handle: handle.clone(),
            resumed: session_present.then(host_time),
            backlog: backlog.filter(|_| session_present),
            last: Instant::now(),
        }
    }

    pub fn set_timing(&mut self, item: &mut Submission) {
        if self.backlog.is_none() && self.last.elapsed() > LONGEST_STALL {
            self.resumed = None;
        }
        let (Some(resumed), Some(time)) = (self.resumed, item.time) else {
            return;
        };
        let config = self.handle.config();
        let offset = config
            .camera(&item.camera)
            .map_or(0, |camera| camera.clock_offset.millis);
        if time.as_millis() + offset < resumed.as_millis() {
            let backlog = self.backlog.get_or_insert_with(|| self.handle.backlog());
            (item.timing, self.last) = (Timing::Backlog(backlog.clone()), Instant::now());
        }
    }

    /// Ends the backlog at the next pause in messages, and never returns if there is none to end.
    /// It may be cancelled at any point.
    pub async fn end_at_lull(&mut self) {
        if self.backlog.is_none() {
            return std::future::pending().await;
        }
        tokio::time::sleep_until(self.last + LULL).await;
        (self.backlog, self.last) = (None, Instant::now());
    }

    /// Notes an acknowledgement. One for a message of the backlog lets the broker send more.
    pub fn acknowledged(&mut self, was_of_backlog: bool) {
        if was_of_backlog {
            self.last = Instant::now();
        }
    }
}
