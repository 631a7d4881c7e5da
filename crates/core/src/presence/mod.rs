//! Who has arrived, who is in view, and where they walk: visits, occupancy, lines and areas.
//!
//! [`Presence`] follows the matcher's events and the positions of tracks, and adds events of its own.
//! It changes no decision. Its times are the matcher's.

mod geometry;
mod in_view;
mod sampling;
mod side;
#[cfg(test)]
mod tests;
mod visits;
mod walker;
mod walkers;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::geometry::{Place, Point, Shape, polygon_contains};
use self::in_view::InView;
pub use self::in_view::Occupancy;
pub use self::sampling::OccupancyRun;
use self::sampling::Sampler;
use self::visits::Visits;
use self::walkers::Walkers;
use crate::domain::{
    BoundingBox, CameraId, EventKind, IdentityId, Occurrence, Skew, Timestamp, TrackKey,
};
use crate::identity::{Assessment, Matcher, Receipt};
use crate::report::{OccupancyTotal, Passage};

#[derive(Debug, Clone)]
pub struct Settings {
    /// How long a new identity waits before its visit can start.
    pub settle: Duration,
    /// The cameras that have lines or areas.
    pub cameras: HashMap<CameraId, CameraPlaces>,
}

impl Settings {
    pub const DEFAULT_SETTLE: Duration = Duration::from_secs(10);
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            settle: Self::DEFAULT_SETTLE,
            cameras: HashMap::new(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct CameraPlaces {
    /// The frame's size, as configured.
    pub size: Option<(u32, u32)>,
    pub places: Vec<Place>,
}

/// A crop or a sign of life that has joined a track.
pub struct Sighting {
    pub camera: CameraId,
    pub receipt: Receipt,
    pub time: Timestamp,
    /// When the person was last in view, if the producer knows that to be after `time`.
    pub last_seen: Option<Timestamp>,
    pub position: Option<BoundingBox>,
}

/// The state that a store keeps, as JSON. `None` deletes an entry.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    pub visits: BTreeMap<IdentityId, Option<String>>,
    pub walkers: BTreeMap<TrackKey, Option<String>>,
}

/// What a commit gains. Its times are by the host clock.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub saved: Saved,
    pub passages: Vec<(TrackKey, Passage)>,
    /// These are added to the totals.
    pub occupancy: Vec<OccupancyTotal>,
}

pub struct Presence {
    settings: Settings,
    now: Timestamp,
    /// The size of each camera's latest whole frame.
    frame_sizes: HashMap<CameraId, (u32, u32)>,
    visits: Visits,
    walkers: Walkers,
    in_view: InView,
    sampler: Sampler,
}

impl Presence {
    /// With `keeps_history`, it remembers the occupancy of every second, as a replay needs.
    pub fn restore(
        settings: Settings,
        saved: Saved,
        matcher: &Matcher,
        keeps_history: bool,
    ) -> serde_json::Result<Self> {
        Ok(Self {
            settings,
            now: matcher.watermark(),
            frame_sizes: HashMap::new(),
            visits: Visits::restore(saved.visits, matcher)?,
            walkers: Walkers::restore(saved.walkers)?,
            in_view: InView::default(),
            sampler: Sampler::new(keeps_history),
        })
    }

    pub fn reconfigure(&mut self, settings: Settings) {
        self.settings = settings;
    }

    /// Moves the present on. Call it before the matcher's own tick, so that each second on the way
    /// is counted as it stood.
    pub fn advance(&mut self, now: Timestamp, matcher: &Matcher, skew: Skew) {
        self.now = self.now.max(now);
        let count = |time| self.in_view.count(time, matcher, &self.walkers);
        self.sampler.sample_until(self.now, skew, count);
    }

    pub fn see_frame(&mut self, camera: &CameraId, size: (u32, u32)) {
        if self.settings.cameras.contains_key(camera) {
            self.frame_sizes.insert(camera.clone(), size);
        }
    }

    /// Notes that a camera's producer has ended a track itself.
    pub fn see_end(&mut self, camera: &CameraId) {
        self.in_view.trust_ends(camera);
    }

    fn frame_size(&self, camera: &CameraId) -> Option<(u32, u32)> {
        let configured = self.settings.cameras.get(camera)?.size;
        self.frame_sizes.get(camera).copied().or(configured)
    }

