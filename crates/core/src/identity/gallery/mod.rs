//! Everything that the matcher knows: cameras, tracks and identities, with the indexes that find
//! them. It is read by `evidence`, and changed by `apply` alone.
//!
//! Ties always go to the track key, so no decision depends on a slot or an identity's id.

mod camera;
mod floor;
mod histogram;
mod keys;
mod limits;
mod look;
mod looks;
mod past;
mod path;
mod pins;
mod predecessors;
mod routes;
mod samples;
mod stillness;
mod timeline;
mod track;
mod trail;
mod transitions;
pub mod vector;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Index, Range};
use std::time::Duration;

use slotmap::SlotMap;

use super::settings::{MatcherPart, Settings};
use crate::domain::{CameraId, IdentityId, Timestamp, TrackKey};
pub use camera::{Average, Baselines, Camera, Traffic, Zone, ZoneLook};
pub use floor::{
    Alignment, CameraPair, Correspondence, FloorMap, Homography, MAX_PARTNERS, MAX_SCANNED,
    Overlap, Region,
};
pub use histogram::{BINS, BinPosition, Histogram};
pub use keys::{BacklogId, CameraIndex, IdentitySlot, Timeline, TrackSlot, View};
pub use limits::seen_beside;
pub use look::Look;
pub use looks::{Looks, ViewName};
pub use past::PastTrack;
pub use path::{Path, Spot};
pub use pins::Pin;
pub use predecessors::{
    Association, CameraCounts, Counts, PREDECESSORS, TransitCounts, ZoneAssociation,
};
pub use routes::{Bounds, Link, MAX_LINKS, Routes, TransitModel, ZoneRoutes};
pub use samples::{Appearance, FIRST_CROPS, SPACING_SECONDS, Sample, Samples, Sum, weight};
pub use stillness::{WATCHED_SECONDS, is_same_place};
pub use track::{Entry, Identity, Origin, Stage, Track};
pub use trail::{Trail, TrailPoint, spread};
pub use transitions::{AWAY_SECONDS, BREAK_SECONDS, LinkEstimate};

/// A track that reidd gathers ends after this long with no crop, if `track_gap` is not shorter.
const GATHERED_GAP: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Gallery {
    pub settings: Settings,
    /// The active timeline and its time. That is the last tick, except while a backlog is being
    /// read.
    pub timeline: Timeline,
    pub now: Timestamp,
    /// Whether any backlog is behind the present. The gallery may then hold people from different
    /// times.
    pub times_differ: bool,
    /// The length of the embeddings, once one has come.
    pub dimensions: Option<usize>,
    pub cameras: Vec<Camera>,
    pub zones: Vec<Zone>,
    pub overlaps: BTreeMap<CameraPair, Overlap>,
    pub tracks: SlotMap<TrackSlot, Track>,
    pub identities: SlotMap<IdentitySlot, Identity>,

    /// The stated links and the learnt ones, by the camera reached and then the camera left.
    pub stated: BTreeMap<(CameraIndex, CameraIndex), Bounds>,
    pub learnt: BTreeSet<(CameraIndex, CameraIndex)>,
    /// Tracks further apart than this cannot be too close for any stated link.
    pub longest_min: Duration,
    pub camera_by_id: HashMap<CameraId, CameraIndex>,
    pub track_by_key: HashMap<TrackKey, TrackSlot>,
    pub identity_by_id: HashMap<IdentityId, IdentitySlot>,
    pub by_seen: BTreeMap<(Timestamp, TrackKey), IdentitySlot>,
    pub by_creation: BTreeMap<(Timestamp, TrackKey), IdentitySlot>,
    /// Tracks by camera and start.
    pub by_camera: BTreeMap<(CameraIndex, Timestamp, TrackKey), TrackSlot>,
}

impl Gallery {
    pub fn zone(&self, camera: CameraIndex) -> &Zone {
        &self.zones[self[camera].zone]
    }

