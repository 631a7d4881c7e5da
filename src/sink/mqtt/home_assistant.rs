//! Each camera as a device of Home Assistant, by MQTT discovery. There is no entity for a person,
//! and nothing retained says anything of one.

use std::time::Duration;

use serde_json::json;

use super::availability_topic;
use crate::client::mqtt::Message;
use crate::client::word;
use crate::config::MqttSink;
use crate::domain::{CameraId, Event, EventKind, Timestamp};
use crate::pipeline::CameraStatus;
use crate::store::StoredEvent;

/// An older sighting is history, and must not set off an automation.
const FRESH: Duration = Duration::from_secs(600);

pub struct HomeAssistant {
    discovery: String,
    prefix: String,
    site: String,
}

impl HomeAssistant {
    pub fn new(sink: &MqttSink, prefix: &str, site: String) -> Self {
        let discovery = sink.discovery_prefix.as_deref().unwrap_or("homeassistant");
        Self {
            discovery: discovery.to_owned(),
            prefix: prefix.to_owned(),
            site,
        }
    }

    /// Where it says `online` as it starts.
    pub fn status_topic(&self) -> String {
        format!("{}/status", self.discovery)
    }

    fn topic(&self, camera: &CameraId, leaf: &str) -> String {
        format!("{}/cameras/{}/{leaf}", self.prefix, word(camera.as_str()))
    }

    fn silence(&self, camera: &CameraId, silent: bool) -> Message {
        let state = if silent { "ON" } else { "OFF" };
        Message::new(self.topic(camera, "silent"), state).retained()
    }

    /// A camera's retained messages: its device, and whether it is silent.
    pub fn announce(&self, camera: &CameraStatus) -> [Message; 2] {
        let (id, version) = (&camera.id, env!("CARGO_PKG_VERSION"));
        let path = format!("reidd_{}/{}", self.site, word(id.as_str()));
        let device = json!({
            "device": { "identifiers": [path], "name": id, "manufacturer": "reidd", "model": "Camera" },
            "origin": { "name": "reidd", "sw_version": version },
            "availability_topic": availability_topic(&self.prefix),
            "qos": 1,
            "components": {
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
            },
        });
        let topic = format!("{}/device/{path}/config", self.discovery);
        let device = Message::new(topic, device.to_string()).retained();
        [device, self.silence(id, camera.tally.silent)]
    }

    /// What an event changes in an entity, if anything.
    pub fn update(&self, stored: &StoredEvent, now: Timestamp) -> Option<Message> {
        let event = serde_json::from_str::<Event>(&stored.line).ok()?.occurrence;
        let decision = match &event.kind {
            EventKind::CameraSilent(silence) => return Some(self.silence(&silence.camera, true)),
            EventKind::CameraResumed(silence) => return Some(self.silence(&silence.camera, false)),
            _ if event.is_restatement() => return None,
            other => other.decision().filter(|_| event.time + FRESH >= now)?,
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
