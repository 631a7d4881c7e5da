//! Bringing tracks that have left the gallery back, so that a kept replay can be corrected.

use super::Editor;
use crate::domain::{CropRef, Flag, IdentityId, Quality, Timestamp, TrackId};
use crate::identity::gallery::vector::Direction;
use crate::identity::gallery::{
    Appearance, Identity, Origin, PastTrack, Path, Samples, Stage, Timeline, Track, Trail,
};

/// A track as the store has it.
pub struct DepartedTrack {
    pub past: PastTrack,
    pub identity: IdentityId,
    pub id: TrackId,
    pub first: Timestamp,
    pub last: Timestamp,
    pub crops: u32,
}

impl Editor {
    /// The track comes back with enough to be searched and moved. It emits no event.
    pub fn revive(&mut self, departed: DepartedTrack) {
        let DepartedTrack {
            mut past,
            first,
            crops,
            ..
        } = departed;
        let identity = match self.gallery.identity_by_id.get(&departed.identity) {
            Some(&slot) => slot,
            None => self.insert_identity(Identity::new(departed.identity, first)),
        };
        let holder = self.identity_mut(identity);
        holder.released = holder.released.saturating_sub(1);
        // A change of learnt model shortens the embeddings that a store keeps.
        past.direction
            .resize(self.gallery.dimensions.unwrap_or(0), 0);
        let plain = Quality::default();
        let appearance = Appearance {
            direction: Direction::from_bytes(past.direction.into_iter()),
            samples: crops.max(1),
            noise: None,
            quality: if past.colourless {
                plain.with(Flag::Colourless)
            } else {
                plain
            },
            picture: CropRef::default(),
        };
        let track = Track {
            key: past.key,
            id: departed.id,
            origin: Origin::Producer,
            camera: self.camera(&past.camera),
            first,
            last: departed.last,
            crops,
            stage: Stage::Settled,
            timeline: Timeline::Slowest,
            starts_at_cut: false,
            ends_at_cut: false,
            appearance,
            samples: Samples::default(),
            path: Path::default(),
            trail: Trail::default(),
            is_scrap: false,
            traffic: 0.0,
            commonness: None,
            association: None,
            learnt: false,
            identity: Some(identity),
            moves: 0,
        };
        self.insert_track(track);
    }
}
