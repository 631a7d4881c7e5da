//! What an operator decides about matching. Everything else is learnt.

use std::time::Duration;

use super::Part;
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
    /// The parts turned off, to measure what they add.
    pub(crate) without: Vec<Part>,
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
            without: Vec::new(),
        }
    }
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
