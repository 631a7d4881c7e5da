//! Following boxes from frame to frame by motion alone, as ByteTrack does (Zhang et al., ECCV
//! 2022): high-score boxes are assigned to tracks first, and low-score ones may then continue an
//! unmatched track.
//!
//! It departs from the paper in going by seconds, and in giving a new track room for its unknown
//! speed, so that it works at a few frames a second. It ends an occluded track quickly, since the
//! matcher can re-identify the person by appearance.

use super::kalman::KalmanFilter;
use crate::eval::assignment::heaviest_pairs;
use crate::network::{Area, Detection};

/// The overlap with a track's predicted box that a sure box needs, a doubtful one, and the second
/// box of a new track. They are ByteTrack's figures.
const SURE_OVERLAP: f32 = 0.2;
const DOUBTFUL_OVERLAP: f32 = 0.5;
const SECOND_OVERLAP: f32 = 0.3;
/// A new track's boxes are widened by this many heights for each second between them.
const ROOM: f32 = 0.6;
/// A track ends once it has been missed for this many seconds.
const LOST_SECONDS: f64 = 1.0;
/// After this many seconds with no frame, any box may be anyone.
const BLIND_SECONDS: f64 = 3.0;
/// Overlaps are paired as whole numbers, in these parts.
const PARTS: f32 = 10_000.0;

struct Track {
    /// `None` until it has been seen in two frames running.
    number: Option<u64>,
    filter: KalmanFilter,
    first_seen: f64,
    last_seen: f64,
}

/// A track's box in one frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tracked {
    /// From 1, and never given again.
    pub number: u64,
    pub area: Area,
    /// Whether the detector was sure of it.
    pub is_sure: bool,
    pub first_seen: f64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Step {
    pub tracked: Vec<Tracked>,
    pub ended: Vec<u64>,
}

pub struct Tracker {
    /// A box with this score is sure.
    min_score: f32,
    tracks: Vec<Track>,
    numbers: u64,
    now: f64,
}

