//! Where events go besides the log.

use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;

use super::servers::settle_secrets;
use super::{Address, Broker, ClientTls, Protocol, present, refer_to_broker, settle_prefix};
use crate::config::values::{self, ValueError, written_as_text};
use crate::config::{Context, Period, Problem, Secret};

const EVENT_TYPES: [&str; 18] = [
    "reidd.identity.created",
    "reidd.identity.matched",
    "reidd.identity.reassigned",
    "reidd.identity.merged",
    "reidd.identity.expired",
    "reidd.identity.erased",
    "reidd.identity.tagged",
    "reidd.identity.unmerged",
    "reidd.track.ended",
    "reidd.visit.started",
    "reidd.visit.ended",
    "reidd.line.crossed",
    "reidd.area.entered",
    "reidd.area.left",
    "reidd.camera.silent",
    "reidd.camera.resumed",
    "reidd.model.changed",
    "reidd.redacted",
];
const MAX_SUBJECT_BYTES: usize = 256;

/// A place that events are sent to. It has one of `webhook`, `mqtt` and `nats`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a sink, with keys such as id and webhook"
)]
pub struct Sink {
    /// Its name in the status. Its cursor is kept under this name.
    #[serde(deserialize_with = "values::name")]
    pub id: String,
    /// The types of event to send. The default is all.
    pub types: Option<Vec<EventType>>,
    /// Send only the events of identities that have this tag, and all erasures and undone merges.
    #[serde(default, deserialize_with = "values::optional_name")]
    pub tag: Option<String>,
    /// Post each event to a URL.
    pub webhook: Option<Webhook>,
    /// Publish each event to an MQTT broker.
    #[serde(default, deserialize_with = "present")]
    pub mqtt: Option<MqttSink>,
    /// Publish each event to NATS JetStream.
    #[serde(default, deserialize_with = "present")]
    pub nats: Option<NatsSink>,
}

/// An event's `type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EventType(pub &'static str);

impl FromStr for EventType {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let named = |name: &&str| *name == text || name.strip_prefix("reidd.") == Some(text);
        (EVENT_TYPES.into_iter().find(named).map(Self))
            .ok_or_else(|| ValueError::new(text, "a type of event, such as identity.matched"))
    }
}

written_as_text!(EventType, "An event's type, with or without `reidd.`.");

/// A receiver of signed webhooks.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "the keys url and secret")]
pub struct Webhook {
    /// Where to post.
    pub url: Address,
    /// The signing key: `whsec_` and then 24 to 64 random bytes in base64.
    pub secret: Secret,
    /// A second key to sign with, while the receiver moves to a new one.
    pub previous_secret: Option<Secret>,
    /// A bearer token for the Authorization header.
    pub token: Option<Secret>,
    /// How long the receiver has to answer.
    #[serde(default = "default_timeout")]
    pub timeout: Period,
    /// Certificates, for https://.
    #[serde(default)]
    pub tls: ClientTls,
    #[serde(skip)]
    keys: Keys,
}

fn default_timeout() -> Period {
    Period::seconds(15)
}

#[derive(Clone, Default, PartialEq)]
struct Keys(Vec<Vec<u8>>);

impl std::fmt::Debug for Keys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} keys", self.0.len())
    }
}

impl Webhook {
    /// The signing keys, decoded.
    pub fn keys(&self) -> &[Vec<u8>] {
        &self.keys.0
    }

    fn settle(&mut self, key: &str, context: &Context) -> Result<(), Problem> {
        self.url.require_http(key)?;
        self.timeout.require_positive(&format!("{key}.timeout"))?;
        self.tls.settle(key, &self.url, context)?;
        let secrets = [
            ("secret", Some(&mut self.secret)),
            ("previous_secret", self.previous_secret.as_mut()),
            ("token", self.token.as_mut()),
        ];
        settle_secrets(key, secrets, context)?;
        if !context.needs_secrets {
            return Ok(());
        }
        if let Some(token) = &self.token
            && !token.expose().bytes().all(|byte| byte.is_ascii_graphic())
        {
            let message = format!("{token} must hold one word of ASCII");
            return Err(Problem::new(format!("{key}.token"), message));
        }
        let secrets = [Some(&self.secret), self.previous_secret.as_ref()];
        for (name, secret) in (["secret", "previous_secret"].iter()).zip(secrets.iter().flatten()) {
            let text = secret.expose();
            match BASE64_STANDARD.decode(text.strip_prefix("whsec_").unwrap_or(text)) {
                Ok(bytes) if (24..=64).contains(&bytes.len()) => self.keys.0.push(bytes),
                _ => {
                    let message = format!(
                        "{secret} must hold whsec_ and then 24 to 64 bytes in base64: make one \
                         with `echo whsec_$(openssl rand -base64 32)`"
                    );
                    return Err(Problem::new(format!("{key}.{name}"), message));
                }
            }
        }
        Ok(())
    }
}

