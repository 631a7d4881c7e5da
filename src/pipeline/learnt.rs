//! What an operator can ask about the learnt model, and do with it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Declined, Handle, Rejection, startup};
use crate::engine::{Action, Engine, ModelSwitch, Request};
use crate::learning::{Attempted, Learnt, MAX_TRACKS, Models, Preparation, State};

/// How learning stands.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct LearningStatus {
    /// Whether `learning.enabled` is set.
    pub enabled: bool,
    /// Whether the model in force stays, with no more fitting.
    pub pinned: bool,
    /// The learnt model in force. Null is the configured model.
    pub current: Option<Learnt>,
    /// The one that a revert goes to. Null is the configured model.
    pub previous: Option<Learnt>,
    /// The latest try at a better model.
    pub last_attempt: Option<Attempted>,
    /// How many more tracks the next try waits for.
    pub tracks_to_go: u64,
}

impl LearningStatus {
    pub(super) fn new(enabled: bool, state: &State) -> Self {
        Self {
            enabled,
            pinned: state.pinned,
            current: state.current.clone(),
            previous: state.previous.clone(),
            last_attempt: state.last_attempt.clone(),
            tracks_to_go: state.tracks_to_go(),
        }
    }
}

async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Rejection> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|failure| Rejection::Internal {
        cause: failure.to_string(),
    })
}

impl Handle {
    async fn learnt_models(&self) -> Result<(u64, Models), Rejection> {
        if !startup::learns(&self.config()) {
            return Err(Rejection::Conflict {
                reason: "not_learning",
                message: "this daemon does not learn: set `learning: { enabled: true }`, and ask a \
                          hub, not an edge",
            });
        }
        self.inspect(Engine::learnt_models).await
    }

    /// Goes back to the previous model, and pins it. Doing so again undoes that.
    pub async fn revert_model(&self, actor: String) -> Result<(), Declined> {
        self.switch_model(true, actor).await
    }

    /// Goes back to the configured model, and drops both learnt ones.
    pub async fn reset_model(&self, actor: String) -> Result<(), Declined> {
        self.switch_model(false, actor).await
    }

    async fn switch_model(&self, revert: bool, actor: String) -> Result<(), Declined> {
        let (generation, Models { current, previous }) = self.learnt_models().await?;
        if revert && current.is_none() && previous.is_none() {
            return Err(NOTHING_LEARNT.into());
        }
        let (reader, next) = (self.reader().clone(), previous.filter(|_| revert));
        let prepare = move || {
            let tracks = reader.kept_tracks(MAX_TRACKS);
            tracks.map(|tracks| Preparation::new(&tracks, next.as_ref()))
        };
        let preparation = off_the_runtime(prepare).await?;
        let switch = ModelSwitch {
            generation,
            revert,
            preparation: preparation.map_err(|failure| Rejection::Unavailable {
                cause: failure.to_string(),
            })?,
        };
        let switch = Box::new(switch);
        self.request(Request::SwitchModel { switch, actor })
            .await
            .map(drop)
    }

    pub async fn pin_model(&self, pinned: bool, actor: String) -> Result<(), Declined> {
        self.learnt_models().await?;
        self.request(Request::PinModel { pinned, actor })
            .await
            .map(drop)
    }

    /// The model in force as a file, which is personal data.
    pub async fn save_model(&self, actor: String) -> Result<Vec<u8>, Declined> {
        let addition = self
            .learnt_models()
            .await?
            .1
            .current
            .ok_or(NOTHING_LEARNT)?;
        self.audit(Action::Learning, None, actor).await?;
        let model = self.model().clone();
        Ok(off_the_runtime(move || model.extended(&addition).to_bytes()).await?)
    }
}

const NOTHING_LEARNT: Rejection = Rejection::Conflict {
    reason: "nothing_learnt",
    message: "no learnt model is in force; `reidd learning` says why",
};
