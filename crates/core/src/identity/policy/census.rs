//! The questions that reports and quality figures rest on. No decision depends on their answers.

use super::weighing::{NO_ONE, Novelty, Weighed, Weighing, summary};
use crate::identity::evidence::{Extent, UNKNOWN, log_odds, names, numbers};

numbers! {
    /// A track's candidates, as log odds after any geometry is weighed.
    Census {
        /// Of those that have a track before it: the best two, all together, and the best one's tracks.
        best_earlier,
        second_earlier,
        all_earlier,
        their_tracks,
        /// The best of those that begin after it.
        best_later,
        /// Its own identity's other tracks, and the best of the rest.
        own,
        best_other,
        new,
    }
}

impl Census {
    pub fn names() -> Vec<String> {
        let own = names(&[("census", Self::NAMES), ("extent", Extent::NAMES)]);
        [own, Novelty::names()].concat()
    }

    /// `is_own` says whether a candidate is the identity that now has the track.
    pub fn inputs(
        weighing: &Weighing,
        extent: &Extent,
        is_own: impl Fn(&Weighed) -> bool,
    ) -> Vec<f32> {
        let is_earlier = |answer: &&Weighed| answer.candidate.evidence.journey.starts == 0.0;
        let odds = |answer: &Weighed| answer.log_odds.clamp(NO_ONE, -NO_ONE);
        let all = || weighing.answers.iter();
        let earlier = Vec::from_iter(all().filter(is_earlier).map(odds));
        let [best_earlier, second_earlier, all_earlier] = summary(&earlier, None);
        let census = Self {
            best_earlier,
            second_earlier,
            all_earlier,
            their_tracks: (all().find(is_earlier))
                .map_or(UNKNOWN, |answer| answer.candidate.evidence.theirs.tracks),
            best_later: all()
                .find(|answer| !is_earlier(answer))
                .map_or(NO_ONE, odds),
            own: all().find(|answer| is_own(answer)).map_or(NO_ONE, odds),
            best_other: all().find(|answer| !is_own(answer)).map_or(NO_ONE, odds),
            new: log_odds(weighing.new),
        };
        [&census.values()[..], &extent.values(), &weighing.asked].concat()
    }
}
