//! Estimates the offset between a camera's clock and the host's. Network latency is never negative,
//! so the minimum delay over many crops approximates that offset.

use serde::{Deserialize, Serialize};

use crate::domain::SteadyTime;

/// One estimate is the minimum delay over a window of at least this many crops and seconds.
const CROPS: u32 = 20;
const SECONDS: f64 = 120.0;

#[derive(Default, Serialize, Deserialize)]
pub struct ClockWatch {
    /// The reading under way: its start, its crops and their least delay.
    #[serde(skip)]
    window: Option<(SteadyTime, u32, f64)>,
    pub latest: Option<f64>,
    /// The smallest reading so far, in size.
    pub best: Option<f64>,
}

impl ClockWatch {
    /// Says whether that completes a reading.
    pub fn see(&mut self, now: SteadyTime, delay: f64) -> bool {
        let (start, crops, least) = self.window.get_or_insert((now, 0, delay));
        (*crops, *least) = (*crops + 1, least.min(delay));
        if *crops >= CROPS && now.seconds_since(*start) >= SECONDS {
            self.latest = Some(*least);
            self.best = Some(self.best.unwrap_or(f64::MAX).min(least.abs()));
            self.window = None;
        }
        self.window.is_none()
    }
}
