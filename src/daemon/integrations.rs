//! Starting, reloading and stopping what talks to brokers, Frigate and webhooks.
//!
//! A configuration gives a list of parts, each holding all that its task depends on. A reload
//! stops the parts that are no longer in the list and starts the new ones, and leaves the rest be.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::Task;
use crate::client::observations::{self, Channel, Entry};
use crate::client::{nats, tls};
use crate::config::{Broker, ClientTls, Config, Problem, Sink};
use crate::domain::CameraId;
use crate::feed::{frigate, hub, mqtt};
use crate::pipeline::{Backlog, Handle, Options, Spool};
use crate::sink::{self, Outlet};

/// How long a sink that a reload replaces has to finish.
const RELOAD_GRACE: Duration = Duration::from_secs(1);

/// Checks what can be checked with no network, for `reidd check` and before a start or a reload.
pub fn check(config: &Config) -> Result<(), Problem> {
    let check_tls = |key: String, files: &ClientTls| match *files == ClientTls::default() {
        true => Ok(()),
        false => (tls::config(files).map(drop)).map_err(|cause| Problem::new(key + ".tls", cause)),
    };
    for (place, broker) in config.brokers.iter().enumerate() {
        let key = format!("brokers[{place}]");
        nats::login(broker).map_err(|cause| Problem::new(format!("{key}.credentials"), cause))?;
        check_tls(key, &broker.tls)?;
    }
    for (place, server) in config.frigate.iter().enumerate() {
        check_tls(format!("frigate[{place}]"), &server.tls)?;
    }
    for (place, sink) in config.sinks.iter().enumerate() {
        let key = format!("sinks[{place}].webhook");
        (sink.webhook.as_ref()).map_or(Ok(()), |hook| check_tls(key, &hook.tls))?;
    }
    Ok(())
}

/// How the pipeline is to run on this host.
pub fn options(config: &Config) -> Options {
    let spool = config.edge.as_ref().map(|edge| Spool {
        max_bytes: edge.spool.0,
        encode: |model, sighting| observations::encode(&Entry::new(model, sighting)),
    });
    Options {
        spool,
        ..Options::default()
    }
}

#[derive(Clone, PartialEq)]
enum Part {
    Topics(mqtt::Topics),
    Frigate(Box<frigate::Source>),
    Hub(hub::Zones),
    Edge(Broker),
    Sink {
        sink: Box<Sink>,
        broker: Option<Broker>,
        /// Those that it announces to Home Assistant.
        cameras: Vec<CameraId>,
    },
}

impl Part {
    fn all(config: &Config) -> Vec<Self> {
        let topics = config
            .brokers
            .iter()
            .map(|broker| mqtt::Topics::of(config, broker));
        let topics = topics.filter(|it| !it.cameras.is_empty()).map(Self::Topics);
        let servers = config
            .frigate
            .iter()
            .map(|server| frigate::Source::of(config, server));
        let servers = servers
            .filter(|it| !it.cameras.is_empty())
            .map(|it| Self::Frigate(it.into()));
        let hub = config.hub.iter().map(|hub| {
            let zones = config.cameras.iter().map(|camera| camera.zone.as_deref());
            let channels = zones.map(|zone| Channel::new(&config.site, zone));
            Self::Hub(hub::Zones {
                broker: config.broker(&hub.broker).clone(),
                hub: hub.clone(),
                channels: BTreeSet::from_iter(channels),
            })
        });
        let edge = (config.edge.iter()).map(|edge| Self::Edge(config.broker(&edge.broker).clone()));
        let sinks = config.sinks.iter().map(|sink| {
            let (mqtt, nats) = (sink.mqtt.as_ref(), sink.nats.as_ref());
            let broker = mqtt.map(|it| &it.broker).or(nats.map(|it| &it.broker));
            let announced =
                (config.cameras.iter()).filter(|_| mqtt.is_some_and(|it| it.home_assistant));
            Self::Sink {
                sink: Box::new(sink.clone()),
                broker: broker.map(|id| config.broker(id).clone()),
                cameras: announced.map(|camera| camera.id.clone()).collect(),
            }
        });
        (topics.chain(servers).chain(hub).chain(edge).chain(sinks)).collect()
    }

