//! Whether a track has ever been seen to move. Reports leave out what has not, such as a poster.
//!
//! This asks for more evidence than [`Path::is_still`](super::Path::is_still), which only keeps a
//! track out of what is learnt: the positions must cover the whole track. It also allows for more
//! noise, since a poster is watched for hours and people walk in front of it.

use super::{Spot, Track};
use crate::domain::BoundingBox;

/// An object must have been watched for this long. Real people often stand still for less.
pub const WATCHED_SECONDS: f64 = 10.0;
/// A detector's box jitters by up to this share of its height, plus this many pixels. The sign in
/// PETS 2009, which is 34 pixels high, jitters by 7.
const JITTER_HEIGHTS: f32 = 0.2;
const JITTER_PIXELS: f32 = 4.0;
/// A box that has grown by this factor in both width and height has come closer to the camera.
const GROWTH: f32 = 1.5;
/// A track may begin this long before its first position, and end this long after its last. A
/// tracker takes a few frames to confirm a track.
const UNSEEN_SECONDS: f64 = 2.0;

/// Whether two boxes could be of one thing that has not moved.
pub fn is_same_place(a: Spot, b: Spot) -> bool {
    // Someone who passes in front moves one edge of a box. Real movement shifts the opposite edge too.
    let lesser_shift = |centres: f32, sizes: f32| (centres.abs() - sizes.abs() / 2.0).abs();
    let across = lesser_shift(a.x - b.x, a.width - b.width);
    let down = lesser_shift(a.y - b.y, a.height - b.height);
    let jitter = JITTER_HEIGHTS * a.height.max(b.height) + JITTER_PIXELS;
    // Someone who walks straight at a camera at head height keeps the top edge of their box.
    let is_closer = |near: Spot, far: Spot| {
        near.width > GROWTH * far.width && near.height > GROWTH * far.height
    };
    across.max(down) <= jitter && a.overlap(b) > 0.0 && !is_closer(a, b) && !is_closer(b, a)
}

impl Track {
    /// Its usual box, if it is known to have stayed there from its start to its end.
    pub fn still_at(&self) -> Option<BoundingBox> {
        let points = &self.path.0;
        let (first, last) = (points.first()?.0, points.last()?.0);
        let unseen = (first.seconds_since(self.first)).max(self.last.seconds_since(last));
        // A snapshot says nothing of the rest of its track.
        let allowed = if first == last { 0.0 } else { UNSEEN_SECONDS };
        if unseen > allowed {
            return None;
        }
        let mut spots = Vec::from_iter(points.iter().map(|point| point.1));
        spots.sort_by(|a, b| a.height.total_cmp(&b.height));
        let usual = spots[spots.len() / 2];
        if !spots.iter().all(|&spot| is_same_place(spot, usual)) {
            return None;
        }
        let (left, top) = (usual.x - usual.width / 2.0, usual.y - usual.height / 2.0);
        let place = BoundingBox::from_sides([left, top, usual.width, usual.height].map(f64::from))?;
        // A producer that cuts out its own crops may give the whole crop as the box.
        ((place.x, place.y) != (0, 0)).then_some(place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: &str, b: &str) -> bool {
        let spot = |text: &str| Spot::from(text.parse::<BoundingBox>().unwrap());
        is_same_place(spot(a), spot(b))
    }

    #[test]
    fn jitter_and_a_hidden_side_are_not_movement() {
        assert!(same("100,50,40,100", "104,45,42,108"));
        assert!(same("100,50,40,100", "100,50,40,45"));
        assert!(same("100,50,40,100", "122,50,18,100"));
    }

    #[test]
    fn a_step_aside_and_a_walk_towards_a_doorbell_are_movement() {
        assert!(!same("100,50,40,100", "130,50,40,100"));
        assert!(!same("300,50,80,200", "260,40,160,400"));
    }
}
