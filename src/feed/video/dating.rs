//! From a stream's own times to the host clock. Frames keep the spacing that they were filmed at,
//! whatever the network does, but are never dated after they came, nor long before.

use std::time::Duration;

use crate::domain::Timestamp;

/// Frames that stay later than this show that the camera's clock or the host's has moved.
const LONGEST_DELAY_SECONDS: f64 = 2.0;
/// A camera may send this many seconds at once, so that the first of them are late.
const LONGEST_BURST_SECONDS: f64 = 10.0;
const MILLISECOND: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Dating {
    /// The latest frame's seconds in its stream, and the time that it was given.
    latest: Option<(f64, Timestamp)>,
    /// When a frame last came that was not late.
    prompt: Timestamp,
}

impl Dating {
    pub fn date(&mut self, seconds: f64, arrived: Timestamp) -> Timestamp {
        let mut time = arrived;
        if let Some((before, dated)) = self.latest {
            let step = ((seconds - before) * 1000.0).round() as i64;
            let due = Timestamp::from_millis(dated.as_millis().saturating_add(step));
            let in_burst = arrived.seconds_since(self.prompt) <= LONGEST_BURST_SECONDS;
            let allowed = if in_burst {
                LONGEST_BURST_SECONDS
            } else {
                LONGEST_DELAY_SECONDS
            };
            if (0.0..=allowed).contains(&arrived.seconds_since(due)) {
                time = due;
            }
            // Two boxes of one track at one instant would be taken for two people.
            if (0.0..LONGEST_DELAY_SECONDS).contains(&dated.seconds_since(time)) {
                time = dated + MILLISECOND;
            }
        }
        if arrived.seconds_since(time) <= LONGEST_DELAY_SECONDS {
            self.prompt = arrived;
        }
        self.latest = Some((seconds, time));
        time
    }

    pub fn latest(&self) -> Option<Timestamp> {
        self.latest.map(|(_, time)| time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times given to frames a tenth of a second apart, which came at these milliseconds.
    fn dated<const N: usize>(arrivals: [i64; N]) -> [i64; N] {
        let (mut dating, mut seconds) = (Dating::default(), 0.0);
        arrivals.map(|millis| {
            seconds += 0.1;
            dating
                .date(seconds, Timestamp::from_millis(millis))
                .as_millis()
        })
    }

    #[test]
    fn jitter_is_evened_out_and_a_burst_keeps_its_order() {
        assert_eq!(dated([1000, 1180, 1210, 1300]), [1000, 1100, 1200, 1300]);
        assert_eq!(dated([1000, 1000, 1000, 1150]), [1000, 1001, 1002, 1102]);
        assert_eq!(
            dated([1000, 5000, 5000, 11_200]),
            [1000, 1100, 1200, 11_200]
        );
    }

    #[test]
    fn a_step_of_the_host_clock_is_followed() {
        assert_eq!(dated([9000, 60_000, 60_120]), [9000, 60_000, 60_100]);
        assert_eq!(dated([9000, 1000, 1120]), [9000, 1000, 1100]);
    }
}
