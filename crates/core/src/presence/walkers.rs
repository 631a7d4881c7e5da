//! All the tracks on cameras that have lines or areas. One person may have several, when a track
//! breaks or two cameras see them, and must still count once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::geometry::Place;
use super::walker::{Counted, Step, Walker, foot_position};
use super::{Sighting, to_json};
use crate::domain::{
    BoundingBox, Direction, EventKind, IdentityId, Occurrence, Timestamp, TrackKey, TrackSummary,
};
use crate::report::{Passage, PassageKind};

/// After this many seconds, a neighbour who is still tracked has been seen again. So it is not
/// mistaken for a track that broke.
const OPENING_SECONDS: f64 = 0.4;
/// An ended track is kept this long, for another to continue it.
const KEPT: Duration = Duration::from_secs(5);
/// Two cameras see one crossing within this many seconds, or within the second figure if they agree
/// on who it was.
const SAME_CROSSING_SECONDS: (f64, f64) = (2.0, 5.0);
const CROSSINGS_KEPT: usize = 8;

#[derive(Default)]
pub struct Walkers {
    by_track: BTreeMap<TrackKey, Walker>,
    /// The ended tracks, by when they are dropped.
    ended: BTreeSet<(Timestamp, TrackKey)>,
    /// Those that may have steps to publish.
    stepped: BTreeSet<TrackKey>,
    changed: BTreeSet<TrackKey>,
    /// A later entry extends an earlier one of the same key.
    passages: BTreeMap<(TrackKey, String, Timestamp), Passage>,
}

impl Walkers {
    pub fn restore(saved: BTreeMap<TrackKey, Option<String>>) -> serde_json::Result<Self> {
        let mut walkers = Self::default();
        for (key, json) in saved {
            let walker: Walker = serde_json::from_str(&json.unwrap_or_default())?;
            walkers
                .ended
                .extend(walker.kept_until.map(|until| (until, key)));
            walkers.by_track.insert(key, walker);
        }
        Ok(walkers)
    }

    fn walker_mut(&mut self, key: TrackKey) -> Option<&mut Walker> {
        let walker = self.by_track.get_mut(&key)?;
        self.changed.insert(key);
        self.stepped.insert(key);
        Some(walker)
    }

    /// The ids of the areas that a track is in.
    pub fn areas_of(&self, key: TrackKey) -> impl Iterator<Item = &String> {
        let sides = self
            .by_track
            .get(&key)
            .into_iter()
            .flat_map(|walker| &walker.sides);
        let inside = sides.filter(|(_, side)| side.is_announced && side.tentative.is_none());
        inside.map(|(area, _)| area)
    }

    pub fn see(
        &mut self,
        sighting: &Sighting,
        position: BoundingBox,
        frame: (u32, u32),
        places: &[Place],
    ) {
        let (key, time) = (sighting.receipt.track_key, sighting.time);
        let Some(walker) = self.walker_mut(key) else {
            let (camera, track) = (sighting.camera.clone(), sighting.receipt.track.clone());
            let mut walker = Walker::new(camera, track, foot_position(time, position, frame, None));
            walker.identity = sighting.receipt.identity;
            self.by_track.insert(key, walker);
            self.changed.insert(key);
            return;
        };
        if time <= walker.latest.time {
            return;
        }
        let next = foot_position(time, position, frame, Some(walker.latest));
        let previous = std::mem::replace(&mut walker.latest, next);
        if let Some(opening) = &mut walker.opening {
            opening.push(next);
            if time.seconds_since(walker.first.time) >= OPENING_SECONDS {
                self.open(key, places);
            }
            return;
        }
        let mut passages = Vec::new();
        walker.walk(places, [previous, next], &mut passages);
        self.keep(key, passages);
    }

