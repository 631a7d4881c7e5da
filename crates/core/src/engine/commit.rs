//! One transaction's worth of changes: the matcher's, its events, and what was consumed to make
//! them. It is plain data, and can be serialised. A [`Timestamp`] in it is by the host clock.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::position::PositionKey;
use super::serial;
use super::undoable::CorrectionChange;
use crate::domain::{
    BoundingBox, CameraId, IdentityId, Occurrence, Quality, Skew, SteadyTime, Timestamp, TrackKey,
};
use crate::identity::{CountEvidence, PastTrack};
use crate::learning::{Link, State, TrackMeans};
use crate::presence;

/// Everything that becomes durable together. Stores that apply the same commits hold the same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub times: Times,
    /// The matcher's records. `None` deletes one.
    pub records: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    #[serde(with = "serial::events")]
    pub events: Vec<Occurrence>,
    /// Of the open tracks whose records change.
    pub spans: Vec<OpenSpan>,
    /// The latest, for reports.
    pub count_evidence: BTreeMap<TrackKey, CountEvidence>,
    pub presence: presence::Changes,
    pub keys: BTreeMap<[u8; 16], KeyMark>,
    pub files: Vec<(CameraId, FileMark)>,
    /// Marks of files with earlier stamps are deleted.
    pub horizons: BTreeMap<CameraId, Timestamp>,
    pub positions: BTreeMap<PositionKey, String>,
    pub thumbnails: Vec<Thumbnail>,
    pub descriptors: Vec<KeptDescriptor>,
    #[serde(with = "serial::past_tracks")]
    pub embeddings: Vec<PastTrack>,
    /// Where what was learnt changes: how many values of a kept embedding still mean the same.
    pub shorten_embeddings: Option<usize>,
    /// Whether every expired identity has become live again.
    pub revives_all: bool,
    pub learning: LearningChanges,
    pub spool: Vec<Vec<u8>>,
    pub audit: Vec<Audit>,
    /// It comes with events.
    pub correction: Option<CorrectionChange>,
    /// The checksum and bytes of a model to keep in place of the last. Kept descriptors, sketches,
    /// embeddings and what was learnt go with it.
    pub model: Option<(String, Vec<u8>)>,
}

impl Commit {
    /// Whether it would change nothing but the times.
    pub fn is_empty(&self) -> bool {
        let nothing = Self {
            times: self.times,
            ..Self::default()
        };
        *self == nothing
    }
}

/// When a commit was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Times {
    /// Retention counts from here.
    pub now: SteadyTime,
    /// The matcher's time, which is earlier during a backlog.
    pub tick: SteadyTime,
    pub skew: Skew,
}

/// How far an open track has come, by the host clock.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct OpenSpan {
    pub track_key: TrackKey,
    pub first: Timestamp,
    pub last: Timestamp,
    /// Its box, if it has not moved so far.
    pub still_at: Option<BoundingBox>,
}

/// Learning's part of a commit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LearningChanges {
    /// `None` deletes what is kept of one.
    pub tracks: Vec<(TrackKey, Option<TrackMeans>)>,
    /// In the order that they became known.
    pub links: Vec<(TrackKey, Link)>,
    pub state: Option<State>,
    pub models: Option<SavedModels>,
}

/// The learnt models, as files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedModels {
    pub current: Option<Vec<u8>>,
    pub previous: Option<Vec<u8>>,
}

/// What an idempotency key led to.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct KeyMark {
    pub expires: SteadyTime,
    /// `None` if its item joined no track, or that track has been erased.
    pub track: Option<TrackKey>,
}

/// Records that a file was read, without naming it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileMark {
    /// The file's age, as the horizon judges it.
    pub stamp: Timestamp,
    /// A digest of its relative path.
    pub name: i64,
    /// A digest of its size and modification time.
    pub version: i64,
    /// A digest of its bytes.
    pub content: i64,
}

/// A track keeps its first thumbnail, unless that is flagged and a later one is not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Thumbnail {
    pub track_key: TrackKey,
    pub time: Timestamp,
    pub flagged: bool,
    pub jpeg: Vec<u8>,
}

/// A crop's descriptor, kept to adapt the model to the site.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KeptDescriptor {
    pub camera: CameraId,
    pub track_key: TrackKey,
    pub time: Timestamp,
    pub quality: Quality,
    /// As the stored model's descriptor packs it.
    pub bytes: Vec<u8>,
}

/// Who took, changed or erased personal data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub time: Timestamp,
    pub action: Action,
    pub identity: Option<IdentityId>,
    pub actor: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Forget,
    Export,
    Backup,
    /// An operator saved the learnt model, or changed which is in force.
    Learning,
    Search,
    /// An operator began to look at a camera's picture.
    Watch,
    Move,
    Merge,
    Undo,
    Tag,
    Untag,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Forget => "forget",
            Self::Export => "export",
            Self::Backup => "backup",
            Self::Learning => "learning",
            Self::Search => "search",
            Self::Watch => "watch",
            Self::Move => "move",
            Self::Merge => "merge",
            Self::Undo => "undo",
            Self::Tag => "tag",
            Self::Untag => "untag",
        }
    }
}
