//! The one rule for when to commit: as soon as anything waits for it, except that items wait a
//! little for others that are on their way. So an idle daemon adds no latency, and a busy one
//! spreads each `fsync` over many crops.

use std::time::Duration;

use super::input::Context;

/// The longest that a live item waits for others to share its commit.
const LIVE_WAIT: Duration = Duration::from_millis(20);
/// The same for a backlog or a replay, where no one is waiting for a single answer.
const BACKLOG_WAIT: Duration = Duration::from_millis(500);
const MAX_ITEMS: usize = 2048;
/// The longest that the positions of feeds and sinks wait for a commit that is made anyway.
const POSITION_WAIT: Duration = Duration::from_secs(1);

/// What waits for the next commit.
#[derive(Debug, Clone, Copy, Default)]
pub struct Waiting {
    /// A task, a reply to a request, or an effect.
    pub urgent: bool,
    pub items: usize,
    pub events: usize,
}

/// Its times are uptimes.
pub struct Schedule {
    last_commit: Duration,
    /// When the items taken since then must be answered.
    deadline: Option<Duration>,
}

impl Schedule {
    pub fn new(last_commit: Duration) -> Self {
        Self {
            last_commit,
            deadline: None,
        }
    }

    pub fn note_item(&mut self, now: Duration, is_live: bool) {
        let latest = now + if is_live { LIVE_WAIT } else { BACKLOG_WAIT };
        self.deadline = Some(self.deadline.map_or(latest, |earlier| earlier.min(latest)));
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.deadline
    }

    pub fn is_due(&self, waiting: Waiting, context: &Context) -> bool {
        if waiting.urgent {
            return true;
        }
        if let Some(deadline) = self.deadline {
            return !context.more_items_are_coming
                || waiting.items >= MAX_ITEMS
                || context.uptime >= deadline;
        }
        let positions_have_waited = context.uptime >= self.last_commit + POSITION_WAIT;
        waiting.events > 0 || (context.positions_are_unsaved && positions_have_waited)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTHING: Waiting = Waiting {
        urgent: false,
        items: 0,
        events: 0,
    };

    fn busy_at(millis: u64) -> Context {
        Context {
            uptime: Duration::from_millis(millis),
            more_items_are_coming: true,
            ..Context::default()
        }
    }

    #[test]
    fn items_wait_only_for_others_and_only_up_to_the_limits() {
        let mut schedule = Schedule::new(Duration::ZERO);
        let some = Waiting {
            items: 2,
            events: 1,
            ..NOTHING
        };
        schedule.note_item(Duration::ZERO, false);
        assert!(!schedule.is_due(some, &busy_at(499)) && schedule.is_due(some, &busy_at(500)));
        schedule.note_item(Duration::from_millis(100), true);
        assert!(!schedule.is_due(some, &busy_at(119)) && schedule.is_due(some, &busy_at(120)));

        let (items, urgent) = (MAX_ITEMS, true);
        assert!(schedule.is_due(Waiting { items, ..some }, &busy_at(101)));
        assert!(schedule.is_due(Waiting { urgent, ..some }, &busy_at(101)));
        assert!(schedule.is_due(some, &Context::default()));
    }

    #[test]
    fn with_no_items_an_event_commits_at_once_and_a_position_within_a_second() {
        let schedule = Schedule::new(Duration::ZERO);
        let unsaved_at = |millis| Context {
            positions_are_unsaved: true,
            ..busy_at(millis)
        };
        assert!(!schedule.is_due(NOTHING, &busy_at(60_000)));
        assert!(!schedule.is_due(NOTHING, &unsaved_at(999)));
        assert!(schedule.is_due(NOTHING, &unsaved_at(1000)));
        assert!(schedule.is_due(
            Waiting {
                events: 1,
                ..NOTHING
            },
            &busy_at(1)
        ));
    }
}