/// Events for an MQTT broker.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "keys such as prefix")]
pub struct MqttSink {
    /// The broker, if there is more than one.
    #[serde(default, deserialize_with = "values::optional_name")]
    pub broker: Option<String>,
    /// What its topics begin with. The default is `reidd/<site>`.
    #[serde(default, deserialize_with = "values::optional_name")]
    pub prefix: Option<String>,
    /// Announce the site and each camera to Home Assistant.
    #[serde(default, deserialize_with = "values::switch")]
    pub home_assistant: bool,
    /// Home Assistant's discovery prefix. The default is `homeassistant`.
    #[serde(default, deserialize_with = "values::optional_name")]
    pub discovery_prefix: Option<String>,
    /// The console's address, for links from Home Assistant. The default is made from `listen`.
    pub console_url: Option<Address>,
}

/// Events for NATS JetStream.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "keys such as prefix")]
pub struct NatsSink {
    /// The broker, if there is more than one.
    #[serde(default, deserialize_with = "values::optional_name")]
    pub broker: Option<String>,
    /// What its subjects begin with. The default is `reidd.<site>.events`.
    #[serde(default, deserialize_with = "values::optional_name")]
    pub prefix: Option<String>,
}

impl Sink {
    /// Whether it takes events of this `type`.
    pub fn wants(&self, kind: &str) -> bool {
        (self.types.as_ref()).is_none_or(|types| types.iter().any(|wanted| wanted.0 == kind))
    }

    pub(super) fn settle(
        &mut self,
        key: &str,
        brokers: &[Broker],
        context: &Context,
    ) -> Result<(), Problem> {
        if self.types.as_ref().is_some_and(Vec::is_empty) {
            let message = "is empty: list some, or remove the key to send all";
            return Err(Problem::new(format!("{key}.types"), message));
        }
        match (&mut self.webhook, &mut self.mqtt, &mut self.nats) {
            (Some(hook), None, None) => hook.settle(&format!("{key}.webhook"), context),
            (None, Some(mqtt), None) => mqtt.settle(&format!("{key}.mqtt"), brokers),
            (None, None, Some(nats)) => nats.settle(&format!("{key}.nats"), brokers),
            _ => Err(Problem::new(key, "give one of webhook, mqtt and nats")),
        }
    }
}

impl MqttSink {
    fn settle(&mut self, key: &str, brokers: &[Broker]) -> Result<(), Problem> {
        if let Some(prefix) = &mut self.prefix {
            settle_prefix(&format!("{key}.prefix"), prefix)?;
        }
        if let Some(prefix) = &mut self.discovery_prefix {
            settle_prefix(&format!("{key}.discovery_prefix"), prefix)?;
        }
        if let Some(url) = &self.console_url {
            url.require_http(key).map_err(|_| {
                Problem::new(
                    format!("{key}.console_url"),
                    "must begin with http:// or https://",
                )
            })?;
        }
        refer_to_broker(key, &mut self.broker, brokers, Protocol::Mqtt)
    }
}

impl NatsSink {
    fn settle(&mut self, key: &str, brokers: &[Broker]) -> Result<(), Problem> {
        let fit = |byte: u8| byte.is_ascii_graphic() && !b"*>".contains(&byte);
        if let Some(prefix) = &self.prefix
            && (prefix.len() > MAX_SUBJECT_BYTES
                || !prefix.bytes().all(fit)
                || prefix.split('.').any(str::is_empty))
        {
            let message = format!(
                "must be a NATS subject of up to {MAX_SUBJECT_BYTES} bytes with no space, * or >, \
                 such as security.people"
            );
            return Err(Problem::new(format!("{key}.prefix"), message));
        }
        refer_to_broker(key, &mut self.broker, brokers, Protocol::Nats)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_type_of_event_can_be_chosen() {
        let schema = schemars::schema_for!(crate::domain::EventKind)
            .to_value()
            .to_string();
        let quoted = schema.split('"').filter(|text| text.starts_with("reidd."));
        assert_eq!(BTreeSet::from_iter(quoted), BTreeSet::from(EVENT_TYPES));
    }
}
