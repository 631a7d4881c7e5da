//! Ids of cameras, tracks, identities, events and stores. Each is written as a JSON string.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use super::serialised_as_text;

const MAX_TEXT_BYTES: usize = 128;

/// Why some text is not an id.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum IdError {
    /// There was no text.
    #[error("a {kind} cannot be empty")]
    Empty {
        /// The kind of id.
        kind: &'static str,
    },
    /// The text is past the limit.
    #[error("a {kind} of {bytes} bytes is past the limit of {MAX_TEXT_BYTES} bytes")]
    TooLong {
        /// The kind of id.
        kind: &'static str,
        /// The length given.
        bytes: usize,
    },
    /// The text is not of the id's form.
    #[error("{text:?} is not a valid {kind}: expected {expected}")]
    Malformed {
        /// The kind of id.
        kind: &'static str,
        /// The text given.
        text: String,
        /// The form such an id has.
        expected: &'static str,
    },
}

fn parse_id<T>(
    text: &str,
    kind: &'static str,
    expected: &'static str,
    read: impl FnOnce(&str) -> Option<T>,
) -> Result<T, IdError> {
    match text.len() {
        0 => Err(IdError::Empty { kind }),
        bytes if bytes > MAX_TEXT_BYTES => Err(IdError::TooLong { kind, bytes }),
        _ => read(text).ok_or_else(|| IdError::Malformed {
            kind,
            text: text.to_owned(),
            expected,
        }),
    }
}

/// Text as it was written. Two spellings that differ only by Unicode normalisation are equal, since
/// no one can see the difference, and file systems turn one into the other.
#[derive(Clone)]
struct Name(Arc<str>);

impl Name {
    fn composed(&self) -> Cow<'_, str> {
        match self.0.is_ascii() {
            true => Cow::Borrowed(&self.0),
            false => self.0.nfc().collect(),
        }
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.composed().cmp(&other.composed())
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.composed() == other.composed()
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.composed().hash(state);
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident, $kind:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(Name);

        impl $name {
            /// The id as its owner wrote it.
            pub fn as_str(&self) -> &str {
                &self.0.0
            }
        }

        impl FromStr for $name {
            type Err = IdError;

            fn from_str(text: &str) -> Result<Self, IdError> {
                parse_id(text, $kind, "printable text", |text| {
                    (!text.chars().any(char::is_control)).then(|| Self(Name(text.into())))
                })
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        serialised_as_text!($name, { "type": "string", "minLength": 1, "maxLength": MAX_TEXT_BYTES });
    };
}

text_id!(
    /// A camera's name: any printable text of up to 128 bytes.
    CameraId,
    "camera id"
);
text_id!(
    /// A producer's name for a track: any printable text of up to 128 bytes. Producers reuse
    /// these; a [`TrackKey`] is never reused.
    TrackId,
    "track id"
);

/// What trackers write, beside -1, for a box that they have not given to a track. The last is -1
/// read without its sign.
const PLACEHOLDERS: [&str; 5] = ["none", "null", "nan", "n/a", "18446744073709551615"];

impl TrackId {
    /// Whether this only stands for "no track".
    #[doc(hidden)]
    pub fn is_placeholder(&self) -> bool {
        let text = self.as_str().trim();
        text.parse() == Ok(-1.0_f64)
            || PLACEHOLDERS
                .iter()
                .any(|placeholder| placeholder.eq_ignore_ascii_case(text))
    }
}

macro_rules! counted_id {
    ($(#[$doc:meta])* $name:ident, $kind:literal, $format:literal, $pattern:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u64);

        impl $name {
            /// The id with this number.
            pub const fn new(number: u64) -> Self {
                Self(number)
            }

            /// The id's number.
            pub const fn get(self) -> u64 {
                self.0
            }
        }

        impl FromStr for $name {
            type Err = IdError;

            fn from_str(text: &str) -> Result<Self, IdError> {
                parse_id(text, $kind, "a decimal number", |text| text.parse().ok().map(Self))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, $format, self.0)
            }
        }

        serialised_as_text!($name, { "type": "string", "pattern": $pattern });
    };
}

counted_id!(
    /// Names one track for good. Keys count up from 1 within a store.
    TrackKey,
    "track key",
    "{}",
    "^[0-9]+$"
);
counted_id!(
    /// An event's place in its store: from 1, with no gap. Written as 20 digits, so that ids sort
    /// as text. Id 0 stands before the first event.
    EventId,
    "event id",
    "{:020}",
    "^[0-9]{20}$"
);

/// Crockford's base 32, which leaves out the letters that are mistaken for digits.
const BASE32: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const IDENTITY_DIGITS: usize = 12;

/// The tracks believed to be one person: 60 random bits, written as 12 letters and digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IdentityId(u64);

impl IdentityId {
    #[doc(hidden)]
    pub const BITS: u32 = 5 * IDENTITY_DIGITS as u32;

