//! One camera's folder: handing in its files, and dealing with them afterwards. `scan` finds them.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;

use super::files::{self, AccessError};
use super::ledger::{self, Entry, Ledger};
use super::queue::{Found, Origin, Queue};
use super::schedule::Scans;
use crate::config::{After, Camera, Folder};
use crate::crop::{self, Refusal};
use crate::domain::{CameraId, Timestamp};
use crate::pipeline::{
    Alarm, Backlog, Handle, Mark, Outcome, Payload, Rejection, Submission, Timing, host_time,
};
use crate::store::StoreError;

/// A finished file is left this long, for its writer to set its time and for a burst to be sorted.
const AFTER_FINISHED: Duration = Duration::from_millis(50);
/// A file that is open, or did not decode, is looked at again after this long.
const AFTER_OPENED: Duration = Duration::from_secs(1);
/// The longest between tries of a file that is waited for.
const LONGEST_BETWEEN_TRIES: Duration = Duration::from_secs(15);
/// A file that does not decode is refused once it has not changed for this long.
const PATIENCE: Duration = Duration::from_secs(5);
/// If it begins as a picture does and was not seen to be closed, its writer may only have stalled.
/// It then has `gallery.retention`, and at least this.
const PATIENCE_WHILE_OPEN: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Offer {
    /// The earliest file is off the queue, whether or not it was handed in.
    Taken,
    Busy,
    Unavailable,
}

pub struct WatchedFolder {
    pub(super) handle: Handle,
    pub(super) camera: CameraId,
    pub(super) folder: Folder,
    pub(super) timezone: TimeZone,
    pub(super) offset_millis: i64,
    /// Another camera reads the same folder, so files that do not fit the pattern are expected.
    pub(super) shared: bool,
    pub(super) ledger: Ledger,
    pub(super) queue: Queue,
    /// Paths to look at, and when.
    pub(super) noticed: HashMap<PathBuf, (Instant, Origin)>,
    /// None of them is due before this.
    pub(super) next_noticed: Option<Instant>,
    /// The stamps of the files handed in and not yet answered, by name.
    pub(super) in_flight: HashMap<i64, Timestamp>,
    pub(super) scans: Scans,
    pub(super) alarm: Alarm,
    capacity: usize,
    /// Files dated up to here are the backlog, until the last of them is handed in.
    pub(super) backlog_until: Option<Timestamp>,
}

impl WatchedFolder {
    pub fn new(
        handle: &Handle,
        camera: &Camera,
        folder: &Folder,
        capacity: usize,
        shared: bool,
    ) -> Result<Self, StoreError> {
        Ok(Self {
            handle: handle.clone(),
            camera: camera.id.clone(),
            folder: folder.clone(),
            timezone: camera
                .timezone
                .clone()
                .map_or_else(TimeZone::system, |zone| zone.0),
            offset_millis: camera.clock_offset.millis,
            shared,
            ledger: Ledger::load(handle, &camera.id, folder.start)?,
            queue: Queue::new(capacity),
            noticed: HashMap::new(),
            next_noticed: None,
            in_flight: HashMap::new(),
            scans: Scans::new(),
            alarm: handle.alarm(format!("folder {}", camera.id)),
            capacity,
            backlog_until: Some(host_time()),
        })
    }

    pub fn is_catching_up(&self) -> bool {
        self.backlog_until.is_some()
    }

    pub fn awaits_answers(&self) -> bool {
        !self.in_flight.is_empty()
    }

    pub fn rescan_soon(&mut self) {
        self.scans.hurry = true;
    }

    /// Notes a path to look at shortly.
    pub fn notice(&mut self, path: &Path, origin: Origin) {
        self.look_again(
            path,
            origin,
            if origin == Origin::Finished {
                AFTER_FINISHED
            } else {
                AFTER_OPENED
            },
        );
    }

    fn look_again(&mut self, path: &Path, origin: Origin, wait: Duration) {
        if self.noticed.len() >= self.capacity && !self.noticed.contains_key(path) {
            return self.rescan_soon();
        }
        let due = Instant::now() + wait;
        self.noticed.insert(path.to_owned(), (due, origin));
        self.next_noticed = Some(self.next_noticed.map_or(due, |next| next.min(due)));
    }

    /// Hands in the earliest file. `answer` is called on another thread, with what became of it.
    pub fn offer(
        &mut self,
        backlog: &mut Option<Backlog>,
        answer: impl FnOnce(Found, Outcome) + Send + 'static,
    ) -> Offer {
        let Some(mut file) = self.queue.pop() else {
            return Offer::Taken;
        };
        let payload = match self.read(&mut file) {
            Ok(Some(payload)) => payload,
            Ok(None) => {
                self.notice(&file.path, file.origin);
                return Offer::Taken;
            }
            Err(cause) => {
                self.trouble("read", &file.path, cause);
                return Offer::Taken;
            }
        };
        let retention = self.handle.config().gallery.retention.0;
        let may_be_open = file.origin != Origin::Finished
            && matches!(&payload, Payload::Image(bytes) if crop::may_become_image(bytes));
        let patience = if may_be_open {
            PATIENCE_WHILE_OPEN.max(retention)
        } else {
            PATIENCE
        };
        let mut item = Submission::new(self.camera.clone(), payload);
        item.track = file.track.clone().unwrap_or_default();
        item.time = Some(file.time);
        item.position = file.position;
        item.crop.path = Some(file.path.to_string_lossy().into_owned());
        item.mark = Some(Mark::File(file.mark));
        item.provisional = host_time().seconds_since(file.arrival).abs() < patience.as_secs_f64();
        let has_waited = matches!(file.origin, Origin::Backlog | Origin::Awaited);
        item.timing = if !has_waited && file.order.0 + retention < file.arrival {
            Timing::Live
        } else if self.is_catching_up() {
            Timing::Backlog(backlog.get_or_insert_with(|| self.handle.backlog()).clone())
        } else {
            Timing::Waited
        };
        let offered = file.clone();
        match self.handle.offer(item, |outcome| answer(offered, outcome)) {
            Ok(()) => {
                self.in_flight.insert(file.mark.name, file.mark.stamp);
                Offer::Taken
            }
            Err(refused) => {
                self.queue.push(file);
                if refused.0 == Rejection::Busy {
                    Offer::Busy
                } else {
                    Offer::Unavailable
                }
            }
        }
    }