impl Tracker {
    pub fn new(min_score: f32) -> Self {
        Self {
            min_score,
            tracks: Vec::new(),
            numbers: 0,
            now: 0.0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tracks.is_empty()
    }

    /// Whether any track has been seen only once.
    pub fn has_unconfirmed(&self) -> bool {
        self.tracks.iter().any(|track| track.number.is_none())
    }

    /// Where each track is thought to be.
    pub fn areas(&self) -> impl Iterator<Item = Area> {
        self.tracks.iter().map(|track| track.filter.area())
    }

    /// Ends every track, and gives their numbers.
    pub fn end_all(&mut self) -> Vec<u64> {
        self.tracks
            .drain(..)
            .filter_map(|track| track.number)
            .collect()
    }

    /// Takes the boxes of the next frame, which is at `now` seconds.
    pub fn step(&mut self, now: f64, boxes: &[Detection]) -> Step {
        let (before, mut step) = (std::mem::replace(&mut self.now, now), Step::default());
        if now - before > BLIND_SECONDS {
            step.ended = self.end_all();
        }
        let elapsed = (now - before) as f32;
        self.tracks
            .iter_mut()
            .for_each(|track| track.filter.advance(elapsed));

        let min_score = self.min_score;
        let (mut sure, mut doubtful): (Vec<Detection>, Vec<Detection>) =
            boxes.iter().partition(|found| found.score >= min_score);
        self.pair(&mut sure, SURE_OVERLAP, &mut step, |track, area| {
            track.number.map(|_| track.filter.area().overlap(area))
        });
        self.pair(&mut doubtful, DOUBTFUL_OVERLAP, &mut step, |track, area| {
            let in_view = track.number.is_some() && track.last_seen == before;
            in_view.then(|| track.filter.area().overlap(area))
        });
        self.pair(&mut sure, SECOND_OVERLAP, &mut step, |track, area| {
            let room = ROOM * elapsed * area.height();
            let overlap = track
                .filter
                .area()
                .widened(room)
                .overlap(area.widened(room));
            track.number.is_none().then_some(overlap)
        });

        let is_over = |track: &mut Track| match track.number {
            Some(_) => now - track.last_seen >= LOST_SECONDS,
            None => true,
        };
        let over = self.tracks.extract_if(.., is_over);
        step.ended.extend(over.filter_map(|track| track.number));
        self.tracks.extend(sure.iter().map(|found| Track {
            number: None,
            filter: KalmanFilter::new(found.area),
            first_seen: now,
            last_seen: now,
        }));
        step.tracked.sort_by_key(|tracked| tracked.number);
        step
    }

    /// Assigns boxes to the unmatched tracks so that the total overlap is greatest, and leaves the
    /// unassigned boxes. `overlap` is `None` for a track that takes no part.
    fn pair(
        &mut self,
        boxes: &mut Vec<Detection>,
        least: f32,
        step: &mut Step,
        overlap: impl Fn(&Track, Area) -> Option<f32>,
    ) {
        let weights = |track: &Track| {
            let weight = |(place, found): (usize, &Detection)| {
                let overlap = overlap(track, found.area)?;
                let fits = track.last_seen < self.now && overlap >= least;
                fits.then_some((place, (PARTS * overlap) as u32))
            };
            Vec::from_iter(boxes.iter().enumerate().filter_map(weight))
        };
        let rows = Vec::from_iter(self.tracks.iter().map(weights));
        let mut left = Vec::from_iter(boxes.drain(..).map(Some));
        for (track, place) in self
            .tracks
            .iter_mut()
            .zip(heaviest_pairs(&rows, left.len()))
        {
            let Some(found) = place.and_then(|place| left[place].take()) else {
                continue;
            };
            track.filter.correct(found.area);
            track.last_seen = self.now;
            self.numbers += u64::from(track.number.is_none());
            step.tracked.push(Tracked {
                number: *track.number.get_or_insert(self.numbers),
                area: found.area,
                is_sure: found.score >= self.min_score,
                first_seen: track.first_seen,
            });
        }
        boxes.extend(left.into_iter().flatten());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(x: f64, score: f32) -> Detection {
        let area = Area::around([x as f32, 200.0, 40.0, 100.0]);
        Detection { area, score }
    }

    /// The numbers in each frame of four seconds, as text, with `-N` for an end.
    fn follow(rate: f64, boxes: impl Fn(f64) -> Vec<Detection>) -> Vec<String> {
        let mut tracker = Tracker::new(0.5);
        let times = (0..(4.0 * rate) as u32).map(|frame| f64::from(frame) / rate);
        let mut frames = Vec::from_iter(times.map(|now| {
            let mut step = tracker.step(now, &boxes(now));
            step.tracked
                .sort_by(|a, b| a.area.left.total_cmp(&b.area.left));
            let seen = step
                .tracked
                .iter()
                .map(|tracked| tracked.number.to_string());
            String::from_iter(seen.chain(step.ended.iter().map(|number| format!("-{number}"))))
        }));
        frames.dedup();
        frames
    }

    #[test]
    fn a_walker_is_one_track_at_any_frame_rate() {
        for rate in [1.0, 2.0, 7.0, 30.0] {
            assert_eq!(
                follow(rate, |now| vec![at(80.0 * now, 0.9)]),
                ["", "1"],
                "{rate}"
            );
        }
    }

    #[test]
    fn two_who_cross_keep_their_numbers_though_one_is_hidden() {
        let frames = follow(7.0, |now| {
            let hidden = (1.8..2.2).contains(&now);
            let both = [at(80.0 * now, 0.9), at(320.0 - 80.0 * now, 0.9)];
            both[..if hidden { 1 } else { 2 }].to_vec()
        });
        // While they overlap, the one box may be given to either.
        assert_eq!((&*frames[1], &*frames[frames.len() - 1]), ("12", "21"));
        assert!(!frames.concat().contains(['3', '-']), "{frames:?}");
    }

    #[test]
    fn a_doubtful_box_carries_a_track_on_but_begins_none() {
        let fading = |now| {
            vec![
                at(80.0 * now, if now < 1.0 { 0.9 } else { 0.2 }),
                at(900.0, 0.2),
            ]
        };
        assert_eq!(follow(7.0, fading), ["", "1"]);
    }

    #[test]
    fn a_flicker_is_no_track_and_someone_long_gone_comes_back_as_another() {
        let frames = follow(7.0, |now| match now {
            0.0 => vec![at(900.0, 0.9)],
            1.0..3.0 => Vec::new(),
            _ => vec![at(0.0, 0.9)],
        });
        assert_eq!(frames, ["", "1", "", "-1", "", "2"]);
    }

    #[test]
    fn a_long_gap_between_frames_ends_every_track() {
        let mut tracker = Tracker::new(0.5);
        let steps = [0.0, 0.1, 60.0].map(|now| tracker.step(now, &[at(0.0, 0.9)]));
        assert_eq!((steps[2].tracked.len(), &steps[2].ended[..]), (0, &[1][..]));
    }
}
