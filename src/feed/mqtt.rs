//! Crops from MQTT topics. A message is an image, or JSON that holds one. It is acknowledged once
//! its crop is committed or refused for good; until then the broker keeps it.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rumqttc::{Publish, QoS};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::in_flight::InFlight;
use crate::client::mqtt::{Connection, Incoming};
use crate::client::{ClientError, Retry};
use crate::config::{Broker, Config, TopicFilter};
use crate::crop::{self, Refusal};
use crate::domain::CameraId;
use crate::pipeline::{Handle, Once, Payload, Rejection, Submission};

/// How long a message is known again if the broker repeats it.
const REMEMBERED: Duration = Duration::from_secs(3600);
/// Room for the largest crop in base64, and its facts.
const MAX_JSON_BYTES: usize = crop::MAX_BYTES / 3 * 4 + (64 << 10);
const MAX_REF_BYTES: usize = 256;

/// The cameras of one broker.
#[derive(Debug, Clone, PartialEq)]
pub struct Topics {
    pub broker: Broker,
    pub cameras: Vec<(CameraId, TopicFilter)>,
}

impl Topics {
    pub fn of(config: &Config, broker: &Broker) -> Self {
        let cameras = config.cameras.iter().filter_map(|camera| {
            let feed = camera.mqtt.as_ref()?;
            (feed.broker.as_ref() == Some(&broker.id))
                .then(|| (camera.id.clone(), feed.topic.clone()))
        });
        Self {
            broker: broker.clone(),
            cameras: cameras.collect(),
        }
    }

    pub async fn run(&self, handle: &Handle, stop: CancellationToken) {
        let mut retry = Retry::new(handle, self.name());
        while let Err(failure) = self.session(handle, &mut retry, &stop).await {
            if stop
                .run_until_cancelled(retry.failed(failure))
                .await
                .is_none()
            {
                return;
            }
        }
    }

    fn name(&self) -> String {
        format!("mqtt {}", self.broker.id)
    }

    async fn session(
        &self,
        handle: &Handle,
        retry: &mut Retry,
        stop: &CancellationToken,
    ) -> Result<(), ClientError> {
        let topics: Vec<_> = (self.cameras.iter().map(|(_, it)| it.subscription())).collect();
        let role = format!("crops-{}", self.broker.id);
        let connect = Connection::subscriber(handle, &self.broker, &role, &topics);
        let Some(mut mqtt) = stop.run_until_cancelled(connect).await.transpose()? else {
            return Ok(());
        };
        let mut in_flight = InFlight::new(handle);
        loop {
            tokio::select! {
                biased;
                Some(settled) = in_flight.next() => mqtt.acknowledge(&settled?),
                () = stop.cancelled() => break,
                incoming = mqtt.next(), if in_flight.has_room() => match incoming? {
                    Incoming::Subscribed => retry.working(),
                    Incoming::Message(mut message) => {
                        let item = self.submission(&message);
                        let item = item.inspect_err(|why| handle.count_dropped(&self.name(), why));
                        message.payload = Default::default();
                        in_flight.hand_in(item.ok(), message).await?;
                    }
                },
            }
        }
        while let Some(Ok(message)) = in_flight.next().await {
            mqtt.acknowledge(&message);
        }
        mqtt.close().await;
        Ok(())
    }

    fn submission(&self, message: &Publish) -> Result<Submission, Rejection> {
        let topic = message.topic.as_str();
        let Some((camera, filter)) = self.cameras.iter().find(|(_, it)| it.matches(topic)) else {
            let message = format!("no camera takes the topic {topic:?}");
            let reason = "unknown_topic";
            return Err(Rejection::Other { reason, message });
        };
        let mut item = Submission::new(camera.clone(), Payload::Nothing);
        if let Err(rejection) = read(message, filter, &mut item) {
            item = Submission::new(camera.clone(), Payload::Refused(rejection));
            item.crop.reference = Some(topic.chars().take(MAX_REF_BYTES).collect());
        }
        Ok(item)
    }
}

/// The fields are those of an HTTP upload. Producers write ids, times and boxes in several ways.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope {
    image: Option<String>,
    track: Option<Value>,
    time: Option<Value>,
    #[serde(rename = "box")]
    region: Option<Value>,
    #[serde(default)]
    end: bool,
    #[serde(rename = "ref")]
    reference: Option<Value>,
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

fn read(message: &Publish, filter: &TopicFilter, item: &mut Submission) -> Result<(), Rejection> {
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
        item.track = parse(envelope.track)?.or(item.track.take());
        (item.time, item.end) = (parse(envelope.time)?, envelope.end);
        item.crop.region = parse(envelope.region)?;
        item.crop.reference = parse(envelope.reference)?;
        if (item.crop.reference.as_ref()).is_some_and(|text| text.len() > MAX_REF_BYTES) {
            return Err(malformed(format!(
                "ref is past the limit of {MAX_REF_BYTES} bytes"
            )));
        }
        match envelope.image.map(|text| BASE64_STANDARD.decode(text)) {
            Some(Ok(image)) => item.payload = Payload::Image(image.into()),
            Some(Err(cause)) => return Err(malformed(format!("image is not base64: {cause}"))),
            None if item.end && item.track.is_some() => {}
            None => return Err(malformed("give an image, or a track and \"end\": true")),
        }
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
    item.once = Some(Once::new(&parts, REMEMBERED));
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
