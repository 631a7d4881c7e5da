//! What edges tell hubs, and under which names.
//!
//! An [`Entry`] is what the spool holds, and a [`Batch`] of numbered entries is one NATS message.
//! Each is a version byte and then postcard. An entry costs four bytes a dimension and about 50
//! more, and 4 kB for any sketch. It holds no pixels.
//!
//! Each version has its own frozen types. A hub reads only batches of the current version. An edge
//! also reads the entries that an earlier release left in its spool.

mod check_in;
#[cfg(test)]
mod tests;
mod v1;
mod v2;

use serde::Serialize;

pub use self::check_in::{CHECK_IN_SUFFIX, CheckIn, Standing};
use self::v1::{Described, Rectangle};
pub use self::v2::{Batch, Entry};
use super::word;
use crate::domain::{BoundingBox, CropRef, Extras, Flag, Quality, Sketch, Timestamp};
use crate::engine::DescribedCrop;
use crate::model::Model;
use crate::pipeline::{Observed, Payload, Rejection, Submission};

const VERSION: u8 = 2;
/// From the lowest bit of a crop's flags.
const FLAGS: [Flag; 3] = [Flag::Tiny, Flag::CutOff, Flag::Colourless];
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

/// Why a batch or an entry cannot be read.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DecodeError {
    #[error("they come from a later release than the hub's: upgrade the hub")]
    Newer,
    #[error(
        "they come from a release that this hub no longer reads: upgrade the edge, then purge them \
         from the stream"
    )]
    Older,
    #[error("it holds no observations: {cause}")]
    Malformed { cause: String },
}

impl From<postcard::Error> for DecodeError {
    fn from(error: postcard::Error) -> Self {
        let cause = error.to_string();
        Self::Malformed { cause }
    }
}

impl From<DecodeError> for Rejection {
    fn from(error: DecodeError) -> Self {
        let (reason, message) = match error {
            DecodeError::Malformed { .. } => ("malformed", error.to_string()),
            DecodeError::Newer | DecodeError::Older => (
                "other_version",
                "it is of a format that this release does not read".to_owned(),
            ),
        };
        Self::Other { reason, message }
    }
}

/// Writes a [`Batch`] or an [`Entry`].
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, vec![VERSION]).expect("these types have a postcard form")
}

/// What follows the version byte, if that is the current one.
fn body(bytes: &[u8]) -> Result<&[u8], DecodeError> {
    match bytes {
        [VERSION, body @ ..] => Ok(body),
        [] | [0, ..] => Err(DecodeError::Malformed {
            cause: "it has no version".to_owned(),
        }),
        [version, ..] if *version < VERSION => Err(DecodeError::Older),
        _ => Err(DecodeError::Newer),
    }
}

impl Batch {
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        Ok(postcard::from_bytes(body(bytes)?)?)
    }
}

fn to_rectangle(BoundingBox { x, y, w, h }: BoundingBox) -> Rectangle {
    (x, y, w, h)
}

fn to_box((x, y, w, h): Rectangle) -> BoundingBox {
    BoundingBox { x, y, w, h }
}

fn to_bits(quality: Quality) -> u8 {
    let bits = (0..).zip(FLAGS);
    bits.map(|(bit, flag)| u8::from(quality.has(flag)) << bit)
        .sum()
}

fn to_quality(bits: u8) -> Quality {
    let raised = (0..).zip(FLAGS).filter(|(bit, _)| bits >> bit & 1 == 1);
    raised.fold(Quality::default(), |quality, (_, flag)| quality.with(flag))
}

/// A model's name between hosts.
pub fn name_of(model: &Model) -> &str {
    &model.checksum()[..MODEL_DIGITS]
}

impl Entry {
    /// Reads a spooled entry of any release so far.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        match bytes {
            [1, body @ ..] => Ok(postcard::from_bytes::<v1::Entry>(body)?.into()),
            _ => Ok(postcard::from_bytes(body(bytes)?)?),
        }
    }

    pub fn new(model: &Model, sighting: Observed, backlog: bool) -> Self {
        match sighting {
            Observed::Crop(seen, extras) => Self {
                sketch: extras.sketch.map(|sketch| sketch.0),
                warmth: extras.warmth,
                camera: seen.camera,
                track: seen.track,
                millis: seen.time.as_millis(),
                end: seen.end,
                backlog,
                thinned: false,
                crop: Some(Described {
                    model: name_of(model).to_owned(),
                    embedding: seen.embedding.as_slice().to_vec(),
                    flags: to_bits(seen.quality),
                    path: seen.crop.path,
                    reference: seen.crop.reference,
                    region: seen.crop.region.map(to_rectangle),
                }),
                position: seen.position.map(to_rectangle),
                first_seen_millis: seen.first_seen.map(Timestamp::as_millis),
                last_seen_millis: seen.last_seen.map(Timestamp::as_millis),
            },
            Observed::SignOfLife(sign) => Self {
                camera: sign.camera,
                track: Some(sign.track),
                millis: sign.time.as_millis(),
                end: false,
                backlog,
                thinned: sign.thinned,
                crop: None,
                sketch: None,
                warmth: None,
                position: sign.position.map(to_rectangle),
                first_seen_millis: sign.first_seen.map(Timestamp::as_millis),
                last_seen_millis: None,
            },
            Observed::End {
                camera,
                track,
                time,
            } => Self {
                camera,
                track: Some(track),
                millis: time.as_millis(),
                end: true,
                backlog,
                thinned: false,
                crop: None,
                sketch: None,
                warmth: None,
                position: None,
                first_seen_millis: None,
                last_seen_millis: None,
            },
        }
    }

    pub fn time(&self) -> Timestamp {
        Timestamp::from_millis(self.millis)
    }

    /// The name of the model that described its crop, if it has one.
    pub fn model(&self) -> Option<&str> {
        self.crop.as_ref().map(|crop| crop.model.as_str())
    }

    pub fn lacks_sketch(&self) -> bool {
        self.crop.is_some() && self.sketch.is_none()
    }

    /// What a hub that runs `model` hands to its pipeline.
    pub fn into_submission(self, model: &Model) -> Submission {
        let mut item = Submission {
            time: Some(self.time()),
            first_seen: self.first_seen_millis.map(Timestamp::from_millis),
            last_seen: self.last_seen_millis.map(Timestamp::from_millis),
            position: self.position.map(to_box),
            track: self.track,
            end: self.end,
            relayed: true,
            ..Submission::new(self.camera, Payload::Nothing)
        };
        let Some(crop) = self.crop else {
            if !self.end {
                item.payload = if self.thinned {
                    Payload::Thinned
                } else {
                    Payload::SignOfLife
                };
            }
            return item;
        };
        item.crop = CropRef::new(crop.path, crop.reference, crop.region.map(to_box));
        let fits = |sketch: &Vec<i8>| sketch.len() == model.descriptor().sketch_len();
        let extras = Extras {
            sketch: self.sketch.filter(fits).map(Sketch),
            warmth: self.warmth,
        };
        let own = name_of(model);
        item.payload = if crop.model == own && crop.embedding.len() == model.dimensions() {
            let quality = to_quality(crop.flags);
            Payload::Described(DescribedCrop::new(crop.embedding.into(), quality, extras))
        } else {
            let other: String = crop.model.chars().take(MODEL_DIGITS).collect();
            Payload::Refused(Rejection::Other {
                reason: "other_model",
                message: format!(
                    "it was described by model {other:?}, and both hosts now use {own:?}"
                ),
            })
        };
        item
    }
}
