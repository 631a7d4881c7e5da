//! Putting the items of several edges in capture order, within a bounded wait.
//!
//! Each edge's items keep their own order. The earliest first item goes once no other edge may yet
//! send an earlier one, or once some first item has waited `wait`. A backlog waits longer, but only
//! for an edge that is itself sending a backlog. Each step costs one look at every lane.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::domain::Timestamp;

/// A lane with this many items takes no more, and stops waiting for quiet lanes.
const FULL: usize = 4096;
/// How long an edge that has promised more is waited for.
const PATIENCE: Duration = Duration::from_secs(5);
/// While catching up, how long the first sign of an edge waits for that of another.
const GATHERING: Duration = Duration::from_secs(2);

struct Waiting<T> {
    time: Timestamp,
    arrived: Instant,
    /// It is part of a backlog.
    late: bool,
    item: T,
}

struct EdgeQueue<T> {
    queue: VecDeque<Waiting<T>>,
    latest: Timestamp,
    /// Until when its promise of more holds.
    promised: Option<Instant>,
}

#[derive(Debug, PartialEq)]
pub enum Next<T> {
    /// With whether it is part of a backlog.
    Ready(T, bool),
    /// Nothing can go before then, unless more arrives.
    Due(Instant),
    Empty,
}

pub struct Merge<T> {
    lanes: Vec<EdgeQueue<T>>,
    wait: Duration,
    gathered: Option<Instant>,
}

impl<T> Merge<T> {
    pub fn new(wait: Duration) -> Self {
        Self {
            lanes: Vec::new(),
            wait,
            gathered: None,
        }
    }

    /// Adds a lane that has items to come. Lanes are numbered from 0.
    pub fn join(&mut self, now: Instant) {
        self.gathered = Some(now + GATHERING.max(self.wait));
        self.lanes.push(EdgeQueue {
            queue: VecDeque::new(),
            latest: Timestamp::MIN,
            promised: Some(now + PATIENCE),
        });
    }

    pub fn has_room(&self, lane: usize) -> bool {
        self.lanes[lane].queue.len() < FULL
    }

    /// Queues items that arrived together. `more` says that others of their age are to follow.
    pub fn push(
        &mut self,
        lane: usize,
        items: impl IntoIterator<Item = (Timestamp, T)>,
        more: bool,
        now: Instant,
    ) {
        let lane = &mut self.lanes[lane];
        let late = more || lane.promised.is_some_and(|until| until > now);
        lane.promised = more.then_some(now + PATIENCE);
        for (time, item) in items {
            lane.latest = lane.latest.max(time);
            lane.queue.push_back(Waiting {
                time,
                arrived: now,
                late,
                item,
            });
        }
    }

    /// While `catching_up`, as after a start, all items are one backlog and are kept in order.
    /// Otherwise a backlog does not hold up what is happening now.
    pub fn next(&mut self, now: Instant, catching_up: bool) -> Next<T> {
        let firsts = || {
            (self.lanes.iter().enumerate()).filter_map(|(at, lane)| Some((at, lane.queue.front()?)))
        };
        let Some((place, first)) = firsts().min_by_key(|(_, first)| first.time) else {
            return Next::Empty;
        };
        let waited = firsts().map(|(_, head)| head.arrived + self.wait).min();
        let lagging =
            (self.lanes.iter()).filter(|lane| lane.queue.is_empty() && lane.latest < first.time);
        let holds = lagging.flat_map(|lane| {
            let promised = lane.promised.filter(|_| catching_up || first.late);
            [promised, waited.filter(|_| self.has_room(place))]
        });
        let due = (holds
            .chain([self.gathered.filter(|_| catching_up)])
            .flatten())
        .max();
        let mut turn = (due.unwrap_or(now).max(now), place);
        if first.late && !catching_up {
            let timely = firsts().filter(|(_, head)| !head.late);
            let overtaking = timely
                .map(|(place, head)| (head.arrived + self.wait, place))
                .min();
            turn = overtaking.filter(|other| other.0 <= turn.0).unwrap_or(turn);
        }
        match turn {
            (due, _) if due > now => Next::Due(due),
            (_, place) => (self.lanes[place].queue.pop_front())
                .map_or(Next::Empty, |head| Next::Ready(head.item, head.late)),
        }
    }

    /// Whether no backlog is queued or promised.
    pub fn is_caught_up(&self, now: Instant) -> bool {
        self.lanes.iter().all(|lane| {
            lane.promised.is_none_or(|until| until <= now)
                && !lane.queue.iter().any(|entry| entry.late)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WAIT: Duration = Duration::from_secs(1);

    /// Lanes that joined long before the instant given.
    fn lanes(count: usize) -> (Merge<i64>, Instant) {
        let (mut merge, start) = (Merge::new(WAIT), Instant::now());
        (0..count).for_each(|_| merge.join(start));
        (merge, start + 10 * PATIENCE)
    }

    fn at(times: impl IntoIterator<Item = i64>) -> impl Iterator<Item = (Timestamp, i64)> {
        (times.into_iter()).map(|time| (Timestamp::from_millis(time), time))
    }

    fn ready(merge: &mut Merge<i64>, now: Instant, catching_up: bool) -> Vec<i64> {
        let next = || match merge.next(now, catching_up) {
            Next::Ready(item, _) => Some(item),
            _ => None,
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn an_earlier_item_from_a_slower_edge_goes_first() {
        let (mut merge, now) = lanes(2);
        merge.push(0, at([20, 40]), false, now);
        assert_eq!(merge.next(now, false), Next::Due(now + WAIT));
        merge.push(1, at([10, 30]), false, now + WAIT / 2);
        assert_eq!(ready(&mut merge, now + WAIT / 2, false), [10, 20, 30]);
        assert_eq!(ready(&mut merge, now + WAIT, false), [40]);
    }

    #[test]
    fn neither_a_silent_edge_nor_a_slow_clock_holds_an_item_past_the_wait() {
        let (mut merge, now) = lanes(3);
        merge.push(0, at([1000]), false, now);
        merge.push(1, at([1, 2]), false, now + WAIT);
        assert_eq!(ready(&mut merge, now + WAIT, false), [1, 2, 1000]);
    }

    #[test]
    fn a_silent_edge_does_not_limit_the_rate_of_a_busy_one() {
        let (mut merge, now) = lanes(2);
        merge.push(0, at(1..=FULL as i64), false, now);
        assert!(!merge.has_room(0));
        assert_eq!(ready(&mut merge, now, false), [1]);
    }

    #[test]
    fn a_backlog_waits_for_another_while_that_keeps_coming() {
        let (mut merge, now) = lanes(2);
        merge.push(0, at([10, 50, 90]), true, now);
        merge.push(1, at([20]), true, now);
        assert_eq!(ready(&mut merge, now + 2 * WAIT, true), [10, 20]);
        merge.push(1, at([60]), true, now + 2 * WAIT);
        assert_eq!(ready(&mut merge, now + PATIENCE, true), [50, 60]);
        let later = now + 2 * WAIT + PATIENCE;
        assert!(!merge.is_caught_up(later));
        assert_eq!(ready(&mut merge, later, true), [90]);
        assert!(merge.is_caught_up(later));
    }

    #[test]
    fn a_backlog_does_not_hold_up_a_live_edge() {
        let (mut merge, now) = lanes(2);
        merge.push(0, at([1, 2]), true, now);
        merge.push(1, at([1000]), false, now);
        assert_eq!(ready(&mut merge, now + WAIT, false), [1000, 1, 2]);
    }
}
