//! What the committer can be asked, and what it does. [`Handle`](crate::pipeline::Handle) documents
//! each.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::{Committer, Corrected, Declined, Order, Role, Sought};
use crate::config::Config;
use crate::domain::{CameraId, EventId, IdentityId, TrackId, TrackKey};
use crate::identity::{Correction, Likeness, LinkReport, OverlapReport};
use crate::pipeline::{Rejection, host_time, lock, startup};
use crate::store::{Action, Audit};

/// Where a command's result goes.
pub type Responder<T> = oneshot::Sender<Result<T, Rejection>>;

pub enum Command {
    /// Only makes it look at the clocks.
    Wake,
    Stop,
    Forget {
        id: IdentityId,
        actor: String,
        to: Responder<Option<IdentityId>>,
    },
    Audit {
        action: Action,
        identity: Option<IdentityId>,
        actor: String,
        to: Responder<()>,
    },
    Correct {
        correction: Correction,
        as_of: Option<EventId>,
        actor: String,
        to: Responder<Result<Corrected, Declined>>,
    },
    Undo {
        correction: EventId,
        actor: String,
        to: Responder<Result<Corrected, Declined>>,
    },
    Tag {
        id: IdentityId,
        tag: String,
        set: bool,
        actor: String,
        to: Responder<Result<IdentityId, Declined>>,
    },
    Search {
        sought: Sought,
        to: Responder<Vec<Likeness>>,
    },
    Learning(Order),
    OpenTrack {
        camera: CameraId,
        track: TrackId,
        to: Responder<Option<TrackKey>>,
    },
    Links {
        to: Responder<Vec<LinkReport>>,
    },
    Overlaps {
        to: Responder<Vec<OverlapReport>>,
    },
    Reconfigure {
        config: Arc<Config>,
        to: Responder<()>,
    },
    EndAllTracks {
        to: Responder<()>,
    },
    Unspool {
        through: i64,
        to: Responder<()>,
    },
}

/// Whoever asked may have stopped waiting.
pub fn respond<T>(to: Responder<T>, result: Result<T, Rejection>) {
    let _ = to.send(result);
}

impl Committer {
    pub(super) fn obey(&mut self, command: Command) {
        match command {
            Command::Wake => {}
            Command::Stop => self.stopping = true,
            Command::Forget { id, actor, to } => respond(to, self.forget(id, actor)),
            Command::Audit {
                action,
                identity,
                actor,
                to,
            } => {
                respond(to, self.audit(action, identity, actor));
            }
            Command::Correct {
                correction,
                as_of,
                actor,
                to,
            } => respond(to, Ok(self.correct(correction, as_of, actor))),
            Command::Undo {
                correction,
                actor,
                to,
            } => respond(to, Ok(self.undo(correction, actor))),
            Command::Tag {
                id,
                tag,
                set,
                actor,
                to,
            } => respond(to, Ok(self.tag(id, tag, set, actor))),
            Command::Search { sought, to } => self.begin_search(sought, to),
            Command::Learning(order) => self.obey_learning(order),
            Command::OpenTrack { camera, track, to } => {
                // A key is not shown until it is durable.
                let key = self.matcher.open_track(&camera, &track);
                respond(to, self.flush().map(|()| key));
            }
            Command::Links { to } => respond(to, Ok(self.matcher.links())),
            Command::Overlaps { to } => respond(to, Ok(self.matcher.overlaps())),
            Command::Reconfigure { config, to } => respond(to, self.reconfigure(config)),
            Command::EndAllTracks { to } => {
                self.matcher.end_all_tracks();
                respond(to, self.flush());
            }
            Command::Unspool { through, to } => respond(to, self.unspool(through)),
        }
    }

    fn forget(&mut self, id: IdentityId, actor: String) -> Result<Option<IdentityId>, Rejection> {
        // The store must know of every merge so far, to say who `id` now is.
        self.flush()?;
        let Some(id) = self.look_up(|store| store.resolve(id))? else {
            return Ok(None);
        };
        self.matcher.erase(id);
        self.learner.outdate();
        self.audit(Action::Forget, Some(id), actor)?;
        self.drop_searches_for_erased()?;
        self.scrub();
        Ok(Some(id))
    }

    pub(super) fn audit(
        &mut self,
        action: Action,
        identity: Option<IdentityId>,
        actor: String,
    ) -> Result<(), Rejection> {
        let subject = identity.map_or("the store".to_owned(), |id| id.to_string());
        let message = format!("audit: {} of {subject} by {actor:?}", action.name());
        self.commit.audit.push(Audit {
            time: host_time(),
            action,
            identity,
            actor,
        });
        self.flush()?;
        tracing::info!("{message}");
        Ok(())
    }

    fn reconfigure(&mut self, config: Arc<Config>) -> Result<(), Rejection> {
        // Feeds and sinks that are started afresh will read back the positions that they saved.
        self.flush()?;
        self.matcher.reconfigure(startup::settings(&config));
        self.camera_clocks.reconfigure(&config);
        let reach = lock(&self.shared.reach).under(&config, host_time());
        *lock(&self.shared.reach) = reach;
        lock(&self.shared.deferred)
            .positions
            .extend([reach.position()]);
        (self.shared.board.counters()).keep_cameras(|id| config.camera(id).is_some());
        lock(&self.shared.monitor).keep_cameras(|id| config.camera(id).is_some());
        self.shared.config.send_replace(config);
        self.follow_learning_switch()
    }

    fn unspool(&mut self, through: i64) -> Result<(), Rejection> {
        let freed = self.store.unspool(through);
        let freed = freed.map_err(|failure| self.fail(failure.to_string()))?;
        if let Role::Edge(edge) = &mut self.role {
            edge.free(freed);
        }
        Ok(())
    }
}
