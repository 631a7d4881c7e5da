//! What a daemon knows of its own learning. The store holds [`State`] as JSON under its own version,
//! so a key may be added, with a default, but never changed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::domain::{Timestamp, TrackKey};
use crate::model::Addition;

/// The first attempt comes after this many tracks. The wait then grows to a third of all so far.
const FEWEST_NEW_TRACKS: u64 = 300;
const MOST_NEW_TRACKS: u64 = 1500;

/// A model that the daemon fitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Learnt {
    /// The checksum that it has when saved as a file.
    pub checksum: String,
    /// When it was first taken.
    pub time: Timestamp,
    /// How many identities it was fitted to.
    pub people: usize,
    /// The latest track that it was fitted to.
    pub fitted_through: TrackKey,
}

/// One try at a better model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempted {
    /// When it ended.
    pub time: Timestamp,
    /// Whether its model was taken.
    pub taken: bool,
    /// Why, or why not.
    pub reason: String,
    /// How its model did, if one was fitted.
    pub verdict: Option<Verdict>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub pinned: bool,
    /// `None` is the configured model, for either.
    pub current: Option<Learnt>,
    pub previous: Option<Learnt>,
    pub last_attempt: Option<Attempted>,
    /// The tracks kept since learning began, and how many of them came before the last attempt.
    pub tracks: u64,
    pub tracks_tried: u64,
}

impl State {
    /// How many more tracks the next attempt waits for.
    pub fn tracks_to_go(&self) -> u64 {
        let wait = (self.tracks_tried / 3).clamp(FEWEST_NEW_TRACKS, MOST_NEW_TRACKS);
        (self.tracks_tried + wait).saturating_sub(self.tracks)
    }
}

/// The weights of [`State::current`] and [`State::previous`].
#[derive(Debug, Clone, Default)]
pub struct Models {
    pub current: Option<Addition>,
    pub previous: Option<Addition>,
}
