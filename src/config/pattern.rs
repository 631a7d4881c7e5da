//! Path patterns: which files of a folder are crops, and what their names say.
//!
//! A pattern compiles to one anchored regular expression, so matching is linear in the path. It
//! is matched against the path relative to the folder, and ignores letter case.

use std::str::FromStr;

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use regex::{Regex, RegexBuilder};

use super::values::written_as_text;
use crate::domain::{BoundingBox, BoxError, CameraId, IdError, TimeError, Timestamp, TrackId};

const MAX_BYTES: usize = 1024;
/// Four numbers, with commas or underscores between.
const POSITION: &str = r"-?[0-9]+(?:\.[0-9]+)?(?:[,_]-?[0-9]+(?:\.[0-9]+)?){3}";

/// Why some text is not a pattern.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    #[error("a pattern must have 1 to {MAX_BYTES} bytes")]
    Length,
    #[error(
        "a pattern is relative to the folder: it cannot start with / or hold . or .. as a folder"
    )]
    NotRelative,
    #[error("a brace has no partner: write parts as {{track}}")]
    Unbalanced,
    #[error(
        "unknown part {{{part}}}: expected {{camera}}, {{track}}, {{frame}}, {{position}}, {{time}}, {{time:FORMAT}} or *"
    )]
    UnknownPart { part: String },
    #[error("{{{part}}} is given twice: replace one with *")]
    Repeated { part: &'static str },
    #[error(
        "%{code} is not a time code: expected one of %Y %y %m %b %d %j %H %M %S %f %3f %6f %z %F %T"
    )]
    UnknownCode { code: String },
    #[error(
        "the time format {format:?} does not give a date and a time to the second: add what is missing"
    )]
    PartialTime { format: String },
}

