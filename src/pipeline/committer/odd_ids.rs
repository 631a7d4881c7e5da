//! Counts and reports trackers' ids that reidd ignores.

use crate::domain::{CameraId, TrackId};
use crate::pipeline::board::Board;
use crate::pipeline::{CropCounts, Outcome};

/// Why a crop did not join the track that it named.
pub enum OddId {
    /// The id only stands for "no track".
    Placeholder(TrackId),
    /// That track already shows someone else at the same instant.
    Shared(TrackId),
}

impl OddId {
    /// What was odd about the id that an item was sent with, if the item took effect.
    pub fn find(sent: Option<TrackId>, outcome: &Outcome) -> Option<Self> {
        let (sent, accepted) = (sent?, outcome.as_ref().ok()?);
        match &accepted.track {
            _ if accepted.repeat => None,
            _ if sent.is_placeholder() => Some(Self::Placeholder(sent)),
            Some((joined, _)) if *joined != sent => Some(Self::Shared(sent)),
            _ => None,
        }
    }

    pub fn count(&self, tally: &mut CropCounts) {
        match self {
            Self::Placeholder(_) => tally.placeholder_ids += 1,
            Self::Shared(_) => tally.shared_ids += 1,
        }
    }

    pub fn warn(&self, camera: &CameraId, board: &Board) {
        let message = match self {
            Self::Placeholder(id) => format!(
                "a track id is a placeholder: {:?} is taken to mean no track; leave it out, or \
                 send only boxes that the tracker has confirmed",
                id.as_str()
            ),
            Self::Shared(id) => format!(
                "several people share a track id: {:?} shows more than one at the same instant, \
                 so the others are taken to have no track; give each person an id of their own",
                id.as_str()
            ),
        };
        board.notice(&format!("camera {camera}"), message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::TrackKey;
    use crate::pipeline::{Accepted, Rejection};

    /// The counts of placeholder and shared ids after one item. An empty id is none.
    fn counted(sent: &str, outcome: Outcome) -> [u64; 2] {
        let mut tally = CropCounts::default();
        if let Some(odd_id) = OddId::find(sent.parse().ok(), &outcome) {
            odd_id.count(&mut tally);
        }
        [tally.placeholder_ids, tally.shared_ids]
    }

    fn joined(track: &str, repeat: bool) -> Outcome {
        let track = track.parse().ok().map(|id| (id, TrackKey::new(3)));
        Ok(Accepted {
            track,
            identity: None,
            repeat,
        })
    }

    #[test]
    fn an_id_is_shared_only_if_a_new_crop_that_named_a_track_joined_another() {
        assert_eq!(counted("7", joined("auto-3", false)), [0, 1]);
        assert_eq!(counted("-1", joined("auto-3", false)), [1, 0]);
        for (sent, outcome) in [
            ("7", joined("7", false)),
            ("", joined("auto-3", false)),
            ("7", joined("", false)),
            ("7", joined("auto-3", true)),
            ("-1", Err(Rejection::Busy)),
        ] {
            assert_eq!(counted(sent, outcome), [0, 0], "{sent}");
        }
    }
}
