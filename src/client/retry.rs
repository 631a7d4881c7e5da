//! Waiting between tries, with a fault shown meanwhile.

use std::fmt::Display;
use std::time::Duration;

use crate::pipeline::{Alarm, Handle};

const FIRST_WAIT: Duration = Duration::from_millis(250);
/// For a broker, where a try costs little and a backlog is growing.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// One component's fault, with exponential backoff while the fault lasts.
pub struct Retry {
    alarm: Alarm,
    next: Duration,
    longest: Duration,
}

impl Retry {
    pub fn new(handle: &Handle, component: impl Into<String>) -> Self {
        Self {
            alarm: handle.alarm(component),
            next: FIRST_WAIT,
            longest: LONGEST_WAIT,
        }
    }

    pub fn waiting_at_most(self, longest: Duration) -> Self {
        Self { longest, ..self }
    }

    pub fn alarm(&self) -> &Alarm {
        &self.alarm
    }

    /// Raises the fault, and waits until it is time to try again.
    pub async fn failed(&mut self, failure: impl Display) {
        self.alarm.raise(failure);
        // Jitter, so that hosts that lost a server together do not all reconnect at once.
        let wait = self.next.mul_f64(rand::random_range(0.75..1.0));
        self.next = self.longest.min(self.next * 2);
        tokio::time::sleep(wait).await;
    }

    pub fn working(&mut self) {
        self.alarm.clear();
        self.next = FIRST_WAIT;
    }
}
