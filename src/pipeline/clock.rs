//! The host clock, guarded against steps. When it steps, the [`Skew`] takes up the step, and the
//! steady timeline goes on as it was.

use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use rustix::time::{ClockId, clock_gettime};

use super::board::Board;
use super::lock;
use crate::config::Period;
use crate::domain::{Skew, SteadyTime, Timestamp};
use crate::engine::{Context, Times};

/// Less disagreement than this between two readings is put down to slewing or scheduling.
const SMALLEST_STEP_MILLIS: i64 = 2000;
/// A crop dated further ahead is dated on arrival.
pub const FURTHEST_AHEAD: Duration = Duration::from_secs(60);

/// The host clock as it is, steps and all.
pub fn host_time() -> Timestamp {
    SystemTime::now().into()
}

/// Milliseconds on a clock that cannot be set, and that counts time asleep where it can.
fn boot_millis() -> i64 {
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Monotonic);
    Duration::try_from(time).unwrap_or_default().as_millis() as i64
}

pub struct Clock {
    latest: Mutex<Reading>,
    started: Instant,
}

impl Clock {
    pub fn new(reading: Reading) -> Self {
        Self {
            latest: Mutex::new(reading),
            started: Instant::now(),
        }
    }

    /// Since the pipeline started.
    pub fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    /// Reads the host clock, and posts a notice if it has stepped.
    pub fn read(&self, board: &Board) -> Reading {
        let mut latest = lock(&self.latest);
        let (before, host, after) = (boot_millis(), host_time(), boot_millis());
        // A thread held up between the readings would see a step that never was.
        if after - before < SMALLEST_STEP_MILLIS / 4
            && let Some(millis) = latest.advance(host, after)
        {
            let way = if millis > 0 { "forward" } else { "back" };
            let length = Period::seconds((millis.unsigned_abs() + 500) / 1000);
            let message = format!(
                "the host clock stepped {way}: it moved by {length}, and no identity expires early or late for it"
            );
            board.notice("clock", message);
        }
        *latest
    }
}

/// The clocks at one moment.
#[derive(Debug, Clone, Copy)]
pub struct Reading {
    pub host: Timestamp,
    pub skew: Skew,
    boot_millis: i64,
    /// The latest step, in milliseconds.
    step: i64,
}

/// How a crop's time stands to the clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timeliness {
    At(SteadyTime),
    Ahead,
    TooLate,
}

impl Reading {
    /// Carries on from a store's last commit. If the host clock is now behind that, it was set
    /// back meanwhile.
    pub fn resume(last: Times) -> Self {
        let host = host_time();
        Self {
            host,
            skew: last.skew.max(Skew::between(host, last.tick)),
            boot_millis: boot_millis(),
            step: 0,
        }
    }

    /// Gives the milliseconds by which the host clock has stepped, if it has.
    fn advance(&mut self, host: Timestamp, boot_millis: i64) -> Option<i64> {
        let step = (host.as_millis() - self.host.as_millis()) - (boot_millis - self.boot_millis);
        (self.host, self.boot_millis) = (host, boot_millis);
        if step.abs() < SMALLEST_STEP_MILLIS {
            return None;
        }
        self.skew.millis -= step;
        self.step = step;
        Some(step)
    }

    pub fn steady(&self) -> SteadyTime {
        self.skew.to_steady(self.host)
    }

    /// The reading at an earlier time, had there been no step since.
    pub fn as_of(self, time: SteadyTime) -> Self {
        let host = self.skew.to_host(time);
        Self { host, ..self }
    }

    /// An engine's context that has only the time.
    pub fn context(&self) -> Context {
        Context {
            now: self.steady(),
            skew: self.skew,
            ..Context::default()
        }
    }

    /// Judges a capture time. One that makes sense only by the clock as it was before its latest
    /// step is read that way: the crop was on its way, or its source did not step.
    pub fn judge(&self, time: Timestamp, latest_allowed: Duration) -> Timeliness {
        let timely = self.host - latest_allowed..=self.host + FURTHEST_AHEAD;
        let readings = [time, time.plus_millis(self.step)];
        match readings.into_iter().find(|time| timely.contains(time)) {
            Some(time) => Timeliness::At(self.skew.to_steady(time)),
            None if time > self.host => Timeliness::Ahead,
            None => Timeliness::TooLate,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400_000;
    const RETENTION: Duration = Duration::from_secs(1800);

    fn at(millis: i64) -> Timestamp {
        Timestamp::from_millis(100 * DAY + millis)
    }

    fn steady(millis: i64) -> SteadyTime {
        Skew::ZERO.to_steady(at(millis))
    }

    fn clock() -> Reading {
        Reading {
            host: at(0),
            skew: Skew::ZERO,
            boot_millis: 0,
            step: 0,
        }
    }

    #[test]
    fn steps_either_way_leave_the_steady_timeline_alone() {
        for step in [DAY, -DAY] {
            let mut clock = clock();
            assert_eq!(clock.advance(at(1010), 1000), None);
            assert_eq!(clock.advance(at(2010 + step), 2000), Some(step));
            assert_eq!(clock.steady(), steady(2010));
            assert_eq!(
                clock.judge(at(2000 + step), RETENTION),
                Timeliness::At(steady(2000))
            );
            assert_eq!(
                clock.judge(at(2000), RETENTION),
                Timeliness::At(steady(2000))
            );
        }
    }

    #[test]
    fn late_and_early_crops_are_told_apart_at_the_limits() {
        let dated =
            [-1_800_001, -1_800_000, 60_000, 60_001].map(|time| clock().judge(at(time), RETENTION));
        assert_eq!(
            dated,
            [
                Timeliness::TooLate,
                Timeliness::At(steady(-1_800_000)),
                Timeliness::At(steady(60_000)),
                Timeliness::Ahead
            ]
        );
    }

    #[test]
    fn a_clock_set_back_while_stopped_resumes_from_the_last_tick() {
        let tick = Skew { millis: DAY }.to_steady(host_time());
        assert_eq!(
            Reading::resume(Times {
                now: tick,
                tick,
                skew: Skew::ZERO
            })
            .steady(),
            tick
        );
    }
}
