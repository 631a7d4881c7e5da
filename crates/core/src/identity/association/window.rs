//! The tracks that are solved together, and their similarities as scores.
//!
//! A score is a similarity in standard deviations of those between strangers. It is standardised for
//! each track against each camera, so it means the same on every link and under every model.

use crate::identity::evidence::{Vectors, stretched};
use crate::identity::gallery::vector::Direction;
use crate::identity::gallery::{CameraIndex, Gallery, Track, TrackSlot};

/// A window has at most this many tracks.
const WINDOW_TRACKS: usize = 256;
/// A track's statistics against one camera are shrunk towards those against all, as if by this many
/// more tracks. Those against all are shrunk towards a typical spread.
const PRIOR_TRACKS: f32 = 20.0;
const TYPICAL_SPREAD: f32 = 0.17;
const TYPICAL_TRACKS: f32 = 5.0;
/// A similarity counts for at most this many standard deviations in a spread, since it may be a match.
const OUTLIER: f32 = 3.0;
/// Strangers' similarities have a long upper tail, on two cameras and longer on one. It is close to
/// a normal one after `width * asinh(score / width)`, with these widths.
const TAIL_WIDTH: [f32; 2] = [2.7, 2.2];
/// Fisher's transform widens the spread a little, and this takes it back to 1.
const SCORE_SCALE: f32 = 0.95;

pub struct Window<'a> {
    /// The newest first.
    pub slots: Vec<TrackSlot>,
    pub tracks: Vec<&'a Track>,
    directions: Vec<&'a Direction>,
    /// Each track's camera, numbered from 0 within the window, and how many those are.
    cameras: Vec<usize>,
    camera_count: usize,
}

/// One track's similarities to every track of a window.
pub struct Row {
    cosines: Vec<f32>,
    /// Their standard deviation.
    pub spread: f32,
    /// Their mean and the inverse of their standard deviation, on each of the window's cameras.
    by_camera: Vec<(f32, f32)>,
}

/// Still objects are not people, and a head alone is too little to compare.
fn takes_part(track: &Track) -> bool {
    !track.is_scrap && !track.path.is_still()
}

impl<'a> Window<'a> {
    /// The latest tracks of a camera's zone, after any that is `asked` about.
    pub fn of(
        gallery: &'a Gallery,
        vectors: &'a mut Vectors,
        camera: CameraIndex,
        asked: Option<TrackSlot>,
    ) -> Self {
        let latest = gallery.zone(camera).tracks.values().rev().copied();
        let others = latest
            .filter(|&slot| Some(slot) != asked)
            .take(WINDOW_TRACKS);
        let others = others.filter(|&slot| takes_part(&gallery[slot]));
        let slots = Vec::from_iter(asked.into_iter().chain(others));
        vectors.prepare(gallery, &slots);
        let tracks = Vec::from_iter(slots.iter().map(|&slot| &gallery[slot]));
        let mut seen = Vec::new();
        let number = |track: &&Track| {
            let found = seen.iter().position(|&camera| camera == track.camera);
            found.unwrap_or_else(|| {
                seen.push(track.camera);
                seen.len() - 1
            })
        };
        let cameras = tracks.iter().map(number).collect();
        let vectors = &*vectors;
        Self {
            directions: slots
                .iter()
                .map(|&slot| &vectors.track(slot).blended)
                .collect(),
            camera_count: seen.len(),
            cameras,
            slots,
            tracks,
        }
    }

    pub fn row(&self, place: usize) -> Row {
        let mut cosines = self.directions[place].cosines(&self.directions);
        cosines[place] = 0.0;
        let squares: f32 = cosines.iter().map(|cosine| cosine * cosine).sum();
        let variance = (squares + TYPICAL_TRACKS * TYPICAL_SPREAD.powi(2))
            / (cosines.len() as f32 - 1.0 + TYPICAL_TRACKS);
        let limit = OUTLIER * variance.sqrt();
        let mut sums = vec![[PRIOR_TRACKS, 0.0, PRIOR_TRACKS * variance]; self.camera_count];
        sums[self.cameras[place]][0] -= 1.0;
        for (cosine, &camera) in cosines.iter().zip(&self.cameras) {
            let (cosine, [count, sum, squares]) = (cosine.min(limit), &mut sums[camera]);
            *count += 1.0;
            *sum += cosine;
            *squares += cosine * cosine;
        }
        let statistics = |[count, sum, squares]: [f32; 3]| (sum / count, (count / squares).sqrt());
        Row {
            cosines,
            spread: variance.sqrt(),
            by_camera: sums.into_iter().map(statistics).collect(),
        }
    }

    /// A quick form of [`Self::score`], for choosing which pairs are worth it.
    pub fn rough_score(&self, row: &Row, other: usize) -> f32 {
        let (mean, scale) = row.by_camera[self.cameras[other]];
        (row.cosines[other] - mean) * scale
    }

    /// The score of the row's track at `place` against another, whose spread is `relative_spread` times
    /// the usual. Between strangers it has about a standard normal distribution.
    pub fn score(&self, row: &Row, [place, other]: [usize; 2], relative_spread: f32) -> f32 {
        let (mean, scale) = row.by_camera[self.cameras[other]];
        let score = (stretched(row.cosines[other]) - mean) * scale / relative_spread * SCORE_SCALE;
        let width = TAIL_WIDTH[usize::from(self.cameras[place] == self.cameras[other])];
        match score > 0.0 {
            true => width * (score / width).asinh(),
            false => score,
        }
    }
}
