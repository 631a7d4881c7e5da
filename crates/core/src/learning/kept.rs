//! What is kept of a track for learning: about 4.3 kB, and no pixels.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::domain::{CameraId, Flag, IdentityId, Quality, Sketch, Timestamp, TrackKey};
use crate::identity::ViewName;
use crate::identity::vector::Direction;
use crate::model::Addition;

/// Means over a track's crops.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrackMeans {
    pub crops: u32,
    /// The flags that most of them had.
    pub quality: Quality,
    /// Under the configured model, with nothing learnt.
    #[serde(
        serialize_with = "write_direction",
        deserialize_with = "read_direction"
    )]
    pub embedding: Direction,
    pub sketch: Sketch,
}

fn write_direction<S: Serializer>(direction: &Direction, output: S) -> Result<S::Ok, S::Error> {
    direction.bytes().serialize(output)
}

fn read_direction<'de, D: Deserializer<'de>>(input: D) -> Result<Direction, D::Error> {
    Ok(Direction::from_bytes(Vec::deserialize(input)?.into_iter()))
}

impl TrackMeans {
    /// Its embedding under the configured model and any addition.
    pub fn embedding_with(&self, addition: Option<&Addition>) -> Vec<f32> {
        let mut values = self.embedding.unit();
        if let Some(addition) = addition {
            values.extend(addition.values(Some(&self.sketch)));
        }
        values
    }
}

/// An ended track, with the identity that it has now. An operator's corrections show in that.
#[derive(Debug, Clone)]
pub struct KeptTrack {
    pub key: TrackKey,
    pub camera: CameraId,
    pub first: Timestamp,
    pub last: Timestamp,
    pub identity: IdentityId,
    /// The probability that it belongs there. It is `None` if the track began its identity, and has
    /// not been compared with it since.
    pub probability: Option<f32>,
    pub means: TrackMeans,
}

impl KeptTrack {
    pub fn view(&self) -> ViewName {
        (
            self.camera.clone(),
            self.means.quality.has(Flag::Colourless),
        )
    }
}
