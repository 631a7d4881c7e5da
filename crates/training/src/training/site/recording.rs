//! A stream held in memory, and what the matcher makes of it.

use std::collections::{BTreeMap, HashMap};

use crate::dataset::Row;
use crate::domain::{
    BoundingBox, CameraId, Embedding, Observation, Occurrence, Quality, Timestamp, TrackId,
    TrackKey,
};
use crate::eval::cuts::Cuts;
use crate::eval::stream::Fold;
use crate::identity::{Matcher, Settings};
use crate::learning::Link;
use crate::model::Calibration;

/// Where and when a crop was taken.
#[derive(Debug, Clone)]
pub struct Capture {
    pub camera: CameraId,
    pub track: Option<TrackId>,
    pub time: Timestamp,
    pub quality: Quality,
    pub position: Option<BoundingBox>,
}

impl Capture {
    pub fn of(row: &Row, quality: Quality) -> Self {
        Self {
            camera: row.camera.clone(),
            track: row.track.clone(),
            time: row.time,
            position: row.position,
            quality,
        }
    }
}

/// Crops in capture order, all embedded by one model.
pub struct Recording(Vec<Observation>);

/// One track of a recording.
#[derive(Debug, Clone)]
pub struct Pass {
    pub key: TrackKey,
    pub camera: CameraId,
    pub first: Timestamp,
    pub last: Timestamp,
    /// Places in the recording.
    pub crops: Vec<usize>,
}

impl Pass {
    pub fn new(key: TrackKey, camera: CameraId, first: Timestamp) -> Self {
        Self {
            key,
            camera,
            first,
            last: first,
            crops: Vec::new(),
        }
    }
}

pub struct Outcome {
    #[cfg(test)]
    pub events: Vec<Occurrence>,
    /// In order of their first crops.
    pub passes: Vec<Pass>,
    pub fold: Fold<TrackKey>,
    /// That each track belongs in its identity, for those that were linked.
    pub probabilities: HashMap<TrackKey, f32>,
}

/// What a matcher has told so far.
#[derive(Default)]
struct Told {
    events: Vec<Occurrence>,
    probabilities: HashMap<TrackKey, f32>,
}

impl Told {
    fn collect(&mut self, matcher: &mut Matcher) {
        let (events, reviews) = (matcher.take_events(), matcher.take_reviews());
        let of_events = events.iter().flat_map(Link::of_event);
        for (track, link) in of_events.chain(reviews.iter().filter_map(Link::of_review)) {
            let earlier = self.probabilities.get(&track).copied();
            self.probabilities.insert(track, link.applied_to(earlier));
        }
        self.events.extend(events);
    }
}

impl Recording {
    pub fn new(sightings: &[Capture], embeddings: impl IntoIterator<Item = Embedding>) -> Self {
        let observation = |(sighting, embedding): (&Capture, _)| {
            let mut crop = Observation::new(sighting.camera.clone(), sighting.time, embedding);
            crop.track = sighting.track.clone();
            crop.quality = sighting.quality;
            crop.position = sighting.position;
            crop
        };
        Self(sightings.iter().zip(embeddings).map(observation).collect())
    }

    pub fn replay(&self, settings: &Settings, calibration: &Calibration) -> Outcome {
        let mut matcher = Matcher::new(settings.clone(), calibration, 0);
        matcher.keep_reviews();
        let (mut keys, mut told) = (Vec::new(), Told::default());
        for crop in &self.0 {
            matcher.tick(crop.time);
            keys.push(
                matcher
                    .observe(crop.clone())
                    .ok()
                    .map(|receipt| receipt.track_key),
            );
            told.collect(&mut matcher);
        }
        matcher.end_all_tracks();
        told.collect(&mut matcher);
        let (mut fold, mut cuts) = (Fold::default(), Cuts::default());
        for event in &told.events {
            fold.apply(event, |decision| decision.track_key);
            cuts.apply(event);
        }
        let mut passes = BTreeMap::new();
        for (place, (crop, key)) in self.0.iter().zip(keys).enumerate() {
            if let Some(key) = key.map(|key| cuts.follow(key, crop.time)) {
                let pass = passes
                    .entry(key)
                    .or_insert_with(|| Pass::new(key, crop.camera.clone(), crop.time));
                pass.last = crop.time;
                pass.crops.push(place);
            }
        }
        let mut passes: Vec<_> = passes.into_values().collect();
        passes.sort_by_key(|pass| pass.first);
        Outcome {
            #[cfg(test)]
            events: told.events,
            passes,
            fold,
            probabilities: told.probabilities,
        }
    }
}
