//! Each camera's latest whole frame, for an operator to look at.
//!
//! A frame is kept only in memory, and only while someone keeps asking for it. Otherwise a frame costs
//! one read of a flag.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use image::RgbImage;

use super::{Handle, Payload, Rejection, Submission, host_time, lock};
use crate::domain::{BoundingBox, CameraId, IdentityId, Timestamp, TrackId};
use crate::identity::Occupant;
use crate::presence::Point;

/// A camera stops being watched this long after it was last asked for.
const WATCHED_FOR: Duration = Duration::from_secs(10);
/// A frame is copied no more often than this.
const INTERVAL: Duration = Duration::from_millis(400);

pub enum FrameImage {
    /// As it was uploaded.
    Encoded(Bytes),
    Pixels(RgbImage),
}

pub struct KeptFrame {
    pub image: FrameImage,
    /// When it arrived.
    pub time: Timestamp,
    /// Each with its tracker's id, if it has one.
    pub boxes: Vec<(BoundingBox, Option<TrackId>)>,
}

/// What a camera sees.
pub struct View {
    /// `None` until a frame has come since watching began.
    pub frame: Option<Arc<KeptFrame>>,
    /// For each of the frame's boxes.
    pub identities: Vec<Option<IdentityId>>,
    /// The other camera, and the corners of the floor that it shares, in pixels.
    pub shared_floors: Vec<(CameraId, Vec<Point>)>,
}

struct Watch {
    asked: Instant,
    frame: Option<(Instant, Arc<KeptFrame>)>,
}

#[derive(Default)]
pub struct Viewfinders {
    any_is_watched: AtomicBool,
    watches: Mutex<HashMap<CameraId, Watch>>,
}

impl Viewfinders {
    fn offer(
        &self,
        camera: &CameraId,
        items: &[Submission],
        image: impl FnOnce() -> Option<FrameImage>,
    ) {
        if !self.any_is_watched.load(Ordering::Relaxed) {
            return;
        }
        if let Some(watch) = lock(&self.watches).get_mut(camera)
            && (watch.frame.as_ref()).is_none_or(|(kept, _)| kept.elapsed() >= INTERVAL)
            && let Some(image) = image()
        {
            let boxes = items
                .iter()
                .filter_map(|item| Some((item.position.or(item.crop.region)?, item.track.clone())));
            let frame = KeptFrame {
                image,
                time: host_time(),
                boxes: boxes.collect(),
            };
            watch.frame = Some((Instant::now(), Arc::new(frame)));
        }
    }

    /// Keeps the picture of a group of items, if that is a whole frame.
    pub(super) fn offer_upload(&self, camera: &CameraId, items: &[Submission]) {
        self.offer(camera, items, || {
            items
                .iter()
                .find_map(|item| match (&item.payload, item.crop.region) {
                    (Payload::Image(bytes), Some(region))
                        if item.position.is_none_or(|position| position == region) =>
                    {
                        Some(FrameImage::Encoded(bytes.clone()))
                    }
                    _ => None,
                })
        });
    }

    pub(super) fn drop_unwatched(&self) {
        let mut watches = lock(&self.watches);
        watches.retain(|_, watch| watch.asked.elapsed() < WATCHED_FOR);
        self.any_is_watched
            .store(!watches.is_empty(), Ordering::Relaxed);
    }

    /// Any of them may show someone who has just been erased.
    pub(super) fn drop_frames(&self) {
        lock(&self.watches)
            .values_mut()
            .for_each(|watch| watch.frame = None);
    }
}

impl Handle {
    /// Offers a frame of video, with the items that were made of it.
    pub fn show_frame(&self, camera: &CameraId, pixels: &RgbImage, items: &[Submission]) {
        (self.0.viewfinders).offer(camera, items, || Some(FrameImage::Pixels(pixels.clone())));
    }

    /// Begins to keep a camera's frames, or goes on doing so, and gives the latest.
    pub async fn watch(&self, camera: CameraId) -> Result<View, Rejection> {
        let frame = {
            let (viewfinders, asked) = (&self.0.viewfinders, Instant::now());
            let mut watches = lock(&viewfinders.watches);
            let watch = watches
                .entry(camera.clone())
                .or_insert(Watch { asked, frame: None });
            watch.asked = asked;
            viewfinders.any_is_watched.store(true, Ordering::Relaxed);
            watch.frame.as_ref().map(|(_, frame)| frame.clone())
        };
        self.inspect(move |engine| {
            let matcher = engine.matcher();
            let identity = |(_, track): &(_, Option<TrackId>)| match matcher
                .occupant(matcher.open_track(&camera, track.as_ref()?)?)?
            {
                Occupant::Person(identity) => Some(identity),
                Occupant::StillObject | Occupant::Undecided { .. } => None,
            };
            View {
                identities: frame
                    .iter()
                    .flat_map(|frame| &frame.boxes)
                    .map(identity)
                    .collect(),
                shared_floors: matcher.shared_floors(&camera),
                frame,
            }
        })
        .await
    }
}