    /// The id made of the low 60 of these bits.
    #[doc(hidden)]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits & ((1 << Self::BITS) - 1))
    }

    #[doc(hidden)]
    pub const fn to_bits(self) -> u64 {
        self.0
    }
}

impl FromStr for IdentityId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        let expected = "12 letters and digits, as in an event's subject";
        parse_id(text, "identity", expected, |text| {
            let bits = text.bytes().try_fold(0, |bits: u64, digit| {
                let value = BASE32.iter().position(|d| d.eq_ignore_ascii_case(&digit))?;
                Some(bits << 5 | value as u64)
            })?;
            (text.len() == IDENTITY_DIGITS).then_some(Self(bits))
        })
    }
}

impl fmt::Display for IdentityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digit = |place: usize| BASE32[(self.0 >> (5 * place)) as usize & 31] as char;
        f.pad(&(0..IDENTITY_DIGITS).rev().map(digit).collect::<String>())
    }
}

impl fmt::Debug for IdentityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

serialised_as_text!(IdentityId, { "type": "string", "pattern": "^[0-9a-z]{12}$" });

/// Tells one store's events from another's: 32 random bits, written as 8 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StoreId(pub u32);

impl FromStr for StoreId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        parse_id(text, "store id", "8 hex digits", |text| {
            u32::from_str_radix(text, 16).ok().map(Self)
        })
    }
}

impl fmt::Display for StoreId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

serialised_as_text!(StoreId, { "type": "string", "pattern": "^[0-9a-f]{8}$" });

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_ids_take_any_printable_text_up_to_the_limit() {
        for text in ["<b>gate</b>", "Tür 1", "../x", &"x".repeat(128)] {
            assert_eq!(text.parse::<CameraId>().unwrap().as_str(), text);
        }
        let refusal = |text: &str| text.parse::<TrackId>().unwrap_err().to_string();
        assert!(refusal("").contains("empty"));
        assert!(refusal("a\nb").contains("printable"));
        assert!(refusal(&"é".repeat(65)).contains("limit of 128 bytes"));
    }

    #[test]
    fn identities_read_back_in_either_letter_case() {
        let id: IdentityId = "k7q2m9xw4c1d".parse().unwrap();
        assert_eq!(id.to_string(), "k7q2m9xw4c1d");
        assert_eq!("K7Q2M9XW4C1D".parse(), Ok(id));
        assert_eq!(IdentityId::from_bits(u64::MAX).to_string(), "z".repeat(12));
        for text in ["k7q2m9xw4c1", "k7q2m9xw4c1dd", "k7q2m9xw4c1u"] {
            assert!(text.parse::<IdentityId>().is_err(), "{text}");
        }
    }

    #[test]
    fn event_ids_are_padded_and_read_either_way() {
        assert_eq!(EventId::new(42).to_string(), "00000000000000000042");
        assert_eq!("42".parse(), Ok(EventId::new(42)));
    }
}
