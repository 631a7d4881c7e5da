//! Which of a track's boxes are cut out as crops. The others only say where the person is.
//!
//! A clear box shows one whole person: the detector is sure of it, it is off the frame's edge, and
//! no other box covers much of it. A track that has no clear box for a while gives what it has.

use std::collections::HashMap;

use super::tracker::Tracked;
use crate::identity::{FIRST_CROPS, SPACING_SECONDS};
use crate::network::Area;

/// Seconds that a track waits for a clear box: for its first crop, and for each later one.
const FIRST_PATIENCE: f64 = 0.4;
const PATIENCE: f64 = 0.8;
/// The share of a clear box that another may cover.
const COVERED: f32 = 0.2;
/// A box that comes within this share of its height of the frame's edge may be cut by it.
const EDGE: f32 = 0.02;

/// For each track that has given a crop: how many, and when the last was.
#[derive(Default)]
pub struct Chooser(HashMap<u64, (u32, f64)>);

impl Chooser {
    /// Whether to cut out a box, among the others of its frame.
    pub fn wants(&self, now: f64, own: &Tracked, others: &[Area], size: (u32, u32)) -> bool {
        let is_clear = is_clear(own, others, size);
        match self.0.get(&own.number) {
            None => is_clear || now - own.first_seen >= FIRST_PATIENCE,
            Some(&(crops, last)) if is_clear => {
                crops < FIRST_CROPS || now - last >= SPACING_SECONDS
            }
            Some(&(_, last)) => now - last >= PATIENCE,
        }
    }

    /// Notes that a crop was cut, and says whether it is the track's first.
    pub fn note(&mut self, number: u64, now: f64) -> bool {
        let (crops, last) = self.0.entry(number).or_default();
        (*crops, *last) = (crops.saturating_add(1), now);
        *crops == 1
    }

    pub fn forget(&mut self, number: u64) {
        self.0.remove(&number);
    }
}

fn is_clear(own: &Tracked, others: &[Area], (width, height): (u32, u32)) -> bool {
    let outer = own.area.widened(EDGE * own.area.height());
    let is_whole = outer.left.min(outer.top) > 0.0
        && outer.right < width as f32
        && outer.bottom < height as f32;
    let hides = |other: &Area| *other != own.area && own.area.covered_by(*other) > COVERED;
    own.is_sure && is_whole && !others.iter().any(hides)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(x: f32) -> Area {
        Area::around([x, 200.0, 40.0, 100.0])
    }

    /// The frames that give a crop, of two seconds at eight a second.
    fn chosen(is_sure: bool, boxes: impl Fn(u32) -> [Area; 2]) -> Vec<u32> {
        let mut chooser = Chooser::default();
        let gives = |&frame: &u32| {
            let (now, all) = (f64::from(frame) / 8.0, boxes(frame));
            let own = Tracked {
                number: 1,
                area: all[0],
                is_sure,
                first_seen: 0.0,
            };
            let wanted = chooser.wants(now, &own, &all, (640, 480));
            if wanted {
                chooser.note(1, now);
            }
            wanted
        };
        (1..16).filter(gives).collect()
    }

    #[test]
    fn clear_boxes_are_taken_first_at_once_and_then_spaced() {
        assert_eq!(
            chosen(true, |_| [at(99.0), at(135.0)]),
            [1, 2, 3, 5, 7, 9, 11, 13, 15]
        );
    }

    #[test]
    fn a_box_that_is_overlapped_cut_or_doubtful_is_taken_only_for_want_of_better() {
        let seldom = [4, 11];
        assert_eq!(chosen(true, |_| [at(99.0), at(120.0)]), seldom);
        assert_eq!(chosen(true, |_| [at(20.0), at(300.0)]), seldom);
        assert_eq!(chosen(false, |_| [at(99.0), at(300.0)]), seldom);
        let passing = |frame| {
            [
                at(99.0),
                at(if (5..9).contains(&frame) {
                    110.0
                } else {
                    300.0
                }),
            ]
        };
        assert_eq!(chosen(true, passing), [1, 2, 3, 9, 11, 13, 15]);
    }
}
