//! What is kept of a track that has left the gallery, so that a search can look back.

use super::{Gallery, TrackSlot};
use crate::domain::{CameraId, TrackKey};

#[derive(Debug, Clone, PartialEq)]
pub struct PastTrack {
    pub key: TrackKey,
    pub camera: CameraId,
    pub colourless: bool,
    /// The direction of its mean embedding, before any correction for its camera.
    pub direction: Vec<i8>,
}

impl PastTrack {
    pub fn of(gallery: &Gallery, slot: TrackSlot) -> Self {
        let track = &gallery[slot];
        Self {
            key: track.key,
            camera: gallery[track.camera].id.clone(),
            colourless: track.view().colourless,
            direction: track.appearance.direction.bytes().to_vec(),
        }
    }
}
