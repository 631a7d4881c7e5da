//! What falls due when, by the ticks.

use std::collections::{BTreeSet, HashMap};

use super::cameras::CameraIndex;
use crate::domain::{Timestamp, TrackKey};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Item {
    /// A track's first decision, end or next review.
    Track(TrackKey),
    Silence(CameraIndex),
}

/// Each item is due at most once.
#[derive(Default)]
pub struct Agenda {
    order: BTreeSet<(Timestamp, Item)>,
    times: HashMap<Item, Timestamp>,
}

impl Agenda {
    /// Moves an item to a new time, or takes it off.
    pub fn set(&mut self, item: Item, time: Option<Timestamp>) {
        let old = match time {
            Some(time) => self.times.insert(item, time),
            None => self.times.remove(&item),
        };
        if old != time {
            old.map(|old| self.order.remove(&(old, item)));
            self.order.extend(time.map(|time| (time, item)));
        }
    }

    pub fn first(&self) -> Option<(Timestamp, Item)> {
        self.order.first().copied()
    }
}
