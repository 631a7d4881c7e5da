//! Tracks and identities as vectors corrected for their cameras.
//!
//! This is only a cache. Each entry is made when first needed, and again when its track, its
//! identity or its zone's look has changed, so losing it changes no decision.

use slotmap::SecondaryMap;

use crate::identity::gallery::vector::{Direction, add_scaled, length, scale};
use crate::identity::gallery::{Gallery, IdentitySlot, TrackSlot, View};

/// Past this many tracks the cache starts afresh, since a search reads only the latest.
const MAX_TRACKS: usize = 50_000;
/// The weight of the centred vector in a blend, where the whitened one has 1.
const CENTRED_WEIGHT: f32 = 0.5;

pub struct Corrected {
    pub centred: Direction,
    pub whitened: Direction,
    /// Between the two. It ranks single pairs on two cameras better than either.
    pub blended: Direction,
    /// The lengths that those had: how far the track is from what its camera usually sees.
    pub centred_length: f32,
    pub whitened_length: f32,
}

impl Corrected {
    pub fn of(gallery: &Gallery, view: View, mut values: Vec<f32>) -> Self {
        gallery.centre(view, &mut values);
        let (centred, centred_length) = (Direction::of(&values), length(&values));
        let mut blend = values.clone();
        scale(&mut blend, CENTRED_WEIGHT);
        gallery.whiten(view, &mut values);
        add_scaled(&mut blend, 1.0, &values);
        Self {
            blended: Direction::of(&blend),
            centred,
            centred_length,
            whitened: Direction::of(&values),
            whitened_length: length(&values),
        }
    }
}

/// The generation of a zone's look, and how many changes a track or an identity has had.
type Version = (u64, u32);

#[derive(Default)]
pub struct Vectors {
    tracks: SecondaryMap<TrackSlot, (Version, Corrected)>,
    identities: SecondaryMap<IdentitySlot, (Version, Direction)>,
}

impl Vectors {
    /// Bounds the cache. Call it between decisions.
    pub fn trim(&mut self) {
        if self.tracks.len() > MAX_TRACKS {
            *self = Self::default();
        }
    }

    /// Forgets a track whose look has changed without its samples growing.
    pub fn forget(&mut self, track: TrackSlot) {
        self.tracks.remove(track);
    }

    /// Makes these tracks ready for [`Self::track`].
    pub fn prepare(&mut self, gallery: &Gallery, tracks: &[TrackSlot]) {
        for &slot in tracks {
            let (track, known) = (&gallery[slot], self.tracks.get(slot));
            let changes = 2 * track.appearance.samples + u32::from(track.ends_at_cut);
            let version = (gallery.zone(track.camera).look.generation, changes);
            if known.is_none_or(|known| known.0 != version) {
                let unit = track.appearance.direction.unit();
                let corrected = Corrected::of(gallery, track.view(), unit);
                self.tracks.insert(slot, (version, corrected));
            }
        }
    }

    pub fn track(&self, slot: TrackSlot) -> &Corrected {
        &self.tracks[slot].1
    }

    /// The direction of the weighted mean of some tracks, whitened.
    pub fn mean(&mut self, gallery: &Gallery, tracks: &[TrackSlot]) -> Direction {
        self.prepare(gallery, tracks);
        if let &[only] = tracks {
            return self.track(only).whitened.clone();
        }
        let mut sum = Vec::new();
        for &slot in tracks {
            (self.track(slot).whitened).add_to(&mut sum, gallery[slot].weight());
        }
        Direction::of(&sum)
    }

    /// The same for all of an identity's tracks.
    pub fn identity(&mut self, gallery: &Gallery, slot: IdentitySlot) -> &Direction {
        self.prepare_identity(gallery, slot);
        &self.identities[slot].1
    }

    /// The same for each of many identities.
    pub fn identities(&mut self, gallery: &Gallery, slots: &[IdentitySlot]) -> Vec<&Direction> {
        for &slot in slots {
            self.prepare_identity(gallery, slot);
        }
        slots.iter().map(|&slot| &self.identities[slot].1).collect()
    }

    #[inline]
    fn prepare_identity(&mut self, gallery: &Gallery, slot: IdentitySlot) {
        let (identity, known) = (&gallery[slot], self.identities.get(slot));
        let zone = &gallery.zones[identity.entry.map_or(0, |entry| entry.zone)];
        let version = (zone.look.generation, identity.revision);
        if known.is_none_or(|known| known.0 != version) {
            let mean = self.mean(gallery, &identity.tracks);
            self.identities.insert(slot, (version, mean));
        }
    }
}
