//! Which numbers each question is answered from.

use super::census::Census;
use super::floor::{Competition, FloorChoice, FloorCut, FloorMerge, FloorNovelty};
use super::rule::Question;
use super::weighing::{Choice, Novelty};
use crate::identity::evidence::{Continuation, Pair};

impl Question {
    /// The names of the numbers that it is answered from.
    pub fn inputs(self) -> Vec<String> {
        match self {
            Self::Link | Self::Merge | Self::Split => Pair::names(),
            Self::Choice => Choice::names(),
            Self::New => Novelty::names(),
            Self::Cut | Self::Gather => Continuation::names(),
            Self::Geometry => Competition::names(),
            Self::FloorChoice => FloorChoice::names(),
            Self::FloorNew => FloorNovelty::names(),
            Self::FloorMerge => FloorMerge::names(),
            Self::FloorCut => FloorCut::names(),
            Self::First | Self::Elsewhere => Census::names(),
        }
    }
}
