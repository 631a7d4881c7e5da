//! The reasons to refuse an item, at any stage from its feed to its commit.

use crate::crop::Refusal;
use crate::crop::span::SpanError;
use crate::descriptor::DescribeError;
use crate::domain::{CameraId, Timestamp};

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
    #[error(transparent)]
    Span(#[from] SpanError),
    #[error(
        "the crop is dated {time}, which is past the limit of gallery.retention ({retention}) \
         ago: check the camera's clock, timezone and clock_offset"
    )]
    TooLate { time: Timestamp, retention: String },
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

    pub fn panicked(panic: &(dyn std::any::Any + Send)) -> Self {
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
