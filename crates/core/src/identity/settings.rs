//! What an operator decides about matching. Everything else is learnt.

use std::time::Duration;

use crate::domain::{CameraId, Probability};

/// How a [`Matcher`](super::Matcher) is to behave. Start from the default and change fields.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// An identity expires this long after it was last seen.
    pub retention: Duration,
    /// An identity expires this long after it was created, however often it is seen.
    pub max_age: Duration,
    /// Past this many identities, the one unseen longest expires.
    pub max_identities: usize,
    /// A track ends after this long with no crop.
    pub track_gap: Duration,
    /// A link needs this probability. Higher gives fewer wrong links and more missed ones.
    pub min_probability: Probability,
    /// The cameras. One that is not listed has no zone and is never reported silent.
    pub cameras: Vec<CameraSettings>,
    /// Hard limits on transits.
    pub links: Vec<StatedLink>,
    /// Whether a store will take the tracks that leave the gallery.
    #[doc(hidden)]
    pub keeps_history: bool,
    /// The parts turned off, to measure what they add.
    #[doc(hidden)]
    pub without: Vec<MatcherPart>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            retention: Duration::from_secs(30 * 60),
            max_age: Duration::from_secs(12 * 3600),
            max_identities: 100_000,
            track_gap: Duration::from_secs(30),
            min_probability: Probability::rounded(0.5),
            cameras: Vec::new(),
            links: Vec::new(),
            keeps_history: false,
            without: Vec::new(),
        }
    }
}

impl Settings {
    #[doc(hidden)]
    pub fn uses(&self, part: MatcherPart) -> bool {
        !self.without.contains(&part)
    }
}

/// The parts of the matcher that can be turned off, to measure what each adds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "daemon", derive(clap::ValueEnum))]
pub enum MatcherPart {
    /// Subtracting each camera's mean from its embeddings, and the whitening that follows it
    Centring,
    /// Shrinking each camera's strongest axes
    Whitening,
    /// Learning how alike strangers, and one person's tracks, usually are
    Scales,
    /// Learning the camera graph
    Transits,
    /// Asking how much a track resembles everyone else
    Commonness,
    /// Asking how many tracks an identity has
    Size,
    /// Letting a track take the place of one seen beside it
    Joint,
    /// Merging identities of several tracks
    Merges,
    /// Splitting an identity that holds two people
    Splits,
    /// Every change to a first decision that no hard limit forces
    Revisions,
    /// Cutting a track that switches person
    Cuts,
    /// Using where a crop stood in its frame
    Positions,
    /// Learning which cameras overlap, and their floor maps
    Overlaps,
}

/// One camera's settings.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CameraSettings {
    /// The camera.
    pub id: CameraId,
    /// Only cameras of one zone match each other. Those with none form a zone of their own.
    pub zone: Option<String>,
    /// Report the camera silent after this long with no crop.
    pub silent_after: Option<Duration>,
}

impl CameraSettings {
    /// A camera with no zone, that is never reported silent.
    pub fn new(id: CameraId) -> Self {
        Self {
            id,
            zone: None,
            silent_after: None,
        }
    }
}

/// Hard limits on the time from a track's last crop on one camera to a later track's first crop on
/// another.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct StatedLink {
    /// The camera left.
    pub from: CameraId,
    /// The camera reached.
    pub to: CameraId,
    /// No one arrives sooner, by any route.
    pub min: Option<Duration>,
    /// No one arrives later without being seen on the way.
    pub max: Option<Duration>,
}

impl StatedLink {
    /// A link with no limits yet.
    pub fn new(from: CameraId, to: CameraId) -> Self {
        Self {
            from,
            to,
            min: None,
            max: None,
        }
    }
}
