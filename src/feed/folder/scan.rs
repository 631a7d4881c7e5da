//! Finding the files of a folder that have yet to be read.
//!
//! A scan costs one `stat` a file. Unless `rescan` is set, scans are spaced so that those of all
//! folders together take about a thousandth of the time.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use super::files::{self, AccessError};
use super::ledger::{self, Entry};
use super::names;
use super::queue::{Found, Order, Origin};
use super::schedule::Scans;
use super::source::WatchedFolder;
use crate::config::{After, Named};
use crate::domain::Timestamp;
use crate::engine::FileMark;
use crate::pipeline::{Rejection, host_time};

const RESCAN: Duration = Duration::from_secs(10);
/// How often the folder itself is checked for, and a troubled one scanned.
const CHECK: Duration = Duration::from_secs(1);
/// Paths that fall due within this of each other are looked at together.
const TOGETHER: Duration = Duration::from_millis(10);
/// A track's or a day's folder is removed once it has been empty this long.
const EMPTY_FOR: Duration = Duration::from_secs(600);
const DEEPEST: usize = 32;

/// Shares out the time for scanning. A cheap folder is not slowed down by a costly one.
pub fn share_time(sources: &mut [WatchedFolder]) {
    let total: Duration = sources.iter().map(|source| source.scans.cost).sum();
    let count = sources.len() as u32;
    for WatchedFolder { scans, .. } in sources {
        scans.charged = total.min(scans.cost * count);
    }
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}

impl WatchedFolder {
    /// The place in capture order of the next file to hand in.
    pub fn earliest(&mut self) -> Option<Order> {
        if self.queue.needs_refill() {
            self.scan(if self.is_catching_up() {
                Origin::Backlog
            } else {
                Origin::Rescan
            });
        }
        let earliest = self.queue.earliest();
        self.backlog_until = self
            .backlog_until
            .filter(|until| earliest.is_some_and(|(time, _)| time <= *until));
        earliest
    }

    /// The folder was removed. One made in its place may have the same inode, but has no watch.
    pub fn lose_root(&mut self) {
        self.scans.root = None;
    }

    /// When [`Self::tend`] next has something to do.
    pub fn next_due(&self) -> Instant {
        let scan = self.scans.root.map(|_| self.next_scan());
        [self.next_noticed, scan]
            .into_iter()
            .flatten()
            .fold(self.scans.next_check, Instant::min)
    }

    fn next_scan(&self) -> Instant {
        let Scans {
            last, cost, hurry, ..
        } = self.scans;
        let usual = self
            .folder
            .rescan
            .map_or(RESCAN.max(self.scans.charged * 1000), |period| {
                period.0.max(cost * 2)
            });
        last + if hurry {
            usual.min(CHECK.max(cost * 10))
        } else {
            usual
        }
    }

    /// Does what is due. `watch` is given the folder's real path whenever it is newly found.
    pub fn tend(&mut self, watch: impl FnOnce(&Path)) {
        let now = Instant::now();
        // Folders are checked a little early, so that one wake-up serves all of them.
        if now + CHECK / 2 >= self.scans.next_check {
            self.scans.next_check = now + CHECK;
            if let Err(cause) = self.check_root(watch) {
                self.scans.root = None;
                self.alarm.raise(AccessError {
                    action: "read",
                    path: self.folder.path.clone(),
                    cause,
                });
            }
        }
        if self.scans.root.is_some() && now >= self.next_scan() {
            self.scan(Origin::Rescan);
        }
        if self.next_noticed.is_some_and(|due| due <= now) {
            let due: Vec<_> = self
                .noticed
                .extract_if(|_, (due, _)| *due <= now + TOGETHER)
                .collect();
            self.next_noticed = self.noticed.values().map(|(due, _)| *due).min();
            due.into_iter()
                .for_each(|(path, (_, origin))| self.look_at(path, origin));
        }
    }

    fn check_root(&mut self, watch: impl FnOnce(&Path)) -> io::Result<()> {
        let folder = fs::metadata(&self.folder.path)?;
        let root = Some((folder.dev(), folder.ino()));
        if self.scans.root != root {
            fs::read_dir(&self.folder.path)?;
            watch(&self.folder.path.canonicalize()?);
            self.scans.root = root;
            self.alarm.clear();
            self.backlog_until = Some(host_time());
            self.scan(Origin::Backlog);
        }
        Ok(())
    }

    fn scan(&mut self, origin: Origin) {
        let (began, scanned, before) = (Instant::now(), host_time(), processor_time());
        let was_troubled = std::mem::take(&mut self.scans.troubled);
        // A fault is cleared by a scan after the one that found nothing wrong, since only then
        // have the files been tried.
        self.scans.hurry = was_troubled;
        let whole = self.walk(PathBuf::new(), origin);
        (self.scans.last, self.scans.cost) = (began, processor_time() - before);
        let clean = whole && !was_troubled && !self.scans.troubled;
        if clean {
            self.alarm.clear();
        }
        let waiting = self
            .in_flight
            .values()
            .copied()
            .fold(self.queue.earliest_stamp(), Timestamp::min);
        // The horizon must not pass a file that will be retried, unless that file counts as newly
        // arrived.
        let mut origins = self.noticed.values().map(|(_, origin)| origin);
        let free =
            clean && !origins.any(|origin| matches!(origin, Origin::Backlog | Origin::Rescan));
        self.ledger.advance(
            &self.handle,
            scanned,
            if free { waiting } else { Timestamp::MIN },
        );
    }

