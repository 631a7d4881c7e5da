//! What a running daemon says of itself. Counts start from zero with the process.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{InView, LearningStatus};
use crate::domain::{CameraId, EventId, Timestamp};
use crate::quality::QualityReport;

/// A camera's health is judged by this many of its latest crops.
const LATEST_CROPS: usize = 10;

/// The state of a daemon at one moment.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// The version of reidd.
    pub version: String,
    /// The site's name.
    pub site: String,
    /// The id that ends each event's `source`.
    pub store: crate::domain::StoreId,
    /// The checksum of the model in force.
    pub model: String,
    /// How learning stands.
    pub learning: LearningStatus,
    /// What reidd can tell of its own accuracy.
    pub quality: QualityReport,
    /// When the daemon started.
    pub started: Timestamp,
    /// The host clock.
    pub now: Timestamp,
    /// Whether there is no fault.
    pub ready: bool,
    /// What is not working. Each goes when its cause does.
    pub faults: Vec<Fault>,
    /// What went wrong lately without stopping anything.
    pub notices: Vec<Fault>,
    /// Whether crops that gathered while reidd was stopped are still being read.
    pub catching_up: bool,
    /// Identities in the gallery.
    pub identities: usize,
    /// The people in view, as of a second ago at most.
    pub in_view: InView,
    /// The id of the last event committed.
    pub last_event: EventId,
    /// Worker threads.
    pub workers: usize,
    /// What waits for a worker.
    pub queue: QueueStatus,
    /// The cameras, in the order of the configuration.
    pub cameras: Vec<CameraStatus>,
    /// The event log and each sink.
    pub followers: Vec<FollowerStatus>,
    /// Events committed, by `type`.
    pub events: BTreeMap<String, u64>,
    /// Identities that left the gallery, by reason.
    pub departures: BTreeMap<String, u64>,
    /// Messages that were dropped before their camera was known, by feed and then by reason.
    pub dropped: BTreeMap<String, BTreeMap<String, u64>>,
    /// Time spent in each stage.
    pub stages: Stages,
    /// Reloads of the configuration.
    pub reloads: Reloads,
}

/// Something wrong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    /// The part concerned, such as `store`, `log` or `folder lobby`.
    pub component: String,
    /// What is wrong, and the remedy.
    pub message: String,
    /// When it began.
    pub since: Timestamp,
}

/// What waits for a worker.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct QueueStatus {
    /// How many crops.
    pub crops: usize,
    /// Their encoded size.
    pub bytes: usize,
}

/// One camera's health.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CameraStatus {
    /// The camera.
    pub id: CameraId,
    /// Its zone, if it has one.
    pub zone: Option<String>,
    /// The kind of feed that it names, or `http` if it names none.
    pub feed: String,
    /// Its crops that wait for a worker.
    pub queued: usize,
    /// What has become of its crops.
    #[serde(flatten)]
    pub tally: CropCounts,
}

/// What has become of one camera's crops.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CropCounts {
    /// Crops committed.
    pub accepted: u64,
    /// Of those, the ones with no colour, as under infrared light.
    pub colourless: u64,
    /// Of those, the ones dated over a minute ahead, and so dated on arrival.
    pub redated: u64,
    /// Crops and ends of tracks whose track id was a placeholder, such as -1, and so meant no track.
    pub placeholder_ids: u64,
    /// Crops taken to have no track, since theirs showed someone else at the same instant.
    pub shared_ids: u64,
    /// Of the crops committed, those that a network did not describe. They extend their track.
    pub thinned: u64,
    /// Of those, the ones that it would have described, had the queue not been filling.
    pub thinned_for_overload: u64,
    /// Tracks ended early, by the limit of 512 open on a camera.
    pub too_many_tracks: u64,
    /// Crops sent again, to no effect.
    pub repeated: u64,
    /// Crops refused, skipped or pushed back, by reason.
    pub refused: BTreeMap<String, u64>,
    /// Why the latest of them was.
    pub last_refusal: Option<String>,
    /// The name of that reason.
    #[serde(skip)]
    pub(super) last_reason: String,
    /// Whether each of its latest 10 crops was accepted, oldest first. If any was not, this lasts
    /// through a restart.
    pub latest: VecDeque<bool>,
    /// When a crop was last committed, which may be before the daemon started.
    pub last_crop: Option<Timestamp>,
    /// From the time that the latest dated crop gave to its arrival. Negative if the camera's
    /// clock is ahead.
    pub delay_seconds: Option<f64>,
    /// Whether it has been reported silent, and has not resumed.
    pub silent: bool,
    /// What has become of the frames of its `video`.
    pub frames: FrameTally,
}

/// What has become of a camera's frames, of those that its `fps` lets through.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FrameTally {
    /// Frames that the detector looked at.
    pub detected: u64,
    /// Frames that it was spared, since nothing moved.
    pub still: u64,
    /// Frames that there was no time for, or whose crops could not be taken.
    pub dropped: u64,
}

/// What became of one frame: see [`FrameTally`].
#[derive(Debug, Clone, Copy)]
pub enum FrameFate {
    Detected,
    Still,
    Dropped,
}

impl FrameTally {
    pub fn add(&mut self, fate: FrameFate) {
        match fate {
            FrameFate::Detected => self.detected += 1,
            FrameFate::Still => self.still += 1,
            FrameFate::Dropped => self.dropped += 1,
        }
    }

    /// Each count, by its name.
    pub fn counts(self) -> [(&'static str, u64); 3] {
        [
            ("detected", self.detected),
            ("still", self.still),
            ("dropped", self.dropped),
        ]
    }
}

impl CropCounts {
    pub(super) fn note_latest(&mut self, accepted: bool, crops: u64) {
        for _ in 0..crops.min(LATEST_CROPS as u64) {
            if self.latest.len() == LATEST_CROPS {
                self.latest.pop_front();
            }
            self.latest.push_back(accepted);
        }
    }
}

/// How far a follower of the events has come.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FollowerStatus {
    /// `log`, or the sink's name.
    pub name: String,
    /// The last event that it delivered.
    pub cursor: EventId,
    /// Events committed since that one.
    pub lag: u64,
    /// Events that retention took before it could deliver them.
    pub missed: u64,
}

/// Time spent in each stage.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Stages {
    /// From bytes to pixels, by picture.
    pub decode: Stage,
    /// From pixels to an embedding, by crop.
    pub embed: Stage,
    /// Tracks and decisions, by crop.
    #[serde(rename = "match")]
    pub matching: Stage,
    /// Writing and syncing the store, by transaction.
    pub commit: Stage,
}

/// Time spent in one stage.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    /// How many have been through it.
    pub count: u64,
    /// The time that they took in all.
    pub seconds: f64,
}

impl Stage {
    pub(super) fn add(&mut self, count: usize, time: Duration) {
        self.count += count as u64;
        self.seconds += time.as_secs_f64();
    }
}

/// Reloads of the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reloads {
    /// Those that took effect.
    pub applied: u64,
    /// Those that left the old configuration running.
    pub rejected: u64,
    /// Why the latest was rejected, if it was.
    pub error: Option<String>,
}
