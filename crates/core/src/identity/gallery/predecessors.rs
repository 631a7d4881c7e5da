//! What the association solver has found: which track probably follows which, and the counts from
//! which it learns how a zone is walked. None of it depends on the identities that were decided.

use std::collections::BTreeMap;

use super::histogram::Histogram;
use super::keys::CameraIndex;
use crate::domain::TrackKey;

/// A track keeps this many of its likeliest predecessors.
pub const PREDECESSORS: usize = 3;
/// A link or a camera with a smaller count is dropped, which bounds the size of a large zone's counts.
const LEAST_COUNT: f32 = 0.3;

/// One track's place among the others. A predecessor is the same person's previous track.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Association {
    /// The likeliest first, each with its probability.
    pub predecessors: Vec<(TrackKey, f32)>,
    /// The probabilities that it has a predecessor, and a successor.
    pub preceded: f32,
    pub followed: f32,
    /// The standard deviation of its similarities to other tracks.
    pub spread: f32,
}

impl Association {
    /// The probability that this track is its predecessor.
    pub fn after(&self, earlier: TrackKey) -> f32 {
        let found = self.predecessors.iter().find(|link| link.0 == earlier);
        found.map_or(0.0, |link| link.1)
    }

    /// The greatest change in the probability of any one predecessor.
    pub fn difference(&self, other: &Self) -> f32 {
        let links = self.predecessors.iter().chain(&other.predecessors);
        let changes = links.map(|&(key, _)| (self.after(key) - other.after(key)).abs());
        changes.fold(0.0, f32::max)
    }
}

/// Transits of one kind.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TransitCounts {
    pub times: Histogram,
    /// The sum of their similarity scores.
    pub scores: f32,
}

impl TransitCounts {
    pub fn add(&mut self, other: &Self, factor: f32) {
        self.times.add_scaled(&other.times, factor);
        self.scores += factor * other.scores;
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CameraCounts {
    pub tracks: f32,
    /// The tracks with no predecessor.
    pub newcomers: f32,
    /// The times to the next track, on any camera.
    pub onward: Histogram,
}

/// Expected counts over some tracks of one zone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Counts {
    pub tracks: f32,
    pub newcomers: f32,
    /// The sum of the logarithms of the tracks' numbers of samples.
    pub log_samples: f32,
    pub cameras: BTreeMap<CameraIndex, CameraCounts>,
    /// By the camera left and the camera reached.
    pub links: BTreeMap<(CameraIndex, CameraIndex), TransitCounts>,
    /// All transits between two cameras, and all that return to the same one.
    pub kinds: [TransitCounts; 2],
    /// Of newcomers' tracks, and of the others: how many were followed, and how many would have been
    /// if both went on equally often.
    pub followed: [f32; 2],
    pub expected: [f32; 2],
}

impl Counts {
    pub fn add(&mut self, other: &Self, factor: f32) {
        self.tracks += factor * other.tracks;
        self.newcomers += factor * other.newcomers;
        self.log_samples += factor * other.log_samples;
        for (&camera, counts) in &other.cameras {
            if counts.tracks >= LEAST_COUNT {
                let own = self.cameras.entry(camera).or_default();
                own.tracks += factor * counts.tracks;
                own.newcomers += factor * counts.newcomers;
                own.onward.add_scaled(&counts.onward, factor);
            }
        }
        for (&link, counts) in &other.links {
            if counts.times.total >= LEAST_COUNT {
                self.links.entry(link).or_default().add(counts, factor);
            }
        }
        for kind in 0..2 {
            self.kinds[kind].add(&other.kinds[kind], factor);
            self.followed[kind] += factor * other.followed[kind];
            self.expected[kind] += factor * other.expected[kind];
        }
    }
}

/// The solver's state for one zone. Its window is the zone's latest tracks.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ZoneAssociation {
    /// Over the tracks that have left the window, fading as more do.
    pub past: Counts,
    /// Over those and the window, as last solved.
    pub all: Counts,
    /// The latest track of that window, its number of tracks, and the seconds that it spanned.
    pub solved_through: TrackKey,
    pub window_tracks: u32,
    pub window_seconds: f32,
}
