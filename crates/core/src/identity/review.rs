//! How a track stands once it has been reviewed, for those who watch over the matcher's quality.

use serde::{Deserialize, Serialize};

use super::gallery::{Gallery, TrackSlot};
use super::policy::{Weighed, Weighing};
use crate::domain::{CameraId, Quality, TrackKey};

/// A person's next track on one camera, this soon after their last, is the same pass.
const BREAK_SECONDS: f32 = 3.0;

/// What reports need, to allow for missed and wrong links.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Doubts {
    /// The probability that a track is its person's first.
    pub novelty: f32,
    /// As in [`Review`].
    pub elsewhere: f32,
}

#[derive(Debug, Clone)]
pub struct Review {
    pub key: TrackKey,
    pub camera: CameraId,
    pub quality: Quality,
    /// If its identity has other tracks, the probability that it belongs with them.
    pub link: Option<f32>,
    /// The probability that its person has another identity too, or soon will.
    pub elsewhere: f32,
    /// Whether its identity has been on another camera, and whether on this one before.
    pub crosses_cameras: bool,
    pub returns: bool,
    /// Whether it takes up a track that broke off just before.
    pub mends_break: bool,
}

impl Review {
    /// `weighing` is what the track was last decided by. What never moved is no one, and has none.
    pub(super) fn of(
        gallery: &Gallery,
        slot: TrackSlot,
        weighing: &Weighing,
        elsewhere: f32,
    ) -> Option<Self> {
        let track = &gallery[slot];
        let identity = track.identity.filter(|_| !track.path.is_still())?;
        let others = gallery[identity].tracks.iter().filter(|&&it| it != slot);
        let others = Vec::from_iter(others.map(|&it| &gallery[it]));
        let earlier_here =
            (others.iter()).rfind(|it| it.camera == track.camera && it.order() < track.order());
        let is_own = |it: &&Weighed| it.candidate.is_now(gallery, identity);
        let link = weighing.answers.iter().find(is_own);
        Some(Self {
            key: track.key,
            camera: gallery[track.camera].id.clone(),
            quality: track.appearance.quality,
            link: link.map(Weighed::probability),
            elsewhere,
            crosses_cameras: others.iter().any(|it| it.camera != track.camera),
            returns: earlier_here.is_some(),
            mends_break: earlier_here.is_some_and(|it| track.transit_from(it) < BREAK_SECONDS),
        })
    }
}
