//! Who is in view now. It is not stored: after a restart, each track's next sighting restores it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use super::Sighting;
use super::walkers::Walkers;
use crate::domain::{CameraId, IdentityId, Timestamp, TrackKey};
use crate::identity::{Matcher, Occupant};

/// Where a producer does not end its tracks, someone is in view for this many of the intervals between
/// their sightings, and for at least this many seconds.
const MISSED_INTERVALS: f64 = 2.5;
const LEAST_SECONDS: f64 = 1.5;
/// An older sighting is from a backlog, and says nothing about the present.
const STALE: Duration = Duration::from_secs(30);

/// How many people are in view. Cameras and areas with no one are left out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Occupancy {
    pub people: u32,
    pub cameras: BTreeMap<CameraId, u32>,
    pub areas: BTreeMap<String, u32>,
}

struct Seen {
    camera: CameraId,
    captured: Timestamp,
    /// When the next sighting is overdue, and when the matcher ends the track for want of one.
    overdue: Timestamp,
    times_out: Timestamp,
}

#[derive(Default)]
pub struct InView {
    tracks: BTreeMap<TrackKey, Seen>,
    /// The cameras whose producers end their tracks. There, someone is in view until that happens.
    ends_tracks: HashSet<CameraId>,
}

/// The people in some tracks.
#[derive(Default)]
struct Crowd<'a> {
    /// An undecided track stands for its person.
    people: BTreeSet<Result<IdentityId, TrackKey>>,
    by_camera: BTreeMap<&'a CameraId, BTreeSet<Result<IdentityId, TrackKey>>>,
}

impl<'a> Crowd<'a> {
    fn add(&mut self, camera: &'a CameraId, key: TrackKey, occupant: Occupant) {
        let (person, may_be_repeat) = match occupant {
            Occupant::StillObject => return,
            Occupant::Person(identity) => (Ok(identity), false),
            Occupant::Undecided { shares_floor } => (Err(key), shares_floor),
        };
        self.by_camera.entry(camera).or_default().insert(person);
        if !may_be_repeat {
            self.people.insert(person);
        }
    }

    /// There are at least as many as any one camera sees.
    fn count(&self) -> u32 {
        let on_cameras = self.by_camera.values().map(BTreeSet::len);
        on_cameras.fold(self.people.len(), usize::max) as u32
    }
}

impl InView {
    pub fn trust_ends(&mut self, camera: &CameraId) {
        self.ends_tracks.insert(camera.clone());
    }

    pub fn see(&mut self, sighting: &Sighting, now: Timestamp, track_gap: Duration) {
        let (key, captured) = (sighting.receipt.track_key, sighting.time);
        let last_seen = sighting.last_seen.unwrap_or(captured);
        if last_seen + STALE < now {
            return;
        }
        let earlier = self.tracks.get(&key);
        let interval = earlier.map_or(0.0, |earlier| captured.seconds_since(earlier.captured));
        let patience = (MISSED_INTERVALS * interval).max(LEAST_SECONDS);
        let seen = Seen {
            camera: sighting.camera.clone(),
            captured,
            overdue: now.max(last_seen).shifted(patience as f32),
            times_out: now + track_gap,
        };
        self.tracks.insert(key, seen);
    }

    pub fn end(&mut self, key: TrackKey, now: Timestamp) {
        if let Some(seen) = self.tracks.remove(&key)
            && now >= seen.times_out
        {
            self.ends_tracks.remove(&seen.camera);
        }
    }

    pub fn count(&self, time: Timestamp, matcher: &Matcher, walkers: &Walkers) -> Occupancy {
        let (mut site, mut areas) = (Crowd::default(), BTreeMap::<_, Crowd>::new());
        for (&key, seen) in &self.tracks {
            let is_expected = time < seen.overdue || self.ends_tracks.contains(&seen.camera);
            if is_expected
                && time <= seen.times_out
                && let Some(occupant) = matcher.occupant(key)
            {
                site.add(&seen.camera, key, occupant);
                for area in walkers.areas_of(key) {
                    areas
                        .entry(area)
                        .or_default()
                        .add(&seen.camera, key, occupant);
                }
            }
        }
        let cameras = site.by_camera.iter();
        let areas = areas
            .into_iter()
            .map(|(area, crowd)| (area.clone(), crowd.count()));
        Occupancy {
            people: site.count(),
            cameras: cameras
                .map(|(&camera, people)| (camera.clone(), people.len() as u32))
                .collect(),
            areas: areas.filter(|(_, people)| *people > 0).collect(),
        }
    }
}
