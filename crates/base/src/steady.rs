//! The steady timeline, which a step of the host clock does not move.
//!
//! The matcher and the store's retention run on it, so that no one expires early or late when the
//! host clock is set. It is the host clock plus a [`Skew`], which takes up each step. Times gain the
//! skew on their way in and lose it on their way out, so events follow the host clock.

use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Timestamp;

/// An instant on the steady timeline. A plain [`Timestamp`] is by the host clock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SteadyTime(pub(crate) Timestamp);

impl SteadyTime {
    pub const MIN: Self = Self(Timestamp::MIN);
    pub const MAX: Self = Self(Timestamp::MAX);

    /// A matcher works on whichever timeline it is given, and the service gives it this one.
    pub fn for_matcher(self) -> Timestamp {
        self.0
    }

    /// The reverse of [`Self::for_matcher`].
    pub fn from_matcher(time: Timestamp) -> Self {
        Self(time)
    }

    /// Seconds from `earlier` to this instant; negative if `earlier` is in fact later.
    pub fn seconds_since(self, earlier: Self) -> f64 {
        self.0.seconds_since(earlier.0)
    }
}

impl Add<Duration> for SteadyTime {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0 + span)
    }
}

impl Sub<Duration> for SteadyTime {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0 - span)
    }
}

/// How far the steady timeline is ahead of the host clock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skew {
    pub millis: i64,
}

impl Skew {
    pub const ZERO: Self = Self { millis: 0 };

    /// The skew under which `host` and `steady` are the same instant.
    pub fn between(host: Timestamp, steady: SteadyTime) -> Self {
        let millis = steady.0.as_millis() - host.as_millis();
        Self { millis }
    }

    pub fn to_steady(self, host: Timestamp) -> SteadyTime {
        SteadyTime(host.plus_millis(self.millis))
    }

    pub fn to_host(self, steady: SteadyTime) -> Timestamp {
        steady.0.plus_millis(-self.millis)
    }

    /// A time that the matcher gave, by the host clock.
    pub fn matcher_to_host(self, time: Timestamp) -> Timestamp {
        self.to_host(SteadyTime(time))
    }
}
