//! An item between the intake and the workers. Each stage has its own type:
//!
//! | Stage | Type | Its time is | Its crop is |
//! |---|---|---|---|
//! | From a feed | [`Submission`] | by the camera's clock | as the producer sent it |
//! | In the intake | [`Job`] | on the steady timeline | waiting to be described, if it is wanted |
//! | Into the engine | [`Item`](crate::engine::Item) | the same | an embedding |

use bytes::Bytes;

use super::backlog::Backlog;
use super::dating::Dated;
use super::submission::{Payload, Submission, Timing};
use super::thinning::Thinned;
use super::{Outcome, Rejection};
use crate::crop::Crop;
use crate::domain::TrackId;
use crate::engine::{Content, Header};

pub struct Job {
    pub header: Header,
    pub work: Work,
    pub arrival: Arrival,
}

/// What a worker has to do for a job.
pub enum Work {
    Describe {
        crop: RawCrop,
        /// As in [`Submission`].
        provisional: bool,
    },
    PassOn(Content),
}

/// A crop that has yet to be described. The cases are as in [`Payload`].
pub enum RawCrop {
    Image(Bytes),
    Pixels(Crop),
    Vector {
        values: Vec<f32>,
        picture: Option<Bytes>,
    },
}

impl RawCrop {
    /// Its encoded picture, if it has one.
    pub fn picture(&self) -> Option<&Bytes> {
        match self {
            Self::Image(bytes) => Some(bytes),
            Self::Vector { picture, .. } => picture.as_ref(),
            Self::Pixels(_) => None,
        }
    }
}

impl Work {
    fn new(payload: Payload, provisional: bool) -> Self {
        let describe = |crop| Self::Describe { crop, provisional };
        match payload {
            Payload::Image(bytes) => describe(RawCrop::Image(bytes)),
            Payload::Pixels(crop) => describe(RawCrop::Pixels(crop)),
            Payload::Vector { values, picture } => describe(RawCrop::Vector { values, picture }),
            Payload::Described(crop) => Self::PassOn(Content::Crop(crop)),
            Payload::Refused(rejection) => Self::PassOn(Content::Refused(rejection)),
            Payload::Thinned => Self::PassOn(Content::SignOfLife { thinned: true }),
            Payload::SignOfLife => Self::PassOn(Content::SignOfLife { thinned: false }),
            Payload::Nothing => Self::PassOn(Content::Nothing),
        }
    }

    /// Whether it would take a descriptor's time.
    pub fn is_on_pixels(&self) -> bool {
        use RawCrop::{Image, Pixels};
        matches!(
            self,
            Self::Describe {
                crop: Image(_) | Pixels(_),
                ..
            }
        )
    }
}

/// What the engine has no need of: whom to answer, and what to count.
pub struct Arrival {
    pub reply: Reply,
    /// As the producer gave it, which may be a placeholder.
    pub track: Option<TrackId>,
    /// It was dated too far ahead, and so is dated on arrival.
    pub redated: bool,
    /// Seconds from its time as given to its arrival.
    pub delay: Option<f64>,
    /// Why this host did not describe its crop.
    pub thinned: Option<Thinned>,
    /// Keeps its backlog open.
    pub backlog: Option<Backlog>,
}

impl Job {
    pub fn new(
        item: Submission,
        dated: Dated,
        reply: impl FnOnce(Outcome) + Send + 'static,
    ) -> Self {
        let payload = match (dated.too_late, item.payload) {
            (_, payload @ (Payload::Refused(_) | Payload::Nothing)) | (None, payload) => payload,
            (Some(rejection), _) => Payload::Refused(rejection),
        };
        let header = Header {
            camera: item.camera,
            track: item.track.clone().filter(|id| !id.is_placeholder()),
            time: dated.time,
            first_seen: dated.first_seen,
            last_seen: dated.last_seen,
            position: item.position.or(item.crop.region),
            frame_size: item.frame_size,
            crop: item.crop,
            end: item.end,
            backlog: item.timing.backlog(),
            queued_at: item.timing.queued_at(),
            delay: dated.delay.filter(|_| item.timing.is_live()),
            key: item.idempotency_key,
            mark: item.mark,
        };
        let arrival = Arrival {
            reply: Reply(Some(Box::new(reply))),
            track: item.track,
            redated: dated.redated,
            delay: dated.delay,
            thinned: None,
            backlog: match item.timing {
                Timing::Backlog(backlog) | Timing::Queued { backlog, .. } => Some(backlog),
                Timing::Live | Timing::Waited => None,
            },
        };
        Self {
            header,
            work: Work::new(payload, item.provisional),
            arrival,
        }
    }

    /// Leaves its crop undescribed. It then only extends its track.
    pub fn thin(&mut self, why: Thinned) {
        self.work = Work::PassOn(Content::SignOfLife { thinned: true });
        self.arrival.thinned = Some(why);
    }
}

/// Answers an item once. If it is dropped unanswered, its item was not committed.
pub struct Reply(Option<Box<dyn FnOnce(Outcome) + Send>>);

impl Reply {
    pub fn send(mut self, outcome: Outcome) {
        if let Some(answer) = self.0.take() {
            answer(outcome);
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(answer) = self.0.take() {
            answer(Err(Rejection::Unavailable {
                cause: "the crop was not committed".to_owned(),
            }));
        }
    }
}
