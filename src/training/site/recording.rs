//! A stream held in memory, and what the matcher makes of it.

use std::collections::BTreeMap;

use crate::dataset::Row;
use crate::domain::{
    CameraId, Embedding, Observation, Occurrence, Quality, Timestamp, TrackId, TrackKey,
};
use crate::eval::stream::Fold;
use crate::identity::{Matcher, Settings};
use crate::model::Calibration;

/// Where and when a crop was taken.
#[derive(Debug, Clone)]
pub struct Sighting {
    pub camera: CameraId,
    pub track: Option<TrackId>,
    pub time: Timestamp,
    pub quality: Quality,
}

impl Sighting {
    pub fn of(row: &Row, quality: Quality) -> Self {
        Self {
            camera: row.camera.clone(),
            track: row.track.clone(),
            time: row.time,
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

pub struct Outcome {
    /// In order of their first crops.
    pub passes: Vec<Pass>,
    pub events: Vec<Occurrence>,
    pub fold: Fold<TrackKey>,
}

impl Recording {
    pub fn new(sightings: &[Sighting], embeddings: impl IntoIterator<Item = Embedding>) -> Self {
        let observation = |(sighting, embedding): (&Sighting, _)| Observation {
            track: sighting.track.clone(),
            quality: sighting.quality,
            ..Observation::new(sighting.camera.clone(), sighting.time, embedding)
        };
        Self(sightings.iter().zip(embeddings).map(observation).collect())
    }

    pub fn replay(&self, settings: &Settings, calibration: &Calibration) -> Outcome {
        let mut matcher = Matcher::new(settings.clone(), calibration, 0);
        let mut passes = BTreeMap::new();
        for (place, crop) in self.0.iter().enumerate() {
            matcher.tick(crop.time);
            let Ok(receipt) = matcher.observe(crop.clone()) else {
                continue;
            };
            let pass = passes.entry(receipt.track_key).or_insert_with(|| Pass {
                key: receipt.track_key,
                camera: crop.camera.clone(),
                first: crop.time,
                last: crop.time,
                crops: Vec::new(),
            });
            pass.last = crop.time;
            pass.crops.push(place);
        }
        matcher.end_all_tracks();
        let (events, mut fold) = (matcher.take_events(), Fold::default());
        for event in &events {
            fold.apply(event, |decision| decision.track_key);
        }
        let passes = passes.into_values().collect();
        Outcome {
            passes,
            events,
            fold,
        }
    }
}