    fn is_feed(&self) -> bool {
        matches!(self, Self::Topics(_) | Self::Frigate(_) | Self::Hub(_))
    }

    async fn run(self, handle: Handle, backlog: Backlog, stop: CancellationToken) {
        let backlog = matches!(self, Self::Frigate(_) | Self::Hub(_)).then_some(backlog);
        match self {
            Self::Topics(topics) => topics.run(&handle, stop).await,
            Self::Frigate(source) => {
                stop.run_until_cancelled(source.run(&handle, backlog)).await;
            }
            Self::Hub(zones) => zones.run(&handle, backlog, stop).await,
            Self::Edge(broker) => sink::edge::run(&handle, &broker, stop).await,
            Self::Sink { sink, broker, .. } => {
                let outlet = Outlet::resume(&handle, &sink, stop).await;
                match (&sink.webhook, &sink.mqtt, &sink.nats, &broker) {
                    (Some(hook), ..) => sink::webhook::run(&handle, hook, outlet).await,
                    (_, Some(mqtt), _, Some(to)) => {
                        sink::mqtt::run(&handle, to, mqtt, outlet).await
                    }
                    (.., Some(nats), Some(to)) => sink::nats::run(&handle, to, nats, outlet).await,
                    _ => unreachable!("a sink that has settled is of one kind"),
                }
            }
        }
    }
}

pub struct Integrations {
    handle: Handle,
    running: Vec<(Part, Task<()>)>,
}

impl Integrations {
    /// Starts without waiting for any server. A feed with a backlog to read keeps holding back the
    /// host clock.
    pub fn start(handle: &Handle) -> Self {
        let (handle, running) = (handle.clone(), Vec::new());
        let mut integrations = Self { handle, running };
        integrations.start_missing();
        integrations
    }

    /// Follows the handle's switch to a new configuration.
    pub async fn reload(&mut self) {
        let config = self.handle.config();
        let wanted = Part::all(&config);
        if self.stop(|part| !wanted.contains(part), RELOAD_GRACE).await {
            // Commits the cursors of those stopped, so that their successors repeat nothing.
            let _ = self.handle.reconfigure(config).await;
        }
        self.start_missing();
    }

    /// Stops taking crops, and acknowledges those in flight. The pipeline is still running.
    pub async fn stop_feeds(&mut self) {
        self.stop(Part::is_feed, Duration::ZERO).await;
    }

    /// Lets sinks catch up for at most `grace`. The pipeline is drained, and still saves cursors.
    pub async fn stop_sinks(mut self, grace: Duration) {
        self.stop(|_| true, grace).await;
    }

    fn start_missing(&mut self) {
        for part in Part::all(&self.handle.config()) {
            if !self.running.iter().any(|(running, _)| *running == part) {
                let (handle, backlog) = (self.handle.clone(), self.handle.backlog());
                let task = Task::spawn(|stop| part.clone().run(handle, backlog, stop));
                self.running.push((part, task));
            }
        }
    }

    /// Says whether any part was chosen. A sink is cut off after `grace`; a feed waits only for the
    /// pipeline, and is never cut off.
    async fn stop(&mut self, chosen: impl Fn(&Part) -> bool, grace: Duration) -> bool {
        let parts = self.running.extract_if(.., |(part, _)| chosen(part));
        let endings = parts.map(|(part, task)| async move {
            let cut_off = task.task.abort_handle();
            let mut finish = std::pin::pin!(task.finish());
            if tokio::time::timeout(grace, &mut finish).await.is_err() {
                if !part.is_feed() {
                    cut_off.abort();
                }
                finish.await;
            }
        });
        !join_all(Vec::from_iter(endings)).await.is_empty()
    }
}
