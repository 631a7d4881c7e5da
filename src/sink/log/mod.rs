//! The event log: the store's events as JSON Lines, in segments named `<first id>.jsonl`.
//!
//! The files are their own cursor. After a crash or a fault, writing resumes from the last whole
//! line, so no event is missing or repeated.

mod redact;
mod segments;
mod writer;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

pub use self::segments::{check, list, store_of};
use self::writer::Writer;
use super::Follower;
use crate::domain::{EventId, StoreId};
use crate::engine::PositionKey;
use crate::pipeline::{Alarm, Handle};
use crate::store::{StoreError, StoredEvent};

const EVENTS_A_WRITE: usize = 1000;
/// How often an idle or failing log looks at its folder.
const LOOK: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error(
        "the events folder {} belongs to another store ({owner}): move its files away, or give \
         events.dir another folder",
        dir.display()
    )]
    Foreign { dir: PathBuf, owner: StoreId },
    #[error(
        "the events folder {} goes up to event {}, which this store has not reached: the store \
         was replaced by an older copy; put the copy in place with `reidd restore`",
        dir.display(),
        last.get()
    )]
    Ahead { dir: PathBuf, last: EventId },
    #[error("another reidd is writing to the events folder {}: give each its own events.dir", dir.display())]
    InUse { dir: PathBuf },
    #[error("the segment {} does not end in an event: move it away, and it is written again", path.display())]
    Damaged { path: PathBuf },
    #[error(
        "cannot write the event log at {}: {cause}; events wait in the store meanwhile. Check free \
         space and permissions, and under systemd ReadWritePaths",
        path.display()
    )]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl LogError {
    fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io {
            path: path.into(),
            cause,
        }
    }
}

/// The log's follower.
pub struct Log {
    handle: Handle,
    /// `None` while the folder cannot be written.
    writer: Option<Writer>,
    follower: Follower,
    alarm: Alarm,
    limited: bool,
    /// The position [`PositionKey::LogRedacted`], once it has been read.
    redacted: Option<EventId>,
}

impl Log {
    /// Takes over the events folder. One that is not this store's is an error. One that cannot be
    /// written is only a fault, which clears when it can. Unless `limited`, nothing is deleted.
    pub async fn open(handle: &Handle, limited: bool) -> Result<Self, LogError> {
        let (follower, alarm) = (
            Follower::after(handle, "log", EventId::new(0)),
            handle.alarm("log"),
        );
        let mut log = Self {
            handle: handle.clone(),
            writer: None,
            follower,
            alarm,
            limited,
            redacted: None,
        };
        match log.write(Vec::new()).await {
            Err(
                error
                @ (LogError::Foreign { .. } | LogError::Ahead { .. } | LogError::InUse { .. }),
            ) => return Err(error),
            Err(error) => log.alarm.raise(error),
            Ok(()) => {}
        }
        Ok(log)
    }

    /// Follows the store until `stop`, and then until it has caught up or has failed.
    pub async fn run(mut self, stop: CancellationToken) -> Result<(), LogError> {
        loop {
            let stopping = stop.is_cancelled();
            let events = tokio::select! {
                biased;
                events = self.follower.next(EVENTS_A_WRITE), if self.writer.is_some() => events,
                () = stop.cancelled(), if !stopping || self.writer.is_none() || self.follower.is_caught_up() => Vec::new(),
                () = tokio::time::sleep(LOOK) => Vec::new(),
            };
            match self.write(events).await {
                Ok(()) if stopping && self.follower.is_caught_up() => return Ok(()),
                Ok(()) => {}
                Err(error) if stopping => return Err(error),
                Err(error) => self.alarm.raise(error),
            }
        }
    }

    /// Appends events and deletes old segments, or opens the folder if it is not open. Any erasure
    /// is followed before the cursor passes it.
    async fn write(&mut self, events: Vec<StoredEvent>) -> Result<(), LogError> {
        let (writer, limited) = (self.writer.take(), self.limited);
        let (config, reader) = (self.handle.config(), self.handle.reader().clone());
        let (dir, before) = (config.events_dir(), writer.as_ref().map(Writer::cursor));
        let work = move || {
            let lineage = reader.lineage()?;
            let Some(mut writer) = writer.filter(Writer::is_in_place) else {
                return Writer::open(config.events_dir(), &lineage);
            };
            writer.append(&events, &config.events)?;
            if limited {
                writer.prune(lineage.first_event, config.events.max_bytes.0)?;
            }
            Ok((writer, None))
        };
        let (writer, torn) =
            (spawn_blocking(work).await).map_err(|panic| LogError::io(dir)(panic.into()))??;
        if let Some(path) = torn {
            self.alarm.notice(format!(
                "trimmed a torn last line: {path:?}; its event is written again"
            ));
        }
        self.follow_erasures().await?;
        // Otherwise the follower may be further on, having passed a gap.
        if before != Some(writer.cursor()) {
            self.follower.delivered(writer.cursor());
        }
        // Opening proves little on a full disk, so the fault stands until a write has worked.
        if writer.has_written() || self.follower.is_caught_up() {
            self.alarm.clear();
        }
        self.writer = Some(writer);
        Ok(())
    }

    async fn follow_erasures(&mut self) -> Result<(), LogError> {
        let (dir, reader) = (
            self.handle.config().events_dir(),
            self.handle.reader().clone(),
        );
        let (known, folder) = (self.redacted, dir.clone());
        let work = move || {
            let before = match known {
                Some(id) => id,
                None => (reader
                    .position(&PositionKey::LogRedacted)?
                    .and_then(|id| id.parse().ok()))
                .unwrap_or_default(),
            };
            Ok::<_, LogError>((before, redact::follow_erasures(&folder, &reader, before)?))
        };
        let (before, after) =
            (spawn_blocking(work).await).map_err(|panic| LogError::io(dir)(panic.into()))??;
        if after != before {
            self.handle
                .save_position(PositionKey::LogRedacted, after.to_string());
        }
        self.redacted = Some(after);
        Ok(())
    }
}
