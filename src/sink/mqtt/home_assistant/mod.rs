//! The site and each camera as devices of Home Assistant, by MQTT discovery. There is no entity for a
//! person, and nothing retained says anything of one.

mod site;
mod states;

use std::time::Duration;

use serde_json::{Value, json};

pub use self::states::States;
use super::availability_topic;
use crate::client::mqtt::Message;
use crate::client::word;
use crate::config::{Config, MqttSink};
use crate::domain::{CameraId, Event, EventKind, Timestamp};
use crate::pipeline::CameraStatus;
use crate::store::StoredEvent;

/// An older sighting is history, and must not set off an automation.
const FRESH: Duration = Duration::from_secs(600);

pub struct HomeAssistant {
    discovery: String,
    prefix: String,
    site: String,
    console_url: String,
}

impl HomeAssistant {
    pub fn new(sink: &MqttSink, prefix: &str, config: &Config) -> Self {
        let scheme = if config.access.tls.is_some() {
            "https"
        } else {
            "http"
        };
        let console_url = match &sink.console_url {
            Some(url) => url.url().as_str().trim_end_matches('/').to_owned(),
            None => format!("{scheme}://{}", config.listen),
        };
        let discovery = sink.discovery_prefix.as_deref().unwrap_or("homeassistant");
        Self {
            discovery: discovery.to_owned(),
            prefix: prefix.to_owned(),
            site: word(&config.site),
            console_url,
        }
    }

    /// Where it says `online` as it starts.
    pub fn status_topic(&self) -> String {
        format!("{}/status", self.discovery)
    }

    fn topic(&self, camera: &CameraId, leaf: &str) -> String {
        format!("{}/cameras/{}/{leaf}", self.prefix, word(camera.as_str()))
    }

    fn switch(&self, camera: &CameraId, leaf: &str, is_on: bool) -> Message {
        let state = if is_on { "ON" } else { "OFF" };
        Message::new(self.topic(camera, leaf), state).retained()
    }

    fn silence(&self, camera: &CameraId, silent: bool) -> Message {
        self.switch(camera, "silent", silent)
    }

    /// The discovery message of a device and its entities.
    fn device(&self, path: &str, mut details: Value, components: Value) -> Message {
        (details["identifiers"], details["manufacturer"]) = (json!([path]), json!("reidd"));
        let device = json!({
            "device": details,
            "origin": { "name": "reidd", "sw_version": env!("CARGO_PKG_VERSION") },
            "availability_topic": availability_topic(&self.prefix),
            "qos": 1,
            "components": components,
        });
        Message::new(
            format!("{}/device/{path}/config", self.discovery),
            device.to_string(),
        )
        .retained()
    }

    /// A camera's retained messages: its device, and whether it is silent.
    pub fn announce(&self, camera: &CameraStatus) -> [Message; 2] {
        let id = &camera.id;
        let path = format!("reidd_{}/{}", self.site, word(id.as_str()));
        let components = json!({
            "sighting": {
                "platform": "event",
                "name": "Sighting",
                "unique_id": format!("{path}/sighting"),
                "state_topic": self.topic(id, "sighting"),
                "event_types": ["created", "matched", "reassigned"],
            },
            "last_sighting": {
                "platform": "sensor",
                "name": "Last sighting",
                "unique_id": format!("{path}/last_sighting"),
                "state_topic": self.topic(id, "sighting"),
                "value_template": "{{ value_json.time }}",
                "device_class": "timestamp",
            },
            "silent": {
                "platform": "binary_sensor",
                "name": "Silent",
                "unique_id": format!("{path}/silent"),
                "state_topic": self.topic(id, "silent"),
                "device_class": "problem",
                "entity_category": "diagnostic",
            },
            "feed_failed": {
                "platform": "binary_sensor",
                "name": "Feed",
                "unique_id": format!("{path}/feed_failed"),
                "state_topic": self.topic(id, "feed_failed"),
                "device_class": "problem",
            },
        });
        let device = self.device(&path, json!({ "name": id, "model": "Camera" }), components);
        [device, self.silence(id, camera.tally.silent)]
    }

    /// What an event changes in an entity, if anything.
    pub fn update(&self, stored: &StoredEvent, now: Timestamp) -> Option<Message> {
        let event = serde_json::from_str::<Event>(&stored.line).ok()?.occurrence;
        let decision = match &event.kind {
            EventKind::CameraSilent(silence) => return Some(self.silence(&silence.camera, true)),
            EventKind::CameraResumed(silence) => return Some(self.silence(&silence.camera, false)),
            _ if event.is_restatement() || event.time + FRESH < now => return None,
            EventKind::VisitStarted(start) => return self.arrival(&event, start),
            other => other.decision()?,
        };
        let previous = decision.previous.as_ref();
        let sighting = json!({
            "event_type": stored.kind.rsplit('.').next(),
            "time": event.time,
            "identity": event.subject,
            "probability": decision.probability,
            "track": decision.track,
            "previous_camera": previous.map(|previous| &previous.camera),
            "transit_seconds": previous.map(|previous| previous.transit_seconds),
            "overlap": previous.map(|previous| previous.overlap),
        });
        let topic = self.topic(&decision.camera, "sighting");
        Some(Message::new(topic, sighting.to_string()))
    }
}
