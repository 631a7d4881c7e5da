//! Following the store's events, in order and at least once.

use std::time::Duration;

use tokio::sync::watch;

use crate::domain::EventId;
use crate::engine::PositionKey;
use crate::pipeline::{Alarm, Gauge, Handle};
use crate::store::{Reader, StoreError, StoredEvent};

const RETRY: Duration = Duration::from_secs(1);

/// A cursor on the committed events, which shows in the status while it exists.
pub struct Follower {
    handle: Handle,
    /// The key under which the cursor is saved, unless the sink itself remembers it.
    position: Option<PositionKey>,
    cursor: EventId,
    missed: u64,
    last_event: watch::Receiver<EventId>,
    gauge: Gauge,
    alarm: Alarm,
}

impl Follower {
    /// Carries on from where the sink of this name last was. A new one begins with the oldest
    /// event kept. After a crash, up to a second's events may be given again.
    pub async fn resume(handle: &Handle, name: &str) -> Self {
        let position = PositionKey::Sink {
            name: name.to_owned(),
        };
        let mut follower = Self::after(handle, name, EventId::new(0));
        follower.position = Some(position.clone());
        let find =
            move |reader: &Reader| match reader.position(&position)?.and_then(|id| id.parse().ok())
            {
                Some(cursor) => Ok(cursor),
                None => Ok(EventId::new(reader.lineage()?.first_event.get() - 1)),
            };
        let cursor = follower.read(find).await;
        follower.delivered(cursor);
        follower
    }

    /// A follower that saves nothing, for a sink that can tell where it was.
    pub fn after(handle: &Handle, name: &str, cursor: EventId) -> Self {
        let (gauge, alarm) = (handle.gauge(name), handle.alarm(name));
        gauge.show(cursor, 0);
        let last_event = handle.last_event();
        Self {
            handle: handle.clone(),
            position: None,
            cursor,
            missed: 0,
            last_event,
            gauge,
            alarm,
        }
    }

    /// Waits for events after the cursor, and gives up to `limit` of them. It gives the same ones
    /// again until [`Self::delivered`] is called, and may be cancelled at any point.
    ///
    /// If retention has taken some, it reports and counts the gap, and carries on after it.
    pub async fn next(&mut self, limit: usize) -> Vec<StoredEvent> {
        loop {
            let cursor = self.cursor;
            let last = (self.last_event.wait_for(|last| *last > cursor).await)
                .map(|last| *last)
                .expect("the handle keeps the sender alive");
            let events = self
                .read(move |reader| reader.events_after(cursor, limit))
                .await;
            let before = events
                .first()
                .map_or(last.get(), |first| first.id.get() - 1);
            if before > cursor.get() {
                self.missed += before - cursor.get();
                self.alarm.notice(format!(
                    "missed events: {} to {before} left the store before they were delivered; \
                     raise events.retention or events.max_bytes",
                    cursor.get() + 1
                ));
                self.delivered(EventId::new(before));
            }
            if !events.is_empty() {
                return events;
            }
        }
    }

    /// Moves the cursor to an event that the sink now has for good.
    pub fn delivered(&mut self, id: EventId) {
        self.cursor = id;
        self.gauge.show(id, self.missed);
        if let Some(position) = &self.position {
            self.handle.save_position(position.clone(), id.to_string());
        }
    }

    /// Whether every committed event has been delivered.
    pub fn is_caught_up(&self) -> bool {
        self.cursor >= *self.last_event.borrow()
    }

    /// Reads the store, for as many tries as that takes.
    async fn read<T: Send + 'static>(
        &self,
        query: impl Fn(&Reader) -> Result<T, StoreError> + Clone + Send + 'static,
    ) -> T {
        loop {
            let (reader, query) = (self.handle.reader().clone(), query.clone());
            match tokio::task::spawn_blocking(move || query(&reader)).await {
                Ok(Ok(found)) => {
                    self.alarm.clear();
                    return found;
                }
                Ok(Err(failure)) => self.alarm.raise(failure),
                Err(failure) => self.alarm.raise(failure),
            }
            tokio::time::sleep(RETRY).await;
        }
    }
}
