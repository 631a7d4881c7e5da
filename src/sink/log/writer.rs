//! Appending to segments, and deleting old ones.
//!
//! For the sake of log shippers, a segment is never renamed, no line ever moves, whole lines go out in
//! one call, and a segment is not closed until it is long enough to be fingerprinted. After any
//! error the writer must be dropped and opened again, which trims what was torn.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::Access;

use super::LogError;
use super::segments::{self, Segment};
use crate::config::Events;
use crate::domain::EventId;
use crate::store::{Lineage, LockableFolder, StoredEvent};

/// Filebeat does not read a file until it is this long.
const SHORTEST: u64 = 1024;
const LONGEST: u64 = 64 << 20;
const OLDEST: Duration = Duration::from_secs(3600);
/// A segment spans at most this share of the limits, which retention therefore overshoots by.
const SHARE: u32 = 8;

pub struct Writer {
    dir: PathBuf,
    /// Locked.
    folder: LockableFolder,
    segments: VecDeque<Segment>,
    /// The last segment, while it may be appended to, and since when it has been.
    open: Option<(File, Instant)>,
    cursor: EventId,
    written: bool,
}

fn open_folder(dir: &Path) -> io::Result<LockableFolder> {
    if !dir.exists() {
        fs::create_dir_all(dir.parent().unwrap_or(dir))?;
        DirBuilder::new().mode(0o750).create(dir)?;
        fs::set_permissions(dir, Permissions::from_mode(0o750))?;
    }
    rustix::fs::access(dir, Access::WRITE_OK)?;
    LockableFolder::open(dir)
}

fn remove(path: &Path) -> Result<(), LogError> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(LogError::io(path)(cause)),
        _ => Ok(()),
    }
}

impl Writer {
    /// Finds where the log ends. Also gives the segment whose torn last line was trimmed, if any.
    pub fn open(dir: PathBuf, store: &Lineage) -> Result<(Self, Option<PathBuf>), LogError> {
        let folder = open_folder(&dir).map_err(LogError::io(&dir))?;
        // The store's lock may be on this very folder.
        match folder.file.try_lock() {
            Err(TryLockError::WouldBlock) if !dir.join(crate::store::FILE_NAME).exists() => {
                return Err(LogError::InUse { dir });
            }
            _ => {}
        }
        let mut segments = segments::list(&dir)?;
        let end = segments::end(&segments)?;
        end.iter()
            .try_for_each(|end| end.check_owner(&dir, Some(store)))?;

        let mut torn = None;
        for empty in segments.split_off(end.as_ref().map_or(0, |end| end.segment + 1)) {
            remove(&empty.path)?;
            torn = (empty.bytes > 0).then_some(empty.path);
        }
        let mut open = None;
        if let Some((end, last)) = end.as_ref().zip(segments.last_mut()) {
            let file = OpenOptions::new()
                .append(true)
                .open(&last.path)
                .map_err(LogError::io(&last.path))?;
            if end.bytes < last.bytes {
                file.set_len(end.bytes)
                    .and_then(|()| file.sync_data())
                    .map_err(LogError::io(&last.path))?;
                (last.bytes, torn) = (end.bytes, Some(last.path.clone()));
            }
            // A shipper may have read past the trim, so a segment that it could have read is closed.
            open = (last.bytes < SHORTEST).then(|| (file, Instant::now()));
        }
        let cursor = end.map_or(EventId::new(store.first_event.get() - 1), |end| end.id);
        Ok((
            Self {
                dir,
                folder,
                segments: segments.into(),
                open,
                cursor,
                written: false,
            },
            torn,
        ))
    }

    /// The last event in the log.
    pub fn cursor(&self) -> EventId {
        self.cursor
    }

    pub fn has_written(&self) -> bool {
        self.written
    }

