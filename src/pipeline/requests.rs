//! What can be asked of a running pipeline, beside taking crops. The committer does each between
//! batches.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::oneshot;

use super::committer::Command;
use super::{Corrected, Declined, Handle, Rejection, Shared, lock};
use crate::config::Config;
use crate::crop::{self, Rules};
use crate::domain::{
    BoundingBox, CameraId, EventId, Flag, IdentityId, Quality, Timestamp, TrackId, TrackKey,
};
use crate::engine::{Action, Engine, PositionKey, Request, Response, SearchFor, Task};
use crate::identity::{Among, Correction, Likeness, LinkReport, OverlapReport, Query};
use crate::model::Embedder;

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
    ) -> Result<SearchFor, Rejection> {
        let (mut embedder, mut quality) = (Embedder::new(&self.model), Quality::default());
        embedder.want_sketches(self.config().learning.enabled);
        match probe {
            Probe::Track(key) => return Ok(SearchFor::Track { key, among, limit }),
            Probe::Vector(values) => {
                embedder.push_row(&self.model.descriptor().take_vector(&values)?);
            }
            Probe::Picture(image, region) => {
                let _share = self
                    .decoding
                    .allowance
                    .take(crop::memory_needed(&image, region));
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
        Ok(SearchFor::Embedding(query, sketch))
    }
}

impl Handle {
    pub(super) async fn request(&self, request: Request) -> Result<Response, Declined> {
        (self.0.committer)
            .ask(|to| Command::Request(request, to))
            .await?
    }

    /// Looks at the engine, which may be ahead of the store.
    pub(super) async fn inspect<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Engine) -> T + Send + 'static,
    ) -> Result<T, Rejection> {
        let command = |to: oneshot::Sender<T>| {
            Command::Inspect(Box::new(move |engine| drop(to.send(look(engine)))))
        };
        self.0.committer.ask(command).await
    }

    async fn run(&self, task: Task) -> Result<(), Rejection> {
        self.0.committer.ask(|to| Command::Task(task, to)).await?
    }

    /// Erases an identity, live or expired, and records who asked. Gives the identity erased, which
    /// is the successor of a merged one.
    pub async fn forget(&self, id: IdentityId, actor: String) -> Result<IdentityId, Declined> {
        self.request(Request::Forget { id, actor })
            .await?
            .try_into()
    }

    /// Durably records that personal data is being handed out. Call it before handing it out.
    pub async fn audit(
        &self,
        action: Action,
        identity: Option<IdentityId>,
        actor: String,
    ) -> Result<(), Declined> {
        let request = Request::Audit {
            action,
            identity,
            actor,
        };
        self.request(request).await.map(drop)
    }

    /// Does as an operator says, and records who did. A merge is declined if either identity has
    /// been merged away, or has taken in another since the event `as_of`.
    pub async fn correct(
        &self,
        correction: Correction,
        as_of: Option<EventId>,
        actor: String,
    ) -> Result<Corrected, Declined> {
        let request = Request::Correct {
            correction,
            as_of,
            actor,
        };
        self.request(request).await?.try_into()
    }

    /// Undoes a correction, and records who did.
    pub async fn undo(&self, correction: EventId, actor: String) -> Result<Corrected, Declined> {
        self.request(Request::Undo { correction, actor })
            .await?
            .try_into()
    }

    /// Sets or removes a tag, and records who did. Gives the identity that `id` now is.
    pub async fn tag(
        &self,
        id: IdentityId,
        tag: String,
        set: bool,
        actor: String,
    ) -> Result<IdentityId, Declined> {
        let request = Request::Tag {
            id,
            tag,
            set,
            actor,
        };
        self.request(request).await?.try_into()
    }

    /// Who in the gallery or the history looks like the probe, best first. Nothing is stored.
    pub async fn search(
        &self,
        probe: Probe,
        camera: Option<CameraId>,
        among: Among,
        limit: usize,
    ) -> Result<Vec<Likeness>, Declined> {
        let mut named = camera.iter().chain(&among.cameras);
        if let Some(camera) = named.find(|id| self.config().camera(id).is_none()).cloned() {
            return Err(Rejection::UnknownCamera { camera }.into());
        }
        let _turn = self.0.decoding.searches.acquire().await;
        let shared = self.0.clone();
        let describe = move || shared.describe(probe, camera, among, limit);
        let described = tokio::task::spawn_blocking(describe).await;
        let target = described.map_err(|failure| Rejection::Internal {
            cause: failure.to_string(),
        })??;
        self.request(Request::Search(target)).await?.try_into()
    }

    /// The key of the open track with this id, which the store knows only once it is decided.
    pub async fn open_track(
        &self,
        camera: CameraId,
        track: TrackId,
    ) -> Result<Option<TrackKey>, Rejection> {
        let key = self.inspect(move |engine| engine.matcher().open_track(&camera, &track));
        let key = key.await?;
        // A key is not shown until it is durable.
        self.flush().await?;
        Ok(key)
    }

    /// The links stated and learnt.
    pub async fn links(&self) -> Result<Vec<LinkReport>, Rejection> {
        self.inspect(|engine| engine.matcher().links()).await
    }

    /// The pairs of cameras that have a floor map.
    pub async fn overlaps(&self) -> Result<Vec<OverlapReport>, Rejection> {
        self.inspect(|engine| engine.matcher().overlaps()).await
    }

    /// Switches to a configuration that has passed [`Config::check_reload`].
    pub async fn reconfigure(&self, config: Arc<Config>) -> Result<(), Rejection> {
        self.0
            .committer
            .ask(|to| Command::Reconfigure(config, to))
            .await?
    }

    /// Commits all that the engine has gathered.
    pub async fn flush(&self) -> Result<(), Rejection> {
        self.run(Task::Flush).await
    }

    /// Ends every track and every visit, as a recording ends.
    pub async fn end_all_tracks(&self) -> Result<(), Rejection> {
        self.run(Task::EndAllTracks).await
    }

    /// Makes every expired identity live again, so that a finished replay can be corrected.
    pub async fn revive_all(&self) -> Result<(), Rejection> {
        self.run(Task::ReviveAll).await
    }

    /// Waits for the next reload that is accepted.
    pub async fn reloaded(&self) {
        // The sender lives as long as this handle.
        let _ = self.0.config.subscribe().changed().await;
    }

    /// Deletes the spooled messages up to this one, once another host has them.
    pub async fn unspool(&self, through: i64) -> Result<(), Rejection> {
        self.0
            .committer
            .ask(|to| Command::Unspool { through, to })
            .await?
    }

    /// Saves how far a feed or sink has come, within a second and before the pipeline stops. Read
    /// it back with [`Reader::position`](crate::store::Reader::position).
    pub fn save_position(&self, key: PositionKey, value: String) {
        lock(&self.0.committer.unsaved).positions.insert(key, value);
    }

    /// Saves a folder feed's position, and with it drops the marks from before its horizon.
    pub fn save_horizon(&self, camera: CameraId, horizon: Timestamp, value: String) {
        let mut unsaved = lock(&self.0.committer.unsaved);
        unsaved.horizons.insert(camera.clone(), horizon);
        unsaved.positions.insert(PositionKey::Folder(camera), value);
    }
}
