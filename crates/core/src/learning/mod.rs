//! Learning a site model with no labels. docs/how-to/learning.md tells the method, and why it is safe.
//!
//! An [`Accumulator`] averages each track's crops into a small [`TrackMeans`]. An [`attempt`] fits an
//! [`Addition`] to the earlier tracks, and judges it on the later ones. A [`Preparation`] then
//! holds what the matcher needs to take it. The daemon and `reidd adapt` share all of this.

mod accumulator;
mod fit;
mod judge;
mod kept;
mod links;
mod preparation;
mod state;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

pub use accumulator::{Accumulator, CropFeatures};
pub use judge::Verdict;
pub use kept::{KeptTrack, TrackMeans};
pub use links::Link;
pub use preparation::Preparation;
pub use state::{Attempted, Learnt, Models, State};

use crate::domain::TrackKey;
use crate::identity::Settings;
use crate::metric::FitError;
use crate::model::{Addition, ModelError};

/// An attempt looks at the latest tracks, up to this many.
pub const MAX_TRACKS: usize = 6000;
/// With fewer identities across cameras than this, there is nothing to gain.
pub const FEWEST_PEOPLE: usize = 30;
/// This share of the tracks is held out to judge by.
const HELD_OUT: f32 = 0.2;

#[derive(Debug, thiserror::Error)]
pub enum LearnError {
    #[error(
        "there is too little to learn from: of {tracks} tracks on {cameras} cameras, {people} \
         people were followed from one camera to another, and at least {FEWEST_PEOPLE} are needed"
    )]
    TooLittle {
        tracks: usize,
        cameras: usize,
        people: usize,
    },
    #[error("no model could be fitted: {0}")]
    Fit(FitError),
    #[error("the fitted model is unsound: {0}")]
    Model(ModelError),
}

/// A new addition, and how it did.
pub struct Candidate {
    pub addition: Addition,
    /// The latest track that it was fitted to.
    pub fitted_through: TrackKey,
    pub verdict: Verdict,
}

/// Takes ended tracks, the oldest first. `present` is the addition to beat, with the latest track
/// that it was fitted to. `name` says where the tracks are from.
pub fn attempt(
    tracks: &[KeptTrack],
    present: Option<(&Addition, TrackKey)>,
    settings: &Settings,
    name: &str,
) -> Result<Candidate, LearnError> {
    let seen = present.map_or(0, |(_, through)| {
        tracks.partition_point(|track| track.key <= through)
    });
    let wanted = (HELD_OUT * tracks.len() as f32) as usize;
    let (earlier, held_out) = tracks.split_at(seen.max(tracks.len() - wanted));
    // An identity in both the training set and the held-out set would inflate the score.
    let later = HashSet::<_>::from_iter(held_out.iter().map(|track| track.identity));
    let training_set = fit::training_set(
        earlier
            .iter()
            .filter(|track| !later.contains(&track.identity)),
    );
    let people = HashSet::<_>::from_iter(training_set.iter().map(|track| track.identity)).len();
    if people < FEWEST_PEOPLE {
        return Err(LearnError::TooLittle {
            tracks: tracks.len(),
            cameras: HashSet::<_>::from_iter(tracks.iter().map(|track| &track.camera)).len(),
            people,
        });
    }
    let addition = fit::fit(&training_set, held_out, name)?;
    let present = present.map(|(addition, _)| addition);
    Ok(Candidate {
        verdict: judge::judge(earlier, held_out, settings, present, &addition),
        fitted_through: earlier[earlier.len() - 1].key,
        addition,
    })
}
