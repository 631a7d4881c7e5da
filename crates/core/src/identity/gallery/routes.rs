//! The camera graph: where people go next, how long they take, and how many are newcomers.
//!
//! After a track on camera a, the same person's next track starts on camera b after t seconds with
//! density share(a, b) shape(a, b, t). Shares sum to less than 1, and the rest leave the site. A
//! link's prior is its zone's distribution, and the zone's prior is a broad default. Counts decay
//! as more come in, so the graph follows drifting clocks.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::histogram::{BinPosition, Histogram};
use super::keys::CameraIndex;

/// A camera keeps its busiest links, so memory is linear in the number of cameras.
pub const MAX_LINKS: usize = 24;
/// Before anything is learnt: the share of tracks that are followed by another, on another camera
/// and on the same one.
const FOLLOWED: [f32; 2] = [0.6, 0.1];
/// This much of the default density stays beside the learnt one, so that a route or a time that
/// has not been seen can still be found.
const DEFAULT_SHARE: f32 = 0.35;
/// The weights of the priors, in tracks: for a camera, and for a zone.
const CAMERA_PRIOR: f32 = 10.0;
const ZONE_PRIOR: f32 = 20.0;
/// Counts fade over this many tracks, or for a link's times this many transits.
const ZONE_MEMORY: f32 = 2000.0;
const CAMERA_MEMORY: f32 = 500.0;
const LINK_MEMORY: f32 = 100.0;

/// Before anything is learnt, transits are spread over every time scale. One camera sees no one
/// twice at once, and sees people again at once when its tracker breaks a track.
pub(super) static DEFAULT_SHAPES: LazyLock<[Histogram; 2]> = LazyLock::new(|| {
    let tail = |seconds: f32| (1.0 + seconds / 60.0).powf(-0.3);
    let peak = |seconds: f32, width: f32| 1.0 / (1.0 + (seconds / width).powi(2));
    let across = |s: f32| {
        if s < 0.0 {
            0.5 * peak(s, 15.0)
        } else {
            tail(s)
        }
    };
    let within = |s: f32| {
        if s < -1.5 {
            0.0
        } else {
            tail(s) * (1.0 + 3.0 * peak(s, 4.0))
        }
    };
    [Histogram::shaped(across), Histogram::shaped(within)]
});

/// The least and most seconds that a transit may take.
pub type Bounds = (f32, f32);

#[derive(Debug, Clone, Default)]
pub struct Link {
    /// Transits, fading with the camera's `tracks`.
    pub count: f32,
    /// The latest transits' times.
    pub times: Histogram,
}

/// Where the people on one camera came from and went.
#[derive(Debug, Clone, Default)]
pub struct Routes {
    pub tracks: f32,
    /// The tracks that were someone new.
    pub newcomers: f32,
    /// The times to the next track, on any camera.
    pub onward: Histogram,
    pub links: BTreeMap<CameraIndex, Link>,
}

impl Routes {
    /// Counts a track, which is someone new with this probability.
    pub fn count_track(&mut self, new: f32) {
        let fade = 1.0 - 1.0 / CAMERA_MEMORY;
        self.tracks = self.tracks * fade + 1.0;
        self.newcomers = self.newcomers * fade + new;
        self.onward.scale(fade);
        self.links.values_mut().for_each(|link| link.count *= fade);
    }

    /// Counts a transit from this camera. Returns the camera of any link that had to make room.
    pub fn count_transit(
        &mut self,
        to: CameraIndex,
        place: BinPosition,
        count: f32,
    ) -> Option<CameraIndex> {
        let mut dropped = None;
        if self.links.len() == MAX_LINKS && !self.links.contains_key(&to) {
            let weakest = self
                .links
                .iter()
                .min_by(|a, b| a.1.count.total_cmp(&b.1.count));
            dropped = weakest.map(|(&camera, _)| camera);
            self.links.retain(|&camera, _| Some(camera) != dropped);
        }
        self.onward.add(place, count);
        let link = self.links.entry(to).or_default();
        link.count += count;
        link.times.scale(1.0 - count / LINK_MEMORY);
        link.times.add(place, count);
        dropped
    }
}

