//! What the committer does between commits: retention, scrubbing, and ending an outage.

use std::time::{Duration, Instant};

use super::{Committer, HEARTBEAT, Learner, Role};
use crate::domain::Timestamp;
use crate::pipeline::clock::shifted;
use crate::pipeline::{StartError, lock, startup};
use crate::store::Limits;

/// The write-ahead log holds old copies of pages, with the embeddings of people who have since
/// expired. Traffic soon overwrites it; after this long with none, it is emptied.
const QUIET: Duration = Duration::from_secs(20);

const WATCH: Duration = Duration::from_secs(10);

pub struct Upkeep {
    /// When the cameras' quality was last looked at.
    watched: Instant,
    /// When to do it next, by the host. A recording goes by `pruned` as well.
    next: Instant,
    /// The time of the last pass, on the steady timeline.
    pruned: Timestamp,
    /// Whether the write-ahead log has been written since it was last emptied.
    written: bool,
    /// Whether an erasure may have yet to be cleared from the files.
    unscrubbed: bool,
}

impl Upkeep {
    pub fn new() -> Self {
        Self {
            watched: Instant::now(),
            next: Instant::now(),
            pruned: Timestamp::MIN,
            written: true,
            unscrubbed: true,
        }
    }

    pub fn patience(&self) -> Duration {
        self.next
            .saturating_duration_since(Instant::now())
            .clamp(Duration::from_millis(1), HEARTBEAT)
    }

    pub fn committed(&mut self) {
        self.written = true;
    }

    pub fn failed(&mut self) {
        self.next = Instant::now() + HEARTBEAT;
    }
}

impl Committer {
    /// Call it only while no item waits for a commit.
    pub(super) fn keep_up(&mut self) {
        let recording_moved_on =
            self.shared.clock.is_none() && self.times.now > self.upkeep.pruned + QUIET;
        if Instant::now() < self.upkeep.next && !recording_moved_on {
            return;
        }
        (self.upkeep.next, self.upkeep.pruned) = (Instant::now() + HEARTBEAT, self.times.now);
        if let Err(failure) = self.recover().and_then(|()| self.prune()) {
            self.fail(failure.to_string());
        } else if self.upkeep.unscrubbed {
            self.scrub();
        }
        if self.shared.clock.is_some() && self.learns() {
            self.learn_if_due();
        }
        self.save_refusals();
        if self.upkeep.watched.elapsed() > WATCH {
            if let Err(failure) = self.shared.look_for_still_objects() {
                tracing::debug!("still objects were not looked for: {failure}");
            }
            // Notices are logged even if no one asks for the status.
            self.shared.quality();
            self.upkeep.watched = Instant::now();
        }
    }

    fn recover(&mut self) -> Result<(), StartError> {
        if self.outage().is_err() {
            self.store.probe()?;
            let config = self.shared.config.borrow().clone();
            self.matcher = startup::restore(&self.store, &config, &self.shared.model)?;
            self.matcher.reseed(rand::random());
            let fitting = self.learner.fitting;
            self.learner =
                Learner::restore(&self.shared.reader, &self.shared.model, &self.matcher)?;
            self.learner.fitting = fitting;
            if let Role::Edge(edge) = &mut self.role {
                edge.bytes = self.store.spooled_bytes()?;
            }
            // A commit that failed only in its sync may have taken effect.
            self.shared
                .last_event
                .send_replace(self.store.progress()?.0);
            self.shared.board.posts().identities = self.matcher.len();
            *lock(&self.shared.outage) = None;
            self.store_alarm.clear();
            let _ = self.follow_learning_switch();
        }
        Ok(())
    }

    fn prune(&mut self) -> Result<(), StartError> {
        let config = self.shared.config.borrow().clone();
        let (events, descriptors, learning) =
            (&config.events, &config.descriptors, &config.learning);
        let limits = Limits {
            events: match self.keep_all_events {
                true => (Duration::MAX, u64::MAX),
                false => (events.retention.0, events.max_bytes.0),
            },
            descriptors: descriptors
                .keep
                .then_some((descriptors.retention.0, descriptors.max_bytes.0)),
            sketches: (self.learns()).then_some((learning.retention.0, learning.max_tracks.get())),
            thumbnails: config.thumbnails,
            history: config.history.keep.map(|keep| keep.0),
            totals_since: match self.keep_all_events {
                true => Timestamp::MIN,
                // By the slower of the two clocks, so that one wrong date cannot cost months.
                false => {
                    shifted(self.times.now, -self.times.skew.max(0)) - config.reports.retention.0
                }
            },
        };
        let counted = self.store.count_departed(&config.zones(), self.times)?;
        let pruned = self.store.prune(limits, self.times.now)?;
        if pruned.more || counted.more {
            self.upkeep.next = Instant::now();
        }
        if pruned.any || counted.any {
            self.upkeep.written = true;
        } else if self.upkeep.written && self.last_commit.elapsed() > QUIET {
            // A failure is left for the next commit to find, and a reader is not waited for twice.
            self.upkeep.written = !self.store.empty_write_ahead_log().unwrap_or(false);
            self.last_commit = Instant::now();
        }
        Ok(())
    }

    /// A failure here is no outage, since commits may well go on. It is tried again until it works.
    pub(super) fn scrub(&mut self) {
        let obstacle = match self.store.empty_write_ahead_log() {
            Ok(true) => return self.upkeep.unscrubbed = false,
            Ok(false) => "a long read of the store is in the way".to_owned(),
            Err(failure) => failure.to_string(),
        };
        self.store_alarm.notice(format!(
            "erased data may still be in the state files: {obstacle}; trying again"
        ));
        self.upkeep.unscrubbed = true;
        self.upkeep.next = Instant::now() + QUIET;
    }
}
