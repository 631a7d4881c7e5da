//! Reading one message: an image, or JSON that holds an image or an embedding.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rumqttc::{Publish, QoS};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::config::TopicFilter;
use crate::crop::{self, Refusal};
use crate::domain::TrackId;
use crate::pipeline::{IdempotencyKey, Payload, Rejection, Submission};

/// How long a message is known again if the broker repeats it.
const REMEMBERED: Duration = Duration::from_secs(3600);
/// Room for the largest crop in base64, and its facts.
const MAX_JSON_BYTES: usize = crop::MAX_BYTES / 3 * 4 + (64 << 10);
pub const MAX_REF_BYTES: usize = 256;

/// The fields are those of an HTTP upload. Producers write ids, times and boxes in several ways.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope {
    image: Option<String>,
    /// JSON has no NaN, and many libraries write null for it.
    embedding: Option<Vec<Option<f64>>>,
    /// Holds a null too, which is a placeholder.
    #[serde(default, deserialize_with = "present")]
    track: Option<Value>,
    time: Option<Value>,
    first_seen: Option<Value>,
    last_seen: Option<Value>,
    position: Option<Value>,
    #[serde(rename = "box")]
    region: Option<Value>,
    #[serde(default)]
    end: bool,
    #[serde(rename = "ref")]
    reference: Option<Value>,
}

fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}

/// A message's own track, or else its topic's.
fn track(own: Option<Value>, of_topic: Option<TrackId>) -> Result<Option<TrackId>, Rejection> {
    match own {
        None => Ok(of_topic),
        Some(Value::Null) => Ok(of_topic.or("null".parse().ok())),
        // JavaScript rounds the unsigned -1.
        Some(number) if number.is_f64() && number == u64::MAX as f64 => {
            parse(Some(u64::MAX.into()))
        }
        own => parse(own),
    }
}

fn malformed(cause: impl std::fmt::Display) -> Rejection {
    Rejection::Other {
        reason: "malformed",
        message: format!("{:.256}", cause.to_string()),
    }
}

fn parse<T: std::str::FromStr<Err: std::fmt::Display>>(
    value: Option<Value>,
) -> Result<Option<T>, Rejection> {
    let text = value.map(|value| match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        Value::Array(parts) => Ok(Vec::from_iter(parts.iter().map(Value::to_string)).join(",")),
        other => Err(malformed(format!("{other} is neither text nor a number"))),
    });
    (text.map(|text| text?.parse().map_err(malformed))).transpose()
}

