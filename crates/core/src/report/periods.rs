//! Periods by the clock on the wall.
//!
//! Every time zone's hours and days begin on a quarter of an hour of UTC, so each total lies wholly
//! within one period.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::QuestionError;
use crate::domain::{Timestamp, serialised_as_text};

pub const QUARTER: Duration = Duration::from_secs(15 * 60);
const MAX_PERIODS: usize = 10_000;
/// Beyond it, the start of the next period may be no date at all.
const LAST_YEAR: i16 = 9000;
const MINUTES_A_DAY: i64 = 24 * 60;

/// The start of the quarter of an hour that a time lies in.
pub fn quarter_of(time: Timestamp) -> Timestamp {
    let millis = time.as_millis();
    Timestamp::from_millis(millis - millis % QUARTER.as_millis() as i64)
}

/// The first start of a quarter from this time on.
pub fn quarter_from(time: Timestamp) -> Timestamp {
    quarter_of(time + (QUARTER - Duration::from_millis(1)))
}

/// The length of a period.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Every {
    /// Whole quarters of an hour that divide a day.
    Minutes(i64),
    Day,
    Week,
    Month,
}

#[derive(Debug, thiserror::Error)]
#[error("expected 15m, 30m, hours that divide a day such as 1h or 6h, 1d, 1w or 1mo")]
pub struct EveryError;

impl FromStr for Every {
    type Err = EveryError;

    fn from_str(text: &str) -> Result<Self, EveryError> {
        let seconds = match text {
            "1d" => return Ok(Self::Day),
            "1w" | "7d" => return Ok(Self::Week),
            "1mo" => return Ok(Self::Month),
            _ => text
                .parse::<SignedDuration>()
                .map_err(|_| EveryError)?
                .as_secs(),
        };
        let quarters = seconds > 0 && seconds % QUARTER.as_secs() as i64 == 0;
        match seconds / 60 {
            MINUTES_A_DAY if quarters => Ok(Self::Day),
            minutes if quarters && MINUTES_A_DAY % minutes == 0 => Ok(Self::Minutes(minutes)),
            _ => Err(EveryError),
        }
    }
}

impl fmt::Display for Every {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Minutes(minutes) if minutes % 60 == 0 => write!(f, "{}h", minutes / 60),
            Self::Minutes(minutes) => write!(f, "{minutes}m"),
            Self::Day => f.write_str("1d"),
            Self::Week => f.write_str("1w"),
            Self::Month => f.write_str("1mo"),
        }
    }
}

serialised_as_text!(Every, { "type": "string", "examples": ["15m", "1h", "1d", "1w", "1mo"] });

impl Every {
    /// The default, and those to fall back on where it gives too many periods.
    pub(super) const DEFAULTS: [Self; 3] = [Self::Minutes(60), Self::Day, Self::Month];

    /// The start and end of the period that a quarter lies in.
    fn around(self, quarter: Timestamp, zone: &TimeZone) -> (Timestamp, Timestamp) {
        let date = zone.to_datetime(quarter.to_jiff()).date();
        let (first, length) = match self {
            Self::Minutes(minutes) => return part_of_day(minutes, quarter, zone),
            Self::Day => (date, Span::new().days(1)),
            Self::Week => {
                let since_monday = Span::new().days(date.weekday().to_monday_zero_offset());
                (date.saturating_sub(since_monday), Span::new().days(7))
            }
            Self::Month => (date.first_of_month(), Span::new().months(1)),
        };
        let midnight = |date: Date| quarter_from(from_local(date.into(), zone));
        (midnight(first), midnight(first.saturating_add(length)))
    }