/// The same over a zone. The two histograms are across cameras, and within one.
#[derive(Debug, Clone, Default)]
pub struct ZoneRoutes {
    pub tracks: f32,
    pub transits: [Histogram; 2],
}

impl ZoneRoutes {
    pub fn count_track(&mut self) {
        let fade = 1.0 - 1.0 / ZONE_MEMORY;
        self.tracks = self.tracks * fade + 1.0;
        self.transits.iter_mut().for_each(|times| times.scale(fade));
    }

    /// The share of tracks that are followed by another, on the same camera or elsewhere.
    pub fn followed(&self, same: bool) -> f32 {
        let kind = usize::from(same);
        (self.transits[kind].total + ZONE_PRIOR * FOLLOWED[kind]) / (self.tracks + ZONE_PRIOR)
    }

    /// The share of such transits that `measure` picks from a histogram.
    fn shape(&self, same: bool, measure: impl Fn(&Histogram) -> f32) -> f32 {
        let kind = usize::from(same);
        let (learnt, default) = (&self.transits[kind], &DEFAULT_SHAPES[kind]);
        (measure(learnt) + ZONE_PRIOR * measure(default)) / (learnt.total + ZONE_PRIOR)
    }
}

/// One camera's routes, with its zone's as their prior.
pub struct TransitModel<'a> {
    pub camera: CameraIndex,
    pub routes: &'a Routes,
    pub zone: &'a ZoneRoutes,
    pub zone_cameras: usize,
}

impl TransitModel<'_> {
    /// The number of cameras over which the prior is spread. A stated link is assumed to be a
    /// common one.
    fn choices(&self, to: CameraIndex, stated: bool) -> f32 {
        let most = if stated { 3 } else { MAX_LINKS };
        let others = self.zone_cameras.clamp(2, most) - 1;
        if to == self.camera {
            1.0
        } else {
            others as f32
        }
    }

    /// The share of tracks whose person is next seen on `to`.
    pub fn share(&self, to: CameraIndex, stated: bool) -> f32 {
        let expected = self.zone.followed(to == self.camera) / self.choices(to, stated);
        let count = self.routes.links.get(&to).map_or(0.0, |link| link.count);
        (count + CAMERA_PRIOR * expected) / (self.routes.tracks + CAMERA_PRIOR)
    }

    /// The chance a second that a track is next followed on `to`, `seconds` after it.
    pub fn density(&self, to: CameraIndex, seconds: f32, stated: Option<Bounds>) -> f32 {
        let (place, same) = (BinPosition::of(seconds), to == self.camera);
        let mut shape = self.zone.shape(same, |times| times.at(place));
        if let Some((min, max)) = stated {
            // All who take a stated link arrive within its bounds.
            let [min, max] = [min, max].map(|end| BinPosition::of(end.clamp(-1e6, 1e6)));
            shape /= (self
                .zone
                .shape(same, |times| times.below(max) - times.below(min)))
            .max(0.05);
        }
        if let Some(Link { times, .. }) = self.routes.links.get(&to) {
            shape = (times.at(place) + CAMERA_PRIOR * shape) / (times.total + CAMERA_PRIOR);
        }
        let (kind, stated) = (usize::from(same), stated.is_some());
        let default = FOLLOWED[kind] / self.choices(to, stated) * DEFAULT_SHAPES[kind].at(place);
        (self.share(to, stated) * shape + DEFAULT_SHARE * default) * place.slope
    }

    /// The probability that no track has followed one within `seconds`. Any may be its person's last.
    pub fn survival(&self, seconds: f32) -> f32 {
        let place = BinPosition::of(seconds);
        let usual =
            |same| self.zone.followed(same) * self.zone.shape(same, |times| times.below(place));
        let followed =
            self.routes.onward.below(place) + CAMERA_PRIOR * (usual(false) + usual(true));
        (1.0 - followed / (self.routes.tracks + CAMERA_PRIOR)).max(0.05)
    }

    /// The share of the camera's tracks that are someone new. It is never zero.
    pub fn newcomers(&self) -> f32 {
        let expected = 1.0 - self.zone.followed(false) - self.zone.followed(true);
        let count = self.routes.newcomers + CAMERA_PRIOR * expected;
        (count / (self.routes.tracks + CAMERA_PRIOR)).max(0.02)
    }
}
