//! The two roles of a host on a site of many.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::{Protocol, refer_to_broker};
use crate::config::{Config, Period, Problem, Size, values};
use crate::domain::StoreId;

const LONGEST_WAIT: Period = Period::seconds(20);
const SHORTEST_RETENTION: Period = Period::seconds(1);
/// The most copies that JetStream keeps.
const MAX_REPLICAS: usize = 5;

/// Describes crops and publishes the observations for a hub, in place of matching them.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "keys such as spool")]
pub struct Edge {
    /// The NATS broker, if there is more than one.
    #[serde(deserialize_with = "values::optional_name")]
    pub broker: Option<String>,
    /// How much may wait on disk for the broker. Past this, crops are pushed back. The default is
    /// 1GB.
    pub spool: Size,
}

impl Default for Edge {
    fn default() -> Self {
        Self {
            broker: None,
            spool: Size(1_000_000_000),
        }
    }
}

/// Takes the observations that edges publish for the zones of these cameras.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "keys such as wait")]
pub struct Hub {
    /// The NATS broker, if there is more than one.
    #[serde(deserialize_with = "values::optional_name")]
    pub broker: Option<String>,
    /// The longest that an observation waits for earlier ones from other edges.
    pub wait: Period,
    /// An observation that no hub has taken is deleted from the broker after this long, and so is
    /// lost. By default it waits for ever.
    pub retention: Option<Period>,
    /// How much may wait in the broker for each zone. Past this, edges spool. The default is 1GB.
    pub max_bytes: Size,
    /// How many servers of a NATS cluster keep each observation.
    pub replicas: usize,
    /// Take over the zones of the hub with this store id.
    #[serde(deserialize_with = "store_id")]
    pub replaces: Option<StoreId>,
}

/// YAML reads some ids, such as 1234e567, as numbers that cannot be written back.
fn store_id<'de, D: Deserializer<'de>>(input: D) -> Result<Option<StoreId>, D::Error> {
    Option::deserialize(input)
        .map_err(|_| serde::de::Error::custom("expected 8 hex digits in double quotes"))
}

impl Default for Hub {
    fn default() -> Self {
        Self {
            broker: None,
            wait: Period::seconds(1),
            retention: None,
            max_bytes: Size(1_000_000_000),
            replicas: 1,
            replaces: None,
        }
    }
}

pub(super) fn settle(config: &mut Config) -> Result<(), Problem> {
    if let Some(hub) = &mut config.hub {
        refer_to_broker("hub", &mut hub.broker, &config.brokers, Protocol::Nats)?;
        hub.max_bytes.require_at_least(1_000_000, "hub.max_bytes")?;
        if hub.wait > LONGEST_WAIT {
            let message = format!("{} is past the limit of {LONGEST_WAIT}", hub.wait);
            return Err(Problem::new("hub.wait", message));
        }
        if hub
            .retention
            .is_some_and(|retention| retention < SHORTEST_RETENTION)
        {
            let message = format!("must be {SHORTEST_RETENTION} or more");
            return Err(Problem::new("hub.retention", message));
        }
        if !(1..=MAX_REPLICAS).contains(&hub.replicas) {
            let message = format!("must be from 1 to {MAX_REPLICAS}");
            return Err(Problem::new("hub.replicas", message));
        }
    }
    let Some(edge) = &mut config.edge else {
        return Ok(());
    };
    refer_to_broker("edge", &mut edge.broker, &config.brokers, Protocol::Nats)?;
    edge.spool.require_at_least(10_000, "edge.spool")?;
    if config.hub.is_some() {
        let message = "cannot go with `hub`: remove it, as a hub reads its own feeds too";
        return Err(Problem::new("edge", message));
    }
    if let Some(place) = config.frigate.iter().position(|server| server.sub_labels) {
        let message = "an edge knows no identities: remove it, or let the hub read this Frigate";
        return Err(Problem::new(
            format!("frigate[{place}].sub_labels"),
            message,
        ));
    }
    let watched = (config.cameras.iter()).position(|camera| camera.silent_after.is_some());
    let key = match watched {
        Some(place) => format!("cameras[{place}].silent_after"),
        None if !config.sinks.is_empty() => "sinks".to_owned(),
        None => return Ok(()),
    };
    Err(Problem::new(
        key,
        "an edge makes no events: move it to the hub",
    ))
}
