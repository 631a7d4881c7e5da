//! Which crops are worth a network's time. The others only extend their track.
//!
//! It goes by capture times and boxes alone, as crops enter the intake. So a recording is thinned
//! in the same way at any number of workers.

use std::collections::HashMap;

use crate::domain::{BoundingBox, CameraId, SteadyTime, TrackId};
use crate::engine::Header;
use crate::identity::{FIRST_CROPS, SPACING_SECONDS, Spot};

/// At first, crops are described as often as the matcher samples them. After this many, a track's
/// appearance is settled, and crops serve only to notice a switch of person.
const SETTLED_CROPS: u32 = 6;
const SETTLED_SPACING: f64 = 0.4;
/// While a camera's queue is filling, the spacing is this many times as long.
const UNDER_OVERLOAD: f64 = 4.0;
/// After a gap of this many seconds, or a jump of this many heights, the id may be someone else's.
const GAP: f64 = 2.0;
const JUMP: f32 = 0.5;
/// Past this many tracks all are forgotten, which costs each a few more crops described.
const MAX_TRACKS: usize = 8192;

/// Why a crop was not described.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Thinned {
    AddsNothing,
    Overload,
}

struct Track {
    described: u32,
    last_described: SteadyTime,
    last: SteadyTime,
    position: Option<BoundingBox>,
    /// Its id has come twice at one instant, so only appearance can tell which person a crop shows.
    shared: bool,
}

#[derive(Default)]
pub struct Thinner(HashMap<(CameraId, TrackId), Track>);

impl Thinner {
    /// Takes note of an item, and says why its crop should not be described, if it should not.
    pub fn judge(&mut self, item: &Header, has_pixels: bool, overloaded: bool) -> Option<Thinned> {
        let (key, time) = ((item.camera.clone(), item.track.clone()?), item.time);
        if item.end {
            self.0.remove(&key);
        }
        if item.end || !has_pixels {
            return None;
        }
        if self.0.len() >= MAX_TRACKS {
            self.0.clear();
        }
        let track = self.0.entry(key).or_insert(Track {
            described: 0,
            last_described: SteadyTime::MIN,
            last: SteadyTime::MIN,
            position: None,
            shared: false,
        });
        track.follow(time, item.position);
        let has_span = item.last_seen.is_some_and(|last| last > time);
        let thinned = track.thinned(time, overloaded).filter(|_| !has_span);
        if thinned.is_none() {
            (track.described, track.last_described) = (track.described.saturating_add(1), time);
        }
        thinned
    }
}

impl Track {
    fn follow(&mut self, time: SteadyTime, position: Option<BoundingBox>) {
        let gap = time.seconds_since(self.last);
        let moved = |(from, to)| Spot::from(from).distance(Spot::from(to));
        let jumped = self.position.zip(position).map_or(0.0, moved) > JUMP;
        if jumped || !(0.0..=GAP).contains(&gap) {
            self.described = 0;
        }
        self.shared = time == self.last || self.shared && gap <= GAP;
        (self.last, self.position) = (time, position);
    }

    fn thinned(&self, time: SteadyTime, overloaded: bool) -> Option<Thinned> {
        let spacing = match self.described {
            ..FIRST_CROPS => return None,
            FIRST_CROPS..SETTLED_CROPS => SPACING_SECONDS,
            SETTLED_CROPS.. => SETTLED_SPACING,
        };
        let waited = time.seconds_since(self.last_described);
        if self.shared {
            None
        } else if waited < spacing {
            Some(Thinned::AddsNothing)
        } else {
            (overloaded && waited < UNDER_OVERLOAD * spacing).then_some(Thinned::Overload)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crop(track: &str, millis: i64, x: i32) -> Header {
        let time = SteadyTime::MIN + std::time::Duration::from_millis(1_000_000 + millis as u64);
        Header {
            track: track.parse().ok(),
            position: format!("{x},0,40,100").parse().ok(),
            ..Header::new("gate".parse().unwrap(), time)
        }
    }

    /// The times of those described, of three seconds at ten crops a second.
    fn described(thinner: &mut Thinner, track: &str, overloaded: bool) -> Vec<i64> {
        let kept = |&millis: &i64| {
            thinner
                .judge(&crop(track, millis, 0), true, overloaded)
                .is_none()
        };
        (0..3000).step_by(100).filter(kept).collect()
    }

    #[test]
    fn a_track_is_described_less_once_settled_and_less_again_under_overload() {
        let mut thinner = Thinner::default();
        let usual = [0, 100, 200, 500, 800, 1100, 1500, 1900, 2300, 2700];
        assert_eq!(described(&mut thinner, "1", false), usual);
        assert_eq!(
            described(&mut thinner, "2", true),
            [0, 100, 200, 1200, 2200]
        );
        assert_eq!(
            thinner.judge(&crop("2", 3000, 0), true, true),
            Some(Thinned::Overload)
        );
        assert_eq!(described(&mut thinner, "", true).len(), 30);
    }

    #[test]
    fn a_crop_that_may_show_someone_else_or_ends_its_track_is_described() {
        let last = Header {
            end: true,
            ..crop("1", 2950, 0)
        };
        let (jump, same_instant, earlier) =
            (crop("1", 2950, 90), crop("1", 2900, 0), crop("1", 2850, 0));
        let after_three_seconds = |item| {
            let mut thinner = Thinner::default();
            described(&mut thinner, "1", false);
            thinner.judge(&item, true, false)
        };
        assert_eq!(
            after_three_seconds(crop("1", 2950, 9)),
            Some(Thinned::AddsNothing)
        );
        assert_eq!(
            [last, jump, same_instant, earlier].map(after_three_seconds),
            [None; 4]
        );
    }
}
