//! The deadlines of tracks and cameras, in order of time, for each timeline.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::domain::{Timestamp, TrackKey};
use crate::identity::gallery::{BacklogId, CameraIndex, Timeline};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scheduled {
    /// A track's first decision, end or next review.
    Track(TrackKey),
    Silence(CameraIndex),
}

/// Each item is due at most once.
#[derive(Default)]
pub struct Agenda {
    orders: BTreeMap<Timeline, BTreeSet<(Timestamp, Scheduled)>>,
    times: HashMap<Scheduled, (Timeline, Timestamp)>,
}

impl Agenda {
    /// Moves an item to a new time, or takes it off.
    pub fn set(&mut self, item: Scheduled, due: Option<(Timeline, Timestamp)>) {
        let old = match due {
            Some(due) => self.times.insert(item, due),
            None => self.times.remove(&item),
        };
        if let Some((timeline, time)) = old
            && let Some(order) = self.orders.get_mut(&timeline)
        {
            order.remove(&(time, item));
        }
        if let Some((timeline, time)) = due {
            let order = self.orders.entry(timeline).or_default();
            order.insert((time, item));
        }
    }

    /// The first item of each timeline.
    pub fn firsts(&self) -> impl Iterator<Item = (Timestamp, Scheduled, Timeline)> {
        let orders = self.orders.iter();
        orders.filter_map(|(&timeline, order)| {
            order.first().map(|&(time, item)| (time, item, timeline))
        })
    }

    /// Removes and returns all of a backlog's items.
    pub fn take(&mut self, id: BacklogId) -> Vec<Scheduled> {
        let orders = self
            .orders
            .extract_if(.., |timeline, _| timeline.backlog() == Some(id));
        let items = Vec::from_iter(orders.flat_map(|(_, order)| order).map(|(_, item)| item));
        for item in &items {
            self.times.remove(item);
        }
        items
    }
}