    /// Follows a track's first positions, from the end of any broken track that it continues.
    fn open(&mut self, key: TrackKey, places: &[Place]) {
        let new = &self.by_track[&key];
        let candidates = (self.by_track.iter())
            .filter_map(|(&key, earlier)| Some((key, earlier.distance_to_successor(new)?)));
        let nearest = candidates.min_by(|a, b| a.1.total_cmp(&b.1));
        let earlier = nearest
            .and_then(|(key, _)| self.walker_mut(key))
            .map(|earlier| {
                earlier.is_continued = true;
                earlier.clone()
            });
        let walker = self.walker_mut(key).expect("it was just read");
        let (mut previous, mut passages) = (walker.first, Vec::new());
        if let Some(earlier) = earlier {
            walker.continue_from(&earlier);
            previous = earlier.latest;
        }
        for next in walker.opening.take().unwrap_or_default() {
            walker.walk(places, [previous, next], &mut passages);
            previous = next;
        }
        self.keep(key, passages);
    }

    fn keep(&mut self, key: TrackKey, passages: impl IntoIterator<Item = Passage>) {
        for passage in passages {
            (self.passages).insert((key, passage.place.clone(), passage.first), passage);
        }
    }

    /// After a cut, moves a track's state to the new track key. The first person leaves any area, and the
    /// second enters it. The store divides the passages.
    pub fn cut(&mut self, track: &TrackSummary, next: TrackKey, output: &mut Vec<Occurrence>) {
        self.publish(output);
        let Some(earlier) = self.walker_mut(track.track_key) else {
            return;
        };
        let mut walker = earlier.clone();
        walker.identity = None;
        earlier.latest.time = track.last;
        for (area, side) in &mut walker.sides {
            side.since = side.since.max(track.last.plus_millis(1));
            if side.is_announced && earlier.identity.is_some() {
                walker.steps.push((side.since, Step::Entered(area.clone())));
                earlier.latest.time = earlier.latest.time.max(side.since.plus_millis(-1));
            }
        }
        self.drop_track(track.track_key, output);
        self.by_track.insert(next, walker);
        self.changed.insert(next);
    }

    pub fn end(&mut self, key: TrackKey, places: &[Place], now: Timestamp) {
        if (self.by_track.get(&key)).is_some_and(|walker| walker.opening.is_some()) {
            self.open(key, places);
        }
        let Some(walker) = self.walker_mut(key) else {
            return;
        };
        let mut passages = Vec::new();
        if !walker.is_continued {
            walker.finish(places, &mut passages);
        }
        walker.kept_until = Some(now + KEPT);
        self.ended.insert((now + KEPT, key));
        self.keep(key, passages);
    }

    fn tracks_of(&self, identity: IdentityId) -> Vec<TrackKey> {
        let own = (self.by_track.iter()).filter(|(_, walker)| walker.identity == Some(identity));
        own.map(|(&key, _)| key).collect()
    }

    /// Keeps up with whose each track is. Adds to `output` what must come before an expiry.
    pub fn follow(&mut self, event: &Occurrence, output: &mut Vec<Occurrence>) {
        let Some(subject) = event.subject else { return };
        let moved = match &event.kind {
            EventKind::Merged(merge) => self.tracks_of(merge.from),
            EventKind::Expired(_) | EventKind::Erased(_) => {
                for key in self.tracks_of(subject) {
                    self.drop_track(key, output);
                }
                return;
            }
            other => Vec::from_iter(other.decision().map(|decision| decision.track_key)),
        };
        for key in moved {
            if let Some(walker) = self.walker_mut(key) {
                walker.identity = Some(subject);
            }
        }
    }

    pub fn drop_due(&mut self, now: Timestamp, output: &mut Vec<Occurrence>) {
        while let Some(&(until, key)) = self.ended.first()
            && until <= now
        {
            self.ended.pop_first();
            self.drop_track(key, output);
        }
    }

    /// Someone who vanished in an area left it when they were last seen.
    fn drop_track(&mut self, key: TrackKey, output: &mut Vec<Occurrence>) {
        let Some(walker) = self.walker_mut(key) else {
            return;
        };
        for (area, side) in &mut walker.sides {
            if std::mem::take(&mut side.is_announced) {
                walker
                    .steps
                    .push((walker.latest.time, Step::Left(area.clone())));
            }
        }
        self.publish(output);
        self.by_track.remove(&key);
    }

