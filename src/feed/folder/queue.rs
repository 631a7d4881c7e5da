//! The files of one folder that wait to be read, in capture order.
//!
//! It is bounded. Once full, it keeps the earliest files and turns away all later ones until it is
//! empty, when a rescan finds those again. So order holds for a backlog of any size.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use crate::domain::{BoundingBox, Timestamp, TrackId};
use crate::engine::FileMark;
use crate::pipeline::Rejection;

/// How a file came to notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// It was there when the feed started, or when its folder came back.
    Backlog,
    Rescan,
    /// It was created, and is not known to have been closed.
    Opened,
    /// It was closed after writing, or moved in.
    Finished,
    /// It was tried before, and is being waited for.
    Awaited,
}

/// A file that is to be read.
#[derive(Debug, Clone)]
pub struct Found {
    /// Relative to the folder.
    pub path: PathBuf,
    pub origin: Origin,
    /// What its name says, or why that cannot be used.
    pub track: Result<Option<TrackId>, Rejection>,
    pub position: Option<BoundingBox>,
    /// By the camera's clock.
    pub time: Timestamp,
    pub order: Order,
    pub arrival: Timestamp,
    pub mark: FileMark,
}

/// Capture time after the clock offset, and then the frame number.
pub type Order = (Timestamp, u64);

pub struct Queue {
    files: BTreeMap<(Order, PathBuf), Found>,
    names: HashSet<i64>,
    capacity: usize,
    /// The earliest file turned away.
    cutoff: Option<(Order, PathBuf)>,
}

impl Queue {
    pub fn new(capacity: usize) -> Self {
        Self {
            files: BTreeMap::new(),
            names: HashSet::new(),
            capacity,
            cutoff: None,
        }
    }

    pub fn holds(&self, name: i64) -> bool {
        self.names.contains(&name)
    }

    pub fn push(&mut self, file: Found) {
        let key = (file.order, file.path.clone());
        if self.cutoff.as_ref().is_some_and(|cutoff| key >= *cutoff)
            || !self.names.insert(file.mark.name)
        {
            return;
        }
        self.files.insert(key, file);
        if self.files.len() > self.capacity
            && let Some((key, latest)) = self.files.pop_last()
        {
            self.names.remove(&latest.mark.name);
            self.cutoff = Some(key);
        }
    }

    pub fn earliest(&self) -> Option<Order> {
        self.files.keys().next().map(|(order, _)| *order)
    }

    pub fn pop(&mut self) -> Option<Found> {
        let (_, file) = self.files.pop_first()?;
        self.names.remove(&file.mark.name);
        Some(file)
    }

    /// Whether it has run empty after turning files away. It then takes any file again.
    pub fn needs_refill(&mut self) -> bool {
        self.files.is_empty() && self.cutoff.take().is_some()
    }

    /// No file that waits, here or turned away, has an earlier stamp.
    pub fn earliest_stamp(&self) -> Timestamp {
        let stamps = self.files.values().map(|file| file.mark.stamp);
        stamps
            .chain(self.cutoff.as_ref().map(|((time, _), _)| *time))
            .min()
            .unwrap_or(Timestamp::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backlog_larger_than_the_queue_comes_out_in_order() {
        let found = |number: i64| {
            let time = Timestamp::from_millis(number / 3);
            let mark = FileMark {
                stamp: time,
                name: number,
                version: 0,
                content: 0,
            };
            let (path, order) = (format!("{number:03}").into(), (time, 0));
            Found {
                path,
                origin: Origin::Backlog,
                track: Ok(None),
                position: None,
                time,
                order,
                arrival: time,
                mark,
            }
        };
        let (mut queue, mut read) = (Queue::new(7), Vec::new());
        while read.is_empty() || queue.needs_refill() {
            let unread = (0..100)
                .map(|number| number * 37 % 100)
                .filter(|number| !read.contains(number));
            unread.for_each(|number| queue.push(found(number)));
            let before = read.len();
            read.extend(std::iter::from_fn(|| queue.pop()).map(|file| file.mark.name));
            assert!(read.len() - before <= 7);
        }
        assert_eq!(read, Vec::from_iter(0..100));
    }
}
