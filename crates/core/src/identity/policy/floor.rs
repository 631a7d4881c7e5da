//! The questions that are asked where cameras overlap.
//!
//! Each takes the rule's ordinary answer as one input, beside the evidence of geometry, and gives a
//! better one. So a site with no overlap is decided by the ordinary questions alone.

use super::rule::{Question, Rule};
use crate::identity::evidence::{
    Continuation, Floor, Pair, Parting, Site, UNKNOWN, names, numbers,
};

/// Appearance may lower the log odds of a link that geometry favours by this much, and may raise
/// those of one that geometry refutes by that much. Positions mean the same on every site, but a
/// site's appearances may be unlike any that the rule was fitted on.
const MOST_LOWERED: f32 = 1.5;
const MOST_RAISED: f32 = 2.5;
/// Where everyone wears one uniform, appearance may only raise them, and by this much.
const MOST_RAISED_IN_UNIFORM: f32 = 1.0;
/// The most log odds that an unchanged appearance can give, since two people may look the same.
const SUREST_BY_LOOK: f32 = 5.0;
/// Below this floor score, two sets were in two places for some seconds. No likeness outweighs that.
const PLAINLY_APART: f32 = -2.0;
/// Where the logarithm of the variety is this far below that of the noise, appearance says nothing.
/// A link on a mapped floor that no positions support then gets at most these log odds.
const PLAINLY_IN_UNIFORM: f32 = 0.5;
const MOST_BY_TIME_ALONE: f32 = -0.5;
/// The most log odds of a link where everyone wears one uniform.
const MOST_IN_UNIFORM: f32 = 1.0;

numbers! {
    /// What competes with a link, for [`Question::Geometry`].
    Competition {
        /// The best floor score of another candidate, or of a track that would have to leave this.
        best_other_score,
    }
}

numbers! {
    /// The part of the ordinary evidence that is weighed again.
    Resemblance {
        likeness,
        best_pair,
        mean_within,
        mean_across,
        own_coherence,
        their_coherence,
        /// Of one person's tracks at this site: on one camera, and on two.
        usual_within,
        usual_across,
        mean_distance,
        noise,
        standing,
        best_other,
        own_samples,
        own_tracks,
        their_tracks,
        repeat_gap,
        /// How far a broken track starts from where the other was heading.
        missed,
        same_cut,
        /// How much more two people differ than two crops of one track.
        variety,
        identities,
        /// Many tracks for each camera and identity mean that people keep coming back.
        tracks_an_identity,
        cameras,
    }
}

numbers! {
    /// One candidate beside the others.
    FloorChoice {
        /// The ordinary log odds: by itself, beside the others, and of the best other.
        link_odds,
        odds,
        best_other_odds,
        /// The best floor score of another candidate, and of a track that would have to leave this.
        best_other_score,
        rival_score,
        contested,
        /// Whether the track has had no decision yet.
        first,
        /// The share of the track's boxes that look partial.
        partial,
    }
}

numbers! {
    FloorNovelty {
        /// The ordinary log odds of someone new.
        odds,
        /// Of the best candidate, by the ordinary rule and with geometry.
        best_ordinary,
        best,
        best_score,
        partial,
        first,
    }
}

numbers! {
    FloorMerge {
        /// The ordinary log odds, and whether the two sets are one identity now.
        odds,
        joined,
    }
}

numbers! {
    /// The track, and the one on another camera that shows the change.
    FloorCut {
        /// The ordinary log odds that each is one person across the change.
        odds,
        their_odds,
        /// How far each was overlapped by another box there.
        overlap,
        their_overlap,
        /// How far each jumped from where its pace led.
        missed,
        their_missed,
        seconds_after,
        /// How much more two people differ than two crops of one track.
        variety,
    }
}

impl Competition {
    pub const NONE: Self = Self {
        best_other_score: 0.0,
    };

    pub fn names() -> Vec<String> {
        names(&[("competition", Self::NAMES), ("floor", Floor::NAMES)])
    }

    /// What [`Question::Geometry`] is asked, if positions say anything about the pair.
    pub fn inputs(&self, pair: &Pair) -> Option<Vec<f32>> {
        let floor = pair.floor.filter(Floor::has_positions)?;
        Some([&self.values()[..], &floor.values()].concat())
    }

