//! The JSON of a frame. Each person is read apart from the others, so that a mistake in one spoils
//! no one else.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use bytes::Bytes;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::domain::{BoundingBox, Timestamp, TrackId};
use crate::pipeline::{Payload, Rejection, Submission};

pub const MAX_PEOPLE: usize = 256;
/// As many as a camera can have open.
const MAX_ENDED: usize = 512;

/// Everyone that a camera sees at one instant.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `people`")]
pub struct Frame {
    /// Capture time: RFC 3339, or Unix seconds or milliseconds. The default is now.
    pub time: Option<Scalar<Timestamp>>,
    #[serde(default)]
    #[schemars(with = "Option<Vec<Person>>", length(max = MAX_PEOPLE))]
    pub people: AtMost<Box<RawValue>, MAX_PEOPLE>,
    /// The tracks that are over. One that is also among `people` ends with this frame.
    #[serde(default)]
    #[schemars(with = "Option<Vec<Scalar<TrackId>>>", length(max = MAX_ENDED))]
    pub ended: AtMost<Scalar<TrackId>, MAX_ENDED>,
    /// Up to 1,024 bytes of your own, which a decision that rests on this frame gives back.
    #[serde(rename = "ref")]
    pub reference: Option<Scalar<String>>,
}

/// What can still be read of a frame that is refused.
#[derive(Deserialize)]
pub struct Ending {
    pub ended: AtMost<Scalar<TrackId>, MAX_ENDED>,
}

/// One person. With nothing to look at, this only says that the track is still there.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `track` and `box`")]
struct Person {
    /// The tracker's id. A placeholder such as -1 means none.
    track: Option<Scalar<TrackId>>,
    /// Left, top, width and height in pixels: where they stand, and what to cut from the picture.
    #[serde(rename = "box")]
    sides: Option<[f64; 4]>,
    /// The same as left, top, right and bottom.
    xyxy: Option<[f64; 4]>,
    /// The name of the part that holds their crop, if it is cut already.
    image: Option<String>,
    /// Their look, for a model from `reidd import --vectors`. Any picture is then only a thumbnail.
    embedding: Option<Vec<Option<f64>>>,
}

impl Person {
    fn position(&self) -> Result<Option<BoundingBox>, Rejection> {
        let (found, expected) = match (self.sides, self.xyxy) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => return Err(malformed("give only one of box and xyxy")),
            (Some(sides), None) => (
                BoundingBox::from_sides(sides),
                "box must be x, y, width and height in pixels, and at least 1 wide and high",
            ),
            (None, Some(corners)) => (
                BoundingBox::from_corners(corners),
                "xyxy must be left, top, right and bottom in pixels, and at least 1 wide and high",
            ),
        };
        found.map(Some).ok_or_else(|| malformed(expected))
    }
}

fn malformed(cause: impl Display) -> Rejection {
    Rejection::Other {
        reason: "malformed",
        message: format!("{:.256}", cause.to_string()),
    }
}

/// An error names the key at fault.
pub fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    let mut input = serde_json::Deserializer::from_slice(json);
    let read = serde_path_to_error::deserialize(&mut input).map_err(|error| error.to_string());
    let whole = read.and_then(|found| {
        input
            .end()
            .map(|()| found)
            .map_err(|error| error.to_string())
    });
    whole.map_err(|cause| format!("{cause:.256}"))
}

/// Fills in an item from one entry of `people`.
pub fn read_person(
    json: &RawValue,
    pictures: &HashMap<String, Bytes>,
    item: &mut Submission,
) -> Result<(), Rejection> {
    let person: Person = read(json.get().as_bytes()).map_err(malformed)?;
    item.track = person.track.as_ref().map(|track| track.0.clone());
    item.position = person.position()?;
    let picture = if let Some(name) = &person.image {
        let missing = || malformed(format!("image names the part {name:?}, which is not there"));
        Some(pictures.get(name).ok_or_else(missing)?.clone())
    } else if let (Some(picture), Some(_)) = (pictures.get("image"), item.position) {
        item.crop.region = item.position;
        Some(picture.clone())
    } else {
        None
    };
    item.payload = match (person.embedding, picture) {
        (Some(values), picture) => Payload::vector(&values, picture),
        (None, Some(picture)) => Payload::Image(picture),
        (None, None) if item.track.is_some() => Payload::SignOfLife,
        (None, None) => return Err(malformed("give a track, or something to look at")),
    };
    Ok(())
}

/// Text, or a number that stands for its digits.
pub struct Scalar<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Scalar<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(input)?;
        let text = match json.get().parse::<f64>() {
            // JavaScript rounds the unsigned -1.
            Ok(number) if number == u64::MAX as f64 => u64::MAX.to_string(),
            // A tracker's ids often come in an array of floats.
            Ok(_) => (json.get().strip_suffix(".0").unwrap_or(json.get())).to_owned(),
            Err(_) => serde_json::from_str(json.get())
                .map_err(|_| D::Error::custom("expected text or a number"))?,
        };
        text.parse().map(Self).map_err(D::Error::custom)
    }
}

impl<T> JsonSchema for Scalar<T> {
    fn schema_name() -> Cow<'static, str> {
        "TextOrNumber".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number"] })
    }
}

/// A list that is refused as soon as it passes its limit. Null is an empty one.
pub struct AtMost<T, const LIMIT: usize>(pub Vec<T>);

impl<T, const LIMIT: usize> Default for AtMost<T, LIMIT> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>, const LIMIT: usize> Deserialize<'de> for AtMost<T, LIMIT> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ListReader(PhantomData))
    }
}

struct ListReader<T, const LIMIT: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const LIMIT: usize> Visitor<'de> for ListReader<T, LIMIT> {
    type Value = AtMost<T, LIMIT>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(AtMost::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Self::Value, A::Error> {
        let mut list = Vec::new();
        while let Some(entry) = input.next_element()? {
            if list.len() == LIMIT {
                return Err(Error::custom(format!(
                    "is past the limit of {LIMIT} a frame"
                )));
            }
            list.push(entry);
        }
        Ok(AtMost(list))
    }
}
