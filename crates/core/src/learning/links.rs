//! How likely each track is to belong in its identity. Learning trusts only the likely ones.
//!
//! A match gives that probability, and the track's review, a move or a merge changes it. The daemon
//! applies these changes to the store, and `reidd adapt` to a table in memory.

use serde::{Deserialize, Serialize};

use crate::domain::{EventKind, Occurrence, TrackKey};
use crate::identity::Review;

/// What has become known of one track's link to its identity.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Link {
    /// It was decided, with this probability.
    Decided(f32),
    /// Its identity was merged into another, so it is now no likelier than that merge.
    Merged(f32),
}

impl Link {
    /// A track that is alone in its identity has no link.
    pub fn of_review(review: &Review) -> Option<(TrackKey, Self)> {
        Some((review.key, Self::Decided(review.link?)))
    }

    /// A track that begins an identity has no link either.
    pub fn of_event(event: &Occurrence) -> Vec<(TrackKey, Self)> {
        match &event.kind {
            EventKind::Matched(decision) | EventKind::Reassigned(decision)
                if !event.is_restatement() =>
            {
                let link = Self::Decided(decision.probability.get() as f32);
                vec![(decision.track_key, link)]
            }
            EventKind::Merged(merge) => {
                let link = Self::Merged(merge.probability.get() as f32);
                merge.tracks.iter().map(|&track| (track, link)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The track's probability from now on.
    pub fn applied_to(self, earlier: Option<f32>) -> f32 {
        match (self, earlier) {
            (Self::Merged(merge), Some(earlier)) => merge.min(earlier),
            (Self::Merged(probability) | Self::Decided(probability), _) => probability,
        }
    }
}
