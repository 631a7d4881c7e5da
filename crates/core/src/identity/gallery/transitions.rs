//! How people move through a zone, as estimated from the solver's [`Counts`].
//!
//! Each link's estimate is shrunk towards its zone's, and the zone's towards a broad default.

use super::histogram::{BinPosition, Histogram};
use super::keys::CameraIndex;
use super::predecessors::{CameraCounts, Counts, TransitCounts};
use super::routes::DEFAULT_SHAPES;

/// Before anything is learnt, on another camera and on the same one: the share of tracks that are
/// followed, and the mean score of one person's two tracks.
const FOLLOWED: [f32; 2] = [0.5, 0.05];
const SCORE: [f32; 2] = [2.3, 3.2];
/// A track that follows on the same camera within this time is not a return: the tracker broke it.
pub const BREAK_SECONDS: f32 = 10.0;
/// Someone unseen for longer than this has been away.
pub const AWAY_SECONDS: f32 = 600.0;
/// A prior is worth this many tracks; for a score, this many transits.
const PRIOR_TRACKS: f32 = 10.0;
const PRIOR_TRANSITS: f32 = 5.0;
/// The prior that newcomers go on as often as others do is worth this many transits.
const PRIOR_FOLLOWED: f32 = 3.0;
/// Any track may be its person's first, or their last.
const LEAST_SHARE: f32 = 0.05;

/// One ordered pair of cameras.
pub struct LinkEstimate<'a> {
    /// The histograms whose weighted sum is its distribution of times.
    parts: [(Option<&'a Histogram>, f32); 3],
    /// The mean score of one person's two tracks.
    pub score: f32,
}

impl LinkEstimate<'_> {
    fn measure(&self, of: impl Fn(&Histogram) -> f32) -> f32 {
        let weighted =
            |(times, weight): (Option<&Histogram>, f32)| times.map(|times| weight * of(times));
        self.parts.into_iter().filter_map(weighted).sum()
    }

    /// The probability a second that a track on the first camera is followed on the second.
    pub fn density(&self, place: BinPosition) -> f32 {
        self.measure(|times| times.at(place)) * place.slope
    }

    /// The same over all times.
    pub fn share(&self) -> f32 {
        self.measure(|times| times.total)
    }
}

fn prior_followed(kind: usize) -> f32 {
    FOLLOWED[kind] * PRIOR_TRACKS
}

/// The `kind` of a transit is 0 if it leads to another camera, and 1 if it returns to the same.
impl Counts {
    /// The share of tracks that are followed by a transit of this kind, within some time.
    pub fn followed_within(&self, kind: usize, place: BinPosition) -> f32 {
        let prior = prior_followed(kind) * DEFAULT_SHAPES[kind].below(place);
        (self.kinds[kind].times.below(place) + prior) / (self.tracks + PRIOR_TRACKS)
    }

    /// The same at any time.
    pub fn followed_ever(&self, kind: usize) -> f32 {
        (self.kinds[kind].times.total + prior_followed(kind)) / (self.tracks + PRIOR_TRACKS)
    }

    /// The mean score of one person's two tracks, over the transits of this kind.
    pub fn score(&self, kind: usize) -> f32 {
        let counts = &self.kinds[kind];
        (counts.scores + PRIOR_TRANSITS * SCORE[kind]) / (counts.times.total + PRIOR_TRANSITS)
    }

    /// How much more often than the average a track is followed: 0 for a newcomer's, and 1 for one
    /// that has a predecessor. At a site that everyone passes in two sightings, these are 2 and 0.
    pub fn persistence(&self, stage: usize) -> f32 {
        (self.followed[stage] + PRIOR_FOLLOWED) / (self.expected[stage] + PRIOR_FOLLOWED)
    }

    /// The probability that no track has followed one on this camera within some time, at each of
    /// those two stages.
    pub fn unfollowed(&self, camera: CameraIndex, place: BinPosition) -> [f32; 2] {
        let followed = self.followed_from(camera, place);
        [0, 1].map(|stage| (1.0 - self.persistence(stage) * followed).max(LEAST_SHARE))
    }

    /// The share of a camera's tracks that are followed within some time.
    pub fn followed_from(&self, camera: CameraIndex, place: BinPosition) -> f32 {
        let usual = self.followed_within(0, place) + self.followed_within(1, place);
        self.camera_share(camera, usual, |counts| counts.onward.below(place))
    }

    /// The share of a camera's tracks that have no predecessor.
    pub fn newcomers(&self, camera: CameraIndex) -> f32 {
        let prior = PRIOR_TRACKS * (1.0 - FOLLOWED[0] - FOLLOWED[1]);
        let usual = (self.newcomers + prior) / (self.tracks + PRIOR_TRACKS);
        let share = self.camera_share(camera, usual, |counts| counts.newcomers);
        share.max(LEAST_SHARE)
    }

    fn camera_share(
        &self,
        camera: CameraIndex,
        usual: f32,
        count: impl Fn(&CameraCounts) -> f32,
    ) -> f32 {
        let count = self.cameras.get(&camera).map_or(0.0, count);
        (count + PRIOR_TRACKS * usual) / (self.tracks_on(camera) + PRIOR_TRACKS)
    }

    fn tracks_on(&self, camera: CameraIndex) -> f32 {
        self.cameras
            .get(&camera)
            .map_or(0.0, |counts| counts.tracks)
    }

    pub fn link(&self, from: CameraIndex, to: CameraIndex) -> LinkEstimate<'_> {
        let kind = usize::from(from == to);
        // With no transits of its own, a link gets a share in proportion to its end's traffic.
        let others = (self.tracks - self.tracks_on(from)).max(0.0);
        let destination = match from == to {
            true => 1.0,
            false => (self.tracks_on(to) + 1.0) / (others + 1.0),
        };
        let own_weight = (self.tracks_on(from) + PRIOR_TRACKS).recip();
        let zone_weight = own_weight * PRIOR_TRACKS * destination / (self.tracks + PRIOR_TRACKS);
        let own = self.links.get(&(from, to));
        let back = self.links.get(&(to, from)).filter(|_| from != to);
        let both_ways =
            |of: fn(&TransitCounts) -> f32| own.into_iter().chain(back).map(of).sum::<f32>();
        let scores = both_ways(|counts| counts.scores) + PRIOR_TRANSITS * self.score(kind);
        LinkEstimate {
            parts: [
                (own.map(|counts| &counts.times), own_weight),
                (Some(&self.kinds[kind].times), zone_weight),
                (
                    Some(&DEFAULT_SHAPES[kind]),
                    zone_weight * prior_followed(kind),
                ),
            ],
            score: scores / (both_ways(|counts| counts.times.total) + PRIOR_TRANSITS),
        }
    }
}
