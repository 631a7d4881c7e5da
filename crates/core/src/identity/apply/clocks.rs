//! What time it is: in the present, in each backlog, and for whichever of them is furthest behind.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::domain::Timestamp;
use crate::identity::gallery::{BacklogId, Timeline};

/// The most watermarks that one backlog may have. Each is called a strand.
const STRANDS: usize = 8;

#[derive(Debug, Clone, Copy)]
struct Clock {
    /// Everything due before this has been done.
    now: Timestamp,
    /// Where it is being moved to.
    target: Timestamp,
}

impl Clock {
    fn at(now: Timestamp) -> Self {
        Self { now, target: now }
    }
}

struct Backlog {
    /// The time at which the backlog began. It does not delay the expiry of anyone who is seen
    /// after both this time and its watermarks.
    began: Timestamp,
    /// Used as its watermark until its first crop arrives.
    held: Timestamp,
    strands: Vec<Clock>,
    /// The strand of its latest crop.
    latest: usize,
}

impl Backlog {
    fn watermarks(&self) -> impl Iterator<Item = Timestamp> {
        let strands = self.strands.iter().map(|strand| strand.target);
        strands.chain(self.strands.is_empty().then_some(self.held))
    }
}

pub struct Clocks {
    present: Clock,
    slowest: Clock,
    backlogs: BTreeMap<BacklogId, Backlog>,
}

impl Clocks {
    pub fn new(now: Timestamp) -> Self {
        Self {
            present: Clock::at(now),
            slowest: Clock::at(now),
            backlogs: BTreeMap::new(),
        }
    }

    /// A backlog that has ended, or has had no crop yet, uses the slowest clock.
    fn clock(&self, timeline: Timeline) -> Clock {
        match timeline {
            Timeline::Slowest => self.slowest,
            Timeline::Present => self.present,
            Timeline::Backlog(id, strand) => {
                let found = self
                    .backlogs
                    .get(&id)
                    .and_then(|backlog| backlog.strands.get(strand));
                found.copied().unwrap_or(self.slowest)
            }
        }
    }

    pub fn now(&self, timeline: Timeline) -> Timestamp {
        self.clock(timeline).now
    }

    pub fn target(&self, timeline: Timeline) -> Timestamp {
        self.clock(timeline).target
    }

    pub fn backlogs(&self) -> impl Iterator<Item = BacklogId> {
        self.backlogs.keys().copied()
    }

    /// Backlogs delay the expiry only of identities that were last seen, or created, up to this
    /// time.
    pub fn kept_until(&self) -> Option<Timestamp> {
        let backlogs = self.backlogs.values();
        backlogs
            .flat_map(|backlog| backlog.watermarks().chain([backlog.began]))
            .max()
    }

    pub fn set_present(&mut self, now: Timestamp) {
        self.present.target = self.present.target.max(now);
        if self.present.now == Timestamp::MIN {
            self.present.now = now;
        }
    }

    /// Sets the slowest clock's target to the earliest watermark, which may be in that clock's
    /// past. Returns whether the clock had never been set before.
    pub fn aim_slowest(&mut self) -> bool {
        let watermarks = self.backlogs.values().flat_map(Backlog::watermarks);
        let target = watermarks.fold(self.present.target, Timestamp::min);
        let first = self.slowest.now == Timestamp::MIN && target > Timestamp::MIN;
        self.slowest.target = target;
        if first || target < self.slowest.now {
            self.slowest.now = target;
        }
        first
    }

    /// Moves every clock on to this time, or to its target if that is earlier.
    pub fn pass(&mut self, time: Timestamp) {
        let strands = self
            .backlogs
            .values_mut()
            .flat_map(|backlog| &mut backlog.strands);
        for clock in strands.chain([&mut self.present, &mut self.slowest]) {
            clock.now = clock.now.max(time.min(clock.target));
        }
    }

    pub fn begin(&mut self, id: BacklogId, began: Timestamp) {
        self.backlogs.entry(id).or_insert(Backlog {
            began,
            held: self.slowest.now,
            strands: Vec::new(),
            latest: 0,
        });
    }

    /// Raises a backlog's watermark to a crop's time, and returns the crop's timeline.
    ///
    /// A crop that is more than `slack` behind the watermark would expire at once. It therefore
    /// joins the latest strand that is close enough, or starts a new one. This separates two sorted
    /// runs of crops, such as those of two cameras whose clocks disagree.
    pub fn follow(&mut self, id: BacklogId, time: Option<Timestamp>, slack: Duration) -> Timeline {
        let present = self.present.target;
        let Some(backlog) = self.backlogs.get_mut(&id) else {
            return Timeline::Present;
        };
        if let Some(time) = time.map(|time| time.min(present)) {
            let strands = &mut backlog.strands;
            let fitting = (0..strands.len())
                .filter(|&place| strands[place].target <= time + slack)
                .max_by_key(|&place| strands[place].target);
            if fitting.is_none() && strands.len() < STRANDS {
                strands.push(Clock::at(time));
            }
            backlog.latest = fitting.unwrap_or(strands.len() - 1);
            let strand = &mut strands[backlog.latest];
            strand.target = strand.target.max(time);
        }
        if backlog.strands.is_empty() {
            Timeline::Slowest
        } else {
            Timeline::Backlog(id, backlog.latest)
        }
    }

    /// Whether any other backlog is still waiting for its first crop.
    pub fn awaits_another(&self, id: BacklogId) -> bool {
        let mut backlogs = self.backlogs.iter();
        backlogs.any(|(&other, backlog)| other != id && backlog.strands.is_empty())
    }

    pub fn aim_at_present(&mut self, id: BacklogId) {
        if let Some(backlog) = self.backlogs.get_mut(&id) {
            for strand in &mut backlog.strands {
                strand.target = self.present.target;
            }
        }
    }

    pub fn remove(&mut self, id: BacklogId) {
        self.backlogs.remove(&id);
    }
}
