//! Events for an MQTT broker. They share one topic, since MQTT keeps order only within a topic, and
//! are never retained, since that would outlive an erasure.

mod home_assistant;

use std::time::Duration;

use self::home_assistant::{HomeAssistant, States};
use super::outlet::Outlet;
use crate::client::mqtt::{Connection, Incoming, Message};
use crate::client::{ClientError, Retry, position, word};
use crate::config::{Broker, MqttSink};
use crate::engine::PositionKey;
use crate::pipeline::{Handle, host_time};

/// How often the states for Home Assistant are looked at.
const STATES_INTERVAL: Duration = Duration::from_secs(1);

struct Publisher<'a> {
    handle: &'a Handle,
    prefix: String,
    home: Option<HomeAssistant>,
    states: States,
    outlet: Outlet,
    retry: Retry,
}

pub async fn run(handle: &Handle, broker: &Broker, sink: &MqttSink, outlet: Outlet) {
    let site = word(&handle.config().site);
    let prefix = (sink.prefix.clone()).unwrap_or_else(|| format!("reidd/{site}"));
    let mut publisher = Publisher {
        handle,
        home: (sink.home_assistant).then(|| HomeAssistant::new(sink, &prefix, &handle.config())),
        states: States::default(),
        prefix,
        retry: Retry::new(handle, outlet.name()),
        outlet,
    };
    while let Err(failure) = publisher.session(broker).await {
        let wait = publisher.retry.failed(failure);
        if publisher.outlet.unless_stopped(wait).await.is_none() {
            return;
        }
    }
}

fn availability_topic(prefix: &str) -> String {
    format!("{prefix}/status")
}

impl Publisher<'_> {
    async fn session(&mut self, broker: &Broker) -> Result<(), ClientError> {
        let topic = availability_topic(&self.prefix);
        let [online, offline] =
            ["online", "offline"].map(|payload| Message::new(&topic, payload).retained());
        let role = format!("sink-{}", self.outlet.id());
        let mut mqtt = Connection::publisher(self.handle, broker, &role, offline.clone()).await?;
        if let Some(home) = &self.home {
            mqtt.subscribe(&[home.status_topic()]);
        }
        self.announce(&mut mqtt).await?;
        mqtt.publish([online]).await?;
        self.retry.working();
        let mut ticks = tokio::time::interval(STATES_INTERVAL);
        loop {
            tokio::select! {
                _ = ticks.tick(), if self.home.is_some() => {
                    let messages = self.changed_states().await?;
                    mqtt.publish(messages).await?;
                }
                events = self.outlet.next() => {
                    let Some(events) = events else { break };
                    let (topic, now) = (format!("{}/events", self.prefix), host_time());
                    let messages = events.iter().flat_map(|event| {
                        let entity = self.home.as_ref().and_then(|home| home.update(event, now));
                        [Message::new(&topic, &event.line)].into_iter().chain(entity)
                    });
                    let messages: Vec<_> = messages.collect();
                    mqtt.publish(messages).await?;
                    events.last().into_iter().for_each(|last| self.outlet.delivered(last));
                }
                incoming = mqtt.next() => match incoming? {
                    Incoming::Message(status) => {
                        mqtt.acknowledge(&status);
                        if status.payload == "online" && !status.retain {
                            self.announce(&mut mqtt).await?;
                        }
                    }
                    Incoming::Refused(failure) => self.retry.alarm().notice(format!(
                        "cannot hear Home Assistant start: {failure}. Events are still published"
                    )),
                    Incoming::Subscribed => {}
                },
            }
        }
        mqtt.publish([offline]).await?;
        mqtt.close().await;
        Ok(())
    }

    async fn changed_states(&mut self) -> Result<Vec<Message>, ClientError> {
        match &self.home {
            Some(home) => self.states.changes(home, self.handle).await,
            None => Ok(Vec::new()),
        }
    }

    /// Tells Home Assistant of the site and each camera, and empties the retained topics of those now gone.
    async fn announce(&mut self, mqtt: &mut Connection) -> Result<(), ClientError> {
        let cameras = self.handle.status().cameras;
        let mut messages: Vec<_> = (self.home.iter())
            .flat_map(|home| cameras.iter().flat_map(|camera| home.announce(camera)))
            .collect();
        messages.extend(
            self.home
                .iter()
                .map(|home| home.site_device(&self.handle.config())),
        );
        self.states = States::default();
        messages.extend(self.changed_states().await?);
        let topics: std::collections::BTreeSet<_> = messages
            .iter()
            .map(|message| message.topic.clone())
            .collect();
        let key = PositionKey::Retained {
            sink: self.outlet.id().to_owned(),
        };
        let earlier = position(self.handle, &key).await?.unwrap_or_default();
        let gone = earlier.lines().filter(|topic| !topics.contains(*topic));
        messages.extend(gone.map(|topic| Message::new(topic, "").retained()));
        mqtt.publish(messages).await?;
        self.handle
            .save_position(key, Vec::from_iter(topics).join("\n"));
        Ok(())
    }
}