    /// Whether a camera has lines or areas that cannot be placed, since its frame's size is unknown.
    pub fn lacks_frame_size(&self, camera: &CameraId) -> bool {
        self.settings.cameras.contains_key(camera) && self.frame_size(camera).is_none()
    }

    /// Takes any sighting, and the events and assessments that the matcher has made since the last
    /// call. Returns those events with its own among them.
    pub fn follow(
        &mut self,
        sighting: Option<Sighting>,
        events: Vec<Occurrence>,
        assessments: Vec<Assessment>,
        matcher: &Matcher,
    ) -> Vec<Occurrence> {
        let mut output = Vec::new();
        // The sighting is already of the track that follows any cut.
        for event in &events {
            if let EventKind::TrackEnded(track) = &event.kind
                && let Some(next) = track.next
            {
                self.walkers.cut(track, next, &mut output);
            }
        }
        if let Some(sighting) = sighting {
            self.see(&sighting, matcher);
        }
        let mut assessments = assessments.into_iter().peekable();
        for (earlier_events, event) in events.into_iter().enumerate() {
            while let Some(made) = assessments.next_if(|made| made.after_events <= earlier_events) {
                self.visits.assess(made);
            }
            self.follow_event(&event, matcher, &mut output);
            output.push(event);
        }
        assessments.for_each(|made| self.visits.assess(made));
        self.visits.start_due(self.now, matcher, &mut output);
        self.walkers.publish(&mut output);
        self.walkers.drop_due(self.now, &mut output);
        output
    }

    fn see(&mut self, sighting: &Sighting, matcher: &Matcher) {
        self.in_view.see(sighting, self.now, matcher.track_gap());
        if let Some(position) = sighting.position
            && let Some(size) = self.frame_size(&sighting.camera)
        {
            let places = &self.settings.cameras[&sighting.camera].places;
            self.walkers.see(sighting, position, size, places);
        }
    }

    /// Adds to `output` what must come before this event.
    fn follow_event(
        &mut self,
        event: &Occurrence,
        matcher: &Matcher,
        output: &mut Vec<Occurrence>,
    ) {
        if let EventKind::TrackEnded(track) = &event.kind {
            self.in_view.end(track.track_key, self.now);
            let camera = self.settings.cameras.get(&track.camera);
            let places = camera.map_or(&[][..], |camera| &camera.places);
            self.walkers.end(track.track_key, places, self.now);
            // Any earlier decision is in `output` already.
            self.walkers.publish(output);
        }
        self.walkers.follow(event, output);
        let earliest_start = self.now + self.settings.settle;
        self.visits.follow(event, earliest_start, matcher, output);
    }

    /// Takes events that an operator's request made without the matcher. None is an expiry or the end
    /// of a track, so nothing comes before them.
    pub fn follow_operator(&mut self, events: &[Occurrence], matcher: &Matcher) {
        for event in events {
            self.follow_event(event, matcher, &mut Vec::new());
        }
    }

    /// Ends every visit, as a recording ends. Every track must have ended.
    pub fn end_all(&mut self, matcher: &Matcher) -> Vec<Occurrence> {
        let mut output = Vec::new();
        self.walkers.drop_due(Timestamp::MAX, &mut output);
        for identity in matcher.identities() {
            self.visits.end(identity, self.now, matcher, &mut output);
        }
        output
    }

    pub fn occupancy(&self, matcher: &Matcher) -> Occupancy {
        self.in_view.count(self.now, matcher, &self.walkers)
    }

    /// It is empty unless history is kept.
    pub fn occupancy_history(&self) -> &[OccupancyRun] {
        self.sampler.history()
    }

    /// All that has changed since the last call, except for the totals of occupancy.
    pub fn take_changes(&mut self, skew: Skew) -> Changes {
        let mut passages = self.walkers.take_passages();
        for (_, passage) in &mut passages {
            passage.first = skew.matcher_to_host(passage.first);
            passage.last = skew.matcher_to_host(passage.last);
        }
        let saved = Saved {
            visits: self.visits.take_changes(),
            walkers: self.walkers.take_changes(),
        };
        Changes {
            saved,
            passages,
            occupancy: Vec::new(),
        }
    }

    pub fn take_occupancy_totals(&mut self) -> Vec<OccupancyTotal> {
        self.sampler.take_totals()
    }
}

fn to_json(state: &impl Serialize) -> String {
    serde_json::to_string(state).expect("the state has only text for keys")
}
