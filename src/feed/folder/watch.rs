//! File notifications, routed to the folders they concern. They only make a feed prompt: where
//! they fail or overflow, rescans find the files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam_channel::{Receiver, bounded, never};
use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind, RemoveKind, RenameMode};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::queue::Origin;
use super::source::WatchedFolder;
use crate::pipeline::{Alarm, Handle};

const PENDING_CHANGES: usize = 8192;

pub struct Watch {
    watcher: Option<RecommendedWatcher>,
    pub changes: Receiver<notify::Result<Event>>,
    overflowed: Arc<AtomicBool>,
    /// The places of the sources that read each folder.
    readers: HashMap<PathBuf, Vec<usize>>,
    alarm: Alarm,
}

impl Watch {
    pub fn new(handle: &Handle) -> Self {
        let (send, changes) = bounded(PENDING_CHANGES);
        let overflowed = Arc::new(AtomicBool::new(false));
        let overflow = overflowed.clone();
        let forward = move |change: notify::Result<Event>| {
            if change
                .as_ref()
                .is_ok_and(|event| event.kind == EventKind::Remove(RemoveKind::File))
            {
                return;
            }
            overflow.fetch_or(send.try_send(change).is_err(), Ordering::Relaxed);
        };
        let kinds = EventKindMask::CREATE
            | EventKindMask::REMOVE
            | EventKindMask::MODIFY_NAME
            | EventKindMask::ACCESS_CLOSE;
        let settings = notify::Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(kinds);
        let alarm = handle.alarm("folders");
        let watcher = RecommendedWatcher::new(forward, settings)
            .inspect_err(|cause| complain(&alarm, cause))
            .ok();
        let changes = if watcher.is_some() { changes } else { never() };
        Self {
            watcher,
            changes,
            overflowed,
            readers: HashMap::new(),
            alarm,
        }
    }

    /// Watches a folder that has just been found, for the source at this place.
    pub fn follow(&mut self, place: usize, root: &Path) {
        self.readers
            .values_mut()
            .for_each(|readers| readers.retain(|other| *other != place));
        self.readers.retain(|_, readers| !readers.is_empty());
        self.readers.entry(root.to_owned()).or_default().push(place);
        if let Some(watcher) = &mut self.watcher {
            let _ = watcher.unwatch(root);
            if let Err(cause) = watcher.watch(root, RecursiveMode::Recursive) {
                complain(&self.alarm, &cause);
            }
        }
    }

    pub fn route_pending(&self, sources: &mut [WatchedFolder]) {
        self.changes
            .try_iter()
            .take(PENDING_CHANGES)
            .for_each(|change| self.route(change, sources));
        if self.overflowed.swap(false, Ordering::Relaxed) {
            sources.iter_mut().for_each(WatchedFolder::rescan_soon);
        }
    }

    pub fn route(&self, change: notify::Result<Event>, sources: &mut [WatchedFolder]) {
        let event = match change {
            Ok(event) => event,
            Err(cause) => return complain(&self.alarm, &cause),
        };
        self.overflowed
            .fetch_or(event.need_rescan(), Ordering::Relaxed);
        let origin = match event.kind {
            // A new folder may have been filled before it was watched.
            EventKind::Create(CreateKind::Folder)
            | EventKind::Access(AccessKind::Close(AccessMode::Write))
            | EventKind::Modify(ModifyKind::Name(RenameMode::To | RenameMode::Any)) => {
                Origin::Finished
            }
            EventKind::Create(_) => Origin::Opened,
            EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(RenameMode::From)) => {
                let readers = event.paths.iter().filter_map(|path| self.readers.get(path));
                return readers
                    .flatten()
                    .for_each(|&place| sources[place].lose_root());
            }
            _ => return,
        };
        for path in &event.paths {
            for root in path.ancestors().skip(1) {
                for &place in self.readers.get(root).into_iter().flatten() {
                    sources[place].notice(path.strip_prefix(root).unwrap_or(path), origin);
                }
            }
        }
    }
}

fn complain(alarm: &Alarm, cause: &notify::Error) {
    let vanished = matches!(&cause.kind, notify::ErrorKind::PathNotFound);
    if !vanished {
        alarm.notice(format!(
            "cannot watch for new files: {cause}; rescans will find them. If a limit was reached, \
             raise the sysctl fs.inotify.max_user_watches"
        ));
    }
}
