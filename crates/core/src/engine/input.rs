//! What goes into the engine.

use std::time::Duration;

use sha2::{Digest, Sha256};

use super::commit::{Action, FileMark};
use super::fitting::{FitResult, ModelSwitch};
use super::position::PositionKey;
use super::rejection::Rejection;
use crate::domain::{
    BoundingBox, CameraId, CropRef, Embedding, EventId, Extras, IdentityId, Quality, Sketch, Skew,
    SteadyTime, TrackId, TrackKey,
};
use crate::identity::{self, Among, BacklogId, Correction, Query};
use crate::presence;

/// Where time comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// From the host clock.
    Live,
    /// From the items alone.
    Replay,
}

/// What a reload can change.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub matcher: identity::Settings,
    pub presence: presence::Settings,
    pub learning: bool,
    /// The tags that an operator may set.
    pub tags: Vec<String>,
}

/// The time of a step, and how things stand outside the engine.
#[derive(Debug, Clone, Default)]
pub struct Context {
    /// A replay ignores this and `skew`.
    pub now: SteadyTime,
    pub skew: Skew,
    /// Real time since any fixed moment. It decides when to commit, and nothing else.
    pub uptime: Duration,
    /// The backlogs that are being read.
    pub backlogs: Vec<BacklogId>,
    /// The cameras whose open tracks must from now on wait for a backlog.
    pub newly_behind: Vec<CameraId>,
    pub more_items_are_coming: bool,
    /// Whether the caller has positions that it will add to the next commit.
    pub positions_are_unsaved: bool,
}

pub enum Input {
    /// Time has passed. Every other input but `Resume` implies this too.
    Tick,
    /// They are answered in order. A live engine commits them together.
    Items(Vec<Item>),
    Task(Task),
    /// No one waits for this request any more. It may go unanswered.
    Cancel(RequestId),
    /// So much of an edge's spool has been sent on and deleted.
    Unspooled {
        bytes: u64,
    },
    /// The last transaction is durable.
    Resume,
}

/// Work that has a commit to itself: all that came before it is committed first.
pub enum Task {
    /// Nothing but that.
    Flush,
    Request(RequestId, Request),
    Reconfigure(Box<Settings>),
    /// The result of an [`Effect::Fit`](super::Effect::Fit).
    Fitted(Box<FitResult>),
    /// Ends every track and every visit, as a recording ends.
    EndAllTracks,
    /// Makes every expired identity live again, so that a finished replay can be corrected.
    ReviveAll,
}

/// The caller's name for a request, which its reply repeats.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RequestId(pub u64);

/// What an operator asks. `actor` is who, for the audit record.
pub enum Request {
    /// Erases an identity, live or expired.
    Forget {
        id: IdentityId,
        actor: String,
    },
    /// Records that personal data is about to be handed out.
    Audit {
        action: Action,
        identity: Option<IdentityId>,
        actor: String,
    },
    /// `as_of` is the last event at the time when the operator looked at a merge's identities.
    Correct {
        correction: Correction,
        as_of: Option<EventId>,
        actor: String,
    },
    Undo {
        correction: EventId,
        actor: String,
    },
    Tag {
        id: IdentityId,
        tag: String,
        set: bool,
        actor: String,
    },
    Search(SearchFor),
    SwitchModel {
        switch: Box<ModelSwitch>,
        actor: String,
    },
    PinModel {
        pinned: bool,
        actor: String,
    },
}

pub enum SearchFor {
    /// An embedding by the configured model, with the sketch that a learnt model needs.
    Embedding(Query, Option<Sketch>),
    Track {
        key: TrackKey,
        among: Among,
        limit: usize,
    },
}

/// One item from a feed, once it has been dated and described.
#[derive(Debug, Clone)]
pub struct Item {
    pub header: Header,
    pub content: Content,
}

/// Where and when an item was seen, and how it came.
#[derive(Debug, Clone)]
pub struct Header {
    pub camera: CameraId,
    /// The tracker's id. It is never a placeholder.
    pub track: Option<TrackId>,
    pub time: SteadyTime,
    /// When the person came into view and was last in it, if the producer knows.
    pub first_seen: Option<SteadyTime>,
    pub last_seen: Option<SteadyTime>,
    /// Where the person stood in the frame.
    pub position: Option<BoundingBox>,
    /// The size of that frame, if reidd has seen the whole of it.
    pub frame_size: Option<(u32, u32)>,
    pub crop: CropRef,
    /// Whether the track ends here, which it does even if the crop is refused for good.
    pub end: bool,
    pub backlog: Option<BacklogId>,
    /// If its producer queued it, it is taken as if it had come at this time.
    pub queued_at: Option<SteadyTime>,
    /// For a live item that gave its own time, the seconds from that to its arrival.
    pub delay: Option<f64>,
    pub key: Option<IdempotencyKey>,
    /// Committed with the item, even if it is refused for good.
    pub mark: Option<Mark>,
}

impl Header {
    /// Of a live item with no track. Set the other fields as known.
    pub fn new(camera: CameraId, time: SteadyTime) -> Self {
        Self {
            camera,
            track: None,
            time,
            first_seen: None,
            last_seen: None,
            position: None,
            frame_size: None,
            crop: CropRef::default(),
            end: false,
            backlog: None,
            queued_at: None,
            delay: None,
            key: None,
            mark: None,
        }
    }
}

#[derive(Debug, Clone)]
pub enum Content {
    Crop(DescribedCrop),
    /// Word that the track is still in view. If `thinned`, it stands for a crop that was not worth
    /// describing.
    SignOfLife {
        thinned: bool,
    },
    /// Something that could not be used, to be marked as read.
    Refused(Rejection),
    /// Only the end of a track, or a mark.
    Nothing,
}

/// All that is taken from a crop's pixels.
#[derive(Debug, Clone)]
pub struct DescribedCrop {
    /// By the configured model.
    pub embedding: Embedding,
    pub quality: Quality,
    pub extras: Extras,
    /// A JPEG, if thumbnails are kept.
    pub thumbnail: Option<Vec<u8>>,
    /// As the model's descriptor packs it, if descriptors are kept.
    pub descriptor: Option<Vec<u8>>,
}

impl DescribedCrop {
    /// One of which no picture is kept.
    pub fn new(embedding: Embedding, quality: Quality, extras: Extras) -> Self {
        Self {
            embedding,
            quality,
            extras,
            thumbnail: None,
            descriptor: None,
        }
    }
}

/// Makes a repeat of an item have no second effect.
#[derive(Debug, Clone, Copy)]
pub struct IdempotencyKey {
    pub(super) digest: [u8; 16],
    pub(super) within: Duration,
}

impl IdempotencyKey {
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
    Position { key: PositionKey, value: String },
}
