//! Reading an events folder: its segments, where they end, and whose they are.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::LogError;
use crate::domain::{EventId, StoreId};
use crate::store::Lineage;

/// More than one write appends, so that a whole line is found however that write was torn.
const TAIL_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone)]
pub struct Segment {
    pub first: EventId,
    pub path: PathBuf,
    pub bytes: u64,
}

/// The segments in a folder, oldest first. A missing folder has none.
pub fn list(dir: &Path) -> Result<Vec<Segment>, LogError> {
    let list = || {
        let mut segments = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let name = entry.file_name();
            let digits = name.to_str().and_then(|name| name.strip_suffix(".jsonl"));
            if let Some(first) = digits
                .filter(|digits| digits.len() == 20)
                .and_then(|id| id.parse().ok())
            {
                segments.push(Segment {
                    first,
                    path: entry.path(),
                    bytes: entry.metadata()?.len(),
                });
            }
        }
        segments.sort_by_key(|segment| segment.first);
        io::Result::Ok(segments)
    };
    match list() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && !dir.exists() => Ok(Vec::new()),
        listed => listed.map_err(LogError::io(dir)),
    }
}

/// The last whole line of a log.
pub struct End {
    /// The place of its segment.
    pub segment: usize,
    /// Bytes of that segment, up to and with its line end.
    pub bytes: u64,
    pub id: EventId,
    pub store: StoreId,
}

pub fn end(segments: &[Segment]) -> Result<Option<End>, LogError> {
    #[derive(Deserialize)]
    struct Line {
        id: EventId,
        source: String,
    }

    for (place, segment) in segments.iter().enumerate().rev() {
        let start = segment.bytes.saturating_sub(TAIL_BYTES);
        let mut tail = Vec::new();
        File::open(&segment.path)
            .and_then(|mut file| {
                file.seek(SeekFrom::Start(start))
                    .and_then(|_| file.read_to_end(&mut tail))
            })
            .map_err(LogError::io(&segment.path))?;
        let whole = match tail.iter().rposition(|byte| *byte == b'\n') {
            None if start == 0 => continue,
            found => &tail[..found.unwrap_or(0)],
        };
        let end = whole.rsplit(|byte| *byte == b'\n').next().and_then(|line| {
            let Line { id, source } = serde_json::from_slice(line).ok()?;
            let store = source.rsplit('/').next()?.parse().ok()?;
            Some(End {
                segment: place,
                bytes: start + whole.len() as u64 + 1,
                id,
                store,
            })
        });
        return end.map(Some).ok_or_else(|| LogError::Damaged {
            path: segment.path.clone(),
        });
    }
    Ok(None)
}

impl End {
    pub fn check_owner(&self, dir: &Path, store: Option<&Lineage>) -> Result<(), LogError> {
        let dir = dir.to_owned();
        match store.filter(|store| store.id == self.store || store.ancestors.contains(&self.store))
        {
            None => Err(LogError::Foreign {
                dir,
                owner: self.store,
            }),
            Some(store) if self.id > store.last_event => {
                Err(LogError::Ahead { dir, last: self.id })
            }
            Some(_) => Ok(()),
        }
    }
}

/// The store that wrote a folder's last event, if it holds any.
pub fn store_of(dir: &Path) -> Result<Option<StoreId>, LogError> {
    Ok(end(&list(dir)?)?.map(|end| end.store))
}

/// Checks, changing nothing, that a folder is empty or belongs to the store that `lineage` reads.
/// A daemon may be writing both, so the store is read last.
pub fn check(
    dir: &Path,
    lineage: impl FnOnce() -> Result<Option<Lineage>, LogError>,
) -> Result<(), LogError> {
    match end(&list(dir)?)? {
        Some(end) => end.check_owner(dir, lineage()?.as_ref()),
        None => Ok(()),
    }
}
