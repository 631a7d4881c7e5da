//! The configuration file. A [`Config`] that exists is valid, and its paths are absolute. Loading
//! reads the file and the secrets it names, and looks at no other path.
//!
//! Doc comments on keys become the descriptions in the JSON Schema.

mod access;
mod camera;
mod decoding;
mod error;
mod integrations;
mod operators;
mod pattern;
mod places;
mod secret;
mod sections;
mod spelling;
#[cfg(test)]
mod tests;
mod values;
mod video;
mod yaml;
mod zones;

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::access::*;
pub use self::camera::{After, Camera, Folder, Link, Start, Timezone};
pub use self::decoding::{Aspect, Clock, Transport};
pub use self::error::{ConfigError, Problem};
pub use self::integrations::{
    Address, Broker, ClientTls, Edge, EventType, Frigate, FrigateFeed, Hub, MqttSink, NatsSink,
    Sink, TopicFilter, Webhook,
};
pub use self::operators::{History, Reports};
pub use self::pattern::{Named, Pattern};
pub use self::places::{Area, Line, Visits};
pub use self::secret::Secret;
pub use self::sections::{Descriptors, Events, Gallery, Learning, Matching, ModelChoice, Network};
pub use self::values::{Period, Size};
pub use self::video::{Detector, FrameRate, MAX_VIDEOS, Video, VideoUrl};
use crate::domain::CameraId;

/// Where commands look for the configuration unless told otherwise.
pub const DEFAULT_PATH: &str = "/etc/reidd/reidd.yaml";

const MAX_CAMERAS: usize = 4096;
const MAX_WORKERS: usize = 256;
const MAX_SITE_BYTES: usize = 128;

/// The configuration of a reidd daemon.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "keys such as state_dir and cameras")]
#[schemars(extend("patternProperties" = { "^x-": true }))]
pub struct Config {
    /// Names this site in every event's `source`.
    #[serde(default = "default_site", deserialize_with = "values::name")]
    pub site: String,
    /// The folder for the store. Relative paths start at the configuration file's folder.
    pub state_dir: PathBuf,
    /// The address and port of the HTTP API.
    #[serde(default = "default_listen", deserialize_with = "values::address")]
    pub listen: SocketAddr,
    /// Who may use the HTTP API.
    #[serde(default)]
    pub access: Access,
    /// A model file, or `bundled`. Naming another model expires every identity. By default the
    /// store keeps the model that it began with.
    pub model: Option<ModelChoice>,
    /// ONNX Runtime's library, for a detector or a model of a network. ORT_DYLIB_PATH comes before
    /// this, and the system's library path after it.
    pub onnxruntime: Option<PathBuf>,
    /// How a model's network is run.
    #[serde(default)]
    pub network: Network,
    /// Finds the people in the cameras that have `video`.
    pub detector: Option<Detector>,
    /// Threads that turn crops into embeddings. The default is one for each core.
    pub workers: Option<NonZeroUsize>,
    /// How long people are remembered.
    #[serde(default)]
    pub gallery: Gallery,
    /// How tracks are formed and matched.
    #[serde(default)]
    pub matching: Matching,
    /// When a visit starts.
    #[serde(default)]
    pub visits: Visits,
    /// Where events are written, and how long they are kept.
    #[serde(default)]
    pub events: Events,
    /// Keep a small picture of each track for the console, until its identity expires.
    #[serde(default, deserialize_with = "values::switch")]
    pub thumbnails: bool,
    /// Whether reidd fits a model to its own site as it runs.
    #[serde(default)]
    pub learning: Learning,
    /// What is kept for `reidd adapt --config`.
    #[serde(default)]
    pub descriptors: Descriptors,
    /// How far back a search can look.
    #[serde(default)]
    pub history: History,
    /// The totals behind reports.
    #[serde(default)]
    pub reports: Reports,
    /// The time zone that reports follow. The default is the host's.
    pub timezone: Option<Timezone>,
    /// The tags that an operator may give an identity. Each is a role, never a name.
    #[serde(
        default = "operators::default_tags",
        deserialize_with = "values::names"
    )]
    pub tags: Vec<String>,
    /// The cameras, and where their crops come from.
    pub cameras: Vec<Camera>,
    /// Known walking times between cameras. What is not stated is learnt.
    #[serde(default)]
    pub links: Vec<Link>,
    /// MQTT brokers and NATS servers, for feeds and sinks to refer to.
    #[serde(default)]
    pub brokers: Vec<Broker>,
    /// Frigate servers, for cameras to refer to.
    #[serde(default)]
    pub frigate: Vec<Frigate>,
    /// Where events go besides the log.
    #[serde(default)]
    pub sinks: Vec<Sink>,
    /// Publish observations for a hub, in place of matching them here.
    #[serde(default, deserialize_with = "integrations::present")]
    pub edge: Option<Edge>,
    /// Match the observations that edges publish.
    #[serde(default, deserialize_with = "integrations::present")]
    pub hub: Option<Hub>,
    #[serde(skip)]
    camera_places: HashMap<CameraId, usize>,
}

