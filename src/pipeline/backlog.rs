//! Crops that gathered while their source could not reach reidd.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};

use crossbeam_channel::Sender;

use super::committer::Command;
use super::lock;
use crate::identity::BacklogId;

/// One source's backlog, which lasts until its last clone is dropped. Its items are judged by their
/// own time. While it lasts, expiry is delayed so that they can still be matched. So hold it only
/// while there is more to read.
#[derive(Clone)]
pub struct Backlog(Arc<Entry>);

struct Entry {
    id: BacklogId,
    list: Arc<Backlogs>,
}

impl Backlog {
    pub(super) fn id(&self) -> BacklogId {
        self.0.id
    }
}

impl fmt::Debug for Backlog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        lock(&self.list.state).open.remove(&self.id);
        // A committer with a full queue is awake already.
        let _ = self.list.committer.try_send(Command::Wake);
    }
}

/// The backlogs that are being read.
pub struct Backlogs {
    state: Mutex<State>,
    committer: Sender<Command>,
}

#[derive(Default)]
struct State {
    open: BTreeSet<BacklogId>,
    begun: u64,
}

impl Backlogs {
    pub fn new(committer: Sender<Command>) -> Arc<Self> {
        let state = Mutex::default();
        Arc::new(Self { state, committer })
    }

    pub fn begin(self: &Arc<Self>) -> Backlog {
        let mut state = lock(&self.state);
        state.begun += 1;
        let (id, list) = (BacklogId(state.begun), self.clone());
        state.open.insert(id);
        Backlog(Arc::new(Entry { id, list }))
    }

    pub fn open(&self) -> Vec<BacklogId> {
        lock(&self.state).open.iter().copied().collect()
    }
}
