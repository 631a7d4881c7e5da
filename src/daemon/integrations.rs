//! Starting, reloading and stopping the feeds and the sinks.
//!
//! A configuration gives a list of them, each holding all that its task depends on. A reload
//! stops those that are no longer in the list and starts the new ones, and leaves the rest be.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::supervisor::{Task, supervise};
use crate::client::observations::{self, Channel, Entry};
use crate::client::{nats, tls};
use crate::config::{Broker, Camera, ClientTls, Config, Problem, Sink};
use crate::domain::CameraId;
use crate::feed::folder::{FolderError, Folders};
use crate::feed::video::{self, SharedDetector};
use crate::feed::{frigate, hub, mqtt};
use crate::pipeline::{Handle, Options, SpoolSettings};
use crate::presence::Place;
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
    block_in_place(|| video::check(config))
}

/// How the pipeline is to run on this host.
pub fn options(config: &Config) -> Options {
    let spool = config.edge.as_ref().map(|edge| SpoolSettings {
        max_bytes: edge.spool.0,
        encode: |model, sighting, backlog| {
            observations::encode(&Entry::new(model, sighting, backlog))
        },
    });
    Options {
        spool,
        ..Options::default()
    }
}

#[derive(Clone, PartialEq)]
enum Integration {
    /// The cameras that name a folder.
    Folders(Vec<Camera>),
    Topics(mqtt::Topics),
    Frigate(Box<frigate::FrigateSetup>),
    Hub(hub::Zones),
    Video(Box<video::Feed>),
    Edge(Broker),
    Sink {
        sink: Box<Sink>,
        broker: Option<Broker>,
        /// The cameras, lines and areas that it announces to Home Assistant.
        announced: Vec<(CameraId, Vec<Place>)>,
    },
}

impl Integration {
    fn all(config: &Config) -> Vec<Self> {
        let topics = config
            .brokers
            .iter()
            .map(|broker| mqtt::Topics::of(config, broker));
        let topics = topics
            .filter(|topics| !topics.cameras.is_empty())
            .map(Self::Topics);
        let servers = config
            .frigate
            .iter()
            .map(|server| frigate::FrigateSetup::of(config, server));
        let servers = servers
            .filter(|source| !source.cameras.is_empty())
            .map(|source| Self::Frigate(source.into()));
        let hub = config.hub.iter().map(|hub| {
            let zones = config.cameras.iter().map(|camera| camera.zone.as_deref());
            let channels = zones.map(|zone| Channel::new(&config.site, zone));
            Self::Hub(hub::Zones {
                broker: config.broker(&hub.broker).clone(),
                hub: hub.clone(),
                channels: BTreeSet::from_iter(channels),
                cameras: config
                    .cameras
                    .iter()
                    .map(|camera| camera.id.clone())
                    .collect(),
            })
        });
        let edge = (config.edge.iter()).map(|edge| Self::Edge(config.broker(&edge.broker).clone()));
        let sinks = config.sinks.iter().map(|sink| {
            let (mqtt, nats) = (sink.mqtt.as_ref(), sink.nats.as_ref());
            let broker = mqtt
                .map(|sink| &sink.broker)
                .or(nats.map(|sink| &sink.broker));
            let announced =
                (config.cameras.iter()).filter(|_| mqtt.is_some_and(|sink| sink.home_assistant));
            Self::Sink {
                sink: Box::new(sink.clone()),
                broker: broker.map(|id| config.broker(id).clone()),
                announced: announced
                    .map(|camera| (camera.id.clone(), camera.places()))
                    .collect(),
            }
        });
        let videos = video::Feed::all(config).map(|feed| Self::Video(feed.into()));
        let watched = config
            .cameras
            .iter()
            .filter(|camera| camera.folder.is_some());
        let watched = Vec::from_iter(watched.map(Camera::without_places));
        let folders = (!watched.is_empty()).then_some(Self::Folders(watched));
        let feeds = topics
            .chain(servers)
            .chain(hub)
            .chain(videos)
            .chain(folders);
        feeds.chain(edge).chain(sinks).collect()
    }

    fn is_feed(&self) -> bool {
        !matches!(self, Self::Edge(_) | Self::Sink { .. })
    }

    /// Its name in faults.
    fn name(&self) -> String {
        match self {
            Self::Folders(_) => "folders".to_owned(),
            Self::Topics(topics) => format!("mqtt {}", topics.broker.id),
            Self::Frigate(source) => format!("frigate {}", source.server.id),
            Self::Hub(_) => "hub".to_owned(),
            Self::Video(feed) => feed.name(),
            Self::Edge(_) => "edge".to_owned(),
            Self::Sink { sink, .. } => format!("sink {}", sink.id),
        }
    }

