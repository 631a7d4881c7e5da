//! The notice about a camera's posters, signs and mannequins, and the mask that hides them.

use super::report::{Cause, Notice};
use crate::domain::BoundingBox;
use crate::identity::is_same_place;
use crate::report::StillObject;

/// A notice names at most this many objects.
const MAX_OBJECTS: usize = 8;
/// A mask reaches this share of a box's height from its feet, each way. That covers the box's jitter.
const MARGIN: f64 = 0.3;

/// The still objects that a camera has shown lately.
#[derive(Default)]
pub struct StillObjects(Vec<StillObject>);

impl StillObjects {
    /// One object can be several identities, since each expires in time.
    pub fn add(&mut self, object: StillObject) {
        let is_known = |known: &StillObject| is_same_place(known.place.into(), object.place.into());
        if self.0.len() < MAX_OBJECTS && !self.0.iter().any(is_known) {
            self.0.push(object);
            self.0
                .sort_by_key(|object| (object.place.x, object.place.y));
        }
    }

    /// `frame` is the width and height of the camera's video, if this host reads it.
    pub fn notice(&self, frame: Option<(u32, u32)>) -> Option<Notice> {
        if self.0.is_empty() {
            return None;
        }
        let describe = |object: &StillObject| {
            format!("at x,y,w,h = {} for {:.0} s", object.place, object.seconds)
        };
        let places = Vec::from_iter(self.0.iter().map(describe)).join(" and ");
        let boxes = Vec::from_iter(self.0.iter().map(|object| object.place));
        let polygons = Vec::from_iter(boxes.iter().map(|&place| around_feet(place, frame)));
        let remedy = match frame {
            Some(_) => format!("add this to the camera's `video` key: mask: {polygons:?}"),
            None => format!(
                "mask it where people are detected. In pixels, its feet are in {polygons:?}"
            ),
        };
        let message = format!(
            "something has stood {places} and was never seen to move, so it is not \
             counted as a visitor. If it is a poster, a sign or a mannequin, {remedy}"
        );
        Some(Notice {
            boxes,
            mask: frame.map(|_| polygons),
            ..Notice::new(Cause::StillObject, message)
        })
    }
}

/// A square around the middle of a box's bottom edge: in shares of the frame, or else in pixels.
fn around_feet(place: BoundingBox, frame: Option<(u32, u32)>) -> Vec<[f64; 2]> {
    let (width, height) = (f64::from(place.w), f64::from(place.h));
    let (x, y) = (
        f64::from(place.x) + width / 2.0,
        f64::from(place.y) + height,
    );
    let share = |pixels: f64, whole: u32| {
        let thousandths = 1000.0 * pixels / f64::from(whole);
        thousandths.clamp(0.0, 1000.0).round() / 1000.0
    };
    let corner = |[across, down]: [f64; 2]| {
        let (x, y) = (x + across * MARGIN * height, y + down * MARGIN * height);
        match frame {
            Some((width, height)) => [share(x, width), share(y, height)],
            None => [x.max(0.0).round(), y.max(0.0).round()],
        }
    };
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    corners.map(corner).into()
}