    /// Gives `None` if the file has changed since it was found.
    fn read(&self, file: &mut Found) -> io::Result<Option<Payload>> {
        let (opened, metadata) = files::open(&self.folder.path, &file.path)?;
        if ledger::version(&metadata) != file.mark.version {
            return Ok(None);
        }
        let bytes = metadata.len();
        if let Err(rejection) = &file.track {
            return Ok(Some(Payload::Refused(rejection.clone())));
        } else if bytes > crop::MAX_BYTES as u64 {
            return Ok(Some(Payload::Refused(
                Refusal::TooManyBytes { bytes }.into(),
            )));
        }
        let mut image = Vec::with_capacity(bytes as usize);
        opened.take(bytes).read_to_end(&mut image)?;
        // No known file makes the feed panic, so tests of a debug build ask for that.
        debug_assert!(
            image != b"misbehave: in the feed" || std::env::var_os("REIDD_TEST_FAULTS").is_none()
        );
        file.mark.content = ledger::digest(&image);
        // Its time was set after it was read, as a copy that keeps times does.
        let only_touched = matches!(file.origin, Origin::Backlog | Origin::Rescan)
            && self.folder.after == After::Keep
            && (self.ledger.get(file.mark.name))
                .is_some_and(|read| read.mark.content == file.mark.content);
        Ok(Some(if only_touched {
            Payload::Nothing
        } else {
            Payload::Image(image.into())
        }))
    }

    /// Takes the answer to a file that was handed in.
    pub fn settle(&mut self, file: Found, outcome: Outcome) {
        self.in_flight.remove(&file.mark.name);
        match outcome {
            Err(Rejection::Unfinished) => {
                self.alarm
                    .notice(format!("waiting for a half-written file: {:?}", file.path));
                self.wait_for(&file);
            }
            Err(Rejection::Crop(Refusal::OutOfMemory { .. })) => self.wait_for(&file),
            Err(rejection @ Rejection::SetAside { .. }) => {
                self.alarm.notice(format!(
                    "a file is left where it is: {:?}: {rejection}",
                    file.path
                ));
                self.ledger.insert(Entry {
                    mark: file.mark,
                    arrival: file.arrival,
                    passed_over: true,
                });
            }
            Err(rejection) if rejection.is_temporary() => self.queue.push(file),
            _ => {
                if (self.ledger.get(file.mark.name))
                    .is_some_and(|read| read.mark.content != file.mark.content)
                {
                    self.alarm.notice(format!(
                        "a file name was reused: {:?} is read as a new crop",
                        file.path
                    ));
                }
                self.ledger.insert(Entry {
                    mark: file.mark,
                    arrival: file.arrival,
                    passed_over: false,
                });
                self.dispose(&file.path, file.mark.name, file.mark.version);
            }
        }
    }

    /// Tries a file again later, and less often as it ages, unless there is news of it already.
    fn wait_for(&mut self, file: &Found) {
        if let Some((_, Origin::Opened | Origin::Finished)) = self.noticed.get(&file.path) {
            return;
        }
        let age = Duration::from_secs_f64(host_time().seconds_since(file.arrival).abs());
        let wait = (age / 8).clamp(AFTER_OPENED, LONGEST_BETWEEN_TRIES);
        let origin = match file.origin {
            Origin::Finished => Origin::Finished,
            _ => Origin::Awaited,
        };
        self.look_again(&file.path, origin, wait);
    }

    /// Does what `after` says to a file that has been read, unless another has taken its name.
    pub(super) fn dispose(&mut self, path: &Path, name: i64, version: i64) {
        if self.folder.after == After::Keep {
            return;
        }
        match files::dispose(&self.folder, path, |file| ledger::version(file) == version) {
            Ok(true) => self.ledger.remove(name),
            Ok(false) => self.notice(path, Origin::Finished),
            Err(cause) => self.trouble(
                if self.folder.after == After::Move {
                    "move"
                } else {
                    "delete"
                },
                path,
                cause,
            ),
        }
    }

    /// Raises the alarm, unless the file has merely gone. A rescan tries it again.
    pub(super) fn trouble(&mut self, action: &'static str, path: &Path, cause: io::Error) {
        if !files::is_gone(&cause) {
            self.alarm.raise(AccessError {
                action,
                path: self.folder.path.join(path),
                cause,
            });
            self.scans.troubled();
        }
    }
}
