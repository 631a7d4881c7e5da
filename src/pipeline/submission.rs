//! What a feed hands in.

use bytes::Bytes;

use super::{Backlog, Rejection};
use crate::crop::span::{self, SpanError};
use crate::crop::{Crop, MAX_BYTES, Refusal};
use crate::domain::{BoundingBox, CameraId, CropRef, SteadyTime, Timestamp, TrackId};
use crate::engine::{DescribedCrop, IdempotencyKey, Mark};
use crate::identity::BacklogId;

/// One item from a feed. Items of one camera are taken in order, as are those of one backlog.
#[derive(Debug, Clone)]
pub struct Submission {
    pub camera: CameraId,
    pub payload: Payload,
    /// As the producer gave it, which may be a placeholder.
    pub track: Option<TrackId>,
    /// By the camera's clock, so its `clock_offset` is added. `None` is now.
    pub time: Option<Timestamp>,
    /// When the person came into view and was last in it, by the same clock as `time`.
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    /// Where the person stood in the frame. The default is the box in `crop`.
    pub position: Option<BoundingBox>,
    /// The size of that frame, for a feed that has seen the whole of it.
    pub frame_size: Option<(u32, u32)>,
    /// Where the picture is, and any box to cut from it.
    pub crop: CropRef,
    /// Whether the track ends here, which it does even if the crop is refused for good.
    pub end: bool,
    pub timing: Timing,
    /// Keeps its order among all items that ask for this, whatever their camera and timing.
    pub in_order: bool,
    /// Makes a repeat of this item have no second effect.
    pub idempotency_key: Option<IdempotencyKey>,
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
            track: None,
            time: None,
            first_seen: None,
            last_seen: None,
            position: None,
            frame_size: None,
            crop: CropRef::default(),
            end: false,
            timing: Timing::Live,
            in_order: false,
            idempotency_key: None,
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

    /// Moves its time, and its span with it.
    pub(super) fn shift(&mut self, millis: i64) {
        let times = [&mut self.first_seen, &mut self.time, &mut self.last_seen];
        for time in times.into_iter().flatten() {
            *time = time.plus_millis(millis);
        }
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
    /// A crop that an edge has described, with this pipeline's model.
    Described(DescribedCrop),
    /// Something that the feed could not use, to be counted and marked as read.
    Refused(Rejection),
    /// A crop that an edge found not worth describing. It counts, and extends its track.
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
    /// It is the next of this backlog, and is taken as if it had come live at this time.
    Queued { backlog: Backlog, at: SteadyTime },
}

impl Timing {
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live | Self::Queued { .. })
    }

    pub(super) fn queued_at(&self) -> Option<SteadyTime> {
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
