//! What can be asked of a running pipeline, beside taking crops. The committer does each between
//! batches.

use std::sync::Arc;

use bytes::Bytes;
use crossbeam_channel::TrySendError;
use tokio::sync::oneshot;

use super::committer::{Command, Corrected, Declined, Responder, Sought};
use super::{Handle, Rejection, Shared, lock};
use crate::config::Config;
use crate::crop::{self, Rules};
use crate::domain::{
    BoundingBox, CameraId, EventId, Flag, IdentityId, Quality, Timestamp, TrackId, TrackKey,
};
use crate::identity::{Among, Correction, Likeness, LinkReport, OverlapReport, Query};
use crate::model::Embedder;
use crate::store::Action;

/// What a search is for.
pub enum Probe {
    /// An encoded image, and any box to cut from it.
    Picture(Bytes, Option<BoundingBox>),
    /// A producer's embedding.
    Vector(Vec<f32>),
    Track(TrackKey),
}

impl Shared {
    /// Describes a picture or a vector as the workers would.
    fn describe(
        &self,
        probe: Probe,
        camera: Option<CameraId>,
        among: Among,
        limit: usize,
    ) -> Result<Sought, Rejection> {
        let (mut embedder, mut quality) = (Embedder::new(&self.model), Quality::default());
        embedder.want_sketches(self.config.borrow().learning.enabled);
        match probe {
            Probe::Track(key) => return Ok(Sought::Track { key, among, limit }),
            Probe::Vector(values) => {
                embedder.push_row(&self.model.descriptor().take_vector(&values)?);
            }
            Probe::Picture(image, region) => {
                let _share = self.allowance.take(crop::memory_needed(&image, region));
                let crop = crop::decode(&image, region, Rules::Feed)?;
                embedder.push(&crop);
                quality = crop.quality();
            }
        }
        let (embedding, sketch) = embedder.finish_with_sketches()?.remove(0);
        let query = Query {
            embedding,
            colourless: quality.has(Flag::Colourless),
            camera,
            among,
            limit,
        };
        Ok(Sought::Look(query, sketch))
    }
}

impl Handle {
    pub(super) async fn ask<T>(
        &self,
        command: impl FnOnce(Responder<T>) -> Command,
    ) -> Result<T, Rejection> {
        let (responder, response) = oneshot::channel();
        match self.0.commands.try_send(command(responder)) {
            Ok(()) => {}
            Err(TrySendError::Full(_)) => return Err(Rejection::Busy),
            Err(TrySendError::Disconnected(_)) => return Err(Rejection::Stopping),
        }
        response.await.unwrap_or(Err(Rejection::Stopping))
    }

    /// Erases an identity, live or expired, and records who asked. Gives the identity erased, which
    /// is the successor of a merged one, or `None` if the store knows nothing of it.
    pub async fn forget(
        &self,
        id: IdentityId,
        actor: String,
    ) -> Result<Option<IdentityId>, Rejection> {
        self.ask(|to| Command::Forget { id, actor, to }).await
    }

    /// Durably records that personal data is being handed out. Call it before handing it out.
    pub async fn audit(
        &self,
        action: Action,
        identity: Option<IdentityId>,
        actor: String,
    ) -> Result<(), Rejection> {
        self.ask(|to| Command::Audit {
            action,
            identity,
            actor,
            to,
        })
        .await
    }

    /// Does as an operator says, and records who did. A merge is declined if either identity has
    /// been merged away, or has taken in another since the event `as_of`.
    pub async fn correct(
        &self,
        correction: Correction,
        as_of: Option<EventId>,
        actor: String,
    ) -> Result<Corrected, Declined> {
        self.ask(|to| Command::Correct {
            correction,
            as_of,
            actor,
            to,
        })
        .await?
    }

    /// Undoes a correction, and records who did.
    pub async fn undo(&self, correction: EventId, actor: String) -> Result<Corrected, Declined> {
        self.ask(|to| Command::Undo {
            correction,
            actor,
            to,
        })
        .await?
    }

    /// Sets or removes a tag, and records who did. Gives the identity that `id` now is.
    pub async fn tag(
        &self,
        id: IdentityId,
        tag: String,
        set: bool,
        actor: String,
    ) -> Result<IdentityId, Declined> {
        self.ask(|to| Command::Tag {
            id,
            tag,
            set,
            actor,
            to,
        })
        .await?
    }

    /// Who in the gallery or the history looks like the probe, best first. Nothing is stored.
    pub async fn search(
        &self,
        probe: Probe,
        camera: Option<CameraId>,
        among: Among,
        limit: usize,
    ) -> Result<Vec<Likeness>, Rejection> {
        let mut named = camera.iter().chain(&among.cameras);
        if let Some(camera) = named.find(|id| self.config().camera(id).is_none()).cloned() {
            return Err(Rejection::UnknownCamera { camera });
        }
        let _turn = self.0.searching.acquire().await;
        let shared = self.0.clone();
        let describe = move || shared.describe(probe, camera, among, limit);
        let described = tokio::task::spawn_blocking(describe).await;
        let sought = described.map_err(|failure| Rejection::Internal {
            cause: failure.to_string(),
        })??;
        self.ask(|to| Command::Search { sought, to }).await
    }

    /// The key of the open track with this id, which the store knows only once it is decided.
    pub async fn open_track(
        &self,
        camera: CameraId,
        track: TrackId,
    ) -> Result<Option<TrackKey>, Rejection> {
        self.ask(|to| Command::OpenTrack { camera, track, to })
            .await
    }

    /// The links stated and learnt.
    pub async fn links(&self) -> Result<Vec<LinkReport>, Rejection> {
        self.ask(|to| Command::Links { to }).await
    }

    /// The pairs of cameras that have a floor map.
    pub async fn overlaps(&self) -> Result<Vec<OverlapReport>, Rejection> {
        self.ask(|to| Command::Overlaps { to }).await
    }

    /// Switches to a configuration that has passed [`Config::check_reload`].
    pub async fn reconfigure(&self, config: Arc<Config>) -> Result<(), Rejection> {
        self.ask(|to| Command::Reconfigure { config, to }).await
    }

    /// Ends every track and makes every review still to come, as a recording ends.
    pub async fn end_all_tracks(&self) -> Result<(), Rejection> {
        self.ask(|to| Command::EndAllTracks { to }).await
    }

    /// Deletes the spooled messages up to this one, once another host has them.
    pub async fn unspool(&self, through: i64) -> Result<(), Rejection> {
        self.ask(|to| Command::Unspool { through, to }).await
    }

    /// Saves how far a feed or sink has come, within a second and before the pipeline stops. Read
    /// it back with [`Reader::position`](crate::store::Reader::position).
    pub fn save_position(&self, name: String, value: String) {
        lock(&self.0.deferred).positions.insert(name, value);
    }

    /// Saves a folder feed's position, and with it drops the marks from before its horizon.
    pub fn save_horizon(&self, camera: CameraId, horizon: Timestamp, name: String, value: String) {
        let mut deferred = lock(&self.0.deferred);
        deferred.horizons.insert(camera, horizon);
        deferred.positions.insert(name, value);
    }
}