    /// Whether the folder and the last segment are still where and as they were left.
    pub fn is_in_place(&self) -> bool {
        let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
        let intact =
            |last: &Segment| fs::metadata(&last.path).is_ok_and(|file| file.len() == last.bytes);
        fs::metadata(&self.dir).ok().map(identity) == self.folder.file.metadata().ok().map(identity)
            && rustix::fs::access(&self.dir, Access::WRITE_OK).is_ok()
            && self.segments.back().is_none_or(intact)
    }

    pub fn append(&mut self, mut events: &[StoredEvent], limits: &Events) -> Result<(), LogError> {
        let longest = (limits.max_bytes.0 / u64::from(SHARE)).clamp(SHORTEST, LONGEST);
        let oldest = (limits.retention.0 / SHARE).min(OLDEST);
        while let Some(first) = events.first() {
            let bytes = self.segments.back().map_or(0, |last| last.bytes);
            // Ids have no gap within a segment.
            let follows = first.id.get() == self.cursor.get() + 1;
            let has_room =
                |since: &Instant| bytes < SHORTEST || bytes < longest && since.elapsed() < oldest;
            let (mut file, since) = match self
                .open
                .take()
                .filter(|(_, since)| follows && has_room(since))
            {
                Some(open) => open,
                None => (self.begin_segment(first.id)?, Instant::now()),
            };
            let segment = self
                .segments
                .back_mut()
                .expect("the open segment is listed");
            let mut lines = String::new();
            while segment.bytes + (lines.len() as u64) < longest
                && let Some(event) = events.split_off_first()
            {
                lines.extend([&event.line, "\n"]);
                self.cursor = event.id;
            }
            file.write_all(lines.as_bytes())
                .and_then(|()| file.sync_data())
                .map_err(LogError::io(&segment.path))?;
            segment.bytes += lines.len() as u64;
            (self.open, self.written) = (Some((file, since)), true);
        }
        Ok(())
    }

    fn begin_segment(&mut self, first: EventId) -> Result<File, LogError> {
        let path = self.dir.join(format!("{first}.jsonl"));
        let create = || {
            let file = OpenOptions::new()
                .append(true)
                .create_new(true)
                .mode(0o640)
                .open(&path)?;
            // Whatever the umask, a shipper in the group can read it.
            file.set_permissions(Permissions::from_mode(0o640))?;
            self.folder.file.sync_all().map(|()| file)
        };
        let file = create().map_err(LogError::io(&path))?;
        self.segments.push_back(Segment {
            first,
            path,
            bytes: 0,
        });
        Ok(file)
    }

    /// Deletes the segments whose events have all left the store, and the oldest while there are
    /// too many bytes.
    pub fn prune(&mut self, first_kept: EventId, max_bytes: u64) -> Result<(), LogError> {
        let mut bytes: u64 = self.segments.iter().map(|segment| segment.bytes).sum();
        while let Some(oldest) = self.segments.front() {
            let spent = match self.segments.get(1) {
                Some(next) => next.first <= first_kept || bytes > max_bytes,
                None => self.cursor < first_kept,
            };
            if !spent {
                return Ok(());
            }
            remove(&oldest.path)?;
            bytes -= oldest.bytes;
            self.segments.pop_front();
        }
        self.open = None;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::StoreId;

    #[test]
    fn a_dropped_writer_opens_again_at_once_while_other_programs_start() {
        let dir = tempfile::tempdir().unwrap();
        let store = Lineage {
            id: StoreId(7),
            ancestors: Vec::new(),
            first_event: EventId::new(1),
            last_event: EventId::new(0),
        };
        let open = || Writer::open(dir.path().to_owned(), &store);
        std::thread::scope(|scope| {
            let starter = scope.spawn(|| {
                for _ in 0..200 {
                    std::process::Command::new("true").status().unwrap();
                }
            });
            while !starter.is_finished() {
                drop(open().unwrap());
            }
        });

        let _first = open().unwrap();
        // A refusal leaves the first writer its lock.
        for _ in 0..2 {
            assert!(matches!(open(), Err(LogError::InUse { .. })));
        }
    }
}
