//! Brokers, Frigate servers, sinks, and the roles of edge and hub.
//!
//! Once a configuration has settled, every reference to a broker or a server is filled in and
//! leads somewhere.

mod feeds;
mod hosts;
mod servers;
mod sinks;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use serde::{Deserialize, Deserializer};

pub use self::feeds::{FrigateFeed, MqttFeed, TopicFilter};
pub use self::hosts::{Edge, Hub};
use self::servers::Protocol;
pub use self::servers::{Address, Broker, ClientTls, Frigate};
pub use self::sinks::{EventType, MqttSink, NatsSink, Sink, Webhook};
use super::error::suggestion;
use super::{Config, Context, Problem};

/// Of brokers, of Frigate servers, and of sinks.
const MAX_ENTRIES: usize = 256;
const MAX_ID_BYTES: usize = 128;

/// Reads a section that is switched on by its key, so that `hub:` alone means `hub: {}`.
pub(super) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<Option<T>, D::Error> {
    Ok(Some(Option::deserialize(input)?.unwrap_or_default()))
}

pub(super) fn settle(config: &mut Config, context: &Context) -> Result<(), Problem> {
    check_ids("brokers", config.brokers.iter().map(|broker| &broker.id))?;
    check_ids("frigate", config.frigate.iter().map(|server| &server.id))?;
    check_ids("sinks", config.sinks.iter().map(|sink| &sink.id))?;
    if let Some(place) = config.sinks.iter().position(|sink| sink.id == "log") {
        let message = "\"log\" is the event log's name in the status: choose another";
        return Err(Problem::new(format!("sinks[{place}].id"), message));
    }
    for (place, broker) in config.brokers.iter_mut().enumerate() {
        broker.settle(&format!("brokers[{place}]"), context)?;
    }
    for (place, server) in config.frigate.iter_mut().enumerate() {
        server.settle(&format!("frigate[{place}]"), &config.brokers, context)?;
    }
    for (place, sink) in config.sinks.iter_mut().enumerate() {
        sink.settle(&format!("sinks[{place}]"), &config.brokers, context)?;
    }
    feeds::settle(config)?;
    hosts::settle(config)
}

impl Config {
    /// The broker that a `broker` key of this configuration names.
    pub fn broker(&self, id: &Option<String>) -> &Broker {
        let named = |broker: &&Broker| Some(&broker.id) == id.as_ref();
        (self.brokers.iter().find(named)).expect("references are checked as they settle")
    }
}

fn check_ids<'a>(section: &str, ids: impl Iterator<Item = &'a String>) -> Result<(), Problem> {
    let mut places = HashMap::new();
    for (place, id) in ids.enumerate() {
        let key = format!("{section}[{place}].id");
        if place == MAX_ENTRIES {
            let message = format!("is past the limit of {MAX_ENTRIES} entries");
            return Err(Problem::new(section, message));
        }
        if !(1..=MAX_ID_BYTES).contains(&id.len()) || id.contains(char::is_control) {
            let message = format!("must be printable text of 1 to {MAX_ID_BYTES} bytes");
            return Err(Problem::new(key, message));
        }
        if let Some(first) = places.insert(id, place) {
            let message = format!("{id:?} is also the id of {section}[{first}]: rename one");
            return Err(Problem::new(key, message));
        }
    }
    Ok(())
}

/// Checks that a reference names one of `known`. It may be left out where there is only one.
fn refer(
    key: &str,
    reference: &mut Option<String>,
    known: &[&str],
    (kind, section): (&str, &str),
) -> Result<(), Problem> {
    let message = match (reference.as_deref(), known) {
        (Some(id), _) if known.contains(&id) => return Ok(()),
        (None, [only]) => {
            *reference = Some((*only).to_owned());
            return Ok(());
        }
        (None, []) => format!("there is no {kind}: add one under `{section}`"),
        (None, _) => format!("is required: name one of {}", known.join(", ")),
        (Some(id), _) => {
            let remedy = suggestion(id, known.iter().copied());
            let remedy = remedy.unwrap_or_else(|| format!("add it under `{section}`"));
            format!("there is no {kind} {id:?}: {remedy}")
        }
    };
    Err(Problem::new(key, message))
}

/// Settles the `broker` key of the section at `key`.
fn refer_to_broker(
    key: &str,
    reference: &mut Option<String>,
    brokers: &[Broker],
    protocol: Protocol,
) -> Result<(), Problem> {
    let known: Vec<_> = (brokers.iter())
        .filter(|broker| broker.url.protocol() == protocol)
        .map(|broker| broker.id.as_str())
        .collect();
    let kind = format!("{} broker", protocol.name());
    let key = format!("{key}.broker");
    refer(&key, reference, &known, (&kind, "brokers"))
}

/// Checks the start of some MQTT topics, and takes off any last slash.
fn settle_prefix(key: &str, prefix: &mut String) -> Result<(), Problem> {
    prefix.truncate(prefix.trim_end_matches('/').len());
    let unfit = |letter: char| matches!(letter, '+' | '#') || letter.is_control();
    if !(1..=feeds::MAX_TOPIC_BYTES).contains(&prefix.len()) || prefix.contains(unfit) {
        let limit = feeds::MAX_TOPIC_BYTES;
        let message = format!("must be an MQTT topic of 1 to {limit} bytes, with no + or #");
        return Err(Problem::new(key, message));
    }
    Ok(())
}