    fn is_excluded(&self, path: &Path) -> bool {
        let target = self
            .folder
            .move_to
            .as_ref()
            .and_then(|target| target.strip_prefix(&self.folder.path).ok());
        path.iter().any(names::is_ignored) || target.is_some_and(|target| path.starts_with(target))
    }

    fn look_at(&mut self, path: PathBuf, origin: Origin) {
        if self.is_excluded(&path) {
            return;
        }
        match fs::symlink_metadata(self.folder.path.join(&path)) {
            Ok(file) if file.is_file() => self.consider(path, &file, origin),
            // What is in a new folder may still be open.
            Ok(folder) if folder.is_dir() => drop(self.walk(path, Origin::Opened)),
            Ok(_) => {}
            Err(cause) => self.trouble("read", &path, cause),
        }
    }

    /// Considers every file below a folder. Says whether that folder itself could be listed.
    fn walk(&mut self, top: PathBuf, origin: Origin) -> bool {
        let mut folders = Vec::new();
        let listed = self.list(&top, origin, &mut folders);
        while let Some(folder) = folders.pop() {
            if let Err(cause) = self.list(&folder, origin, &mut folders) {
                self.trouble("read", &folder, cause);
            }
        }
        listed
            .map_err(|cause| self.trouble("read", &top, cause))
            .is_ok()
    }

    fn list(&mut self, folder: &Path, origin: Origin, below: &mut Vec<PathBuf>) -> io::Result<()> {
        let (mut empty, depth) = (true, folder.iter().count());
        for entry in fs::read_dir(self.folder.path.join(folder))? {
            let entry = entry?;
            let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            empty = false;
            if self.is_excluded(&path) {
                continue;
            } else if kind.is_dir() && depth < DEEPEST {
                below.push(path);
            } else if kind.is_file() && !self.noticed.contains_key(&path) {
                match entry.metadata() {
                    Ok(file) => self.consider(path, &file, origin),
                    Err(cause) => self.trouble("read", &path, cause),
                }
            }
        }
        let passing = self
            .folder
            .pattern
            .as_ref()
            .is_some_and(|pattern| pattern.folder_is_passing(depth));
        if empty && passing && self.folder.after != After::Keep {
            let modified = fs::symlink_metadata(self.folder.path.join(folder))?.modified()?;
            if modified.elapsed().is_ok_and(|age| age > EMPTY_FOR) {
                // It does no harm where it is, if it cannot go.
                let _ = files::remove_folder(&self.folder.path, folder);
            }
        }
        Ok(())
    }

    /// Queues a file if it is a crop that has yet to be read.
    fn consider(&mut self, path: PathBuf, file: &Metadata, origin: Origin) {
        let name = ledger::digest(path.as_os_str().as_encoded_bytes());
        let (version, arrival) = (ledger::version(file), ledger::arrival(file));
        if let Some(read) = self
            .ledger
            .get(name)
            .filter(|read| read.mark.version == version)
        {
            if !read.passed_over {
                self.dispose(&path, name, version);
            }
            return;
        } else if self.in_flight.contains_key(&name) {
            // If it has been replaced, that shows once it is answered.
            return self.notice(&path, origin);
        } else if self.queue.holds(name) {
            return;
        }

        let modified = file.modified().map_or(arrival, Timestamp::from);
        let named = match &self.folder.pattern {
            Some(pattern) => pattern.read(&path.to_string_lossy(), &self.timezone, modified),
            None => names::is_image(&path).then(|| Ok(Named::default())),
        };
        let (time, frame, position) = match &named {
            Some(Ok(named)) => (named.time.unwrap_or(modified), named.frame, named.position),
            _ => (modified, 0, None),
        };
        let corrected = Timestamp::from_millis(time.as_millis() + self.offset_millis);
        // A file dated in the future must still pass the horizon one day.
        let mark = FileMark {
            stamp: corrected.min(arrival + Duration::from_secs(60)),
            name,
            version,
            content: 0,
        };
        let is_new = match origin {
            Origin::Backlog => false,
            Origin::Rescan => (0.0..=self.scans.last.elapsed().as_secs_f64())
                .contains(&host_time().seconds_since(arrival)),
            Origin::Opened | Origin::Finished | Origin::Awaited => true,
        };
        let (reason, message) = match named {
            Some(named) if is_new || mark.stamp >= self.ledger.horizon() => {
                let unusable = |cause: &dyn std::error::Error| Rejection::Other {
                    reason: "bad_name",
                    message: cause.to_string(),
                };
                let track = named
                    .map(|named| named.track)
                    .map_err(|cause| unusable(&cause));
                return self.queue.push(Found {
                    path,
                    origin,
                    track,
                    position,
                    time,
                    order: (corrected, frame),
                    arrival,
                    mark,
                });
            }
            Some(_) => (
                "before_horizon",
                "is older than the feed's horizon, and is left where it is; on first start, `start: backlog` reads such files",
            ),
            None if self.shared || !names::is_image(&path) => return,
            None => (
                "unmatched",
                "does not fit the folder's pattern, and is left where it is",
            ),
        };
        if is_new || origin == Origin::Backlog && self.ledger.is_uncounted(arrival) {
            let rejection = Rejection::Other {
                reason,
                message: format!("{path:?} {message}"),
            };
            self.handle.count_refusals(&self.camera, &rejection, 1);
        }
        if is_new {
            self.ledger.insert(Entry {
                mark: FileMark {
                    stamp: Timestamp::MIN,
                    ..mark
                },
                arrival,
                passed_over: true,
            });
        }
    }
}