    /// The times at which the periods start, and the one at which the last ends. Where the question
    /// gives no bound, they take in the whole periods of the first and last quarter seen.
    pub(super) fn bounds(
        self,
        (since, until): (Option<Timestamp>, Option<Timestamp>),
        (first, last): (Timestamp, Timestamp),
        zone: &TimeZone,
    ) -> Result<Vec<Timestamp>, QuestionError> {
        let latest = last.max(until.unwrap_or(last));
        if TimeZone::UTC.to_datetime(latest.to_jiff()).year() > LAST_YEAR {
            return Err(QuestionError::TooLate);
        }
        let mut time = since.unwrap_or_else(|| self.around(first, zone).0);
        let until = until.unwrap_or_else(|| self.around(last, zone).1);
        let mut bounds = vec![time];
        while time < until {
            if bounds.len() > MAX_PERIODS {
                return Err(QuestionError::TooManyPeriods { limit: MAX_PERIODS });
            }
            time = self.around(time, zone).1.clamp(time + QUARTER, until);
            bounds.push(time);
        }
        Ok(bounds)
    }
}

/// An hour that the clock repeats is a period of its own, unless periods are longer than that.
fn part_of_day(minutes: i64, quarter: Timestamp, zone: &TimeZone) -> (Timestamp, Timestamp) {
    let part = |time: Timestamp| {
        let offset = zone.to_offset(time.to_jiff()).seconds();
        let local_minutes = (time.as_millis() / 1000 + i64::from(offset)).div_euclid(60);
        (
            local_minutes.div_euclid(minutes),
            (minutes <= 60).then_some(offset),
        )
    };
    let (own, mut start, mut end) = (part(quarter), quarter, quarter + QUARTER);
    while start > Timestamp::MIN && part(start - QUARTER) == own {
        start = start - QUARTER;
    }
    while part(end) == own {
        end = end + QUARTER;
    }
    (start, end)
}

/// A time as someone asks for it.
#[derive(Debug, Clone, Copy)]
pub enum Moment {
    Instant(Timestamp),
    /// By the clock on the wall.
    Local(DateTime),
    /// The midnight with which that day begins.
    Today,
    Yesterday,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "expected today, yesterday, a date or time such as 2024-05-06, 2024-05-06T09:00 or \
     2024-05-06T08:00:00Z, or Unix seconds"
)]
pub struct MomentError;

impl FromStr for Moment {
    type Err = MomentError;

    fn from_str(text: &str) -> Result<Self, MomentError> {
        match text.trim().to_lowercase().as_str() {
            "today" => Ok(Self::Today),
            "yesterday" => Ok(Self::Yesterday),
            _ => (text.parse().map(Self::Instant))
                .or_else(|_| text.parse().map(Self::Local))
                .map_err(|_| MomentError),
        }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instant(time) => time.fmt(f),
            Self::Local(time) => time.fmt(f),
            Self::Today => f.write_str("today"),
            Self::Yesterday => f.write_str("yesterday"),
        }
    }
}

serialised_as_text!(Moment, { "type": "string", "examples": ["today", "2024-05-06", "2024-05-06T08:00:00Z"] });

impl Moment {
    pub fn in_zone(self, zone: &TimeZone, now: Timestamp) -> Timestamp {
        let today = zone.to_datetime(now.to_jiff()).date();
        match self {
            Self::Instant(time) => time,
            Self::Local(time) => from_local(time, zone),
            Self::Today => from_local(today.into(), zone),
            Self::Yesterday => from_local(today.saturating_sub(Span::new().days(1)).into(), zone),
        }
    }
}

/// A time that the clock skips is moved on by the gap, and one that it repeats is the first.
fn from_local(time: DateTime, zone: &TimeZone) -> Timestamp {
    match zone.to_timestamp(time) {
        Ok(time) => Timestamp::from_jiff(time),
        Err(_) if time.year() < 0 => Timestamp::MIN,
        Err(_) => Timestamp::MAX,
    }
}

/// RFC 3339, with the offset of the report's time zone.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("format" = "date-time"))]
pub struct LocalTime(String);

impl LocalTime {
    pub(super) fn new(time: Timestamp, zone: &TimeZone) -> Self {
        let local = time.to_jiff().to_zoned_datetime(zone.clone());
        Self(local.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string())
    }

    /// Such as `2024-05-06 09:00`, which a spreadsheet reads as a time, and `+01:00`.
    pub fn parts(&self) -> (String, &str) {
        let part = |range| self.0.get(range).unwrap_or_default();
        (format!("{} {}", part(0..10), part(11..16)), part(19..25))
    }
}
