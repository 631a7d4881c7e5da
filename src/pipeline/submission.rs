//! What a feed hands in, and what it gets back.

use std::time::Duration;

use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::Backlog;
use super::clock::shifted;
use crate::config::Period;
use crate::crop::span::{self, SpanError};
use crate::crop::{Crop, MAX_BYTES, Refusal};
use crate::descriptor::DescribeError;
use crate::domain::{
    BoundingBox, CameraId, CropRef, Embedding, Extras, IdentityId, Observation, Quality,
    SignOfLife, Timestamp, TrackId, TrackKey,
};
use crate::identity::BacklogId;
use crate::model::Model;
use crate::store::FileMark;

/// One item from a feed. Items of one camera are taken in order, as are those of one backlog.
#[derive(Debug, Clone)]
pub struct Submission {
    pub camera: CameraId,
    pub payload: Payload,
    /// What came with a [`Payload::Embedded`].
    pub extras: Extras,
    /// As the producer gave it, which may be a placeholder.
    pub track: Option<TrackId>,
    /// By the camera's clock, so its `clock_offset` is added. `None` is now.
    pub time: Option<Timestamp>,
    /// When the person came into view and was last in it, by the same clock as `time`.
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    /// Where the person stood in the frame. The default is the box in `crop`.
    pub position: Option<BoundingBox>,
    /// Where the picture is, and any box to cut from it.
    pub crop: CropRef,
    /// Whether the track ends here, which it does even if the crop is refused for good.
    pub end: bool,
    pub timing: Timing,
    /// Keeps its order among all items that ask for this, whatever their camera and timing.
    pub in_order: bool,
    /// Makes a repeat of this item have no second effect.
    pub once: Option<Once>,
    /// Committed with the item, even if it is refused for good.
    pub mark: Option<Mark>,
    /// The image may still be being written. If it does not decode, the answer is
    /// [`Rejection::Unfinished`], and nothing is counted or marked.
    pub provisional: bool,
    /// It comes from an edge, which has added the `clock_offset` already.
    pub relayed: bool,
}

impl Submission {
    /// A live item, dated on arrival. Set the other fields as known.
    pub fn new(camera: CameraId, payload: Payload) -> Self {
        Self {
            camera,
            payload,
            extras: Extras::default(),
            track: None,
            time: None,
            first_seen: None,
            last_seen: None,
            position: None,
            crop: CropRef::default(),
            end: false,
            timing: Timing::Live,
            in_order: false,
            once: None,
            mark: None,
            provisional: false,
            relayed: false,
        }
    }

    pub(super) fn refuse_if_too_large(&mut self) {
        if let Payload::Image(image) = &self.payload
            && image.len() > MAX_BYTES
        {
            let bytes = image.len() as u64;
            self.payload = Payload::Refused(Refusal::TooManyBytes { bytes }.into());
        }
    }

    pub(super) fn check_span(&self) -> Result<(), SpanError> {
        match self.payload {
            Payload::Refused(_) => Ok(()),
            Payload::Nothing if self.first_seen.or(self.last_seen).is_some() => {
                Err(SpanError::NoPicture)
            }
            _ => span::check(self.first_seen, self.time, self.last_seen),
        }
    }

    /// The latest time at which it has its person in view. That, and not its crop's, is its age.
    pub(super) fn latest(&self) -> Option<Timestamp> {
        self.last_seen.or(self.time)
    }

    /// Moves its time, and its span with it.
    pub(super) fn shift(&mut self, millis: i64) {
        let times = [&mut self.first_seen, &mut self.time, &mut self.last_seen];
        for time in times.into_iter().flatten() {
            *time = shifted(*time, millis);
        }
    }

    /// Where the person stood, if that is stated or a box implies it.
    pub(super) fn position(&self) -> Option<BoundingBox> {
        self.position.or(self.crop.region)
    }
}

#[derive(Debug, Clone)]
pub enum Payload {
    /// An encoded image.
    Image(Bytes),
    /// A crop from a frame of video, which is decoded already.
    Pixels(Crop),
    /// A producer's embedding. Any picture serves only as the thumbnail.
    Vector {
        values: Vec<f32>,
        picture: Option<Bytes>,
    },
    /// A crop that has been through this pipeline's model.
    Embedded(Embedding, Quality),
    /// Something that the feed could not use, to be counted and marked as read.
    Refused(Rejection),
    /// A crop that was not worth describing. It counts, and extends its track.
    Thinned,
    /// No crop: only word that the track is still there, at any position.
    SignOfLife,
    /// No crop: only the end of a track, or a mark.
    Nothing,
}

impl Payload {
    /// A producer's embedding as JSON gives it, where null stands for NaN.
    pub fn vector(values: &[Option<f64>], picture: Option<Bytes>) -> Self {
        let values = values.iter().map(|value| value.unwrap_or(f64::NAN) as f32);
        Self::Vector {
            values: values.collect(),
            picture,
        }
    }

