//! What has been learnt about pairs of cameras that may see the same floor.
//!
//! A pair always names its cameras in the order of their indexes: "first" and "second". Nothing
//! here holds a track, an identity or the time of any position.

mod homography;
mod map;
mod region;

use std::ops::RangeInclusive;

use super::{CameraIndex, Gallery, Track, TrackSlot};
use crate::domain::Timestamp;
pub use homography::{Alignment, Correspondence, Homography};
pub use map::FloorMap;
pub use region::Region;

/// A camera is paired with at most this many others, so the cost is linear in the cameras.
pub const MAX_PARTNERS: usize = 16;
/// A search for the tracks of a period stops after this many hits, or after that many misses in a
/// row. Beyond that it finds only open tracks.
pub const MAX_SCANNED: usize = 160;
const MAX_MISSES: usize = 40;
/// Two cameras see people at once when their wins exceed their losses by this many standard
/// deviations, and by this factor.
const SIGNIFICANT: f32 = 2.0;
const WINS_PER_LOSS: f32 = 1.3;
/// Votes stop here, so that a few failed searches can outweigh any history.
const MAX_VOTES: f32 = 50.0;
/// Wins and losses fade over this many tracks.
const TRIAL_MEMORY: f32 = 200.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CameraPair(pub CameraIndex, pub CameraIndex);

impl CameraPair {
    pub fn of(a: CameraIndex, b: CameraIndex) -> Self {
        Self(a.min(b), a.max(b))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Overlap {
    /// How often lately a track on one camera resembled someone in view on the other.
    pub votes: f32,
    /// A sign test that needs no positions. A track wins if it is more like someone seen on the
    /// other camera at the same time than anyone seen there a little earlier.
    pub wins: f32,
    pub losses: f32,
    /// The search for a map: when it was last tried, how often it has failed, and its best guess.
    pub searched: Timestamp,
    pub failures: u32,
    pub guess: Option<Alignment>,
    /// Positions from before this time do not count in the search, as a camera has since moved.
    pub search_from: Timestamp,
    pub map: Option<FloorMap>,
    /// The map from before a camera moved. It still holds for the tracks of that time.
    pub former: Option<FloorMap>,
}

impl Overlap {
    /// The map that holds at a time on the first camera's clock.
    pub fn map_at(&self, time: Timestamp) -> Option<&FloorMap> {
        let mut maps = self.map.iter().chain(&self.former);
        maps.find(|map| map.holds_at(time))
    }

    pub fn has_maps(&self) -> bool {
        self.map.is_some() || self.former.is_some()
    }

    /// Whether it is normal for one person to be on both cameras at once.
    pub fn sees_people_at_once(&self) -> bool {
        let (lead, trials) = (self.wins - self.losses, self.wins + self.losses);
        let significant = lead > SIGNIFICANT * trials.sqrt();
        self.map.is_some() || significant && self.wins > WINS_PER_LOSS * self.losses
    }

    pub fn add_vote(&mut self, weight: f32) {
        self.votes = (self.votes + weight).min(MAX_VOTES);
    }

    pub fn count_trial(&mut self, won: bool) {
        let fade = 1.0 - 1.0 / TRIAL_MEMORY;
        self.wins = fade * self.wins + f32::from(won);
        self.losses = fade * self.losses + f32::from(!won);
    }
}

impl Gallery {
    pub fn overlap(&self, a: CameraIndex, b: CameraIndex) -> Option<&Overlap> {
        self.overlaps.get(&CameraPair::of(a, b))
    }

    /// The cameras that one is paired with.
    pub fn partners(&self, camera: CameraIndex) -> impl Iterator<Item = (CameraIndex, &Overlap)> {
        let partners = self[camera].partners.iter();
        partners.map(move |&other| (other, &self.overlaps[&CameraPair::of(camera, other)]))
    }

    pub fn has_floor_map(&self, camera: CameraIndex) -> bool {
        self.partners(camera).any(|(_, overlap)| overlap.has_maps())
    }

    /// The seconds from the end of one track to the start of a later one. Where two cameras see
    /// people at once and have no floor map, that is never less than 0: a long time on both is
    /// as normal as a short one.
    pub fn transit(&self, earlier: &Track, later: &Track) -> f32 {
        let seconds = later.transit_from(earlier);
        let is_normal = |overlap: &Overlap| overlap.sees_people_at_once() && !overlap.has_maps();
        if seconds < 0.0
            && self
                .overlap(earlier.camera, later.camera)
                .is_some_and(is_normal)
        {
            0.0
        } else {
            seconds
        }
    }

    /// A camera's tracks that were in view within some times, the latest to begin first.
    pub fn during(&self, camera: CameraIndex, times: &RangeInclusive<Timestamp>) -> Vec<TrackSlot> {
        let reaches = |slot: TrackSlot| self[slot].last >= *times.start();
        let (mut found, mut misses) = (Vec::new(), 0);
        for slot in self.before(camera, times.end().shifted(0.001)) {
            if reaches(slot) {
                found.push(slot);
                misses = 0;
            } else {
                misses += 1;
            }
            if found.len() == MAX_SCANNED || misses == MAX_MISSES {
                let open = self[camera].open.values().copied();
                found.extend(
                    open.filter(|&other| {
                        self[other].order() < self[slot].order() && reaches(other)
                    }),
                );
                break;
            }
        }
        found
    }
}
