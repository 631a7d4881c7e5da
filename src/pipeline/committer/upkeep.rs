//! What the committer does between commits: retention, scrubbing, and ending an outage.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::driver::Driver;
use crate::config::Config;
use crate::domain::{Skew, SteadyTime, Timestamp};
use crate::engine::Times;
use crate::pipeline::{Shared, StartError, startup};
use crate::store::Limits;

/// From one pass to the next, unless it left work.
const INTERVAL: Duration = Duration::from_secs(1);
/// The write-ahead log holds old copies of pages, with the embeddings of people who have since
/// expired. Traffic soon overwrites it; after this long with none, it is emptied.
const QUIET: Duration = Duration::from_secs(20);
/// How often the cameras' quality is looked at.
const QUALITY_INTERVAL: Duration = Duration::from_secs(10);

pub struct Upkeep {
    shared: Arc<Shared>,
    keep_all_events: bool,
    next_pass: Instant,
    /// The engine's time at the last pass. That of a replay runs far faster than the clock.
    last_pass: SteadyTime,
    next_scrub: Instant,
    next_quality_check: Instant,
    /// When the write-ahead log was last written by a pass, and when it was last emptied.
    log_written: Instant,
    log_emptied: Option<Instant>,
}

impl Upkeep {
    pub fn new(shared: Arc<Shared>, keep_all_events: bool) -> Self {
        let now = Instant::now();
        Self {
            shared,
            keep_all_events,
            next_pass: now,
            last_pass: SteadyTime::MIN,
            next_scrub: now,
            next_quality_check: now + QUALITY_INTERVAL,
            log_written: now,
            log_emptied: None,
        }
    }

    pub fn timeout(&self) -> Duration {
        let wait = self.next_pass.saturating_duration_since(Instant::now());
        wait.max(Duration::from_millis(1))
    }

    /// Call it only while no item waits for a commit.
    pub fn run_if_due(&mut self, driver: &mut Driver) {
        let (now, engine_time) = (Instant::now(), driver.engine().times().now);
        if now < self.next_pass && engine_time <= self.last_pass + QUIET {
            return;
        }
        (self.next_pass, self.last_pass) = (now + INTERVAL, engine_time);
        if let Err(failure) = driver.recover().and_then(|()| self.prune(driver)) {
            driver.fail(failure.to_string());
        } else if driver.needs_scrubbing && now >= self.next_scrub {
            driver.scrub();
            self.next_scrub = now + QUIET;
        }
        self.shared.save_refusals();
        self.shared.show_presence(driver.engine());
        self.shared.viewfinders.drop_unwatched();
        if now >= self.next_quality_check {
            if let Err(failure) = self.shared.look_for_still_objects() {
                tracing::debug!("still objects were not looked for: {failure}");
            }
            // Notices are logged even if no one asks for the status.
            self.shared.quality();
            self.next_quality_check = now + QUALITY_INTERVAL;
        }
    }

    fn prune(&mut self, driver: &mut Driver) -> Result<(), StartError> {
        let (config, times) = (self.shared.config(), driver.engine().times());
        let counted = driver.store.count_departed(&config.zones(), times)?;
        let pruned = driver.store.prune(self.limits(&config, times), times.now)?;
        if pruned.more || counted.more {
            self.next_pass = Instant::now();
        }
        if pruned.any || counted.any {
            self.log_written = Instant::now();
        } else {
            self.empty_log_if_quiet(driver);
        }
        Ok(())
    }

    fn empty_log_if_quiet(&mut self, driver: &mut Driver) {
        let written = self.log_written.max(driver.last_commit);
        if self.log_emptied < Some(written) && driver.last_commit.elapsed() > QUIET {
            // A failure is left for the next commit to find.
            if driver.store.empty_write_ahead_log().unwrap_or(false) {
                self.log_emptied = Some(Instant::now());
            } else {
                // A reader that is in the way is not waited for at every pass.
                driver.last_commit = Instant::now();
            }
        }
    }

    fn limits(&self, config: &Config, times: Times) -> Limits {
        let (events, descriptors, learning) =
            (&config.events, &config.descriptors, &config.learning);
        // By the slower of the two clocks, so that one wrong date cannot cost months.
        let earliest_now = times.skew.max(Skew::ZERO).to_host(times.now);
        let (events, totals_since) = match self.keep_all_events {
            true => ((Duration::MAX, u64::MAX), Timestamp::MIN),
            false => (
                (events.retention.0, events.max_bytes.0),
                earliest_now - config.reports.retention.0,
            ),
        };
        Limits {
            events,
            descriptors: (descriptors.keep)
                .then_some((descriptors.retention.0, descriptors.max_bytes.0)),
            sketches: startup::learns(config)
                .then_some((learning.retention.0, learning.max_tracks.get())),
            thumbnails: config.thumbnails,
            history: config.history.keep.map(|keep| keep.0),
            totals_since,
        }
    }
}