    /// Makes events of the steps of decided tracks, unless another track has made the same event.
    pub fn publish(&mut self, output: &mut Vec<Occurrence>) {
        for key in std::mem::take(&mut self.stepped) {
            let Some(walker) = self
                .by_track
                .get_mut(&key)
                .filter(|walker| walker.identity.is_some())
            else {
                continue;
            };
            for (time, step) in std::mem::take(&mut walker.steps) {
                let is_news = match &step {
                    Step::Crossed(line, direction) => {
                        self.count_crossing(key, line, *direction, time)
                    }
                    Step::Entered(area) => !self.take_over_area(key, area),
                    Step::Left(area) => self.others_in(key, area).is_empty(),
                };
                if is_news {
                    output.push(self.by_track[&key].event(key, time, step));
                }
            }
        }
    }

    /// The other tracks of the same identity that owe an `area.left`.
    fn others_in(&self, key: TrackKey, area: &str) -> Vec<TrackKey> {
        let identity = self.by_track[&key].identity;
        let mut others = identity.map_or_else(Vec::new, |identity| self.tracks_of(identity));
        others.retain(|&other| other != key && self.by_track[&other].has_announced(area));
        others
    }

    /// Whether the person was in the area already. Their tracks that have broken off then leave the
    /// `area.left` to this one.
    fn take_over_area(&mut self, key: TrackKey, area: &str) -> bool {
        let (began, mut was_inside) = (self.by_track[&key].first.time, false);
        for other in self.others_in(key, area) {
            let walker = self.walker_mut(other).expect("it was just listed");
            if walker.latest.time + KEPT < began {
                continue;
            }
            was_inside = true;
            if let Some(side) = walker.sides.get_mut(area) {
                side.is_announced = walker.latest.time >= began;
            }
        }
        was_inside
    }

    /// Counts a crossing, unless it pairs with one that only other cameras have seen so far. So two
    /// people who cross together count twice, however many cameras see them.
    fn count_crossing(
        &mut self,
        key: TrackKey,
        line: &str,
        direction: Direction,
        time: Timestamp,
    ) -> bool {
        let (camera, identity) = (
            self.by_track[&key].camera.clone(),
            self.by_track[&key].identity,
        );
        let mut pairs = Vec::new();
        for (&other, walker) in &self.by_track {
            let is_same_person = walker.identity == identity;
            let window = if is_same_person {
                SAME_CROSSING_SECONDS.1
            } else {
                SAME_CROSSING_SECONDS.0
            };
            for (index, counted) in walker.counted.iter().enumerate() {
                let apart = counted.time.as_millis().abs_diff(time.as_millis());
                if (&*counted.line, counted.direction) == (line, direction)
                    && !counted.cameras.contains(&camera)
                    && apart as f64 <= 1000.0 * window
                {
                    pairs.push((!is_same_person, apart, other, index));
                }
            }
        }
        if let Some((_, _, other, index)) = pairs.into_iter().min() {
            let walker = self.walker_mut(other).expect("it was just listed");
            walker.counted[index].cameras.push(camera);
            return false;
        }
        let counted = &mut self.walker_mut(key).expect("it was just read").counted;
        counted.drain(..counted.len().saturating_sub(CROSSINGS_KEPT - 1));
        counted.push(Counted {
            line: line.to_owned(),
            direction,
            time,
            cameras: vec![camera],
        });
        let passage = Passage {
            place: line.to_owned(),
            kind: match direction {
                Direction::In => PassageKind::In,
                Direction::Out => PassageKind::Out,
            },
            first: time,
            last: time,
        };
        self.keep(key, [passage]);
        true
    }

    pub fn take_passages(&mut self) -> Vec<(TrackKey, Passage)> {
        let passages = std::mem::take(&mut self.passages).into_iter();
        passages
            .map(|((key, ..), passage)| (key, passage))
            .collect()
    }

    pub fn take_changes(&mut self) -> BTreeMap<TrackKey, Option<String>> {
        let changed = std::mem::take(&mut self.changed).into_iter();
        changed
            .map(|key| (key, self.by_track.get(&key).map(to_json)))
            .collect()
    }
}
