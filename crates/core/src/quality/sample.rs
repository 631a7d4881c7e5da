//! What the engine tells the monitor.

use super::frozen::digest;
use crate::domain::{CameraId, Embedding, SteadyTime, TrackKey};
use crate::identity::Review;

#[derive(Debug, Clone)]
pub enum Sample {
    Crop {
        camera: CameraId,
        time: SteadyTime,
        /// Of its embedding.
        digest: u64,
    },
    /// The seconds from a live crop's own time to its arrival.
    Delay {
        camera: CameraId,
        arrived: SteadyTime,
        seconds: f64,
    },
    /// As in [`Extras`](crate::domain::Extras), for one of a track's crops.
    Warmth {
        track: TrackKey,
        warmth: i8,
    },
    Review(Review),
}

impl Sample {
    pub fn crop(camera: CameraId, time: SteadyTime, embedding: &Embedding) -> Self {
        Self::Crop {
            camera,
            time,
            digest: digest(embedding),
        }
    }
}
