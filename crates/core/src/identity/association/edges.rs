//! The pairs of tracks that may follow each other, and the likelihood of each.

use super::window::{Row, Window};
use crate::identity::gallery::{
    AWAY_SECONDS, BREAK_SECONDS, BinPosition, CameraIndex, Gallery, LinkEstimate,
};

/// A track has at most this many candidates for its predecessor.
const CANDIDATES: usize = 24;
/// They are chosen by this many times their score, less the logarithm of the seconds between.
/// All times under `SOON_SECONDS` count alike.
const SCORE_WEIGHT: f32 = 1.7;
const SOON_SECONDS: f32 = 20.0;
/// The standard deviation of the scores of one person's tracks.
const SCORE_SPREAD: f32 = 1.15;
/// No score counts for more than this, so that two sure candidates are still told apart by time.
const MOST_LOG_RATIO: f32 = 10.0;
/// Lookalikes can pass for people who return, since neither comes at any particular time. So a return
/// after a long absence loses this much log likelihood, and so does a return to the same camera. Where
/// people do return, their scores are high enough to make up for it.
const RETURN_PENALTY: f32 = 0.7;

pub struct Edge {
    /// Places in the window.
    pub earlier: usize,
    pub later: usize,
    /// The camera left and the camera reached.
    pub link: (CameraIndex, CameraIndex),
    pub transit: BinPosition,
    pub score: f32,
    penalty: f32,
}

impl Edge {
    /// The candidates for the predecessor of the track at `later`.
    pub fn all_into(
        gallery: &Gallery,
        window: &Window,
        later: usize,
        row: &Row,
        relative_spreads: &[f32],
    ) -> Vec<Self> {
        let track = window.tracks[later];
        let mut ranked = Vec::with_capacity(window.tracks.len());
        for (earlier, other) in window.tracks.iter().enumerate() {
            if other.order() < track.order() {
                let seconds = gallery.transit(other, track).abs().max(SOON_SECONDS);
                let penalty = RETURN_PENALTY * f32::from(other.camera == track.camera);
                let promise = SCORE_WEIGHT * window.rough_score(row, earlier) - seconds.ln();
                ranked.push((promise - penalty, earlier));
            }
        }
        if ranked.len() > CANDIDATES {
            ranked
                .select_nth_unstable_by(CANDIDATES, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            ranked.truncate(CANDIDATES);
        }
        let edge = |(_, earlier): (f32, usize)| {
            let other = window.tracks[earlier];
            let (seconds, stated) = (
                gallery.transit(other, track),
                gallery.stated(other.camera, track.camera),
            );
            if gallery.keeps_apart(other, track) || stated.is_some_and(|(_, max)| seconds > max) {
                return None;
            }
            let comes_back = other.camera == track.camera && seconds > BREAK_SECONDS;
            Some(Self {
                earlier,
                later,
                link: (other.camera, track.camera),
                transit: BinPosition::of(seconds),
                score: window.score(row, [later, earlier], relative_spreads[earlier]),
                penalty: RETURN_PENALTY
                    * (f32::from(comes_back) + f32::from(seconds > AWAY_SECONDS)),
            })
        };
        ranked.into_iter().filter_map(edge).collect()
    }

    /// The density of this transit, times the likelihood ratio of its score: one person against two.
    pub fn likelihood(&self, link: &LinkEstimate) -> f32 {
        let deviation = (self.score - link.score) / SCORE_SPREAD;
        let log_ratio = 0.5 * (self.score.powi(2) - deviation.powi(2)) - self.penalty;
        link.density(self.transit) * log_ratio.min(MOST_LOG_RATIO).exp() / SCORE_SPREAD
    }
}
