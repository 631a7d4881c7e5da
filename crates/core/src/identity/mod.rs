//! The matcher: observations, commands and ticks in; events and state changes out.
//!
//! It reads no clock and does no I/O, so the same inputs always give the same events. Each module
//! below uses only those after it, and docs/explanation/matching.md tells how they fit together.
//!
//! | Module | Job |
//! |---|---|
//! | `matcher` | What its users see |
//! | `records`, `search`, `reports` | The gallery as a store keeps it, and as an operator asks of it |
//! | `decider`, `transcript`, `review`, `arrivals` | When each question is asked, and the accounts of that for fitting, quality and visits |
//! | `apply` | The one place that changes the gallery |
//! | `policy` | From evidence to probabilities, and from those to actions |
//! | `association` | Which track follows which, and how a zone is walked, learnt from the site alone |
//! | `mapping` | Finding and checking the floor maps between cameras |
//! | `evidence` | Named numbers about a track and a candidate |
//! | `gallery`, `settings` | What is known, and the hard limits |

mod apply;
mod arrivals;
mod association;
mod decider;
mod evidence;
mod gallery;
mod mapping;
mod matcher;
mod policy;
mod records;
mod reports;
mod review;
mod search;
mod settings;
#[cfg(test)]
mod tests;
mod transcript;

pub use apply::{DepartedTrack, Rewrite, Snapshot};
pub use arrivals::{Arrival, Assessment, Occupant};
pub use gallery::{
    BacklogId, FIRST_CROPS, Looks, PastTrack, SPACING_SECONDS, Spot, ViewName, WATCHED_SECONDS,
    is_same_place, vector,
};
pub use matcher::{Correction, EmbeddingError, Matcher, Receipt, Unmovable};
pub use policy::{FORMAT as RULE_FORMAT, Input, Layer, Network, Question, Rule, probability};
pub use records::RestoreError;
pub use records::kinds::record_kinds;
pub use reports::{LinkReport, OverlapReport};
pub use review::{CountEvidence, Review};
pub use search::{Among, Likeness, Query, Search, TRACKS_A_STEP};
pub use settings::{CameraSettings, MatcherPart, Settings, StatedLink};
pub use transcript::Asked;
