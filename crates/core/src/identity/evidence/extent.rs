//! How much has been seen of a track, and of the identity that has it.

use super::log_seconds;
use crate::identity::gallery::{Gallery, IdentitySlot, TrackSlot};

numbers! {
    /// A piece of a broken track is short, and is seldom someone new.
    Extent {
        crops,
        seconds,
        is_scrap,
        starts_at_cut,
        /// Whether it has positions, and whether its camera has a floor map.
        placed,
        mapped,
        /// The identity's tracks before this one and after it, and the crops of all of them.
        tracks_before,
        tracks_after,
        all_crops,
        /// The seconds since it ended.
        waited,
    }
}

impl Extent {
    pub fn of(gallery: &Gallery, slot: TrackSlot, identity: IdentitySlot) -> Self {
        let (track, identity) = (&gallery[slot], &gallery[identity]);
        let tracks = || identity.tracks.iter().map(|&other| &gallery[other]);
        let before = tracks()
            .filter(|other| other.order() < track.order())
            .count();
        let after = tracks()
            .filter(|other| other.order() > track.order())
            .count();
        Self {
            crops: (track.crops as f32).ln_1p(),
            seconds: log_seconds(track.last.seconds_since(track.first) as f32),
            is_scrap: f32::from(track.is_scrap),
            starts_at_cut: f32::from(track.starts_at_cut),
            placed: f32::from(!track.path.0.is_empty()),
            mapped: f32::from(gallery.has_floor_map(track.camera)),
            tracks_before: (before as f32 + identity.released as f32).ln_1p(),
            tracks_after: (after as f32).ln_1p(),
            all_crops: tracks()
                .map(|other| other.crops as f32)
                .sum::<f32>()
                .ln_1p(),
            waited: log_seconds(gallery.now.seconds_since(track.last).max(0.0) as f32),
        }
    }
}