    /// Gives the work of its task. A feed's backlog begins at once, so that no one expires ahead
    /// of it.
    fn begin(
        self,
        handle: Handle,
        detector: SharedDetector,
        stop: CancellationToken,
    ) -> Result<BoxFuture<'static, ()>, FolderError> {
        Ok(match self {
            Self::Folders(_) => {
                let folders = block_in_place(|| Folders::start(&handle))?;
                Box::pin(async move { folders.run(&stop).await })
            }
            Self::Topics(topics) => {
                let backlog = handle.backlog();
                Box::pin(async move { topics.run(&handle, backlog, stop).await })
            }
            Self::Frigate(source) => {
                let backlog = handle.backlog();
                Box::pin(async move {
                    stop.run_until_cancelled(source.run(&handle, backlog)).await;
                })
            }
            Self::Hub(zones) => {
                let backlog = handle.backlog();
                Box::pin(async move { zones.run(&handle, backlog, stop).await })
            }
            Self::Video(feed) => Box::pin(feed.run(handle, detector, stop)),
            Self::Edge(broker) => {
                Box::pin(async move { sink::edge::run(&handle, &broker, stop).await })
            }
            Self::Sink { sink, broker, .. } => {
                Box::pin(async move { run_sink(&handle, &sink, broker.as_ref(), stop).await })
            }
        })
    }

    /// A feed's backlog begins here, before the caller lets go of its own. Only a failure of this
    /// first start is an error. After a panic, the supervisor tries again.
    fn spawn(self, handle: Handle, detector: SharedDetector) -> Result<Task<()>, FolderError> {
        let (name, stop) = (self.name(), CancellationToken::new());
        let begin = {
            let (handle, stop) = (handle.clone(), stop.clone());
            move || (self.clone()).begin(handle.clone(), detector.clone(), stop.clone())
        };
        let mut first = Some(begin()?);
        Ok(Task::spawn_until(stop.clone(), async move {
            let again = || begin().expect("the feed opens again");
            let start = || {
                let begun = first.take();
                async move { begun.unwrap_or_else(again).await }
            };
            supervise(&handle, &name, &stop, start).await;
        }))
    }
}

async fn run_sink(handle: &Handle, sink: &Sink, broker: Option<&Broker>, stop: CancellationToken) {
    let outlet = Outlet::resume(handle, sink, stop).await;
    match (&sink.webhook, &sink.mqtt, &sink.nats, broker) {
        (Some(hook), ..) => sink::webhook::run(handle, hook, outlet).await,
        (_, Some(mqtt), _, Some(to)) => sink::mqtt::run(handle, to, mqtt, outlet).await,
        (.., Some(nats), Some(to)) => sink::nats::run(handle, to, nats, outlet).await,
        _ => unreachable!("a sink that has settled is of one kind"),
    }
}

pub struct Integrations {
    handle: Handle,
    detector: SharedDetector,
    running: Vec<(Integration, Task<()>)>,
}

impl Integrations {
    pub fn new(handle: &Handle) -> Self {
        Self {
            handle: handle.clone(),
            detector: SharedDetector::default(),
            running: Vec::new(),
        }
    }

    /// Comes before a switch of configuration, so that what is in flight is judged by the old one.
    pub async fn stop_feeds_not_in(&mut self, config: &Config) {
        let wanted = Integration::all(config);
        self.stop(
            |integration| integration.is_feed() && !wanted.contains(integration),
            Duration::ZERO,
        )
        .await;
    }

    /// Follows the handle's configuration, whether or not the switch was made.
    pub async fn reload(&mut self) -> Result<(), FolderError> {
        let config = self.handle.config();
        let wanted = Integration::all(&config);
        if self
            .stop(|integration| !wanted.contains(integration), RELOAD_GRACE)
            .await
        {
            // Commits the cursors of those stopped, so that their successors repeat nothing.
            let _ = self.handle.reconfigure(config).await;
        }
        self.start_missing()
    }

    /// Stops taking crops, and acknowledges those in flight. The pipeline is still running.
    pub async fn stop_feeds(&mut self) {
        self.stop(Integration::is_feed, Duration::ZERO).await;
    }

    /// Lets sinks catch up for at most `grace`. The pipeline is drained, and still saves cursors.
    pub async fn stop_sinks(mut self, grace: Duration) {
        self.stop(|_| true, grace).await;
    }

    /// Waits for no server. After an error, those started before it are still running.
    pub fn start_missing(&mut self) -> Result<(), FolderError> {
        for integration in Integration::all(&self.handle.config()) {
            if !self
                .running
                .iter()
                .any(|(running, _)| *running == integration)
            {
                let task = integration
                    .clone()
                    .spawn(self.handle.clone(), self.detector.clone())?;
                self.running.push((integration, task));
            }
        }
        Ok(())
    }

    /// Says whether any integration was chosen. A sink is cut off after `grace`; a feed waits only for the
    /// pipeline, and is never cut off.
    async fn stop(&mut self, chosen: impl Fn(&Integration) -> bool, grace: Duration) -> bool {
        let stopping = self
            .running
            .extract_if(.., |(integration, _)| chosen(integration));
        let endings = stopping.map(|(integration, task)| async move {
            let cut_off = task.task.abort_handle();
            let mut finish = std::pin::pin!(task.finish());
            if tokio::time::timeout(grace, &mut finish).await.is_err() {
                if !integration.is_feed() {
                    cut_off.abort();
                }
                finish.await;
            }
        });
        !join_all(Vec::from_iter(endings)).await.is_empty()
    }
}
