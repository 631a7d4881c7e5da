//! One camera's frames in; what to hand to the pipeline out.

use std::time::Duration;

use super::chooser::Chooser;
use super::finder::Finder;
use super::mask::Mask;
use super::tracker::{Step, Tracked, Tracker};
use super::{Frame, VideoError};
use crate::config::{Camera, Config};
use crate::crop::Crop;
use crate::domain::{BoundingBox, CameraId, Timestamp};
use crate::network::{Area, Detection, Detector};
use crate::pipeline::{FrameFate, Payload, Submission};

/// The default of `detector.min_score`. It is ByteTrack's figure.
const MIN_SCORE: f64 = 0.5;

/// It takes the frames of one camera, in order.
pub struct Watcher {
    camera: CameraId,
    /// Begins each of its track ids.
    prefix: String,
    min_score: f32,
    mask: Mask,
    /// With the size of frame that it was made for.
    finder: Option<((u32, u32), Finder)>,
    tracker: Tracker,
    chooser: Chooser,
}

impl Watcher {
    pub fn new(config: &Config, camera: &Camera, prefix: String) -> Self {
        let stated = config
            .detector
            .as_ref()
            .and_then(|detector| detector.min_score);
        let min_score = stated.map_or(MIN_SCORE, |score| score.get()) as f32;
        Self {
            camera: camera.id.clone(),
            prefix,
            min_score,
            mask: Mask(
                camera
                    .video
                    .iter()
                    .flat_map(|video| video.mask.clone())
                    .collect(),
            ),
            finder: None,
            tracker: Tracker::new(min_score),
            chooser: Chooser::default(),
        }
    }

    /// An item with a position for each person in a frame of this time, and one for each track that
    /// has ended.
    pub fn watch(
        &mut self,
        detector: &Detector,
        frame: &Frame,
        time: Timestamp,
    ) -> Result<(FrameFate, Vec<Submission>), VideoError> {
        let size = frame.pixels.dimensions();
        let mut items = Vec::new();
        if self
            .finder
            .take_if(|(earlier, _)| *earlier != size)
            .is_some()
        {
            items = self.finish(time);
        }
        let (_, finder) =
            (self.finder).get_or_insert_with(|| (size, Finder::new(size, &self.mask)));
        let (found, was_run) = finder.find(detector, frame, &self.tracker)?;
        let (found, fate) = (
            found.to_vec(),
            if was_run {
                FrameFate::Detected
            } else {
                FrameFate::Still
            },
        );
        items.extend(self.follow(&found, frame, time));
        Ok((fate, items))
    }

    /// An item that ends each track, as the video ends.
    pub fn finish(&mut self, time: Timestamp) -> Vec<Submission> {
        let numbers = self.tracker.end_all();
        numbers
            .into_iter()
            .map(|number| self.end(number, time))
            .collect()
    }

    fn follow(&mut self, found: &[Detection], frame: &Frame, time: Timestamp) -> Vec<Submission> {
        let (width, height) = frame.pixels.dimensions();
        let is_watched = |detection: &Detection| {
            let middle = detection.area.left.midpoint(detection.area.right);
            !(self.mask).covers([middle / width as f32, detection.area.bottom / height as f32])
        };
        let watched = Vec::from_iter(found.iter().copied().filter(is_watched));
        let Step { tracked, ended } = self.tracker.step(frame.seconds, &watched);

        // Someone who stands in the mask, or has no track yet, can still be in the way.
        let sure = found
            .iter()
            .filter(|detection| detection.score >= self.min_score);
        let doubtful = tracked.iter().filter(|track| !track.is_sure);
        let people = Vec::from_iter(
            sure.map(|detection| detection.area)
                .chain(doubtful.map(|track| track.area)),
        );
        let mut items = Vec::from_iter(ended.into_iter().map(|number| self.end(number, time)));
        items.extend(
            tracked
                .iter()
                .map(|own| self.sighting(own, &people, frame, time)),
        );
        items
    }

    fn sighting(
        &mut self,
        own: &Tracked,
        people: &[Area],
        frame: &Frame,
        time: Timestamp,
    ) -> Submission {
        let (area, now) = (own.area, frame.seconds);
        let mut item = self.item(own.number, Payload::SignOfLife, time);
        let corners = [area.left, area.top, area.right, area.bottom];
        item.position = BoundingBox::from_corners(corners.map(f64::from));
        item.frame_size = Some(frame.pixels.dimensions());
        // A box that makes no crop, being too small or too wide, is left as a sign of life.
        if self
            .chooser
            .wants(now, own, people, frame.pixels.dimensions())
            && let Some(region) = item.position
            && let Ok(crop) = Crop::from_frame(&frame.pixels, region)
        {
            (item.payload, item.crop.region) = (Payload::Pixels(crop), Some(region));
            if self.chooser.note(own.number, now) {
                item.first_seen = Some(time - Duration::from_secs_f64(now - own.first_seen));
            }
        }
        item
    }

    fn end(&mut self, number: u64, time: Timestamp) -> Submission {
        self.chooser.forget(number);
        Submission {
            end: true,
            ..self.item(number, Payload::Nothing, time)
        }
    }

    fn item(&self, number: u64, payload: Payload, time: Timestamp) -> Submission {
        Submission {
            track: format!("{}{number}", self.prefix).parse().ok(),
            time: Some(time),
            ..Submission::new(self.camera.clone(), payload)
        }
    }
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage};

    use super::*;

    #[test]
    fn everyone_outside_the_mask_gives_crops_or_positions_and_then_an_end() {
        let text = "{ state_dir: s, detector: { model: d, format: yolox }, cameras: [{ id: yard, \
                    video: { url: v, mask: [[[0.5, 0.5], [1, 0.5], [1, 1], [0.5, 1]]] } }] }";
        let config = Config::parse(text, "/".as_ref()).unwrap();
        let mut watcher = Watcher::new(&config, &config.cameras[0], "a-".to_owned());
        // One in the open, one whose feet alone are in the mask, and one too small to cut out.
        let found = [
            [60.0, 100.0, 40.0, 100.0],
            [300.0, 80.0, 40.0, 100.0],
            [150.0, 20.0, 4.0, 10.0],
        ]
        .map(|sides| Detection {
            area: Area::around(sides),
            score: 0.9,
        });
        let mut items = Vec::new();
        for number in 0..2 {
            let frame = Frame {
                seconds: f64::from(number) / 4.0,
                ..Frame::of(RgbImage::from_fn(400, 200, |x, y| {
                    Rgb([x as u8, y as u8, 0])
                }))
            };
            let time = Timestamp::from_millis(9000 + 250 * i64::from(number));
            items.extend(watcher.follow(&found, &frame, time));
        }
        items.extend(watcher.finish(Timestamp::from_millis(9250)));

        let told = items
            .iter()
            .map(|item| (item.track.as_ref().unwrap().as_str(), item.end));
        let expected = [("a-1", false), ("a-2", false), ("a-1", true), ("a-2", true)];
        assert_eq!(Vec::from_iter(told), expected);
        assert!(matches!(&items[0].payload, Payload::Pixels(it) if it.rgb()[..2] == [40, 50]));
        assert_eq!(items[0].first_seen, Some(Timestamp::from_millis(9000)));
        assert!(matches!(items[1].payload, Payload::SignOfLife));
        assert_eq!(items[1].position, "148,15,4,10".parse().ok());
    }
}
