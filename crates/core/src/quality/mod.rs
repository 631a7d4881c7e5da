//! How well each camera is doing, told with no labels. docs/explanation/quality.md explains the figures.
//!
//! A [`Monitor`] takes each crop and each reviewed track. It keeps a few fading counts for each
//! camera, which name no one, and raises a notice when one stands out.

mod camera;
mod clock;
mod frozen;
mod notices;
mod report;
mod sample;
mod still;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use report::{CameraQuality, Figures, QualityReport};
pub use sample::Sample;
use serde::{Deserialize, Serialize};

use self::camera::Counts;
use self::clock::ClockWatch;
use self::frozen::FreezeWatch;
use self::still::StillObjects;
use crate::domain::{CameraId, SteadyTime, TrackKey};
use crate::identity::Review;
use crate::report::StillObject;

/// Tracks that await their review. One that was erased first would otherwise stay for ever.
const MAX_WAITING: usize = 50_000;

/// The store holds it as JSON, so that a restart clears no notice.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Camera {
    #[serde(flatten)]
    counts: Counts,
    #[serde(skip_serializing_if = "FreezeWatch::is_moving")]
    freeze: FreezeWatch,
    clock: ClockWatch,
    /// The width and height of its video, if this host reads it.
    frame_size: Option<(u32, u32)>,
    /// These come from the store's tracks.
    #[serde(skip)]
    still: StillObjects,
}

#[derive(Default)]
pub struct Monitor {
    cameras: BTreeMap<CameraId, Camera>,
    /// The summed warmth of each track's crops.
    warmth: BTreeMap<TrackKey, i32>,
    changed: BTreeSet<CameraId>,
}

impl Monitor {
    fn camera(&mut self, id: &CameraId) -> &mut Camera {
        self.cameras.entry(id.clone()).or_default()
    }

    /// Takes back what [`Self::take_changes`] gave. What cannot be read is counted afresh.
    pub fn restore(&mut self, camera: &CameraId, saved: &str) {
        *self.camera(camera) = serde_json::from_str(saved).unwrap_or_default();
    }

    /// The state of each camera that has changed since the last call, as text.
    pub fn take_changes(&mut self) -> Vec<(CameraId, String)> {
        let changed = std::mem::take(&mut self.changed).into_iter();
        let saved = |id| {
            let text = serde_json::to_string(self.cameras.get(&id)?).ok()?;
            Some((id, text))
        };
        changed.filter_map(saved).collect()
    }

    pub fn keep_cameras(&mut self, keep: impl Fn(&CameraId) -> bool) {
        self.cameras.retain(|id, _| keep(id));
    }

    pub fn see(&mut self, sample: Sample) {
        match sample {
            Sample::Crop {
                camera,
                time,
                digest,
            } => self.see_crop(&camera, time, digest),
            Sample::Delay {
                camera,
                arrived,
                seconds,
            } => self.see_delay(&camera, arrived, seconds),
            Sample::Warmth { track, warmth } => self.see_warmth(track, warmth),
            Sample::Review(review) => self.see_review(&review),
        }
    }

    fn see_crop(&mut self, camera: &CameraId, time: SteadyTime, digest: u64) {
        let watch = &mut self.camera(camera).freeze;
        let was_moving = watch.is_moving();
        watch.see(time, digest);
        if !(was_moving && watch.is_moving()) {
            self.changed.insert(camera.clone());
        }
    }

    fn see_warmth(&mut self, track: TrackKey, warmth: i8) {
        let sum = self.warmth.entry(track).or_default();
        *sum = sum.saturating_add(warmth.into());
        if self.warmth.len() > MAX_WAITING {
            self.warmth.pop_first();
        }
    }

    fn see_delay(&mut self, camera: &CameraId, now: SteadyTime, seconds: f64) {
        if self.camera(camera).clock.see(now, seconds) {
            self.changed.insert(camera.clone());
        }
    }

    pub fn see_frame(&mut self, camera: &CameraId, size: (u32, u32)) {
        if self.camera(camera).frame_size.replace(size) != Some(size) {
            self.changed.insert(camera.clone());
        }
    }

    /// Replaces those of every camera.
    pub fn set_still_objects(&mut self, objects: impl IntoIterator<Item = StillObject>) {
        for camera in self.cameras.values_mut() {
            camera.still = StillObjects::default();
        }
        for object in objects {
            self.camera(&object.camera).still.add(object);
        }
    }

    fn see_review(&mut self, review: &Review) {
        let warmth = self.warmth.remove(&review.key);
        self.camera(&review.camera).counts.add(review, warmth);
        self.changed.insert(review.camera.clone());
    }

    /// Of these cameras, in their order.
    pub fn report<'a>(&self, cameras: impl IntoIterator<Item = &'a CameraId>) -> QualityReport {
        let (unseen, peers) = (Camera::default(), notices::Peers::of(self.cameras.values()));
        let each = |id: &CameraId| {
            let camera = self.cameras.get(id).unwrap_or(&unseen);
            let notices = notices::find(camera, &peers);
            CameraQuality {
                id: id.clone(),
                figures: Counts::figures([&camera.counts]),
                notice: notices.first().cloned(),
                notices,
            }
        };
        QualityReport {
            site: Counts::figures(self.cameras.values().map(|camera| &camera.counts)),
            cameras: cameras.into_iter().map(each).collect(),
        }
    }
}
