//! Noticing a host that is too slow for its cameras.

use std::time::{Duration, Instant};

use crate::pipeline::FrameFate;

const WINDOW: Duration = Duration::from_secs(15);
/// Tracks begin to break once more than this share of the frames is dropped.
const TOLERATED_SHARE: f64 = 0.25;

pub struct Load {
    since: Instant,
    frames: u32,
    dropped: u32,
}

impl Load {
    pub fn new(since: Instant) -> Self {
        Self {
            since,
            frames: 0,
            dropped: 0,
        }
    }

    /// Counts a frame. At the end of a window in which too many were dropped, gives a notice.
    pub fn count(&mut self, fate: FrameFate, now: Instant) -> Option<String> {
        self.frames += 1;
        self.dropped += u32::from(matches!(fate, FrameFate::Dropped));
        if now < self.since + WINDOW {
            return None;
        }
        let Self {
            frames, dropped, ..
        } = std::mem::replace(self, Self::new(now));
        let share = f64::from(dropped) / f64::from(frames);
        (share > TOLERATED_SHARE).then(|| {
            format!(
                "the host cannot keep up: {:.0}% of this camera's frames were dropped, so people are \
                 missed; raise `workers`, lower the cameras' `fps`, or use smaller streams",
                100.0 * share
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_share_of_dropped_frames_is_told_of() {
        let notices = |dropped_in_ten: u64| {
            let start = Instant::now();
            let mut load = Load::new(start);
            Vec::from_iter((1..=200).filter_map(|frame| {
                let fate = if frame % 10 < dropped_in_ten {
                    FrameFate::Dropped
                } else {
                    FrameFate::Detected
                };
                load.count(fate, start + Duration::from_millis(100 * frame))
            }))
        };
        assert!(notices(2).is_empty());
        assert!(matches!(&notices(7)[..], [only] if only.contains("70%")));
    }
}
