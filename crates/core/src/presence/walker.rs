//! One track on a camera that has lines or areas. Stores keep it as JSON, so a new field needs a
//! default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::geometry::{Place, distance};
use super::side::{Change, FootPosition, Side};
use crate::domain::{
    AreaCrossing, BoundingBox, CameraId, Direction, EventKind, IdentityId, LineCrossing,
    Occurrence, Timestamp, TrackId, TrackKey,
};
use crate::report::{BREAK_SECONDS, Passage, PassageKind};

/// A box that is shorter than this share of its usual height has lost its legs behind something.
const WHOLE_SHARE: f32 = 0.75;
/// The usual height follows the boxes with this time constant, in seconds.
const HEIGHT_SECONDS: f64 = 1.5;
/// A track continues a broken one within this many heights, plus this many for each second between.
const REACH: (f32, f32) = (0.5, 1.0);
const MOST_RESIZE: f32 = 1.5;

/// What a track has done, before it is known whether that makes an event.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Step {
    Crossed(String, Direction),
    Entered(String),
    Left(String),
}

/// A crossing that was counted, and the cameras that have seen it so far.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Counted {
    pub line: String,
    pub direction: Direction,
    pub time: Timestamp,
    pub cameras: Vec<CameraId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Walker {
    pub camera: CameraId,
    pub track: TrackId,
    pub identity: Option<IdentityId>,
    pub first: FootPosition,
    pub latest: FootPosition,
    /// Its first positions. They wait until it is known whether it continues a broken track.
    pub opening: Option<Vec<FootPosition>>,
    /// By the id of the line or area.
    pub sides: BTreeMap<String, Side>,
    /// These wait for its identity.
    pub steps: Vec<(Timestamp, Step)>,
    /// Its latest crossings.
    pub counted: Vec<Counted>,
    /// Whether a later track has taken up where it broke off.
    pub is_continued: bool,
    /// Once its track has ended, the time at which it is dropped.
    pub kept_until: Option<Timestamp>,
}

/// `earlier` is the same track's last position.
pub fn foot_position(
    time: Timestamp,
    position: BoundingBox,
    frame: (u32, u32),
    earlier: Option<FootPosition>,
) -> FootPosition {
    let own_height = position.h.max(1) as f32;
    let height = earlier.map_or(own_height, |earlier| {
        let share = (time.seconds_since(earlier.time) / HEIGHT_SECONDS).min(1.0) as f32;
        earlier.height + share * (own_height - earlier.height)
    });
    let is_whole = own_height >= WHOLE_SHARE * height;
    let bottom = position.y as f32 + if is_whole { own_height } else { height };
    let middle = position.x as f32 + position.w as f32 / 2.0;
    // Feet on the frame's edge must lie within an area that reaches that edge.
    let within = |value: f32, side: u32| value.min(side as f32 - 0.5).max(0.5);
    FootPosition {
        time,
        feet: [within(middle, frame.0), within(bottom, frame.1)],
        height,
        frame,
    }
}

impl Walker {
    pub fn new(camera: CameraId, track: TrackId, first: FootPosition) -> Self {
        Self {
            camera,
            track,
            identity: None,
            first,
            latest: first,
            opening: Some(vec![first]),
            sides: BTreeMap::new(),
            steps: Vec::new(),
            counted: Vec::new(),
            is_continued: false,
            kept_until: None,
        }
    }

    /// How far a new track starts from where this one broke off, if it may be the same person.
    pub fn distance_to_successor(&self, new: &Self) -> Option<f32> {
        let (end, start) = (self.latest, new.first);
        let gap = start.time.seconds_since(end.time);
        let apart = distance(end.feet, start.feet) / end.height.max(start.height);
        let fits = self.camera == new.camera
            && !self.is_continued
            && gap > 0.0
            && gap <= BREAK_SECONDS
            && apart <= REACH.0 + REACH.1 * gap as f32
            && (end.height / start.height).max(start.height / end.height) <= MOST_RESIZE;
        fits.then_some(apart)
    }

    /// Begins on the sides where a broken track left off.
    pub fn continue_from(&mut self, earlier: &Self) {
        self.sides = earlier.sides.clone();
        for side in self.sides.values_mut() {
            (side.since, side.is_announced) = (self.first.time, false);
        }
    }

    /// Follows a step, and adds to `passages` the time spent in areas.
    pub fn walk(
        &mut self,
        places: &[Place],
        [from, to]: [FootPosition; 2],
        passages: &mut Vec<Passage>,
    ) {
        (self.sides).retain(|id, _| places.iter().any(|place| place.id == *id));
        for place in places {
            if !self.sides.contains_key(&place.id) {
                let side = Side::new(&place.shape, from);
                self.sides.insert(place.id.clone(), side);
            }
            self.update(place, passages, to.time, |side| {
                side.step(&place.shape, from, to)
            });
        }
    }

    /// Settles any tentative change of side, as the track ends.
    pub fn finish(&mut self, places: &[Place], passages: &mut Vec<Passage>) {
        let last = self.latest;
        for place in places {
            self.update(place, passages, last.time, |side| {
                side.finish(&place.shape, last)
            });
        }
    }

    fn update(
        &mut self,
        place: &Place,
        passages: &mut Vec<Passage>,
        now: Timestamp,
        follow: impl FnOnce(&mut Side) -> Option<Change>,
    ) {
        let Some(side) = self.sides.get_mut(&place.id) else {
            return;
        };
        let (inside_since, id) = (side.since, || place.id.clone());
        let change = follow(side);
        if !place.shape.is_area() {
            if let Some(change) = change.filter(|change| change.is_crossing) {
                let direction = if side.is_inside {
                    Direction::In
                } else {
                    Direction::Out
                };
                self.steps
                    .push((change.time, Step::Crossed(id(), direction)));
            }
            return;
        }
        let (first, last) = match (side.is_inside, change) {
            (true, _) => (
                side.since,
                side.tentative.map_or(now, |leaving| leaving.time),
            ),
            (false, Some(left)) => (inside_since, left.time),
            (false, None) => return,
        };
        passages.push(Passage {
            place: id(),
            kind: PassageKind::Inside,
            first,
            last: last.max(first),
        });
        if side.is_announced != side.is_inside {
            side.is_announced = side.is_inside;
            let step = if side.is_inside {
                Step::Entered(id())
            } else {
                Step::Left(id())
            };
            self.steps.push((side.since, step));
        }
    }

    pub fn has_announced(&self, area: &str) -> bool {
        self.sides.get(area).is_some_and(|side| side.is_announced)
    }

    pub fn event(&self, track_key: TrackKey, time: Timestamp, step: Step) -> Occurrence {
        let at_boundary = |area| AreaCrossing {
            area,
            camera: self.camera.clone(),
            track: self.track.clone(),
            track_key,
            tags: Vec::new(),
        };
        let kind = match step {
            Step::Entered(area) => EventKind::AreaEntered(at_boundary(area)),
            Step::Left(area) => EventKind::AreaLeft(at_boundary(area)),
            Step::Crossed(line, direction) => EventKind::LineCrossed(LineCrossing {
                line,
                direction,
                camera: self.camera.clone(),
                track: self.track.clone(),
                track_key,
                tags: Vec::new(),
            }),
        };
        Occurrence::new(time, self.identity, kind)
    }
}
