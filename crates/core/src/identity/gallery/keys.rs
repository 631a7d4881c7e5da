//! What cameras, tracks, identities and backlogs are known by.

use crate::domain::{Flag, Quality};

/// A camera's number, in order of first mention, so nothing depends on how ids are spelt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CameraIndex(pub u32);

/// A camera in colour, or the same camera without it: the two look nothing alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct View {
    pub camera: CameraIndex,
    pub colourless: bool,
}

impl View {
    pub fn new(camera: CameraIndex, quality: Quality) -> Self {
        let colourless = quality.has(Flag::Colourless);
        Self { camera, colourless }
    }
}

slotmap::new_key_type! {
    /// Where a track is held. Slots differ after a restart, so nothing is ever ordered by them.
    pub struct TrackSlot;
    /// The same for an identity.
    pub struct IdentitySlot;
}

/// Tells one backlog from the others that are read at the same time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BacklogId(pub u64);

/// The clock that a deadline uses. With no backlog, all of them show the present.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timeline {
    /// The clock of the source that is furthest behind. It is used for tracks that any source might
    /// continue. A track's source is not stored, so after a restart all tracks use this.
    #[default]
    Slowest,
    Present,
    /// One of a backlog's watermarks. It has several only if its crops are far out of order.
    Backlog(BacklogId, usize),
}

impl Timeline {
    pub fn backlog(self) -> Option<BacklogId> {
        match self {
            Self::Backlog(id, _) => Some(id),
            Self::Slowest | Self::Present => None,
        }
    }
}
