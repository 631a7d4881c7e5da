//! Folder feeds. One thread serves them all, so that it can hand in files across cameras in
//! capture order.
//!
//! Notifications keep the latency low, and rescans find any file that they missed. Each file's mark
//! is committed with its crop, and only then is the file deleted or moved, so a crash loses and
//! repeats nothing.

mod files;
mod ledger;
mod names;
mod queue;
mod scan;
mod schedule;
mod source;
mod watch;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, select, unbounded};
use tokio::sync::oneshot;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

pub use self::files::check;
use self::queue::Found;
use self::source::{Offer, WatchedFolder};
use self::watch::Watch;
use crate::pipeline::{Backlog, Handle, Outcome};
use crate::store::StoreError;

/// Files that may be queued in memory for all folders together. The rest are found again later.
const QUEUED_FILES: usize = 100_000;
/// Files handed in before notifications and answers are looked at again.
const FILES_A_ROUND: usize = 256;
/// How long to wait when the pipeline has no room, and when it can commit nothing.
const WHEN_BUSY: Duration = Duration::from_millis(5);
const WHEN_UNAVAILABLE: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot start the folder feeds")]
    Thread(#[from] io::Error),
}

/// The running folder feeds.
pub struct Folders {
    stop: Sender<()>,
    ended: oneshot::Receiver<()>,
    thread: JoinHandle<()>,
}

/// What became of a file of the source at this place.
type Answer = (usize, Found, Outcome);

impl Folders {
    /// Starts a feed for each camera that names a folder. It blocks until what is
    /// already there has been found, and begun on as a backlog.
    pub fn start(handle: &Handle) -> Result<Self, FolderError> {
        let (config, backlog) = (handle.config(), handle.backlog());
        let cameras: Vec<_> = (config.cameras.iter())
            .filter_map(|camera| Some((camera, camera.folder.as_ref()?)))
            .collect();
        let capacity = (QUEUED_FILES / cameras.len().max(1)).max(256);
        let mut sources = Vec::new();
        for (camera, folder) in &cameras {
            let overlapping = (cameras.iter()).filter(|(_, other)| {
                other.path.starts_with(&folder.path) || folder.path.starts_with(&other.path)
            });
            sources.push(WatchedFolder::new(
                handle,
                camera,
                folder,
                capacity,
                overlapping.count() > 1,
            )?);
        }
        // No more answers can be on their way than the pipeline holds items.
        let (answer, answers) = unbounded();
        let watch = Watch::new(handle);
        let mut feeds = Feeds {
            sources,
            watch,
            answer,
            answers,
            backlog: Some(backlog),
        };
        feeds.tend();
        feeds.hand_in();
        let (stop, stopped) = bounded(1);
        let (tell_ended, ended) = oneshot::channel();
        let run = move || {
            let (_tell_ended, answers) = (tell_ended, feeds.answers.clone());
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| feeds.run(&stopped))) {
                // A successor reads the marks from the store, so they must all be there.
                while answers.recv().is_ok() {}
                resume_unwind(panic);
            }
        };
        let thread = std::thread::Builder::new()
            .name("folders".into())
            .spawn(run)?;
        Ok(Self {
            stop,
            ended,
            thread,
        })
    }

    /// Waits for `stop`, and then until the files handed in are committed and dealt with. If the
    /// thread panics, so does this.
    pub async fn run(self, stop: &CancellationToken) {
        stop.run_until_cancelled(self.ended).await;
        drop(self.stop);
        if let Err(panic) = block_in_place(|| self.thread.join()) {
            resume_unwind(panic);
        }
    }
}

struct Feeds {
    sources: Vec<WatchedFolder>,
    watch: Watch,
    answer: Sender<Answer>,
    answers: Receiver<Answer>,
    backlog: Option<Backlog>,
}

impl Feeds {
    fn run(mut self, stopped: &Receiver<()>) {
        loop {
            self.tend();
            let retry = self.hand_in().map(|wait| Instant::now() + wait);
            let due = self
                .sources
                .iter()
                .map(WatchedFolder::next_due)
                .chain(retry)
                .min();
            select! {
                recv(stopped) -> _ => break,
                recv(self.answers) -> answer => answer.into_iter().for_each(|answer| self.settle(answer)),
                recv(self.watch.changes) -> change => {
                    change.into_iter().for_each(|change| self.watch.route(change, &mut self.sources));
                },
                default(due.map_or(WHEN_BUSY, |due| due.saturating_duration_since(Instant::now()))) => {}
            }
            while let Ok(answer) = self.answers.try_recv() {
                self.settle(answer);
            }
            self.watch.route_pending(&mut self.sources);
        }
        while self.sources.iter().any(WatchedFolder::awaits_answers)
            && let Ok(answer) = self.answers.recv()
        {
            self.settle(answer);
        }
    }

    fn settle(&mut self, (place, file, outcome): Answer) {
        self.sources[place].settle(file, outcome);
    }

    fn tend(&mut self) {
        for (place, source) in self.sources.iter_mut().enumerate() {
            source.tend(|root| self.watch.follow(place, root));
        }
        scan::share_time(&mut self.sources);
    }

    /// Hands in the earliest files of all folders while there is room. If any are left, says how
    /// long to wait before trying again.
    fn hand_in(&mut self) -> Option<Duration> {
        let head = |(place, source): (usize, &mut WatchedFolder)| {
            Some(Reverse((source.earliest()?, place)))
        };
        let mut heads: BinaryHeap<_> = self
            .sources
            .iter_mut()
            .enumerate()
            .filter_map(head)
            .collect();
        let (mut wait, mut backlog_is_held_up) = (None, false);
        for _ in 0..FILES_A_ROUND {
            let Some(Reverse((_, place))) = heads.pop() else {
                break;
            };
            let (source, answer) = (&mut self.sources[place], self.answer.clone());
            if backlog_is_held_up && source.is_catching_up() {
                continue;
            }
            match source.offer(&mut self.backlog, move |file, outcome| {
                drop(answer.send((place, file, outcome)))
            }) {
                Offer::Taken => heads.extend(head((place, source))),
                refused => {
                    backlog_is_held_up |= source.is_catching_up();
                    wait = Some(if refused == Offer::Busy {
                        WHEN_BUSY
                    } else {
                        WHEN_UNAVAILABLE
                    });
                }
            }
        }
        if !self.sources.iter().any(WatchedFolder::is_catching_up) {
            self.backlog = None;
        }
        if heads.is_empty() {
            wait
        } else {
            Some(wait.unwrap_or_default().min(WHEN_BUSY))
        }
    }
}
