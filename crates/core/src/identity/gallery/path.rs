//! Where a track went in its camera's frame. Distances are in heights of the person's own box, so
//! they mean the same at any resolution and depth.

use crate::domain::{BoundingBox, Timestamp};

/// A path keeps this many points: those that a straight walk between the others would miss most.
const POINTS: usize = 16;
/// Something that has stayed within this distance for this long has not moved.
const STILL_HEIGHTS: f32 = 0.15;
const STILL_SECONDS: f64 = 1.0;
/// A path's ends say where the person was for this long beyond them.
const KNOWN_SECONDS: f64 = 1.0;

/// A box, by its centre and size.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spot {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl From<BoundingBox> for Spot {
    fn from(region: BoundingBox) -> Self {
        let (width, height) = (region.w.max(1) as f32, region.h.max(1) as f32);
        Self {
            x: region.x as f32 + width / 2.0,
            y: region.y as f32 + height / 2.0,
            width,
            height,
        }
    }
}

impl Spot {
    /// The middle of its bottom edge.
    pub fn feet(self) -> [f32; 2] {
        [self.x, self.y + self.height / 2.0]
    }

    /// Its width over its height.
    pub fn shape(self) -> f32 {
        self.width / self.height
    }

    pub fn distance(self, other: Self) -> f32 {
        (self.x - other.x).hypot(self.y - other.y) / self.height.max(other.height)
    }

    /// How much the two differ in height, as a logarithm.
    pub fn resize(self, other: Self) -> f32 {
        (self.height / other.height).ln().abs()
    }

    /// The share of the smaller box that lies inside the other.
    pub fn overlap(self, other: Self) -> f32 {
        let shared =
            |apart: f32, a: f32, b: f32| ((a + b) / 2.0 - apart.abs()).clamp(0.0, a.min(b));
        let width = shared(self.x - other.x, self.width, other.width);
        let height = shared(self.y - other.y, self.height, other.height);
        width * height / (self.width * self.height).min(other.width * other.height)
    }

    /// This share of the way to another. Past 1 it goes on at the other's size.
    pub(super) fn towards(self, other: Self, share: f32) -> Self {
        let mix = |a: f32, b: f32, share: f32| a + share * (b - a);
        Self {
            x: mix(self.x, other.x, share),
            y: mix(self.y, other.y, share),
            width: mix(self.width, other.width, share.min(1.0)),
            height: mix(self.height, other.height, share.min(1.0)),
        }
    }
}

type Point = (Timestamp, Spot);

fn between(a: Point, b: Point, time: Timestamp) -> Spot {
    let share = time.seconds_since(a.0) / b.0.seconds_since(a.0);
    a.1.towards(b.1, share as f32)
}

/// Points in order of time, no two of one instant. It is empty where no position was given.
#[derive(Debug, Clone, Default)]
pub struct Path(pub Vec<Point>);

impl Path {
    pub fn add(&mut self, time: Timestamp, position: Option<BoundingBox>) {
        let points = &mut self.0;
        if let (Some(position), Err(place)) = (
            position,
            points.binary_search_by_key(&time, |&(known, _)| known),
        ) {
            points.insert(place, (time, position.into()));
        }
        if points.len() > POINTS {
            let miss = |&place: &usize| {
                let (time, spot) = points[place];
                between(points[place - 1], points[place + 1], time).distance(spot)
            };
            let least = (1..POINTS).min_by(|a, b| miss(a).total_cmp(&miss(b)));
            points.remove(least.expect("there are inner points"));
        }
    }

    /// Where it was at a time. Outside its span, that is its nearer end.
    pub fn at(&self, time: Timestamp) -> Option<Spot> {
        let (before, after) = self
            .0
            .split_at(self.0.partition_point(|&(known, _)| known < time));
        match (before.last(), after.first()) {
            (Some(&a), Some(&b)) => Some(between(a, b, time)),
            (a, b) => a.or(b).map(|point| point.1),
        }
    }

    /// Where it is known to have been at a time. A snapshot says nothing of the rest of its track.
    pub fn known_at(&self, time: Timestamp) -> Option<Spot> {
        let (first, last) = (self.0.first()?.0, self.0.last()?.0);
        let outside = first.seconds_since(time).max(time.seconds_since(last));
        self.at(time).filter(|_| outside <= KNOWN_SECONDS)
    }

    /// Where it would be some seconds after a time, at the pace of the second before that time.
    pub fn onward(&self, time: Timestamp, seconds: f32) -> Option<Spot> {
        let earlier = self.at(time - std::time::Duration::from_secs(1))?;
        Some(earlier.towards(self.at(time)?, 1.0 + seconds))
    }

    /// Whether it has left its start, or has no positions to say that it has not.
    pub fn may_have_moved(&self) -> bool {
        let away = |start: &Point| {
            self.0
                .iter()
                .any(|(_, spot)| spot.distance(start.1) > STILL_HEIGHTS)
        };
        self.0.first().is_none_or(away)
    }

    /// Whether it is known never to have moved, as a poster or a coat on a hook does not.
    pub fn is_still(&self) -> bool {
        let (Some(first), Some(last)) = (self.0.first(), self.0.last()) else {
            return false;
        };
        last.0.seconds_since(first.0) >= STILL_SECONDS && !self.may_have_moved()
    }
}
