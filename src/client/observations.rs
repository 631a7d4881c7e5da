//! What edges tell hubs, and under which names.
//!
//! An [`Entry`] is what the spool holds, and a [`Batch`] of numbered entries is one NATS message.
//! Each is a version byte and then postcard. An entry costs four bytes a dimension and about 50
//! more, and holds no pixels.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::word;
use crate::domain::{BoundingBox, CameraId, CropRef, Quality, Timestamp, TrackId};
use crate::model::Model;
use crate::pipeline::{Payload, Rejection, Sighting, Submission, Timing};

const VERSION: u8 = 1;
/// Of a model's checksum.
const MODEL_DIGITS: usize = 16;

/// One zone's stream, and the subjects that it takes: one for each edge.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel {
    pub stream: String,
    /// Followed by a dot and the edge's store id.
    pub subject: String,
    /// As in a sentence.
    pub zone: String,
}

impl Channel {
    pub fn new(site: &str, zone: Option<&str>) -> Self {
        // No name gives this word.
        let (site, token) = (word(site), zone.map_or("__none".to_owned(), word));
        Self {
            stream: format!("reidd~{site}~{token}"),
            subject: format!("reidd.{site}.observations.{token}"),
            zone: zone.map_or("the cameras with no zone".to_owned(), |zone| {
                format!("zone {zone:?}")
            }),
        }
    }
}

/// An observation, or the end of a track.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub camera: CameraId,
    track: Option<TrackId>,
    millis: i64,
    end: bool,
    /// The edge was reading a backlog, so more are to come.
    pub backlog: bool,
    crop: Option<Described>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Described {
    model: String,
    embedding: Vec<f32>,
    quality: Quality,
    path: Option<String>,
    reference: Option<String>,
    region: Option<BoundingBox>,
}

/// Entries of one edge for one zone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    /// The number of the entry that the edge published before these, if it remembers.
    pub previous: Option<i64>,
    /// The edge has more that were captured a while ago.
    pub more: bool,
    /// Numbers rise, and an edge never gives one to two entries.
    pub entries: Vec<(i64, Entry)>,
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, vec![VERSION]).expect("these types have a postcard form")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Rejection> {
    let (reason, message) = match bytes.split_first() {
        Some((&VERSION, rest)) => match postcard::from_bytes(rest) {
            Ok(value) => return Ok(value),
            Err(cause) => ("malformed", format!("it holds no observations: {cause}")),
        },
        Some((version, _)) => (
            "other_version",
            format!("it is of version {version}, not {VERSION}: upgrade hubs before edges"),
        ),
        None => ("malformed", "it is empty".to_owned()),
    };
    Err(Rejection::Other { reason, message })
}

fn name_of(model: &Model) -> &str {
    &model.checksum()[..MODEL_DIGITS]
}

impl Entry {
    pub fn new(model: &Model, sighting: Sighting) -> Self {
        match sighting {
            Sighting::Crop {
                observation: seen,
                timing,
            } => Self {
                camera: seen.camera,
                track: seen.track,
                millis: seen.time.as_millis(),
                end: seen.end,
                backlog: timing == Timing::Backlog,
                crop: Some(Described {
                    model: name_of(model).to_owned(),
                    embedding: seen.embedding.as_slice().to_vec(),
                    quality: seen.quality,
                    path: seen.crop.path,
                    reference: seen.crop.reference,
                    region: seen.crop.region,
                }),
            },
            Sighting::End {
                camera,
                track,
                time,
            } => Self {
                camera,
                track: Some(track),
                millis: time.as_millis(),
                end: true,
                backlog: false,
                crop: None,
            },
        }
    }

    pub fn time(&self) -> Timestamp {
        Timestamp::from_millis(self.millis)
    }

    /// What a hub that runs `model` hands to its pipeline.
    pub fn into_submission(self, model: &Model) -> Submission {
        let mut item = Submission {
            time: Some(self.time()),
            track: self.track,
            end: self.end,
            ..Submission::new(self.camera, Payload::Nothing)
        };
        let Some(crop) = self.crop else { return item };
        item.crop = CropRef {
            path: crop.path,
            reference: crop.reference,
            region: crop.region,
        };
        let own = name_of(model);
        item.payload = if crop.model == own && crop.embedding.len() == model.dimensions() {
            Payload::Embedded(crop.embedding.into(), crop.quality)
        } else {
            let other: String = crop.model.chars().take(MODEL_DIGITS).collect();
            Payload::Refused(Rejection::Other {
                reason: "other_model",
                message: format!(
                    "the edge uses model {other:?} and this hub {own:?}: give both the same `model`"
                ),
            })
        };
        item
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Observation;

    fn entry(model: &Model) -> Entry {
        let embedding = vec![0.25; model.dimensions()].into();
        let mut observation = Observation::new(
            "gate".parse().unwrap(),
            Timestamp::from_millis(5),
            embedding,
        );
        observation.track = "7".parse().ok();
        observation.crop.region = "1,2,3,4".parse().ok();
        let timing = Timing::Live;
        Entry::new(
            model,
            Sighting::Crop {
                observation,
                timing,
            },
        )
    }

    #[test]
    fn version_1_keeps_its_bytes() {
        let mut entry = entry(&Model::bundled());
        let crop = entry.crop.as_mut().unwrap();
        (crop.model, crop.embedding) = ("ab".to_owned(), vec![1.0]);
        let batch = Batch {
            previous: Some(2),
            more: true,
            entries: vec![(3, entry)],
        };
        let bytes = "010104010106 0467617465 010137 0a0000 01 026162 010000803f 000000 0102040304";
        let bytes = hex::decode(bytes.replace(' ', "")).unwrap();
        assert_eq!(encode(&batch), bytes);
        assert_eq!(decode::<Batch>(&bytes), Ok(batch));
        for length in 0..bytes.len() {
            assert_eq!(
                decode::<Batch>(&bytes[..length]).unwrap_err().reason(),
                "malformed"
            );
        }
        assert_eq!(
            decode::<Batch>(&[2, 0]).unwrap_err().reason(),
            "other_version"
        );
    }

    #[test]
    fn only_the_hubs_own_model_is_taken() {
        let model = Model::bundled();
        let mut entry = entry(&model);
        let taken = entry.clone().into_submission(&model);
        assert!(matches!(taken.payload, Payload::Embedded(..)));
        entry.crop.as_mut().unwrap().model = "0".repeat(MODEL_DIGITS);
        let refused = entry.into_submission(&model).payload;
        assert!(matches!(refused, Payload::Refused(why) if why.reason() == "other_model"));
    }
}
