//! Cameras, their folder feeds, and the links between them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use super::integrations::{self, FrigateFeed, MqttFeed};
use super::values::{self, Offset, Period, ValueError, written_as_text};
use super::{Area, Context, Line, Pattern, Problem, Video, video};
use crate::domain::CameraId;

/// A camera. Whatever feed it names, it also takes HTTP uploads.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a camera, such as `id: lobby`")]
pub struct Camera {
    /// Its name in events: any printable text, to 128 bytes.
    #[serde(deserialize_with = "values::name")]
    pub id: CameraId,
    /// Cameras match each other only within a zone. Those with none share one.
    #[serde(default, deserialize_with = "values::optional_name")]
    pub zone: Option<String>,
    /// The time zone of dates in its file names. The default is the host's.
    pub timezone: Option<Timezone>,
    /// Added to the times that it gives. A camera whose clock is 20 s fast needs -20s.
    #[serde(default)]
    pub clock_offset: Offset,
    /// Emit `camera.silent` after this long with no crop. The default is never.
    pub silent_after: Option<Period>,
    /// The width and height of its frame, in pixels. Lines and areas need it, unless reidd sees whole
    /// frames.
    pub size: Option<[u32; 2]>,
    /// Lines at which people are counted in and out.
    #[serde(default)]
    pub lines: Vec<Line>,
    /// Areas in which people are counted and timed.
    #[serde(default)]
    pub areas: Vec<Area>,
    /// Read its crops from a folder.
    pub folder: Option<Folder>,
    /// Take its crops from an MQTT topic.
    pub mqtt: Option<MqttFeed>,
    /// Take its crops from Frigate.
    #[serde(default, deserialize_with = "integrations::present")]
    pub frigate: Option<FrigateFeed>,
    /// Find its people in a video stream, with the `detector`.
    #[serde(default, deserialize_with = "video::section")]
    pub video: Option<Video>,
}

impl Camera {
    /// A camera with no feed.
    pub(super) fn new(id: CameraId) -> Self {
        Self {
            id,
            zone: None,
            timezone: None,
            clock_offset: Offset::default(),
            silent_after: None,
            size: None,
            lines: Vec::new(),
            areas: Vec::new(),
            folder: None,
            mqtt: None,
            frigate: None,
            video: None,
        }
    }

    /// The kind of feed that it names.
    pub fn feed(&self) -> &'static str {
        if self.folder.is_some() {
            "folder"
        } else if self.mqtt.is_some() {
            "mqtt"
        } else if self.frigate.is_some() {
            "frigate"
        } else if self.video.is_some() {
            "video"
        } else {
            "http"
        }
    }

    pub(super) fn settle(&mut self, key: &str, context: &Context) -> Result<(), Problem> {
        if let Some(period) = self.silent_after {
            period.require_positive(&format!("{key}.silent_after"))?;
        }
        self.check_places(key)?;
        match &mut self.folder {
            Some(folder) => folder.settle(&format!("{key}.folder"), context),
            None => Ok(()),
        }
    }
}

/// A time zone, by its IANA name.
#[derive(Debug, Clone, PartialEq)]
pub struct Timezone(pub TimeZone);

impl FromStr for Timezone {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let expected = "a time zone in this host's tzdata, such as Europe/Berlin or UTC";
        TimeZone::get(text)
            .map(Self)
            .map_err(|_| ValueError::new(text, expected))
    }
}

written_as_text!(Timezone, "An IANA time zone, such as Europe/Berlin or UTC.");

/// A folder that a detector or tracker writes crops to.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "keys, such as `{ path: /srv/crops }`"
)]
pub struct Folder {
    /// The folder. Those below it are read too.
    pub path: PathBuf,
    /// Which files are crops, and where their names give the track and time. By default every
    /// image is a crop with no track, dated by its modification time.
    pub pattern: Option<Pattern>,
    /// What becomes of a file once it is read or refused.
    #[serde(default)]
    pub after: After,
    /// Where `after: move` puts files.
    pub move_to: Option<PathBuf>,
    /// Which of the files already there are read on first start.
    #[serde(default)]
    pub start: Start,
    /// How often to look for files that came with no notification, as on NFS. The default is
    /// 10s, or longer for a folder so large that this would cost much.
    pub rescan: Option<Period>,
}

/// What becomes of a file once it is read or refused.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum After {
    /// It stays where it is.
    #[default]
    Keep,
    /// It is deleted.
    Delete,
    /// It goes to the same relative path under `move_to`.
    Move,
}

/// Which of the files already in a folder are read on first start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// Those within `gallery.retention`.
    #[default]
    Recent,
    /// All of them.
    Backlog,
}

impl Folder {
    fn settle(&mut self, key: &str, context: &Context) -> Result<(), Problem> {
        context.path(&format!("{key}.path"), &mut self.path)?;
        if let Some(period) = self.rescan {
            period.require_positive(&format!("{key}.rescan"))?;
        }
        if self.pattern.as_ref().is_some_and(Pattern::names_camera) {
            let message = "cannot hold {camera}, since a folder is one camera's: write its name in that place";
            return Err(Problem::new(format!("{key}.pattern"), message));
        }
        let key = format!("{key}.move_to");
        if let Some(target) = &mut self.move_to {
            context.path(&key, target)?;
        }
        let message = match (self.after, &self.move_to) {
            (After::Move, None) => "is required by `after: move`: add it",
            (After::Move, Some(target)) if *target == self.path => {
                "is the folder itself: name another"
            }
            (After::Keep | After::Delete, Some(_)) => {
                "has no effect: set `after: move`, or remove it"
            }
            _ => return Ok(()),
        };
        Err(Problem::new(key, message))
    }
}

/// Cameras may share a folder, but not its files.
pub(super) fn check_folders_are_distinct(cameras: &[Camera]) -> Result<(), Problem> {
    let folders = || {
        (cameras.iter().enumerate())
            .filter_map(|(place, camera)| Some((place, camera.folder.as_ref()?)))
    };
    let mut readers: HashMap<_, Vec<_>> = HashMap::new();
    for (place, folder) in folders() {
        readers
            .entry(folder.path.as_path())
            .or_default()
            .push((place, &folder.pattern));
    }
    for (place, folder) in folders() {
        for path in folder.path.ancestors() {
            let takes_the_same = |(other, pattern): &&(usize, &Option<Pattern>)| {
                *other != place
                    && (pattern.is_none() || path == folder.path && **pattern == folder.pattern)
            };
            if let Some((other, _)) = readers.get(path).into_iter().flatten().find(takes_the_same) {
                let message = format!(
                    "cameras[{other}] reads the same files, under {}: give each camera its own \
                     folder or pattern",
                    path.display()
                );
                return Err(Problem::new(
                    format!("cameras[{place}].folder.path"),
                    message,
                ));
            }
        }
    }
    Ok(())
}

/// The time that it takes to walk from one camera to another.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a link, such as `{ from: a, to: b, min: 5s, max: 2m }`"
)]
pub struct Link {
    /// The camera left.
    #[serde(deserialize_with = "values::name")]
    pub from: CameraId,
    /// The camera reached.
    #[serde(deserialize_with = "values::name")]
    pub to: CameraId,
    /// The shortest transit.
    pub min: Option<Period>,
    /// The longest transit.
    pub max: Option<Period>,
}
