//! Single values, as people type them: durations, sizes, names and switches.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_yaml::Value;

use super::Problem;

/// Reads text, or a whole number as its digits, since `id: 101` means the text "101".
pub fn name<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(input: D) -> Result<T, D::Error> {
    let text = match Value::deserialize(input)? {
        Value::String(text) => text,
        Value::Number(number) if !number.is_f64() => number.to_string(),
        Value::Null => return Err(D::Error::custom("has no value: give one")),
        _ => {
            return Err(D::Error::custom(
                "expected text: put the value in double quotes",
            ));
        }
    };
    text.parse().map_err(D::Error::custom)
}

/// [`name`], for a key that may be left blank.
pub fn optional_name<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    (Option::<Value>::deserialize(input)?.map(name).transpose()).map_err(D::Error::custom)
}

/// A list of [`name`]s.
pub fn names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let listed = Option::<Vec<Value>>::deserialize(input)?.unwrap_or_default();
    let names: Result<_, _> = listed.into_iter().map(name).collect();
    names.map_err(D::Error::custom)
}

/// Reads `true` and `false`, and the spellings that YAML 1.1 had for them.
pub fn switch<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    let value = Value::deserialize(input)?;
    match value.as_str().map(str::to_lowercase).as_deref() {
        Some("true" | "yes" | "on") => Some(true),
        Some("false" | "no" | "off") => Some(false),
        _ => value.as_bool(),
    }
    .ok_or_else(|| D::Error::custom("expected true or false"))
}

pub fn address<'de, D: Deserializer<'de>>(input: D) -> Result<SocketAddr, D::Error> {
    let text: String = name(input)?;
    (text.replacen("localhost:", "127.0.0.1:", 1).parse()).map_err(|_| {
        D::Error::custom(format!(
            "{text:?} is not an IP address and port, such as 127.0.0.1:8470"
        ))
    })
}

/// Gives a type that implements `FromStr` its form in the file and in the schema.
macro_rules! written_as_text {
    ($name:ty, $description:literal) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $crate::config::values::name(input)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "description": $description })
            }
        }
    };
}
pub(super) use written_as_text;

/// Why some text is not a value of its kind.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct ValueError {
    text: String,
    expected: &'static str,
}

impl ValueError {
    pub(super) fn new(text: &str, expected: &'static str) -> Self {
        Self {
            text: text.chars().take(64).collect(),
            expected,
        }
    }
}

const LONGEST: SignedDuration = SignedDuration::from_hours(100 * 366 * 24);

/// Many programs read a capital M as months, so it must not be taken for minutes. In ISO 8601 its
/// place says which it is.
fn refuse_ambiguous_unit(text: &str) -> Result<(), ValueError> {
    let mut units = text.split(|letter: char| !letter.is_alphabetic());
    if !text.contains(['P', 'p']) && units.any(|unit| unit == "M") {
        let expected = "clear, since M may mean months or minutes: write days, such as 180d, or \
                        minutes, such as 30m";
        return Err(ValueError::new(text, expected));
    }
    Ok(())
}

fn signed_duration(text: &str) -> Option<SignedDuration> {
    if text.trim() == "0" {
        return Some(SignedDuration::ZERO);
    }
    let span: Span = text.trim().to_lowercase().parse().ok()?;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    (length.unsigned_abs() <= LONGEST.unsigned_abs()).then_some(length)
}

/// A length of time of up to a century, such as `90s`, `1h30m` or `7d`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Period(pub Duration);

impl Period {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub(super) fn require_positive(self, key: &str) -> Result<(), Problem> {
        if self.0 < Duration::from_millis(1) {
            return Err(Problem::new(key, "must be longer than zero, such as 30s"));
        }
        Ok(())
    }
}

impl FromStr for Period {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        refuse_ambiguous_unit(text)?;
        (signed_duration(text)
            .and_then(|length| length.try_into().ok())
            .map(Self))
        .ok_or_else(|| ValueError::new(text, "a duration with its unit, such as 30s, 10m or 7d"))
    }
}

impl Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:#}",
            SignedDuration::try_from(self.0).unwrap_or(LONGEST)
        )
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

written_as_text!(
    Period,
    "A duration with its unit, such as 30s, 1h30m or 7d."
);

/// A shift in time in either direction, such as `-20s`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Offset {
    pub millis: i64,
}

impl FromStr for Offset {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        refuse_ambiguous_unit(text)?;
        signed_duration(text)
            .map(|length| Self {
                millis: length.as_millis() as i64,
            })
            .ok_or_else(|| ValueError::new(text, "an offset with its unit, such as 20s or -1.5s"))
    }
}

written_as_text!(
    Offset,
    "A signed duration with its unit, such as 20s or -1.5s."
);

/// A number of bytes, such as `500MB` or `2GiB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Size {
    pub(super) fn require_at_least(self, least: u64, key: &str) -> Result<(), Problem> {
        if self.0 < least {
            let least = ByteSize(least).display().si();
            let message = format!(
                "{} bytes is too little: give {least} or more, with the unit",
                self.0
            );
            return Err(Problem::new(key, message));
        }
        Ok(())
    }
}

impl FromStr for Size {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        (text.trim().parse::<ByteSize>().map(|size| Self(size.0)))
            .map_err(|_| ValueError::new(text, "a size, such as 500MB or 10GB"))
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        name(input)
    }
}

impl JsonSchema for Size {
    fn schema_name() -> Cow<'static, str> {
        "Size".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "integer"], "description": "Bytes, such as 500MB." })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn durations_are_read_as_people_write_them() {
        for text in [
            "90m",
            "1h30m",
            "1h 30m",
            "1.5h",
            "90 minutes",
            "90 Min",
            "5400s",
            "PT90M",
        ] {
            assert_eq!(text.parse(), Ok(Period::seconds(5400)), "{text}");
        }
        assert_eq!("7d".parse(), Ok(Period::seconds(7 * 86_400)));
        for text in ["30", "", "-5s", "1 month", "99999d", "soon"] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
        assert_eq!("-1.5s".parse(), Ok(Offset { millis: -1500 }));
        assert_eq!("+20s".parse(), Ok(Offset { millis: 20_000 }));
    }

    #[test]
    fn months_are_never_read_as_minutes() {
        for text in ["6M", "6 M", "1.5M", "6M 2s"] {
            let refusals = [
                text.parse::<Period>().unwrap_err(),
                text.parse::<Offset>().unwrap_err(),
            ];
            for refusal in refusals {
                assert!(refusal.to_string().contains("months or minutes"), "{text}");
            }
        }
        for text in ["6mo", "6 months", "P6M", "1y", "1Y6M"] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn written_durations_read_back(millis in 0..10_000_000_000u64) {
            let period = Period(Duration::from_millis(millis));
            prop_assert_eq!(period.to_string().parse(), Ok(period));
        }
    }
}
