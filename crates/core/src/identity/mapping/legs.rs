//! Short stretches of one camera's trails, and who walked each of them on another camera.

use std::ops::RangeInclusive;

use crate::domain::Timestamp;
use crate::identity::gallery::vector::Direction;
use crate::identity::gallery::{Alignment, Correspondence, Region, Trail, TrailPoint, spread};

const MAX_POINTS: usize = 6;
const MIN_POINTS: usize = 3;
/// Someone who stays within this many heights is not walking, and would fit any alignment.
const MIN_DISTANCE: f32 = 0.3;
/// A leg is compared with at most this many tracks of the other camera.
const MAX_PARTNERS: usize = 48;
/// One bad box counts as no more than this many tolerances.
const MAX_ERROR: f32 = 2.5;
/// A match is clear if every other track's error is this many times as large.
const CLEAR: f32 = 1.8;
/// Feet within this many heights of a region count as inside it.
const MARGIN: f32 = 0.05;

/// A track, as mapping sees it.
#[derive(Clone, Copy)]
pub struct Walker<'a> {
    pub trail: &'a Trail,
    /// Its appearance, corrected for its camera. Only the search needs that.
    pub look: Option<&'a Direction>,
}

pub struct Leg<'a> {
    pub points: Vec<TrailPoint>,
    /// The other camera's trails of about that time, the most similar person first.
    pub partners: Vec<&'a Trail>,
    /// The cosine between its person and that one.
    pub likeness: f32,
}

pub struct Match<'a> {
    pub partner: &'a Trail,
    pub is_clear: bool,
}

/// How to divide trails into legs.
pub struct Division {
    pub times: RangeInclusive<Timestamp>,
    pub leg_seconds: f32,
    /// The clock offsets for which each leg's partners are listed.
    pub offsets: RangeInclusive<f32>,
    /// The latest this many legs are kept.
    pub most: usize,
}

impl Division {
    pub fn legs<'a>(&self, own: &[Walker<'a>], others: &[Walker<'a>]) -> Vec<Leg<'a>> {
        let mut stretches = Vec::new();
        for walker in own {
            let mut rest = walker.trail.within(&self.times);
            while let Some(last) = rest.last() {
                let start = last.time.shifted(-self.leg_seconds);
                let (earlier, points) =
                    rest.split_at(rest.partition_point(|point| point.time < start));
                if points.len() >= MIN_POINTS && distance(points) >= MIN_DISTANCE {
                    stretches.push((walker, points));
                }
                rest = earlier;
            }
        }
        stretches.sort_by_key(|(_, points)| std::cmp::Reverse(points[0].time));
        stretches.truncate(self.most);
        let leg = |(walker, points): (&Walker<'a>, &[TrailPoint])| {
            let partners = self.partners(walker, points, others);
            Leg {
                points: spread(points, MAX_POINTS).copied().collect(),
                likeness: partners.first().map_or(0.0, |best| best.0),
                partners: partners.into_iter().map(|(_, trail)| trail).collect(),
            }
        };
        stretches.into_iter().map(leg).collect()
    }

    fn partners<'a>(
        &self,
        own: &Walker,
        points: &[TrailPoint],
        others: &[Walker<'a>],
    ) -> Vec<(f32, &'a Trail)> {
        let middle = points[points.len() / 2].time;
        let times = middle.shifted(*self.offsets.start())..=middle.shifted(*self.offsets.end());
        let mut partners = Vec::new();
        for other in others {
            if let [first, .., last] = &other.trail.0[..]
                && first.time <= *times.end()
                && last.time >= *times.start()
            {
                let likeness = own.look.zip(other.look).map_or(0.0, |(a, b)| a.cosine(b));
                partners.push((likeness, other.trail));
            }
        }
        partners.sort_by(|a, b| b.0.total_cmp(&a.0));
        partners.truncate(MAX_PARTNERS);
        partners
    }
}

/// In heights. A walk towards a low camera shows mostly as a change of size.
fn distance(points: &[TrailPoint]) -> f32 {
    let (start, end) = (points[0].spot, points[points.len() - 1].spot);
    start.distance(end) + start.resize(end)
}

impl<'a> Leg<'a> {
    pub fn middle(&self) -> TrailPoint {
        self.points[self.points.len() / 2]
    }

    /// The direction of the walk in its picture, at unit length.
    pub fn heading(&self) -> [f32; 2] {
        let (start, end) = (self.points[0].spot, self.points[self.points.len() - 1].spot);
        let (x, y) = (end.x - start.x, end.y - start.y);
        [x, y].map(|part| part / x.hypot(y).max(1.0))
    }

    pub fn lies_in(&self, region: &Region) -> bool {
        let inside = self
            .points
            .iter()
            .filter(|point| region.reaches(point.spot, MARGIN));
        2 * inside.count() > self.points.len()
    }

    /// Its points, each with a partner's box of the same instant.
    pub fn paired(&self, partner: &Trail, offset: f32) -> Vec<Correspondence> {
        let pair = |point: &TrailPoint| {
            let time = point.time.shifted(offset);
            Some(Correspondence {
                spots: [point.spot, partner.at(time)?],
                velocity: partner.velocity(time),
                offset,
            })
        };
        self.points.iter().filter_map(pair).collect()
    }

    /// The mean error against a partner, if that was in view for enough of the leg.
    fn error(&self, partner: &Trail, alignment: &Alignment, tolerance: f32) -> Option<f32> {
        let (mut sum, mut count) = (0.0, 0);
        for point in &self.points {
            if let Some(spot) = partner.at(point.time.shifted(alignment.offset)) {
                let error = alignment.homography.error([point.spot, spot]);
                sum += error.min(MAX_ERROR * tolerance);
                count += 1;
                if count == 2 && sum >= 2.0 * MAX_ERROR * tolerance {
                    return None;
                }
            }
        }
        (count >= MIN_POINTS).then(|| sum / count as f32)
    }

    /// The track that walks this leg on the other camera, if there is one.
    pub fn find_match(&self, alignment: &Alignment, tolerance: f32) -> Option<Match<'a>> {
        let (mut best, mut second) = (None::<(&Trail, f32)>, f32::MAX);
        for &partner in &self.partners {
            let Some(error) = self.error(partner, alignment, tolerance) else {
                continue;
            };
            match best {
                Some((_, least)) if least <= error => second = second.min(error),
                _ => {
                    second = best
                        .replace((partner, error))
                        .map_or(second, |(_, least)| least)
                }
            }
        }
        let (partner, error) = best.filter(|best| best.1 <= tolerance)?;
        Some(Match {
            partner,
            is_clear: second > CLEAR * error,
        })
    }
}
