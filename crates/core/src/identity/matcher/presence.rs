//! What visits, occupancy and a camera's picture ask of the matcher.

use std::time::Duration;

use super::Matcher;
use crate::domain::{CameraId, IdentityId, TrackKey};
use crate::identity::arrivals::is_fragment;
use crate::identity::{Arrival, Assessment, Occupant};

impl Matcher {
    /// Those made since the last call. Take the events at the same time.
    #[doc(hidden)]
    pub fn take_assessments(&mut self) -> Vec<Assessment> {
        self.decider
            .assessments
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// The live identities, the one unseen longest first.
    #[doc(hidden)]
    pub fn identities(&self) -> impl Iterator<Item = IdentityId> {
        let gallery = self.gallery();
        gallery.by_seen.values().map(|&slot| gallery[slot].id)
    }

    #[doc(hidden)]
    pub fn arrival(&self, identity: IdentityId) -> Option<Arrival> {
        Arrival::of(
            self.gallery(),
            *self.gallery().identity_by_id.get(&identity)?,
        )
    }

    /// Whether a live identity has so far been only glimpsed, or only seen standing still.
    #[doc(hidden)]
    pub fn is_unproven(&self, identity: IdentityId) -> bool {
        let gallery = self.gallery();
        gallery.identity_by_id.get(&identity).is_some_and(|&slot| {
            let mut tracks = gallery[slot].tracks.iter();
            tracks.all(|&track| is_fragment(gallery, track)) || Arrival::of(gallery, slot).is_none()
        })
    }

    #[doc(hidden)]
    pub fn occupant(&self, track: TrackKey) -> Option<Occupant> {
        Some(Occupant::of(
            self.gallery(),
            *self.gallery().track_by_key.get(&track)?,
        ))
    }

    #[doc(hidden)]
    pub fn track_gap(&self) -> Duration {
        self.gallery().settings.track_gap
    }

    /// Each camera that shares floor with this one, and the corners of that floor in this one's pixels.
    #[doc(hidden)]
    pub fn shared_floors(&self, camera: &CameraId) -> Vec<(CameraId, Vec<[f32; 2]>)> {
        let (gallery, mut floors) = (self.gallery(), Vec::new());
        for (pair, overlap) in &gallery.overlaps {
            let cameras = [pair.0, pair.1].map(|camera| &gallery[camera].id);
            if let Some(map) = &overlap.map
                && let Some(side) = cameras.iter().position(|&id| id == camera)
            {
                floors.push((
                    cameras[1 - side].clone(),
                    map.regions[side].corners().to_vec(),
                ));
            }
        }
        floors
    }
}
