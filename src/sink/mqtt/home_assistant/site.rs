//! The site as a device of Home Assistant: people in view, each area's count, each line's totals, and
//! an event for each arrival.

use serde_json::{Map, Value, json};

use super::HomeAssistant;
use crate::client::mqtt::Message;
use crate::client::word;
use crate::config::Config;
use crate::domain::{Occurrence, VisitStart};
use crate::pipeline::InView;
use crate::report::LineCount;

impl HomeAssistant {
    fn site_topic(&self, leaf: &str) -> String {
        format!("{}/site/{leaf}", self.prefix)
    }

    pub fn site_device(&self, config: &Config) -> Message {
        // No camera's id gives this word.
        let path = format!("reidd_{}/__site", self.site);
        let mut components = Map::new();
        let mut add = |leaf: String, name: String, mut entity: Value| {
            entity["name"] = name.into();
            entity["unique_id"] = format!("{path}/{leaf}").into();
            entity["state_topic"] = self.site_topic(&leaf).into();
            components.insert(leaf.replace('/', "_"), entity);
        };
        let count = |state_class| json!({ "platform": "sensor", "state_class": state_class, "unit_of_measurement": "people" });
        let arrival = json!({ "platform": "event", "event_types": ["arrived"] });
        add("arrival".to_owned(), "Arrival".to_owned(), arrival);
        add(
            "people".to_owned(),
            "People in view".to_owned(),
            count("measurement"),
        );
        for area in config.area_ids() {
            add(
                area_leaf(&area),
                format!("People in {area}"),
                count("measurement"),
            );
        }
        for line in config.line_ids() {
            for direction in ["in", "out"] {
                let name = format!("{line} {direction} today");
                add(line_leaf(&line, direction), name, count("total_increasing"));
            }
        }
        let details = json!({
            "name": format!("reidd {}", config.site),
            "model": "Site",
            "configuration_url": self.console_url,
        });
        self.device(&path, details, components.into())
    }

    pub fn site_states(&self, in_view: &InView, lines: &[LineCount]) -> Vec<Message> {
        let mut counts = vec![("people".to_owned(), in_view.people)];
        counts.extend(
            in_view
                .areas
                .iter()
                .map(|area| (area_leaf(&area.id), area.people)),
        );
        for line in lines {
            counts.push((line_leaf(&line.id, "in"), line.inward));
            counts.push((line_leaf(&line.id, "out"), line.outward));
        }
        let message = |(leaf, count): (String, u32)| {
            Message::new(self.site_topic(&leaf), count.to_string()).retained()
        };
        counts.into_iter().map(message).collect()
    }

    pub(super) fn arrival(&self, event: &Occurrence, start: &VisitStart) -> Option<Message> {
        let identity = event.subject?;
        let arrival = json!({
            "event_type": "arrived",
            "time": event.time,
            "identity": identity,
            "camera": start.camera,
            "probability": start.probability,
            "url": format!("{}/#/identity/{identity}", self.console_url),
        });
        Some(Message::new(
            self.site_topic("arrival"),
            arrival.to_string(),
        ))
    }
}

fn area_leaf(area: &str) -> String {
    format!("areas/{}", word(area))
}

fn line_leaf(line: &str, direction: &str) -> String {
    format!("lines/{}/{direction}", word(line))
}
