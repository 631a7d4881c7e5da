//! What comes out of the engine.

use super::commit::Commit;
use super::fitting::FitOrder;
use super::input::RequestId;
use super::rejection::Rejection;
use super::stored::ReadError;
use crate::domain::{EventId, IdentityId, TrackId, TrackKey};
use crate::identity::{Likeness, Unmovable};
use crate::quality::Sample;

pub struct Output {
    /// For the quality monitor. They promise nothing, so they wait for no commit.
    pub samples: Vec<Sample>,
    pub transaction: Option<Transaction>,
}

/// A commit, and all that must wait until it is durable.
pub struct Transaction {
    /// It may be empty.
    pub commit: Commit,
    /// These come before the answers.
    pub effects: Vec<Effect>,
    /// Of the oldest unanswered items, in order.
    pub outcomes: Vec<Outcome>,
    pub replies: Vec<(RequestId, Reply)>,
}

/// Something for the caller to do.
pub enum Effect {
    /// Run this, and hand back its result as [`Task::Fitted`](super::Task::Fitted).
    Fit(Box<FitOrder>),
    /// Log how a fit ended.
    FitJudged { taken: bool, reason: String },
    /// Clear what has just been deleted from the bytes of the store's files.
    Scrub,
    /// Show a fault until some of the spool has been sent on.
    SpoolFull { cause: String },
}

/// Why a step failed. The engine must then be restored.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The other unanswered items may be sent again, but the one at `place` among them must not be.
    #[error("{rejection}")]
    Panic { place: usize, rejection: Rejection },
}

/// What became of an item.
pub type Outcome = Result<Accepted, Rejection>;

/// An item is committed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Accepted {
    /// The track that its crop joined, or its sign of life kept open. There is none on an edge, or
    /// for a repeat of a crop of someone since erased.
    pub track: Option<(TrackId, TrackKey)>,
    /// That track's identity, once it is decided.
    pub identity: Option<IdentityId>,
    /// Its idempotency key was known, so it had no effect.
    pub repeat: bool,
}

/// What became of a request.
pub type Reply = Result<Response, Declined>;

#[derive(Debug)]
pub enum Response {
    Done,
    /// The identity that was erased or tagged: the one asked for, or what that was merged into.
    Identity(IdentityId),
    Corrected(Corrected),
    /// Best first.
    Found(Vec<Likeness>),
}

/// Gives a caller the kind of response that its request has.
macro_rules! response_holds {
    ($variant:ident, $held:ty) => {
        impl TryFrom<Response> for $held {
            type Error = Declined;

            fn try_from(response: Response) -> Result<Self, Declined> {
                let Response::$variant(held) = response else {
                    let cause = format!("{response:?} answers another kind of request");
                    return Err(Rejection::Internal { cause }.into());
                };
                Ok(held)
            }
        }
    };
}

response_holds!(Identity, IdentityId);
response_holds!(Corrected, Corrected);
response_holds!(Found, Vec<Likeness>);

/// What a correction did.
#[derive(Debug)]
pub struct Corrected {
    /// The identity that now has the tracks.
    pub identity: IdentityId,
    /// The one that they left, unless nothing moved.
    pub from: Option<IdentityId>,
    /// Whether that one has ceased to be.
    pub merged: bool,
    pub moved: Vec<TrackKey>,
    /// What to undo it by, if anything moved and this was no undo itself.
    pub correction: Option<EventId>,
}

/// Why a request changed nothing.
#[derive(Debug, thiserror::Error)]
pub enum Declined {
    #[error(
        "there is no identity {id}: it was erased, its events are past retention, or it never was"
    )]
    UnknownIdentity { id: IdentityId },
    #[error("there is no track key {key}: it is not decided yet, was erased, or is past retention")]
    UnknownTrack { key: TrackKey },
    #[error(
        "the gallery does not hold track key {key}: its identity has expired, or has 32 later tracks; \
         history.keep keeps tracks for longer"
    )]
    NoEmbedding { key: TrackKey },
    #[error(
        "there is no correction {}: it was undone already, concerned someone since erased, or is \
         past retention",
        id.get()
    )]
    UnknownCorrection { id: EventId },
    #[error("correction {} has changed one of these identities since: undo that first", by.get())]
    Superseded { by: EventId },
    #[error("identity {id} has been merged with another meanwhile: look at {now} again first")]
    MergedSince { id: IdentityId, now: IdentityId },
    #[error(transparent)]
    UnknownTag(#[from] UnknownTag),
    #[error(transparent)]
    Unmovable(#[from] Unmovable),
    #[error(transparent)]
    Rejected(#[from] Rejection),
}

#[derive(Debug, thiserror::Error)]
#[error("there is no tag {tag:?}: the configuration's `tags` are {known:?}")]
pub struct UnknownTag {
    tag: String,
    known: Vec<String>,
}

impl UnknownTag {
    pub fn check(tag: &str, known: &[String]) -> Result<(), Self> {
        if known.iter().any(|known| known == tag) {
            return Ok(());
        }
        Err(Self {
            tag: tag.chars().take(64).collect(),
            known: known.to_vec(),
        })
    }
}

/// Why a request was not carried out.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Declined(#[from] Declined),
    /// This ends the step too.
    #[error(transparent)]
    Read(#[from] ReadError),
}

impl From<Unmovable> for RequestError {
    fn from(error: Unmovable) -> Self {
        Self::Declined(error.into())
    }
}