fn default_site() -> String {
    "default".to_owned()
}

fn default_listen() -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 8470).into()
}

/// What each section needs to finish itself once parsed.
pub struct Context<'a> {
    base: &'a Path,
    needs_secrets: bool,
}

impl Context<'_> {
    /// Makes a path absolute, starting at the configuration file's folder.
    fn path(&self, key: &str, path: &mut PathBuf) -> Result<(), Problem> {
        if path.as_os_str().is_empty() {
            return Err(Problem::new(key, "is empty: give a path"));
        }
        if path.starts_with("~") {
            let message =
                format!("{path:?} starts with ~, which only a shell expands: write it out");
            return Err(Problem::new(key, message));
        }
        *path = self.base.join(&path).components().collect();
        Ok(())
    }
}

impl Config {
    /// Reads a configuration file, and the secrets that it names.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Self::read(path, true)
    }

    /// Like [`Self::load`], for a command that may lack the daemon's rights or environment: a
    /// secret that cannot be read is left empty.
    pub fn load_as_client(path: &Path) -> Result<Self, ConfigError> {
        Self::read(path, false)
    }

    /// Reads configuration text whose relative paths start at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self, Problem> {
        let needs_secrets = true;
        yaml::parse::<Self>(text)?.settle(&Context {
            base,
            needs_secrets,
        })
    }

    /// The defaults, for cameras that have no feed.
    pub fn for_cameras(
        state_dir: &Path,
        cameras: impl IntoIterator<Item = CameraId>,
    ) -> Result<Self, Problem> {
        let mut config: Self = yaml::parse("{ state_dir: ., cameras: [] }")?;
        config.cameras = cameras.into_iter().map(Camera::new).collect();
        config.settle(&Context {
            base: state_dir,
            needs_secrets: true,
        })
    }

    fn read(path: &Path, needs_secrets: bool) -> Result<Self, ConfigError> {
        let unreadable = |cause| ConfigError::Unreadable {
            path: path.to_owned(),
            cause,
        };
        let bytes = yaml::read(path).map_err(unreadable)?;
        let whole = std::path::absolute(path).map_err(unreadable)?;
        let base = whole.parent().unwrap_or(&whole);
        yaml::decode(&bytes)
            .and_then(|text| yaml::parse::<Self>(&text))
            .and_then(|config| {
                config.settle(&Context {
                    base,
                    needs_secrets,
                })
            })
            .map_err(|problem| problem.in_file(path))
    }

    /// Resolves paths and secrets, and checks the rules that span keys.
    fn settle(mut self, context: &Context) -> Result<Self, Problem> {
        if !(1..=MAX_SITE_BYTES).contains(&self.site.len()) {
            let message = format!("must be a name of 1 to {MAX_SITE_BYTES} bytes");
            return Err(Problem::new("site", message));
        }
        context.path("state_dir", &mut self.state_dir)?;
        if let Some(ModelChoice::File(path)) = &mut self.model {
            context.path("model", path)?;
        }
        if let Some(path) = &mut self.onnxruntime {
            context.path("onnxruntime", path)?;
        }
        self.network.settle()?;
        if let Some(workers) = self.workers.filter(|workers| workers.get() > MAX_WORKERS) {
            let message = format!("{workers} is past the limit of {MAX_WORKERS}");
            return Err(Problem::new("workers", message));
        }
        self.gallery.settle()?;
        self.matching.settle()?;
        self.events.settle(context)?;
        self.learning.settle()?;
        self.descriptors.settle()?;
        self.settle_cameras(context)?;
        self.check_place_ids()?;
        self.settle_links()?;
        operators::settle(&self)?;
        access::settle(&mut self, context)?;
        integrations::settle(&mut self, context)?;
        video::settle(&mut self, context)?;
        Ok(self)
    }

    fn settle_cameras(&mut self, context: &Context) -> Result<(), Problem> {
        match self.cameras.len() {
            0 => {
                return Err(Problem::new(
                    "cameras",
                    "is empty: add one, such as `- id: lobby`",
                ));
            }
            1..=MAX_CAMERAS => {}
            count => {
                let message = format!("{count} cameras are past the limit of {MAX_CAMERAS}");
                return Err(Problem::new("cameras", message));
            }
        }
        for (place, camera) in self.cameras.iter_mut().enumerate() {
            let key = format!("cameras[{place}]");
            if let Some(first) = self.camera_places.insert(camera.id.clone(), place) {
                let id = camera.id.as_str();
                let message = format!("{id:?} is also the id of cameras[{first}]: rename one");
                return Err(Problem::new(format!("{key}.id"), message));
            }
            camera.settle(&key, context)?;
        }
        camera::check_folders_are_distinct(&self.cameras)
    }

    fn settle_links(&self) -> Result<(), Problem> {
        let mut places = HashMap::new();
        for (place, link) in self.links.iter().enumerate() {
            let key = format!("links[{place}]");
            self.require_camera(&format!("{key}.from"), &link.from)?;
            self.require_camera(&format!("{key}.to"), &link.to)?;
            if let Some((min, max)) = link.min.zip(link.max).filter(|(min, max)| min > max) {
                let message = format!("{min} is more than max, {max}: swap them");
                return Err(Problem::new(format!("{key}.min"), message));
            }
            if let Some(first) = places.insert((&link.from, &link.to), place) {
                return Err(Problem::new(
                    key,
                    format!("repeats links[{first}]: remove one"),
                ));
            }
        }
        Ok(())
    }

    /// Checks that the value of `key` names a configured camera.
    fn require_camera(&self, key: &str, id: &CameraId) -> Result<(), Problem> {
        if self.camera(id).is_some() {
            return Ok(());
        }
        let known = self.cameras.iter().map(|camera| camera.id.as_str());
        let remedy = error::suggestion(id.as_str(), known);
        let remedy = remedy.unwrap_or_else(|| "add it under `cameras`".to_owned());
        Err(Problem::new(
            key,
            format!("there is no camera {:?}: {remedy}", id.as_str()),
        ))
    }

    /// The camera with this id.
    pub fn camera(&self, id: &CameraId) -> Option<&Camera> {
        self.camera_places
            .get(id)
            .map(|&place| &self.cameras[place])
    }

    /// The folder of the event log.
    pub fn events_dir(&self) -> PathBuf {
        (self.events.dir.clone()).unwrap_or_else(|| self.state_dir.join("events"))
    }

    /// How many worker threads to run.
    pub fn worker_count(&self) -> usize {
        (self
            .workers
            .or_else(|| std::thread::available_parallelism().ok()))
        .map_or(1, |count| count.get().min(MAX_WORKERS))
    }

    /// Checks that a running daemon can switch from this configuration to `next`.
    pub fn check_reload(&self, next: &Self) -> Result<(), Problem> {
        let fixed = [
            ("site", self.site == next.site),
            ("state_dir", self.state_dir == next.state_dir),
            ("listen", self.listen == next.listen),
            ("model", self.model == next.model),
            ("onnxruntime", self.onnxruntime == next.onnxruntime),
            ("network", self.network == next.network),
            ("workers", self.workers == next.workers),
            ("edge", self.edge == next.edge),
            ("events.dir", self.events_dir() == next.events_dir()),
        ];
        match fixed.into_iter().find(|(_, same)| !same) {
            Some((key, _)) => Err(Problem::new(
                key,
                "cannot change in a reload: restart reidd",
            )),
            None => Ok(()),
        }
    }
}