    pub fn look(&self, view: View) -> &Look {
        &self[view.camera].looks[usize::from(view.colourless)]
    }

    /// Takes a view's mean off a vector.
    pub fn centre(&self, view: View, values: &mut [f32]) {
        let zone_mean = &self.zone(view.camera).look.means[usize::from(view.colourless)];
        self.look(view).centre(values, zone_mean);
    }

    /// Shrinks a centred vector along a view's strongest axes.
    pub fn whiten(&self, view: View, values: &mut [f32]) {
        if self.settings.uses(MatcherPart::Whitening) {
            self.look(view).whiten(values);
        }
    }

    pub fn transit_model(&self, camera: CameraIndex) -> TransitModel<'_> {
        let zone = self.zone(camera);
        TransitModel {
            camera,
            routes: &self[camera].routes,
            zone: &zone.routes,
            zone_cameras: zone.cameras.len(),
        }
    }

    /// The tracks of a camera's zone that have come since its associations were last solved.
    pub fn unsolved(&self, camera: CameraIndex) -> impl Iterator<Item = TrackSlot> {
        let zone = self.zone(camera);
        let next = TrackKey::new(zone.association.solved_through.get() + 1);
        zone.tracks.range(next..).map(|(_, &slot)| slot)
    }

    /// A camera's tracks that began within some times, the earliest first.
    pub fn between(
        &self,
        camera: CameraIndex,
        times: Range<Timestamp>,
    ) -> impl DoubleEndedIterator<Item = TrackSlot> {
        let at = |time| (camera, time, TrackKey::new(0));
        let tracks = self.by_camera.range(at(times.start)..at(times.end));
        tracks.map(|(_, &slot)| slot)
    }

    /// Those that began before a time, the latest first.
    pub fn before(&self, camera: CameraIndex, time: Timestamp) -> impl Iterator<Item = TrackSlot> {
        self.between(camera, Timestamp::MIN..time).rev()
    }

    /// The rest, the earliest first.
    pub fn after(&self, camera: CameraIndex, time: Timestamp) -> impl Iterator<Item = TrackSlot> {
        let end = (camera, Timestamp::MAX, TrackKey::new(u64::MAX));
        let tracks = self.by_camera.range((camera, time, TrackKey::new(0))..=end);
        tracks.map(|(_, &slot)| slot)
    }

    /// How long a track may go without a crop.
    pub fn gap(&self, track: &Track) -> Duration {
        match track.origin {
            Origin::Producer => self.settings.track_gap,
            Origin::MadeUp | Origin::SharedId => self.settings.track_gap.min(GATHERED_GAP),
        }
    }

    pub fn is_within_gap(&self, track: &Track, time: Timestamp) -> bool {
        (track.first - self.gap(track)..=track.last + self.gap(track)).contains(&time)
    }

    /// Whether a sighting is near enough in time to be of this track. No gap counts while the
    /// producer says that the person stayed in view.
    pub fn continues(&self, track: &Track, time: Timestamp, first_seen: Option<Timestamp>) -> bool {
        let bridged = |first: Timestamp| self.is_within_gap(track, first.max(track.last).min(time));
        self.is_within_gap(track, time) || first_seen.is_some_and(bridged)
    }

    pub fn camera_indexes(&self) -> impl Iterator<Item = CameraIndex> + use<> {
        (0..self.cameras.len() as u32).map(CameraIndex)
    }
}

impl Index<TrackSlot> for Gallery {
    type Output = Track;

    fn index(&self, slot: TrackSlot) -> &Track {
        &self.tracks[slot]
    }
}

impl Index<IdentitySlot> for Gallery {
    type Output = Identity;

    fn index(&self, slot: IdentitySlot) -> &Identity {
        &self.identities[slot]
    }
}

impl Index<CameraIndex> for Gallery {
    type Output = Camera;

    fn index(&self, camera: CameraIndex) -> &Camera {
        &self.cameras[camera.0 as usize]
    }
}
