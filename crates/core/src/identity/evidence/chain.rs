//! The evidence of the association solver: about two sets of tracks, and about their zone.

use super::{Range, UNKNOWN, log_seconds};
use crate::identity::gallery::{
    AWAY_SECONDS, BREAK_SECONDS, BinPosition, CameraIndex, Gallery, Track, TrackSlot,
};

/// The solver's probabilities are taken to be no nearer to 0 or 1 than this.
const LEAST_PROBABILITY: f32 = 0.005;

numbers! {
    /// A step is as in [`super::Journey`]. Probabilities are given as log odds.
    Chain {
        /// That a step's later track follows its earlier one, at best and at worst.
        best_step,
        worst_step,
        /// That a track of one set has its predecessor anywhere in the other, at best.
        best_link,
        /// Of the shortest step: that its later track has another predecessor, and that its earlier
        /// one has another successor.
        other_predecessor,
        other_successor,
        /// That the earlier one has a predecessor itself.
        preceded,
        /// The share of tracks that take that step's link, and one person's usual score on it.
        link_share,
        link_score,
    }
}

numbers! {
    /// How people move through the zone.
    Habits {
        /// The tracks that this rests on, and the seconds that were last solved together.
        tracks,
        seconds,
        /// The shares of tracks that are followed on another camera, soon and after a long absence.
        soon_across,
        late_across,
        /// The same on their own camera, where "at once" is a broken track.
        at_once_within,
        soon_within,
        late_within,
        /// One person's usual score on two cameras, and on one.
        score_across,
        score_within,
        /// How often a newcomer is seen again, and how often a returning person is, relative to the
        /// average.
        first_goes_on,
        later_goes_on,
        /// The usual number of samples in a track.
        samples,
    }
}

pub fn log_odds(probability: f32) -> f32 {
    let probability = probability.clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY);
    (probability / (1.0 - probability)).ln()
}

impl Chain {
    /// `joined` has the tracks of both sets in order.
    pub fn of(gallery: &Gallery, own: &[TrackSlot], joined: &[TrackSlot]) -> Self {
        let is_own = |slot: &TrackSlot| own.contains(slot);
        let follows = |earlier: &Track, later: &Track| {
            (later.association.as_ref())
                .map_or(UNKNOWN, |association| association.after(earlier.key))
        };
        let pairs = joined
            .windows(2)
            .filter(|pair| is_own(&pair[0]) != is_own(&pair[1]));
        let steps = Vec::from_iter(pairs.map(|pair| (&gallery[pair[0]], &gallery[pair[1]])));
        let each = Range::of(
            steps
                .iter()
                .map(|&(earlier, later)| follows(earlier, later)),
        );
        let linked = |later: &TrackSlot| {
            let others = joined.iter().filter(|other| is_own(other) != is_own(later));
            others
                .map(|&other| follows(&gallery[other], &gallery[*later]))
                .sum::<f32>()
        };
        let gap = |step: &&(&Track, &Track)| step.1.transit_from(step.0);
        let shortest = steps.iter().min_by(|a, b| gap(a).total_cmp(&gap(b)));
        let &(earlier, later) = shortest.expect("two sets meet somewhere");
        let (step, [before, after]) = (
            follows(earlier, later),
            [earlier, later].map(|association| association.association.as_ref()),
        );
        let link = gallery
            .zone(later.camera)
            .association
            .all
            .link(earlier.camera, later.camera);
        Self {
            best_step: log_odds(each.most),
            worst_step: log_odds(each.least),
            best_link: log_odds(Range::of(joined.iter().map(linked)).most),
            other_predecessor: after
                .map_or(UNKNOWN, |association| log_odds(association.preceded - step)),
            other_successor: before
                .map_or(UNKNOWN, |association| log_odds(association.followed - step)),
            preceded: before.map_or(UNKNOWN, |association| log_odds(association.preceded)),
            link_share: link.share().ln(),
            link_score: link.score,
        }
    }
}

impl Habits {
    pub fn of(gallery: &Gallery, camera: CameraIndex) -> Self {
        let zone = &gallery.zone(camera).association;
        let counts = &zone.all;
        let within = |kind, seconds| counts.followed_within(kind, BinPosition::of(seconds));
        let log_share = |share: f32| (share.max(0.0) + 0.002).ln();
        let (at_once, soon) = (
            within(1, BREAK_SECONDS),
            [0, 1].map(|kind| within(kind, AWAY_SECONDS)),
        );
        Self {
            tracks: counts.tracks.ln_1p(),
            seconds: log_seconds(zone.window_seconds),
            soon_across: log_share(soon[0]),
            late_across: log_share(counts.followed_ever(0) - soon[0]),
            at_once_within: log_share(at_once),
            soon_within: log_share(soon[1] - at_once),
            late_within: log_share(counts.followed_ever(1) - soon[1]),
            score_across: counts.score(0),
            score_within: counts.score(1),
            first_goes_on: counts.persistence(0).ln(),
            later_goes_on: counts.persistence(1).ln(),
            samples: counts.log_samples / counts.tracks,
        }
    }
}
