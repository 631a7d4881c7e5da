//! What the webhook, MQTT and NATS sinks have in common: a cursor, a choice of events, and a stop.

use tokio_util::sync::CancellationToken;

use super::Follower;
use crate::config::Sink;
use crate::domain::{Event, EventKind};
use crate::pipeline::Handle;
use crate::store::StoredEvent;

const EVENTS_A_READ: usize = 256;

pub struct Outlet {
    sink: Sink,
    follower: Follower,
    stop: CancellationToken,
}

impl Outlet {
    pub async fn resume(handle: &Handle, sink: &Sink, stop: CancellationToken) -> Self {
        Self {
            follower: Follower::resume(handle, &sink.id).await,
            sink: sink.clone(),
            stop,
        }
    }

    pub fn id(&self) -> &str {
        &self.sink.id
    }

    pub fn is_caught_up(&self) -> bool {
        self.follower.is_caught_up()
    }

    /// Its name in faults.
    pub fn name(&self) -> String {
        format!("sink {}", self.sink.id)
    }

    /// The next events that the sink wants, or `None` once it is to stop and has them all. It may
    /// be cancelled at any point.
    pub async fn next(&mut self) -> Option<Vec<StoredEvent>> {
        loop {
            if self.stop.is_cancelled() && self.follower.is_caught_up() {
                return None;
            }
            let mut events = tokio::select! {
                events = self.follower.next(EVENTS_A_READ) => events,
                () = self.stop.cancelled(), if !self.stop.is_cancelled() => continue,
            };
            let last = events.last()?.id;
            events.retain(|event| self.sink.wants(&event.kind));
            if let Some(tag) = &self.sink.tag {
                events.retain(|event| concerns(event, tag));
            }
            if !events.is_empty() {
                return Some(events);
            }
            self.follower.delivered(last);
        }
    }

    pub fn delivered(&mut self, event: &StoredEvent) {
        self.follower.delivered(event.id);
    }

    /// Runs a wait between tries. A sink that is down does not hold up a stop: this gives `None`.
    pub async fn unless_stopped(&self, wait: impl Future<Output = ()>) -> Option<()> {
        self.stop.run_until_cancelled(wait).await
    }
}

/// Whether a sink that is limited to a tag needs this event. An erasure or an undone merge does not
/// say what tags its subject ever had, so every one is needed.
fn concerns(event: &StoredEvent, tag: &str) -> bool {
    let Ok(Event { occurrence, .. }) = serde_json::from_str(&event.line) else {
        return false;
    };
    match occurrence.kind {
        EventKind::Erased(_) | EventKind::Unmerged(_) => true,
        EventKind::Tagged(tagging) if tagging.tag == tag => true,
        mut kind => (kind.tags_mut()).is_some_and(|tags| tags.iter().any(|own| own == tag)),
    }
}

/// Names an event among those of all stores, and is the same each time it is sent.
pub fn message_id(event: &StoredEvent) -> String {
    #[derive(Default, serde::Deserialize)]
    struct Origin {
        source: String,
    }
    let Origin { source } = serde_json::from_str(&event.line).unwrap_or_default();
    let store = source.rsplit('/').next().unwrap_or_default();
    format!("{store}-{}", event.id)
}
