//! Follows a camera's clock against the host's. A crop may be held up for any time on its way, but
//! never arrives early, so the least delay of many crops is what the clocks differ by.

use serde::{Deserialize, Serialize};

use crate::domain::SteadyTime;

/// A reading is the least delay over at least so many crops and seconds.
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
