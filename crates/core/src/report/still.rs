//! Which identities are not visitors: posters, signs and mannequins, which a detector takes for people.
//!
//! It is decided for a whole identity. So a poster's broken tracks add up, and one track that moved
//! makes a visitor of someone who then sits still for an hour.

use std::collections::BTreeMap;

use crate::domain::{BoundingBox, CameraId, Timestamp};
use crate::identity::{WATCHED_SECONDS, is_same_place};

/// A track that is known never to have moved.
#[derive(Debug, Clone)]
pub struct StillTrack {
    pub camera: CameraId,
    pub first: Timestamp,
    pub last: Timestamp,
    pub place: BoundingBox,
}

impl StillTrack {
    fn seconds(&self) -> f64 {
        self.last.seconds_since(self.first)
    }
}

/// Something that never moved, as one camera sees it.
#[derive(Debug, Clone, PartialEq)]
pub struct StillObject {
    pub camera: CameraId,
    pub place: BoundingBox,
    /// The summed length of its tracks.
    pub seconds: f64,
}

/// Takes all the tracks of an identity that has no other kind. Gives an object for each of its
/// cameras, or none if it may be a visitor.
pub fn still_objects(tracks: &[StillTrack]) -> Vec<StillObject> {
    let mut by_camera = BTreeMap::<_, Vec<_>>::new();
    for track in tracks {
        by_camera.entry(&track.camera).or_default().push(track);
    }
    let mut objects = Vec::new();
    let (mut seen_by_all_from, mut seen_by_all_until) = (Timestamp::MIN, Timestamp::MAX);
    for (camera, own) in by_camera {
        let (mut longest, mut first, mut last) = (own[0], own[0].first, own[0].last);
        for &track in &own {
            (first, last) = (first.min(track.first), last.max(track.last));
            if track.seconds() > longest.seconds() {
                longest = track;
            }
        }
        let place = longest.place;
        if !(own.iter()).all(|track| is_same_place(track.place.into(), place.into())) {
            return Vec::new();
        }
        seen_by_all_from = seen_by_all_from.max(first);
        seen_by_all_until = seen_by_all_until.min(last);
        objects.push(StillObject {
            camera: camera.clone(),
            place,
            seconds: own.iter().map(|track| track.seconds()).sum(),
        });
    }
    let changed_camera = seen_by_all_from > seen_by_all_until;
    let watched = (objects.iter()).any(|object| object.seconds >= WATCHED_SECONDS);
    if watched && !changed_camera {
        objects
    } else {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of objects that some tracks make, given as camera, first and last second, and x.
    fn objects(tracks: &[(&str, i64, i64, i32)]) -> usize {
        let track = |&(camera, first, last, x): &(&str, i64, i64, i32)| StillTrack {
            camera: camera.parse().unwrap(),
            first: Timestamp::from_millis(1000 * first),
            last: Timestamp::from_millis(1000 * last),
            place: format!("{x},50,40,100").parse().unwrap(),
        };
        still_objects(&Vec::from_iter(tracks.iter().map(track))).len()
    }

    #[test]
    fn tracks_at_one_place_add_up_but_snapshots_do_not() {
        assert_eq!(objects(&[("a", 0, 6, 100)]), 0);
        assert_eq!(objects(&[("a", 0, 6, 100), ("a", 60, 66, 105)]), 1);
        assert_eq!(objects(&[("a", 0, 0, 100), ("a", 60, 60, 100)]), 0);
    }

    #[test]
    fn someone_who_stood_in_two_places_has_moved() {
        assert_eq!(objects(&[("a", 0, 60, 100), ("a", 70, 130, 200)]), 0);
        assert_eq!(objects(&[("a", 0, 60, 100), ("b", 70, 130, 100)]), 0);
    }

    #[test]
    fn two_cameras_can_see_one_mannequin_at_once() {
        assert_eq!(objects(&[("a", 0, 60, 100), ("b", 5, 50, 300)]), 2);
    }
}
