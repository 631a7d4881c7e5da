//! What a producer may say of when a crop's person came and went.

use crate::domain::Timestamp;

/// An end further from its crop is a slip, such as 0 for "not known".
const FURTHEST_HOURS: f64 = 24.0;

/// Why a `first_seen` or a `last_seen` cannot be right.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SpanError {
    #[error("first_seen and last_seen need the crop's own time: give `time` too")]
    NoTime,
    #[error("first_seen and last_seen go with a picture: send them with the track's last crop")]
    NoPicture,
    #[error("first_seen ({first_seen}) is after the crop's time ({time}): it must be no later")]
    StartsLate {
        first_seen: Timestamp,
        time: Timestamp,
    },
    #[error("last_seen ({last_seen}) is before the crop's time ({time}): it must be no earlier")]
    EndsEarly {
        last_seen: Timestamp,
        time: Timestamp,
    },
    #[error(
        "{name} ({seen}) is past the limit of {FURTHEST_HOURS} hours from the crop's time \
         ({time}): leave it out if it is not known"
    )]
    TooFar {
        name: &'static str,
        seen: Timestamp,
        time: Timestamp,
    },
}

/// Checks that a span, if there is one, holds its crop's time.
pub fn check(
    first_seen: Option<Timestamp>,
    time: Option<Timestamp>,
    last_seen: Option<Timestamp>,
) -> Result<(), SpanError> {
    if first_seen.is_none() && last_seen.is_none() {
        return Ok(());
    }
    let time = time.ok_or(SpanError::NoTime)?;
    let (first_seen, last_seen) = (first_seen.unwrap_or(time), last_seen.unwrap_or(time));
    if first_seen > time {
        return Err(SpanError::StartsLate { first_seen, time });
    }
    if last_seen < time {
        return Err(SpanError::EndsEarly { last_seen, time });
    }
    for (name, seen) in [("first_seen", first_seen), ("last_seen", last_seen)] {
        if seen.seconds_since(time).abs() > FURTHEST_HOURS * 3600.0 {
            return Err(SpanError::TooFar { name, seen, time });
        }
    }
    Ok(())
}
