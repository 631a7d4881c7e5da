//! A track's positions in enough detail to compare it with a track on another camera.
//!
//! A [`Path`](super::Path) is an outline of the same walk. A trail also knows when the person was
//! not seen, and says nothing about those times.

use std::ops::RangeInclusive;

use super::path::Spot;
use crate::domain::{BoundingBox, Timestamp};

/// Past this many points, the one that its neighbours predict best is dropped.
const MAX_POINTS: usize = 192;
/// Points are at least this far apart, except for the latest.
const SPACING_SECONDS: f64 = 0.2;
/// Between two positions further apart than this, the person was not seen.
const GAP_SECONDS: f64 = 1.6;
/// A point beside a gap says where the person was for this long.
const REACH_MILLIS: i64 = 100;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TrailPoint {
    pub time: Timestamp,
    pub spot: Spot,
    /// Whether the person was in view from the point before until this one.
    pub joined: bool,
}

/// Points in order of time, no two of one instant.
#[derive(Debug, Clone, Default)]
pub struct Trail(pub Vec<TrailPoint>);

impl Trail {
    pub fn add(&mut self, time: Timestamp, position: Option<BoundingBox>) {
        let points = &mut self.0;
        let (Some(position), Err(mut index)) = (
            position,
            points.binary_search_by_key(&time, |point| point.time),
        ) else {
            return;
        };
        let is_near = |point: &TrailPoint| time.seconds_since(point.time).abs() <= GAP_SECONDS;
        let mut joined = points[..index].last().is_some_and(is_near);
        if let Some(next) = points.get_mut(index) {
            joined |= next.joined;
            next.joined |= is_near(next);
        } else if let [.., before, last] = points[..]
            && joined
            && last.time.seconds_since(before.time) < SPACING_SECONDS
        {
            points.pop();
            index -= 1;
        }
        let spot = position.into();
        points.insert(index, TrailPoint { time, spot, joined });
        if points.len() > MAX_POINTS {
            self.drop_one();
        }
    }

    fn drop_one(&mut self) {
        let points = &mut self.0;
        let loss = |index: usize| {
            let [before, point, after] = [points[index - 1], points[index], points[index + 1]];
            match point.joined && after.joined {
                true => between(before, after, point.time).distance(point.spot),
                false => f32::MAX,
            }
        };
        // The last point but one may still be replaced, so it is left out.
        let losses = (1..points.len() - 2).map(|index| (index, loss(index)));
        let least = losses.min_by(|a, b| a.1.total_cmp(&b.1));
        let (index, _) = least.expect("there are inner points");
        let dropped = points.remove(index);
        points[index].joined &= dropped.joined;
    }

    /// Where the person was at a time, if they were in view.
    pub fn at(&self, time: Timestamp) -> Option<Spot> {
        let (first, last) = (self.0.first()?.time, self.0.last()?.time);
        if time.as_millis() + REACH_MILLIS < first.as_millis()
            || time.as_millis() - REACH_MILLIS > last.as_millis()
        {
            return None;
        }
        let (before, after) = self
            .0
            .split_at(self.0.partition_point(|point| point.time < time));
        if let (Some(&before), Some(&after)) = (before.last(), after.first())
            && after.joined
        {
            return Some(between(before, after, time));
        }
        let mut neighbours = before.last().into_iter().chain(after.first());
        let near = neighbours
            .find(|point| (time.as_millis() - point.time.as_millis()).abs() <= REACH_MILLIS);
        near.map(|point| point.spot)
    }

    /// The speed of the feet at a time, in pixels a second. It is zero if that is not known.
    pub fn velocity(&self, time: Timestamp) -> [f32; 2] {
        const HALF_SPAN: f32 = 0.4;
        let feet = |seconds: f32| Some((seconds, self.at(time.shifted(seconds))?.feet()));
        let from = feet(-HALF_SPAN).or_else(|| feet(0.0));
        match (from, feet(HALF_SPAN).or_else(|| feet(0.0))) {
            (Some((start, from)), Some((end, to))) if start < end => {
                [0, 1].map(|axis| (to[axis] - from[axis]) / (end - start))
            }
            _ => [0.0; 2],
        }
    }

    pub fn within(&self, times: &RangeInclusive<Timestamp>) -> &[TrailPoint] {
        let rest = &self.0[self.0.partition_point(|point| point.time < *times.start())..];
        &rest[..rest.partition_point(|point| point.time <= *times.end())]
    }

    /// Keeps the points up to a time, and returns those from a later time on.
    pub fn split(&mut self, until: Timestamp, from: Timestamp) -> Self {
        let later = Self(self.within(&(from..=Timestamp::MAX)).to_vec());
        self.0.retain(|point| point.time <= until);
        later
    }
}

fn between(a: TrailPoint, b: TrailPoint, time: Timestamp) -> Spot {
    let since_a = |time: Timestamp| (time.as_millis() - a.time.as_millis()) as f32;
    a.spot.towards(b.spot, since_a(time) / since_a(b.time))
}

/// At most `most` of some items, evenly spread over them.
pub fn spread<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> + Clone {
    let count = items.len().min(most);
    (0..count).map(move |index| &items[index * (items.len() - 1) / (count - 1).max(1)])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: i64) -> Timestamp {
        Timestamp::from_millis(1_000_000 + millis)
    }

    fn walk(trail: &mut Trail, millis: impl Iterator<Item = i64>) {
        for millis in millis {
            let position = format!("{},0,40,100", millis / 10).parse().ok();
            trail.add(at(millis), position);
        }
    }

    #[test]
    fn a_long_trail_stays_bounded_and_says_nothing_about_a_gap() {
        let mut trail = Trail::default();
        walk(&mut trail, (0..5000).step_by(40));
        walk(&mut trail, (9000..200_000).step_by(40));
        assert_eq!(trail.0.len(), MAX_POINTS);
        assert_eq!(trail.at(at(7000)), None);
        for millis in [0, 2500, 100_000, 199_960] {
            let x = trail.at(at(millis)).unwrap().x;
            assert!((x - (20 + millis / 10) as f32).abs() < 0.5, "{millis}: {x}");
        }
        assert!((trail.velocity(at(50_000))[0] - 100.0).abs() < 1.0);
    }

    #[test]
    fn late_positions_fill_a_gap() {
        let mut trail = Trail::default();
        walk(&mut trail, [0, 3000].into_iter());
        assert_eq!(trail.at(at(700)), None);
        walk(&mut trail, [1500].into_iter());
        assert!(trail.at(at(700)).is_some() && trail.at(at(2200)).is_some());
    }
}
