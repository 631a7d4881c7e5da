//! Instants, to the millisecond. The clock itself is read only by the outer layers.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::serialised_as_text;

/// Unix numbers from here on are milliseconds: as seconds they would lie past the year 5000.
const FIRST_MILLISECONDS: f64 = 1e11;

/// An instant between the years 1970 and 9999, to the millisecond. Arithmetic saturates there.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Timestamp(i64);

/// Why some text is not a time.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{text:?} is not a time: expected RFC 3339 with its offset, such as 2024-05-06T08:14:03Z, \
     or Unix seconds or milliseconds"
)]
pub struct TimeError {
    text: String,
}

impl Timestamp {
    /// The earliest instant: the Unix epoch.
    pub const MIN: Self = Self(0);
    /// The latest instant.
    pub const MAX: Self = Self(253_402_207_200_000);

    /// The instant this many milliseconds after the Unix epoch.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// Milliseconds since the Unix epoch.
    pub const fn as_millis(self) -> i64 {
        self.0
    }

    /// Seconds from `earlier` to this instant; negative if `earlier` is in fact later.
    pub fn seconds_since(self, earlier: Self) -> f64 {
        (self.0 - earlier.0) as f64 / 1000.0
    }

    /// The instant so many milliseconds later, or earlier if they are negative.
    #[doc(hidden)]
    pub fn plus_millis(self, millis: i64) -> Self {
        Self::from_millis(self.0.saturating_add(millis))
    }

    /// The same for seconds.
    #[doc(hidden)]
    pub fn shifted(self, seconds: f32) -> Self {
        self.plus_millis((1000.0 * seconds) as i64)
    }

    fn from_unix_number(number: f64) -> Option<Self> {
        let millis = if number < FIRST_MILLISECONDS {
            number * 1000.0
        } else {
            number
        };
        (0.0..=Self::MAX.0 as f64)
            .contains(&millis)
            .then(|| Self(millis.round() as i64))
    }

    #[doc(hidden)]
    pub fn to_jiff(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).expect("the range lies within jiff's")
    }

    #[doc(hidden)]
    pub fn from_jiff(time: jiff::Timestamp) -> Self {
        Self::from_millis(time.as_millisecond())
    }
}

fn whole_millis(span: Duration) -> i64 {
    span.as_millis().min(Timestamp::MAX.0 as u128) as i64
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self::from_millis(self.0 + whole_millis(span))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self::from_millis(self.0 - whole_millis(span))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::MIN + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

/// Reads RFC 3339, Unix seconds (with any fraction) or Unix milliseconds.
impl FromStr for Timestamp {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        match text.trim().parse::<f64>() {
            Ok(number) => Self::from_unix_number(number),
            Err(_) => (text.trim().parse().ok())
                .filter(|time| *time >= jiff::Timestamp::UNIX_EPOCH)
                .map(Self::from_jiff),
        }
        .ok_or_else(|| TimeError {
            text: text.chars().take(64).collect(),
        })
    }
}

/// Writes RFC 3339 in UTC, with milliseconds.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.to_jiff())
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

serialised_as_text!(Timestamp, { "type": "string", "format": "date-time" });

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for text in [
            "2024-05-06T08:14:03.120Z",
            "2024-05-06 10:14:03.12+02:00",
            "2024-05-06t08:14:03,120z",
            " 1714983243.12 ",
            "1714983243120",
        ] {
            let time: Timestamp = text.parse().unwrap();
            assert_eq!(time.to_string(), "2024-05-06T08:14:03.120Z", "{text}");
        }
    }

    #[test]
    fn impossible_times_are_refused() {
        for text in [
            "",
            "nan",
            "inf",
            "-1",
            "1e30",
            "2024-05-06T08:14:03",
            "1969-01-01T00:00:00Z",
        ] {
            assert!(text.parse::<Timestamp>().is_err(), "{text}");
        }
    }

    #[test]
    fn arithmetic_saturates() {
        assert_eq!(Timestamp::MAX + Duration::MAX, Timestamp::MAX);
        assert_eq!(Timestamp::MIN - Duration::MAX, Timestamp::MIN);
        assert_eq!(Timestamp::MAX.to_string().parse(), Ok(Timestamp::MAX));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn written_times_read_back(millis in 0..=Timestamp::MAX.0) {
            let time = Timestamp::from_millis(millis);
            prop_assert_eq!(time.to_string().parse(), Ok(time));
        }

        #[test]
        fn whatever_is_read_can_be_written(text in "[-+0-9eE.:TZ ]{0,30}") {
            if let Ok(time) = text.parse::<Timestamp>() {
                prop_assert_eq!(time.to_string().parse(), Ok(time));
            }
        }
    }
}
