//! From the times that an item gives to the steady timeline.

use std::collections::HashMap;
use std::time::Duration;

use super::clock::{FURTHEST_AHEAD, Reading, Timeliness};
use super::{Rejection, Submission};
use crate::config::Period;
use crate::domain::{CameraId, Skew, SteadyTime, TrackId};

/// An item's times on the steady timeline, and what was odd about them.
pub struct Dated {
    pub time: SteadyTime,
    pub first_seen: Option<SteadyTime>,
    pub last_seen: Option<SteadyTime>,
    /// Its time or its end was too far ahead, and so is dated on arrival.
    pub redated: bool,
    /// Seconds from its time as given to its arrival.
    pub delay: Option<f64>,
    pub too_late: Option<Rejection>,
}

impl Dated {
    /// At `time`, with the item's span moved as far as its time is.
    fn at(item: &Submission, time: SteadyTime) -> Self {
        let skew = (item.time).map_or(Skew::ZERO, |given| Skew::between(given, time));
        Self {
            time,
            first_seen: item.first_seen.map(|first| skew.to_steady(first)),
            last_seen: item.last_seen.map(|last| skew.to_steady(last)),
            redated: false,
            delay: None,
            too_late: None,
        }
    }

    /// A replay takes each time as it is given.
    pub fn as_recorded(item: &Submission) -> Self {
        Self::at(item, Skew::ZERO.to_steady(item.time.unwrap_or_default()))
    }

    /// Judges an item's times by the clock. One that has none is dated at `arrival`.
    pub fn on_arrival(
        item: &Submission,
        clock: Reading,
        arrival: SteadyTime,
        retention: Period,
    ) -> Self {
        let clock = item.timing.queued_at().map_or(clock, |at| clock.as_of(at));
        let now = clock.steady();
        let Some(given) = item.time else {
            return Self::at(item, arrival);
        };
        let timeliness = clock.judge(given, retention.0);
        // Someone who has stayed in view is not late, however old their picture.
        let has_stayed = |last| clock.judge(last, retention.0) != Timeliness::TooLate;
        let mut dated = match timeliness {
            Timeliness::At(time) => Self::at(item, time),
            Timeliness::Ahead => Self::at(item, now),
            Timeliness::TooLate
                if !item.timing.is_live() || item.last_seen.is_some_and(has_stayed) =>
            {
                Self::at(item, clock.skew.to_steady(given))
            }
            Timeliness::TooLate => Self {
                too_late: Some(Rejection::TooLate {
                    time: given,
                    retention: retention.to_string(),
                }),
                ..Self::at(item, now)
            },
        };
        let ends_ahead = dated
            .last_seen
            .is_some_and(|last| last > now + FURTHEST_AHEAD);
        if ends_ahead {
            dated.last_seen = Some(now.max(dated.time));
        }
        dated.redated = timeliness == Timeliness::Ahead || ends_ahead;
        // Its age is that of the latest time at which it has its person in view.
        dated.delay = Some(clock.host.seconds_since(item.last_seen.unwrap_or(given)));
        dated
    }
}

/// Keeps the undated crops of one track at least a millisecond apart. A burst of them would otherwise
/// seem to be several people who share an id at one instant.
#[derive(Default)]
pub struct Spacing {
    /// Only the tracks whose latest crop is not yet in the past.
    latest: HashMap<(CameraId, TrackId), SteadyTime>,
}

impl Spacing {
    /// The time of the undated items of a group that arrives together.
    pub fn arrival(&mut self, group: &[Submission], now: SteadyTime) -> SteadyTime {
        self.latest.retain(|_, latest| *latest >= now);
        let undated = group.iter().filter(|item| item.time.is_none());
        let tracks = Vec::from_iter(
            undated.filter_map(|item| Some((item.camera.clone(), item.track.clone()?))),
        );
        let taken = tracks
            .iter()
            .filter_map(|track| self.latest.get(track))
            .max();
        let time = taken.map_or(now, |&taken| taken + Duration::from_millis(1));
        self.latest
            .extend(tracks.into_iter().map(|track| (track, time)));
        time
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Times;
    use crate::pipeline::Payload;

    /// Dates a span and its crop, in seconds from the host clock, on a timeline that is an hour
    /// ahead of it. Gives them in seconds from the timeline's present.
    fn dated(seconds: [i64; 3]) -> ([f64; 3], bool) {
        let clock = Reading::resume(Times {
            skew: Skew { millis: 3_600_000 },
            ..Times::default()
        });
        let mut item = Submission::new("gate".parse().unwrap(), Payload::Image("crop".into()));
        [item.first_seen, item.time, item.last_seen] =
            seconds.map(|seconds| Some(clock.host.plus_millis(seconds * 1000)));
        let dated = Dated::on_arrival(&item, clock, clock.steady(), Period::seconds(1800));
        assert_eq!(dated.too_late, None);
        let times = [dated.first_seen, Some(dated.time), dated.last_seen];
        (
            times.map(|time| time.unwrap().seconds_since(clock.steady())),
            dated.redated,
        )
    }

    #[test]
    fn undated_crops_of_a_track_share_an_instant_only_within_a_group() {
        let crop = |track: &str| {
            let mut item = Submission::new("gate".parse().unwrap(), Payload::Image("crop".into()));
            item.track = Some(track.parse().unwrap());
            item
        };
        let (mut spacing, start) = (Spacing::default(), SteadyTime::MIN);
        let at = |millis| start + Duration::from_millis(millis);
        assert_eq!(spacing.arrival(&[crop("1"), crop("1")], at(0)), at(0));
        assert_eq!(spacing.arrival(&[crop("2")], at(0)), at(0));
        assert_eq!(spacing.arrival(&[crop("1")], at(0)), at(1));
        assert_eq!(spacing.arrival(&[crop("2"), crop("1")], at(1)), at(2));
        assert_eq!(spacing.arrival(&[crop("1")], at(9)), at(9));
        assert_eq!(spacing.latest.len(), 1);
    }

    #[test]
    fn a_span_moves_with_its_crop() {
        assert_eq!(dated([-20, -10, -5]), ([-20.0, -10.0, -5.0], false));
        assert_eq!(dated([-4000, -10, 60]), ([-4000.0, -10.0, 60.0], false));
        assert_eq!(dated([-4010, -4000, -5]), ([-4010.0, -4000.0, -5.0], false));
        assert_eq!(dated([490, 500, 503]), ([-10.0, 0.0, 3.0], true));
    }

    #[test]
    fn an_end_too_far_ahead_is_dated_on_arrival_but_not_before_its_crop() {
        assert_eq!(dated([-20, -10, 61]), ([-20.0, -10.0, 0.0], true));
        assert_eq!(dated([-20, 30, 500]), ([-20.0, 30.0, 30.0], true));
    }
}
