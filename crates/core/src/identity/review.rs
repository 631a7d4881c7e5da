//! The result of a track's review, for the quality monitor and for learning.

use serde::{Deserialize, Serialize};

use super::gallery::{Gallery, TrackSlot};
use super::policy::{Weighed, Weighing};
use crate::domain::{CameraId, Quality, TrackKey};

/// A person's next track on one camera, this soon after their last, is the same pass.
const BREAK_SECONDS: f32 = 3.0;

/// What reports need, to allow for missed and wrong links.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CountEvidence {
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
    /// `weighing` is from the track's last decision. A track that never moved has no review.
    pub(super) fn of(
        gallery: &Gallery,
        slot: TrackSlot,
        weighing: &Weighing,
        elsewhere: f32,
    ) -> Option<Self> {
        let track = &gallery[slot];
        let identity = track.identity.filter(|_| !track.path.is_still())?;
        let others = gallery[identity]
            .tracks
            .iter()
            .filter(|&&other| other != slot);
        let others = Vec::from_iter(others.map(|&other| &gallery[other]));
        let earlier_here = (others.iter())
            .rfind(|other| other.camera == track.camera && other.order() < track.order());
        let is_own = |answer: &&Weighed| answer.candidate.is_now(gallery, identity);
        let link = weighing.answers.iter().find(is_own);
        Some(Self {
            key: track.key,
            camera: gallery[track.camera].id.clone(),
            quality: track.appearance.quality,
            link: link.map(Weighed::probability),
            elsewhere,
            crosses_cameras: others.iter().any(|other| other.camera != track.camera),
            returns: earlier_here.is_some(),
            mends_break: earlier_here
                .is_some_and(|other| track.transit_from(other) < BREAK_SECONDS),
        })
    }
}