    /// Its encoded picture, if it has one.
    pub(super) fn picture(&self) -> Option<&Bytes> {
        match self {
            Self::Image(bytes) => Some(bytes),
            Self::Vector { picture, .. } => picture.as_ref(),
            _ => None,
        }
    }
}

/// How an item stands to the present.
#[derive(Debug, Clone)]
pub enum Timing {
    /// It is refused if it is more than `gallery.retention` old.
    Live,
    /// It has waited for reidd, so its age is not held against it.
    Waited,
    /// It is the next of this backlog, in capture order, and is judged by that backlog's time.
    Backlog(Backlog),
    /// It is the next of this backlog, and is taken as if it had come live at this steady time.
    Queued { backlog: Backlog, at: Timestamp },
}

impl Timing {
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live | Self::Queued { .. })
    }

    pub(super) fn queued_at(&self) -> Option<Timestamp> {
        match self {
            Self::Queued { at, .. } => Some(*at),
            _ => None,
        }
    }

    pub(super) fn backlog(&self) -> Option<BacklogId> {
        match self {
            Self::Backlog(backlog) | Self::Queued { backlog, .. } => Some(backlog.id()),
            Self::Live | Self::Waited => None,
        }
    }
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
    /// The track that its crop joined, or its sign of life kept open. There is none on an edge, or
    /// for a repeat of a crop of someone since erased.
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
    #[error(
        "the gallery does not hold track key {key}: its identity has expired, or has 32 later tracks; \
         history.keep keeps tracks for longer"
    )]
    UnknownTrack { key: TrackKey },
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
    #[error(transparent)]
    Span(#[from] SpanError),
    #[error(
        "the crop is dated {time}, which is past the limit of gallery.retention ({retention}) \
         ago: check the camera's clock, timezone and clock_offset"
    )]
    TooLate { time: Timestamp, retention: Period },
    #[error("reidd failed on this crop, which is a bug ({cause}): please report it")]
    Internal { cause: String },
    /// The picture may be sound, so a feed that can keep it does.
    #[error(
        "the image is set aside, since {cause}: raise reidd's memory limit, or send a smaller one"
    )]
    SetAside { cause: String },
    /// A request that cannot be met as things stand.
    #[error("{message}")]
    Conflict {
        reason: &'static str,
        message: &'static str,
    },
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
            Self::UnknownTrack { .. } => "unknown_track",
            Self::Busy => "busy",
            Self::Unavailable { .. } => "unavailable",
            Self::Stopping => "stopping",
            Self::Unfinished => "unfinished",
            Self::Crop(refusal) => refusal.reason(),
            Self::Span(_) => "bad_span",
            Self::TooLate { .. } => "too_late",
            Self::Internal { .. } => "internal_error",
            Self::SetAside { .. } => "set_aside",
            Self::Conflict { reason, .. } | Self::Other { reason, .. } => reason,
        }
    }

    /// Whether the same item may succeed later, and so must not be acknowledged to its source.
    pub fn is_temporary(&self) -> bool {
        matches!(
            self,
            Self::Busy
                | Self::Unavailable { .. }
                | Self::Stopping
                | Self::Unfinished
                | Self::Crop(Refusal::OutOfMemory { .. })
        )
    }

    pub(super) fn panicked(panic: &(dyn std::any::Any + Send)) -> Self {
        let cause = Self::panic_text(panic).to_owned();
        Self::Internal { cause }
    }

    /// What a caught panic said.
    pub fn panic_text(panic: &(dyn std::any::Any + Send)) -> &str {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        (text.or_else(|| panic.downcast_ref::<&str>().copied())).unwrap_or("a panic")
    }
}

impl From<DescribeError> for Rejection {
    fn from(error: DescribeError) -> Self {
        let (reason, message) = (error.reason(), error.to_string());
        match error {
            // Nothing is wrong with the crop.
            DescribeError::Network(_) => Self::Unavailable { cause: message },
            _ => Self::Other { reason, message },
        }
    }
}

pub type Outcome = Result<Accepted, Rejection>;

/// Makes a pipeline an edge, which commits each sighting as a message for another host.
pub struct Spool {
    /// Past this, crops are pushed back.
    pub max_bytes: u64,
    /// The last argument says whether the sighting is of a backlog.
    pub encode: fn(&Model, Observed, bool) -> Vec<u8>,
}

/// What the matcher takes, or an edge passes on.
#[derive(Debug, Clone)]
pub enum Observed {
    Crop(Observation, Extras),
    SignOfLife(SignOfLife),
    End {
        camera: CameraId,
        track: TrackId,
        time: Timestamp,
    },
}
