//! What a feed hands in, and what it gets back.

use std::time::Duration;

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::config::Period;
use crate::crop::Refusal;
use crate::domain::{
    CameraId, CropRef, Embedding, IdentityId, Observation, Quality, Timestamp, TrackId, TrackKey,
};
use crate::model::Model;
use crate::store::FileMark;

/// One item from a feed. Items of one camera are taken in order, as are all items of backlogs.
#[derive(Debug, Clone)]
pub struct Submission {
    pub camera: CameraId,
    pub payload: Payload,
    pub track: Option<TrackId>,
    /// By the camera's clock: its `clock_offset` is added to an image's time. `None` is now.
    pub time: Option<Timestamp>,
    /// Where the picture is, and any box to cut from it.
    pub crop: CropRef,
    /// Whether the track ends here.
    pub end: bool,
    pub timing: Timing,
    /// Makes a repeat of this item have no second effect.
    pub once: Option<Once>,
    /// Committed with the item, even if it is refused for good.
    pub mark: Option<Mark>,
    /// The image may still be being written. If it does not decode, the answer is
    /// [`Rejection::Unfinished`], and nothing is counted or marked.
    pub provisional: bool,
}

impl Submission {
    /// A live item, dated on arrival. Set the other fields as known.
    pub fn new(camera: CameraId, payload: Payload) -> Self {
        Self {
            camera,
            payload,
            track: None,
            time: None,
            crop: CropRef::default(),
            end: false,
            timing: Timing::Live,
            once: None,
            mark: None,
            provisional: false,
        }
    }
}

#[derive(Debug, Clone)]
pub enum Payload {
    /// An encoded image.
    Image(Bytes),
    /// A crop that has been through this pipeline's model.
    Embedded(Embedding, Quality),
    /// Something that the feed could not use, to be counted and marked as read.
    Refused(Rejection),
    /// No crop: only the end of a track, or a mark.
    Nothing,
}

/// How an item stands to the present.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// It is refused if it is more than `gallery.retention` old.
    Live,
    /// It has waited for reidd, so its age is not held against it.
    Waited,
    /// It is the next of a backlog in capture order, and the matcher's time follows it. Hold a
    /// [`Backlog`](super::Backlog) until the last is handed in.
    Backlog,
}

/// An idempotency key.
#[derive(Debug, Clone, Copy)]
pub struct Once {
    pub(super) digest: [u8; 16],
    pub(super) within: Duration,
}

impl Once {
    /// A key that holds for at least this long after its item is accepted. The parts should name
    /// the feed and the camera too, since keys of all feeds are kept together.
    pub fn new(parts: &[&[u8]], within: Duration) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        let digest = *hash
            .finalize()
            .first_chunk()
            .expect("a digest has 32 bytes");
        Self { digest, within }
    }
}

/// What a feed has consumed.
#[derive(Debug, Clone)]
pub enum Mark {
    File(FileMark),
    /// Read it back with [`Reader::position`](crate::store::Reader::position).
    Position {
        name: String,
        value: String,
    },
}

/// An item is committed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Accepted {
    /// The track that its crop joined. There is none on an edge, or for a repeat of a crop of
    /// someone since erased.
    pub track: Option<(TrackId, TrackKey)>,
    /// That track's identity, once it is decided.
    pub identity: Option<IdentityId>,
    /// Its [`Once`] was known, so it had no effect.
    pub repeat: bool,
}

/// Why an item or a request had no effect.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("there is no camera {:?}: add it under `cameras` in the configuration", camera.as_str())]
    UnknownCamera { camera: CameraId },
    #[error("the queue is full: try again in a second")]
    Busy,
    #[error("nothing can be committed at present: {cause}")]
    Unavailable { cause: String },
    #[error("reidd is stopping: try again once it is back")]
    Stopping,
    #[error("the image is not yet written in full")]
    Unfinished,
    #[error(transparent)]
    Crop(#[from] Refusal),
    #[error(
        "the crop is dated {time}, which is past the limit of gallery.retention ({retention}) \
         ago: check the camera's clock, timezone and clock_offset"
    )]
    TooLate { time: Timestamp, retention: Period },
    #[error("reidd failed on this crop, which is a bug ({cause}): please report it")]
    Internal { cause: String },
    /// For a feed's own reasons. `reason` is a lasting name in snake case, by which it is counted.
    #[error("{message}")]
    Other {
        reason: &'static str,
        message: String,
    },
}

impl Rejection {
    /// The name by which it is counted.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::UnknownCamera { .. } => "unknown_camera",
            Self::Busy => "busy",
            Self::Unavailable { .. } => "unavailable",
            Self::Stopping => "stopping",
            Self::Unfinished => "unfinished",
            Self::Crop(refusal) => refusal.reason(),
            Self::TooLate { .. } => "too_late",
            Self::Internal { .. } => "internal_error",
            Self::Other { reason, .. } => reason,
        }
    }

    /// Whether the same item may succeed later, and so must not be acknowledged to its source.
    pub fn is_temporary(&self) -> bool {
        matches!(
            self,
            Self::Busy | Self::Unavailable { .. } | Self::Stopping | Self::Unfinished
        )
    }

    /// What a caught panic said.
    pub(super) fn panicked(panic: &(dyn std::any::Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text
            .or_else(|| panic.downcast_ref::<&str>().copied())
            .unwrap_or("a panic");
        Self::Internal {
            cause: cause.to_owned(),
        }
    }
}

pub type Outcome = Result<Accepted, Rejection>;

/// Makes a pipeline an edge, which commits each sighting as a message for another host.
pub struct Spool {
    /// Past this, crops are pushed back.
    pub max_bytes: u64,
    pub encode: fn(&Model, Sighting) -> Vec<u8>,
}

/// What an edge passes on.
#[derive(Debug, Clone)]
pub enum Sighting {
    Crop {
        observation: Observation,
        timing: Timing,
    },
    End {
        camera: CameraId,
        track: TrackId,
        time: Timestamp,
    },
}
