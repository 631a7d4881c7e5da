//! The slow parts of learning, which the engine leaves to its caller.

use crate::domain::TrackKey;
use crate::identity::Settings;
use crate::learning::{self, KeptTrack, Preparation, Verdict};
use crate::model::{Addition, Model};

/// One try at a better model.
pub struct FitOrder {
    /// Its result must repeat this.
    pub generation: u64,
    pub(super) model: Model,
    /// The learnt model to beat, and the latest track that it was fitted to.
    pub(super) present: Option<(Addition, TrackKey)>,
    pub(super) settings: Settings,
}

pub struct FitResult {
    pub generation: u64,
    pub reason: String,
    pub verdict: Option<Verdict>,
    pub winner: Option<Winner>,
}

/// A better model, ready to be taken.
pub struct Winner {
    pub addition: Addition,
    pub checksum: String,
    pub fitted_through: TrackKey,
    pub preparation: Preparation,
}

/// An operator's change of model, made ready.
pub struct ModelSwitch {
    /// As [`Engine::learnt_models`](super::Engine::learnt_models) gave it.
    pub generation: u64,
    /// To the previous model, or else to the configured one.
    pub revert: bool,
    pub preparation: Preparation,
}

impl FitOrder {
    /// Takes the store's kept tracks. `site` names where they are from.
    pub fn run(&self, tracks: &[KeptTrack], site: &str) -> FitResult {
        let present = self
            .present
            .as_ref()
            .map(|(addition, through)| (addition, *through));
        let candidate = match learning::attempt(tracks, present, &self.settings, site) {
            Ok(candidate) => candidate,
            Err(failure) => return FitResult::failed(self.generation, failure),
        };
        let (verdict, addition) = (candidate.verdict, candidate.addition);
        FitResult {
            generation: self.generation,
            reason: verdict.to_string(),
            verdict: Some(verdict),
            winner: verdict.better.then(|| Winner {
                checksum: self.model.extended(&addition).checksum().to_owned(),
                fitted_through: candidate.fitted_through,
                preparation: Preparation::new(tracks, Some(&addition)),
                addition,
            }),
        }
    }
}

impl FitResult {
    pub fn failed(generation: u64, reason: impl ToString) -> Self {
        Self {
            generation,
            reason: reason.to_string(),
            verdict: None,
            winner: None,
        }
    }
}