    /// Keeps the log odds of a link within reach of what geometry alone says.
    pub fn bound(&self, rule: &Rule, pair: &Pair, log_odds: f32) -> f32 {
        let Some(inputs) = self.inputs(pair) else {
            // Someone who walks onto the floor could be anyone who has ever left it.
            let is_mapped = pair.floor.is_some_and(|floor| floor.is_mapped());
            return match is_mapped && pair.site.variety < pair.site.noise - PLAINLY_IN_UNIFORM {
                true => log_odds.min(MOST_BY_TIME_ALONE),
                false => capped_in_uniform(log_odds, &pair.site),
            };
        };
        let geometry = rule.ask(Question::Geometry, &inputs);
        let score = pair.floor.map_or(0.0, |floor| floor.score);
        if score < PLAINLY_APART {
            log_odds.min(geometry).min(score)
        } else if pair.site.is_in_uniform() {
            log_odds.clamp(geometry, geometry + MOST_RAISED_IN_UNIFORM)
        } else if geometry > 0.0 {
            log_odds.max(geometry - MOST_LOWERED)
        } else if score < 0.0 {
            log_odds.min(geometry + MOST_RAISED)
        } else {
            log_odds
        }
    }
}

/// Where everyone wears one uniform, a link depends on timing alone. The transits were learnt from
/// such links too, so the rule would be overconfident.
pub fn capped_in_uniform(log_odds: f32, site: &Site) -> f32 {
    match site.is_in_uniform() {
        true => log_odds.min(MOST_IN_UNIFORM),
        false => log_odds,
    }
}

impl Resemblance {
    pub fn of(pair: &Pair) -> Self {
        Self {
            likeness: pair.likeness.likeness,
            best_pair: pair.likeness.best_pair,
            mean_within: pair.likeness.mean_within,
            mean_across: pair.likeness.mean_across,
            own_coherence: pair.own.coherence,
            their_coherence: pair.theirs.coherence,
            best_other: pair.company.best_other,
            usual_within: pair.site.usual_within,
            usual_across: pair.site.usual_across,
            mean_distance: pair.likeness.mean_distance - pair.site.variety,
            noise: pair.own.noise - pair.site.variety,
            standing: pair.company.standing,
            own_samples: pair.own.samples,
            own_tracks: pair.own.tracks,
            their_tracks: pair.theirs.tracks,
            repeat_gap: pair.journey.repeat_gap,
            missed: pair.journey.missed,
            same_cut: pair.journey.same_cut,
            variety: pair.site.variety - pair.site.noise,
            identities: pair.site.identities,
            tracks_an_identity: pair.site.tracks_an_identity,
            cameras: pair.site.cameras,
        }
    }
}

fn with_pair(own: &[f32], floor: Floor, pair: &Pair) -> Vec<f32> {
    [own, &floor.values(), &Resemblance::of(pair).values()].concat()
}

fn names_with_pair(own: (&str, &[&str])) -> Vec<String> {
    names(&[
        own,
        ("floor", Floor::NAMES),
        ("resemblance", Resemblance::NAMES),
    ])
}

impl FloorChoice {
    pub fn names() -> Vec<String> {
        names_with_pair(("choice", Self::NAMES))
    }

    pub fn inputs(&self, floor: Floor, pair: &Pair) -> Vec<f32> {
        with_pair(&self.values(), floor, pair)
    }
}

impl FloorNovelty {
    pub fn names() -> Vec<String> {
        names(&[("novelty", Self::NAMES)])
    }
}

impl FloorMerge {
    pub fn names() -> Vec<String> {
        names_with_pair(("merge", Self::NAMES))
    }

    /// What [`Question::FloorMerge`] is asked in place of a merge or a split, if geometry has
    /// anything to say.
    pub fn inputs(rule: &Rule, question: Question, pair: &Pair) -> Option<Vec<f32>> {
        let floor = pair.floor?;
        let own = Self {
            odds: rule.ask(question, &pair.values()),
            joined: f32::from(question == Question::Split),
        };
        Some(with_pair(&own.values(), floor, pair))
    }
}

impl FloorCut {
    pub fn names() -> Vec<String> {
        names(&[("cut", Self::NAMES), ("parting", Parting::NAMES)])
    }

    /// `theirs` is the same time in the other track, if that could still be cut there.
    pub fn inputs(
        rule: &Rule,
        parting: &Parting,
        own: &Continuation,
        theirs: Option<&Continuation>,
    ) -> Vec<f32> {
        let odds = |change: &Continuation| {
            rule.ask(Question::Cut, &change.values())
                .min(SUREST_BY_LOOK)
        };
        let cut = Self {
            odds: odds(own),
            their_odds: theirs.map_or(UNKNOWN, odds),
            overlap: own.continuity.overlap,
            their_overlap: theirs.map_or(UNKNOWN, |theirs| theirs.continuity.overlap),
            missed: own.continuity.missed,
            their_missed: theirs.map_or(UNKNOWN, |theirs| theirs.continuity.missed),
            seconds_after: own.continuity.seconds_after,
            variety: own.site.variety - own.site.noise,
        };
        [&cut.values()[..], &parting.values()].concat()
    }
}
