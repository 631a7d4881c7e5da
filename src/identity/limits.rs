//! The hard limits, which no evidence outweighs: one camera's simultaneous tracks are different
//! people, zones do not mix, and stated links bound transits.

use std::collections::BTreeMap;
use std::time::Duration;

use super::cameras::{CameraIndex, Cameras};
use super::settings::Settings;
use super::track::Track;

/// The least and most seconds that a transit may take.
pub type Bounds = (f32, f32);

#[derive(Default)]
pub struct Limits {
    longest_min: Duration,
    /// By camera. Zone 0 is that of the cameras with none.
    zones: Vec<usize>,
    /// By the camera reached, then the camera left.
    stated: BTreeMap<(CameraIndex, CameraIndex), Bounds>,
}

impl Limits {
    /// Every camera that the settings name must be known to `cameras`.
    pub fn new(settings: &Settings, cameras: &Cameras) -> Self {
        let mut names = BTreeMap::new();
        let mut zones = vec![0; cameras.len()];
        for camera in &settings.cameras {
            if let (Some(zone), Some(index)) = (&camera.zone, cameras.find(&camera.id)) {
                let next = names.len() + 1;
                zones[index.get()] = *names.entry(zone).or_insert(next);
            }
        }
        let stated = settings.links.iter().filter_map(|link| {
            let min = link.min.map_or(f32::NEG_INFINITY, |min| min.as_secs_f32());
            let max = link.max.map_or(f32::INFINITY, |max| max.as_secs_f32());
            Some((
                (cameras.find(&link.to)?, cameras.find(&link.from)?),
                (min, max),
            ))
        });
        Self {
            zones,
            stated: stated.collect(),
            longest_min: settings
                .links
                .iter()
                .filter_map(|link| link.min)
                .max()
                .unwrap_or_default(),
        }
    }

    /// Tracks further apart than this cannot be too close.
    pub fn longest_min(&self) -> Duration {
        self.longest_min
    }

    pub fn same_zone(&self, a: CameraIndex, b: CameraIndex) -> bool {
        let zone = |camera: CameraIndex| self.zones.get(camera.get()).copied().unwrap_or(0);
        zone(a) == zone(b)
    }

    pub fn stated(&self, from: CameraIndex, to: CameraIndex) -> Option<Bounds> {
        self.stated.get(&(to, from)).copied()
    }

    /// Every stated link, as the cameras left and reached.
    pub fn all_stated(&self) -> impl Iterator<Item = (CameraIndex, CameraIndex)> {
        self.stated.keys().map(|&(to, from)| (from, to))
    }

    /// The cameras with a stated link to this one.
    pub fn stated_into(&self, to: CameraIndex) -> impl Iterator<Item = (CameraIndex, Bounds)> {
        let links = self
            .stated
            .range((to, CameraIndex::FIRST)..=(to, CameraIndex::LAST));
        links.map(|(&(_, from), &bounds)| (from, bounds))
    }

    /// Whether two tracks cannot be one person, whatever else that person did.
    pub fn keeps_apart(&self, a: &Track, b: &Track) -> bool {
        let (earlier, later) = if a.order() < b.order() {
            (a, b)
        } else {
            (b, a)
        };
        let too_soon = |(min, _): Bounds| later.transit_from(earlier) < min;
        a.seen_beside(b)
            || !self.same_zone(a.camera, b.camera)
            || self
                .stated(earlier.camera, later.camera)
                .is_some_and(too_soon)
    }

    /// Whether `later` comes too late to follow `earlier` with no track between them.
    pub fn too_late(&self, earlier: &Track, later: &Track) -> bool {
        let exceeded = |(_, max): Bounds| later.transit_from(earlier) > max;
        self.stated(earlier.camera, later.camera)
            .is_some_and(exceeded)
    }
}