/// Why a path that fits a pattern cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error(transparent)]
    Track(#[from] IdError),
    #[error(transparent)]
    Time(#[from] TimeError),
    #[error(transparent)]
    Position(#[from] BoxError),
    #[error("{text:?} is not a time of the format {format:?}")]
    Date { text: String, format: String },
}

/// What a path says of its crop or video.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Named {
    pub camera: Option<CameraId>,
    pub track: Option<TrackId>,
    pub time: Option<Timestamp>,
    pub position: Option<BoundingBox>,
    /// Orders crops that have the same time. It is 0 where the pattern has no `{frame}`.
    pub frame: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Field {
    Camera,
    Track,
    Frame,
    Position,
    UnixTime,
    /// One piece of a formatted time, which may be spread over several folders.
    DatePiece,
}

/// A compiled pattern, such as `{track}/{time}.jpg`.
#[derive(Debug, Clone)]
pub struct Pattern {
    text: String,
    regex: Regex,
    /// What each capture group holds.
    parts: Vec<Field>,
    /// The formats of the date's pieces, joined by [`PIECE_SEPARATOR`].
    format: String,
    /// How many of the leading folders have names that do not change with the track or time.
    lasting_folders: usize,
}

const PIECE_SEPARATOR: &str = "|";

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl FromStr for Pattern {
    type Err = PatternError;

    fn from_str(text: &str) -> Result<Self, PatternError> {
        if !(1..=MAX_BYTES).contains(&text.len()) {
            return Err(PatternError::Length);
        }
        if text.split('/').any(|name| matches!(name, "" | "." | "..")) {
            return Err(PatternError::NotRelative);
        }
        let (mut expression, mut parts, mut formats) = (String::from("^"), Vec::new(), Vec::new());
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            if let Some(after) = rest.strip_prefix("**/") {
                expression += "(?:[^/]+/)*";
                rest = after;
                continue;
            }
            rest = &rest[next.len_utf8()..];
            match next {
                '*' => expression += "[^/]*?",
                '}' => return Err(PatternError::Unbalanced),
                '{' => {
                    let (inside, after) = rest.split_once('}').ok_or(PatternError::Unbalanced)?;
                    rest = after;
                    let (part, group) = match (inside, inside.strip_prefix("time:")) {
                        ("camera", _) => (Field::Camera, "[^/]+?".to_owned()),
                        ("track", _) => (Field::Track, "[^/]+?".to_owned()),
                        ("frame", _) => (Field::Frame, "[0-9]+".to_owned()),
                        ("position", _) => (Field::Position, POSITION.to_owned()),
                        ("time", _) => (Field::UnixTime, r"[0-9]+(?:\.[0-9]+)?".to_owned()),
                        (_, Some(format)) => {
                            formats.push(format);
                            (Field::DatePiece, date_expression(format)?)
                        }
                        _ => {
                            return Err(PatternError::UnknownPart {
                                part: inside.to_owned(),
                            });
                        }
                    };
                    parts.push(part);
                    expression += &format!("({group})");
                }
                _ => expression += &regex::escape(&next.to_string()),
            }
        }
        let count = |part| parts.iter().filter(|other| **other == part).count();
        let times = count(Field::UnixTime) + count(Field::DatePiece).min(1);
        for (part, count) in [
            ("camera", count(Field::Camera)),
            ("track", count(Field::Track)),
            ("frame", count(Field::Frame)),
            ("position", count(Field::Position)),
            ("time", times),
        ] {
            if count > 1 {
                return Err(PatternError::Repeated { part });
            }
        }
        let format = formats.join(PIECE_SEPARATOR);
        if !formats.is_empty() && !gives_whole_time(&format) {
            return Err(PatternError::PartialTime {
                format: formats.join(" "),
            });
        }
        let regex = RegexBuilder::new(&(expression + "$"))
            .case_insensitive(true)
            .build();
        let lasting = text.split('{').next().unwrap_or_default();
        Ok(Self {
            text: text.to_owned(),
            regex: regex.map_err(|_| PatternError::Length)?,
            parts,
            format,
            lasting_folders: match text[lasting.len()..].contains('/') {
                true => lasting.matches('/').count(),
                false => usize::MAX,
            },
        })
    }
}

written_as_text!(
    Pattern,
    "A path relative to the folder, such as {track}/{time}.jpg."
);

/// The expression that fits what a time format writes.
fn date_expression(format: &str) -> Result<String, PatternError> {
    const CODES: [(&str, &str); 15] = [
        ("Y", "[0-9]{4}"),
        ("y", "[0-9]{2}"),
        ("m", "[0-9]{2}"),
        ("b", "[a-z]{3}"),
        ("d", "[0-9]{2}"),
        ("j", "[0-9]{3}"),
        ("H", "[0-9]{2}"),
        ("M", "[0-9]{2}"),
        ("S", "[0-9]{2}"),
        ("f", "[0-9]{1,9}"),
        ("3f", "[0-9]{3}"),
        ("6f", "[0-9]{6}"),
        ("z", "[-+][0-9]{4}"),
        ("F", "[0-9]{4}-[0-9]{2}-[0-9]{2}"),
        ("T", "[0-9]{2}:[0-9]{2}:[0-9]{2}"),
    ];
    let mut pieces = format.split('%');
    let mut expression = regex::escape(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (code, digits) =
            (CODES.iter().find(|(code, _)| piece.starts_with(code))).ok_or_else(|| {
                PatternError::UnknownCode {
                    code: piece.chars().take(1).collect(),
                }
            })?;
        expression += digits;
        expression += &regex::escape(&piece[code.len()..]);
    }
    Ok(expression)
}

/// Whether a time survives being written in this format and read back.
fn gives_whole_time(format: &str) -> bool {
    let sample = Timestamp::from_millis(1_732_976_523_120);
    BrokenDownTime::from(sample.to_jiff())
        .to_string(format)
        .ok()
        .and_then(|text| read_date(format, &text, &TimeZone::UTC, sample))
        .is_some_and(|time| time.seconds_since(sample).abs() < 1.0)
}

fn read_date(format: &str, text: &str, zone: &TimeZone, near: Timestamp) -> Option<Timestamp> {
    let fields = BrokenDownTime::parse(format, text).ok()?;
    if fields.offset().is_some() {
        return fields.to_timestamp().ok().map(Timestamp::from_jiff);
    }
    let local = fields.to_datetime().ok()?;
    let readings = zone.to_ambiguous_timestamp(local);
    [readings.earlier().ok()?, readings.later().ok()?]
        .into_iter()
        .map(Timestamp::from_jiff)
        .min_by_key(|time| time.as_millis().abs_diff(near.as_millis()))
}

impl Pattern {
    /// What a relative path says, if it fits. A local time that occurs twice, as summer time
    /// ends, is taken to be the one nearer `modified`.
    pub fn read(
        &self,
        path: &str,
        zone: &TimeZone,
        modified: Timestamp,
    ) -> Option<Result<Named, NameError>> {
        let groups = self.regex.captures(path)?;
        let texts = groups.iter().skip(1).flatten().map(|group| group.as_str());
        Some(self.interpret(texts, zone, modified))
    }

    fn interpret<'a>(
        &self,
        texts: impl Iterator<Item = &'a str>,
        zone: &TimeZone,
        modified: Timestamp,
    ) -> Result<Named, NameError> {
        let (mut named, mut pieces) = (Named::default(), Vec::new());
        for (part, text) in self.parts.iter().zip(texts) {
            match part {
                Field::Camera => named.camera = Some(text.parse()?),
                Field::Track => named.track = Some(text.parse()?),
                Field::Frame => named.frame = text.parse().unwrap_or(u64::MAX),
                Field::Position => named.position = Some(text.replace('_', ",").parse()?),
                Field::UnixTime => named.time = Some(text.parse()?),
                Field::DatePiece => pieces.push(text),
            }
        }
        if !pieces.is_empty() {
            let text = pieces.join(PIECE_SEPARATOR);
            let time = read_date(&self.format, &text, zone, modified);
            named.time = Some(time.ok_or_else(|| NameError::Date {
                text,
                format: self.format.clone(),
            })?);
        }
        Ok(named)
    }

    pub fn names_camera(&self) -> bool {
        self.parts.contains(&Field::Camera)
    }

    /// Whether a folder this many levels down is made for one track or date, and then left.
    pub fn folder_is_passing(&self, depth: usize) -> bool {
        depth > self.lasting_folders
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(pattern: &str, path: &str) -> Option<Result<Named, NameError>> {
        pattern
            .parse::<Pattern>()
            .unwrap()
            .read(path, &TimeZone::UTC, Timestamp::MIN)
    }

    #[test]
    fn a_name_may_give_a_position() {
        let position = |path| {
            read("{track}_{position}.jpg", path).map(|found| found.map(|found| found.position))
        };
        for path in ["7_-3_20_40.4_120.jpg", "7_-3,20,40,120.jpg"] {
            assert_eq!(position(path), Some(Ok("-3,20,40,120".parse().ok())));
        }
        assert!(matches!(
            position("7_1_2_0_4.jpg"),
            Some(Err(NameError::Position(_)))
        ));
        assert_eq!(position("7_1_2_3.jpg"), None);
    }

    fn named(
        track: Option<&str>,
        time: Option<&str>,
        frame: u64,
    ) -> Option<Result<Named, NameError>> {
        let (track, time) = (
            track.map(|id| id.parse().unwrap()),
            time.map(|at| at.parse().unwrap()),
        );
        Some(Ok(Named {
            track,
            time,
            frame,
            ..Named::default()
        }))
    }

    #[test]
    fn times_are_read_in_every_form() {
        let expected = named(Some("a_7"), Some("2024-05-06T08:14:03.120Z"), 0);
        for (pattern, path) in [
            ("{track}/{time}.jpg", "a_7/1714983243120.JPG"),
            ("{track}_{time}.*", "a_7_1714983243.12.png"),
            (
                "**/{track}-{time:%Y%m%d%H%M%S%3f}.jpg",
                "x/y/a_7-20240506081403120.jpg",
            ),
            (
                "{time:%F}/{track}/{time:%H/%M/%S.%f}[*.jpg",
                "2024-05-06/a_7/08/14/03.12[M].jpg",
            ),
            (
                "{track}@{time:%FT%T.%3f%z}.jpg",
                "a_7@2024-05-06T10:14:03.120+0200.jpg",
            ),
        ] {
            assert_eq!(read(pattern, path), expected, "{pattern}");
        }
    }

    #[test]
    fn other_files_do_not_fit_and_impossible_names_are_refused() {
        assert_eq!(read("{track}/{time}.jpg", "a/b/1.jpg"), None);
        assert_eq!(read("{track}/{time}.jpg", "a/1.jpg.part"), None);
        assert_eq!(read("{frame}.jpg", "12.jpg"), named(None, None, 12));
        assert!(
            read("{time:%Y%m%d%H%M%S}.jpg", "20241306081403.jpg")
                .unwrap()
                .is_err()
        );
        assert!(
            read("{track}.jpg", &format!("{}.jpg", "x".repeat(129)))
                .unwrap()
                .is_err()
        );
    }

    #[test]
    fn a_repeated_local_hour_follows_the_modification_time() {
        let pattern: Pattern = "{time:%F %T}".parse().unwrap();
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        for utc in ["2024-10-27T00:30:00Z", "2024-10-27T01:30:00Z"] {
            let found = pattern.read("2024-10-27 02:30:00", &zone, utc.parse().unwrap());
            assert_eq!(found, named(None, Some(utc), 0));
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (pattern, complaint) in [
            ("{trak}.jpg", "unknown part {trak}"),
            ("{track.jpg", "no partner"),
            ("{track}/{track}.jpg", "given twice"),
            ("{time}_{time:%F%T}.jpg", "given twice"),
            ("../{track}.jpg", "relative"),
            ("/srv/{track}.jpg", "relative"),
            ("{time:%H%M%S}.jpg", "does not give a date"),
            ("{time:%Y%m%d}.jpg", "does not give a date"),
            ("{time:%Q}.jpg", "%Q is not a time code"),
        ] {
            let message = pattern.parse::<Pattern>().unwrap_err().to_string();
            assert!(message.contains(complaint), "{pattern}: {message}");
        }
    }

    #[test]
    fn only_folders_named_by_a_part_are_passing() {
        let passing = |pattern: &str| {
            [1, 2].map(|depth| pattern.parse::<Pattern>().unwrap().folder_is_passing(depth))
        };
        assert_eq!(passing("crops/{track}/{frame}.jpg"), [false, true]);
        assert_eq!(passing("crops/person/{track}.jpg"), [false, false]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn written_names_read_back(track in "[a-zA-Zé0-9_.*{}+(-]{1,20}", millis in 1_000_000_000_000..4_000_000_000_000i64) {
            let time = Timestamp::from_millis(millis);
            let expected = named(Some(&track), Some(&time.to_string()), 0);
            prop_assert_eq!(&read("{track}_{time}.jpg", &format!("{track}_{millis}.jpg")), &expected);
            let date = time.to_jiff().strftime("%Y%m%d/%H%M%S%3f");
            prop_assert_eq!(read("{time:%Y%m%d/%H%M%S%3f}{track}", &format!("{date}{track}")), expected);
        }

        #[test]
        fn whatever_compiles_can_be_used(
            text in r"(\{track\}|\{time\}|\{time:|%[YmdHMSFT3é]|[{}*/.a(\\é]){0,10}",
            path in "[a0-9/.é]{0,20}",
        ) {
            if let Ok(pattern) = text.parse::<Pattern>() {
                let found = pattern.read(&path, &TimeZone::UTC, Timestamp::MIN);
                prop_assert_eq!(found.is_some(), pattern.regex.is_match(&path));
            }
        }
    }
}
