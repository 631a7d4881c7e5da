//! What the committer does when asked. [`Handle`](crate::pipeline::Handle) documents each.

use std::sync::Arc;

use super::Committer;
use crate::config::Config;
use crate::domain::{CameraId, Embedding, IdentityId, Quality};
use crate::identity::{Likeness, LinkReport};
use crate::pipeline::clock::shifted;
use crate::pipeline::{Rejection, host_time, startup};
use crate::store::{Action, Audit};

impl Committer {
    pub fn forget(
        &mut self,
        id: IdentityId,
        actor: String,
    ) -> Result<Option<IdentityId>, Rejection> {
        // The store must know of every merge so far, to say who `id` now is.
        self.flush()?;
        let resolved = self
            .store
            .resolve(id)
            .map_err(|failure| self.fail(failure.to_string()))?;
        let Some(id) = resolved else { return Ok(None) };
        self.matcher.erase(id);
        self.audit(Action::Forget, Some(id), actor)?;
        self.scrub();
        Ok(Some(id))
    }

    pub fn audit(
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
        self.flush().inspect(|()| tracing::info!("{message}"))
    }

    pub fn search(
        &mut self,
        embedding: &Embedding,
        quality: Quality,
        camera: Option<&CameraId>,
        limit: usize,
    ) -> Result<Vec<Likeness>, Rejection> {
        // An identity is not shown until it is durable.
        self.flush()?;
        let mut found =
            (self.matcher.search(embedding, quality, camera, limit)).map_err(|unfit| {
                Rejection::Internal {
                    cause: unfit.to_string(),
                }
            })?;
        for likeness in &mut found {
            likeness.last_seen = shifted(likeness.last_seen, -self.times.skew);
        }
        Ok(found)
    }

    pub fn links(&self) -> Vec<LinkReport> {
        self.matcher.links()
    }

    pub fn reconfigure(&mut self, config: Arc<Config>) -> Result<(), Rejection> {
        // Feeds and sinks that are started afresh will read back the positions that they saved.
        self.flush()?;
        self.matcher.reconfigure(startup::settings(&config));
        self.shared
            .board
            .posts()
            .keep_cameras(|id| config.camera(id).is_some());
        self.shared.config.send_replace(config);
        Ok(())
    }

    pub fn end_all_tracks(&mut self) -> Result<(), Rejection> {
        self.matcher.end_all_tracks();
        self.flush()
    }

    pub fn unspool(&mut self, through: i64) -> Result<(), Rejection> {
        let freed = self
            .store
            .unspool(through)
            .map_err(|failure| self.fail(failure.to_string()))?;
        self.spooled_bytes = self.spooled_bytes.saturating_sub(freed);
        self.spool_alarm.clear();
        Ok(())
    }
}