pub fn read(
    message: &Publish,
    filter: &TopicFilter,
    item: &mut Submission,
) -> Result<(), Rejection> {
    let (topic, bytes) = (message.topic.as_str(), &message.payload);
    if message.retain {
        return Err(Rejection::Other {
            reason: "retained",
            message: "the broker kept this message from before: publish crops unretained".into(),
        });
    }
    if bytes.len() > MAX_JSON_BYTES {
        let bytes = bytes.len() as u64;
        return Err(Refusal::TooManyBytes { bytes }.into());
    }
    item.track = parse(filter.track(topic).map(Value::from))?;
    if bytes.trim_ascii_start().starts_with(b"{") {
        let envelope: Envelope = serde_json::from_slice(bytes).map_err(malformed)?;
        item.track = track(envelope.track, item.track.take())?;
        item.end = envelope.end;
        item.time = parse(envelope.time)?;
        item.first_seen = parse(envelope.first_seen)?;
        item.last_seen = parse(envelope.last_seen)?;
        item.position = parse(envelope.position)?;
        item.crop.region = parse(envelope.region)?;
        item.crop.reference = parse(envelope.reference)?;
        if (item.crop.reference.as_ref()).is_some_and(|text| text.len() > MAX_REF_BYTES) {
            return Err(malformed(format!(
                "ref is past the limit of {MAX_REF_BYTES} bytes"
            )));
        }
        let image = envelope
            .image
            .map(|text| BASE64_STANDARD.decode(text))
            .transpose();
        let image = image.map_err(|cause| malformed(format!("image is not base64: {cause}")))?;
        item.payload = match (envelope.embedding, image.map(Into::into)) {
            (Some(values), picture) => Payload::vector(&values, picture),
            (None, Some(image)) => Payload::Image(image),
            (None, None) if item.end && item.track.is_some() => Payload::Nothing,
            (None, None) => {
                return Err(malformed(
                    "give an image, an embedding, or a track and \"end\": true",
                ));
            }
        };
    } else if bytes.is_empty() && item.track.is_some() {
        item.end = true;
    } else {
        item.payload = Payload::Image(bytes.clone());
    }
    // A dated message is known by its content. An undated one may rightly come twice, and is a
    // repeat only under the same packet id, which a broker keeps when it sends one again.
    let packet = match (item.time, message.qos) {
        (Some(_), _) => 0,
        (None, QoS::AtMostOnce) => return Ok(()),
        (None, _) => message.pkid,
    };
    let camera = item.camera.as_str().as_bytes();
    let parts = [
        b"mqtt",
        camera,
        topic.as_bytes(),
        &packet.to_le_bytes(),
        bytes,
    ];
    item.idempotency_key = Some(IdempotencyKey::new(&parts, REMEMBERED));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(payload: &str) -> Result<Submission, Rejection> {
        let message = Publish::new("crops/7", QoS::AtLeastOnce, payload);
        let mut item = Submission::new("gate".parse().unwrap(), Payload::Nothing);
        read(&message, &"crops/{track}".parse().unwrap(), &mut item).map(|()| item)
    }

    #[test]
    fn facts_are_read_in_each_spelling() {
        for facts in [
            r#""track": 12, "time": 1714983243.12, "box": [1, 2, 30.2, 80], "ref": 9"#,
            r#""track": "12", "time": "2024-05-06T08:14:03.120Z", "box": "1,2,30,80", "ref": "9""#,
        ] {
            let item = take(&format!(r#" {{ "image": "YWJj", {facts} }}"#)).unwrap();
            assert!(matches!(&item.payload, Payload::Image(bytes) if bytes == "abc"));
            assert_eq!(item.track.unwrap().as_str(), "12");
            assert_eq!(item.time.unwrap().as_millis(), 1_714_983_243_120);
            assert_eq!(item.crop.region.unwrap().to_string(), "1,2,30,80");
            assert_eq!(item.crop.reference.unwrap(), "9");
        }
    }

    #[test]
    fn a_position_and_a_span_are_read() {
        let facts = r#""time": 20, "first_seen": 15.5, "last_seen": "1970-01-01T00:00:30Z""#;
        let item = take(&format!(
            r#"{{"image": "YWJj", "position": [-4, 2, 30, 80], {facts}}}"#
        ))
        .unwrap();
        assert_eq!(item.position.unwrap().to_string(), "-4,2,30,80");
        assert_eq!(item.crop.region, None);
        let span = [item.first_seen, item.last_seen].map(|time| time.unwrap().as_millis());
        assert_eq!(span, [15_500, 30_000]);
    }

    #[test]
    fn placeholders_are_known_as_json_writes_them() {
        for id in [
            "-1",
            "-1.0",
            "null",
            r#""None""#,
            "18446744073709551615",
            "18446744073709552000",
        ] {
            let track = track(Some(serde_json::from_str(id).unwrap()), None);
            assert!(track.unwrap().unwrap().is_placeholder(), "{id}");
        }
        let id = |id| {
            take(&format!(r#"{{"image": "YWJj", "track": {id}}}"#))
                .unwrap()
                .track
                .unwrap()
        };
        assert_eq!(id("null").as_str(), "7");
        assert_eq!(id("18446744073709551614").as_str(), "18446744073709551614");
    }

    #[test]
    fn a_message_with_no_image_ends_the_topics_track() {
        for payload in ["", r#"{"end": true}"#] {
            let item = take(payload).unwrap();
            assert!(item.end && matches!(item.payload, Payload::Nothing));
            assert_eq!(item.track.unwrap().as_str(), "7");
        }
    }

    #[test]
    fn malformed_messages_say_what_is_wrong() {
        for (payload, expected) in [
            ("{", "EOF"),
            ("{}", "give an image"),
            (r#"{"image": "!"}"#, "not base64"),
            (r#"{"picture": "YWJj"}"#, "unknown field `picture`"),
            (r#"{"image": "YWJj", "time": "noon"}"#, "is not a time"),
            (r#"{"image": "YWJj", "box": [1, 2]}"#, "is not a box"),
            (
                r#"{"image": "YWJj", "track": {}}"#,
                "neither text nor a number",
            ),
        ] {
            let why = take(payload).unwrap_err();
            assert_eq!(why.reason(), "malformed");
            assert!(why.to_string().contains(expected), "{why}");
        }
    }
}
