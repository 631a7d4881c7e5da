//! How other threads reach the committer, and what it publishes to them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crossbeam_channel::{Receiver, Sender, TrySendError};
use tokio::sync::{oneshot, watch};

use crate::config::Config;
use crate::domain::{CameraId, EventId, Timestamp};
use crate::engine::{Commit, Engine, FitResult, PositionKey, Reply, Request, Task};
use crate::pipeline::{Rejection, lock};

/// Commands that may wait for the committer at once.
const MAX_COMMANDS: usize = 256;

/// Is told once a command's effect is durable.
type Acknowledgement = oneshot::Sender<Result<(), Rejection>>;

pub enum Command {
    /// Only makes it look at the clocks.
    Wake,
    Stop,
    Fitted(Box<FitResult>),
    Request(Request, oneshot::Sender<Reply>),
    /// Looks at the engine, which may be ahead of the store.
    Inspect(Box<dyn FnOnce(&Engine) + Send>),
    Task(Task, Acknowledgement),
    Reconfigure(Arc<Config>, Acknowledgement),
    Unspool {
        through: i64,
        to: Acknowledgement,
    },
}

/// How far feeds and sinks have come. This can wait for a commit that is made anyway.
#[derive(Default, Clone)]
pub struct Unsaved {
    pub positions: BTreeMap<PositionKey, String>,
    pub horizons: BTreeMap<CameraId, Timestamp>,
}

impl Unsaved {
    pub fn add_to(&self, commit: &mut Commit) {
        commit.positions.extend(self.positions.clone());
        commit.horizons.extend(self.horizons.clone());
    }
}

pub struct Link {
    pub commands: Sender<Command>,
    pub unsaved: Mutex<Unsaved>,
    /// Why nothing can be committed at present.
    pub(super) outage: Mutex<Option<String>>,
    pub last_event: watch::Sender<EventId>,
    /// Changes whenever messages are committed to the spool.
    pub spooled: watch::Sender<()>,
}

impl Link {
    pub fn new(last_event: EventId) -> (Self, Receiver<Command>) {
        let (commands, receiver) = crossbeam_channel::bounded(MAX_COMMANDS);
        let link = Self {
            commands,
            unsaved: Mutex::default(),
            outage: Mutex::default(),
            last_event: watch::Sender::new(last_event),
            spooled: watch::Sender::new(()),
        };
        (link, receiver)
    }

    /// Sends a command, and waits for its reply.
    pub async fn ask<T>(
        &self,
        command: impl FnOnce(oneshot::Sender<T>) -> Command,
    ) -> Result<T, Rejection> {
        let (to, reply) = oneshot::channel();
        match self.commands.try_send(command(to)) {
            Ok(()) => {}
            Err(TrySendError::Full(_)) => return Err(Rejection::Busy),
            Err(TrySendError::Disconnected(_)) => return Err(Rejection::Stopping),
        }
        reply.await.map_err(|_| Rejection::Stopping)
    }

    /// It is an error during an outage.
    pub fn availability(&self) -> Result<(), Rejection> {
        match lock(&self.outage).clone() {
            Some(cause) => Err(Rejection::Unavailable { cause }),
            None => Ok(()),
        }
    }

    /// Puts back what a failed commit had taken, behind anything newer.
    pub(super) fn keep_unsaved(&self, older: Unsaved) {
        let mut unsaved = lock(&self.unsaved);
        let newer = std::mem::replace(&mut *unsaved, older);
        unsaved.positions.extend(newer.positions);
        unsaved.horizons.extend(newer.horizons);
    }
}
