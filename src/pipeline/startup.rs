//! From a store and a configuration to a model and an engine.

use std::io;

use super::clock::Reading;
use super::{Mode, Options, Reach};
use crate::config::{Config, ModelChoice, Problem};
use crate::domain::Timestamp;
use crate::engine::{self, Engine, Failure, Input, ReadError, Setup, SetupError, Stored};
use crate::identity::{CameraSettings, Settings, StatedLink};
use crate::model::Model;
use crate::network::{NetworkError, Runtime};
use crate::store::{Reader, Store, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// What a key names cannot be used.
    #[error(transparent)]
    Config(#[from] Problem),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Engine(#[from] SetupError),
    #[error(transparent)]
    FirstStep(#[from] Failure),
    #[error("cannot start a thread")]
    Thread(#[from] io::Error),
}

/// The model that `model` names; failing that, the store's; failing that, the bundled one. If it has a
/// network, that has been run once.
pub fn choose_model(config: &Config, store: Option<&Reader>) -> Result<Model, StartError> {
    let model = read_model(config, store)?;
    start_network(config, &model)?;
    Ok(model)
}

/// Runs a model's network, if it has one, as the configuration says.
pub fn start_network(config: &Config, model: &Model) -> Result<(), Problem> {
    let Some(network) = model.descriptor().network() else {
        return Ok(());
    };
    let runtime = Runtime {
        library: config.onnxruntime.clone(),
        provider: config.network.provider,
        options: config.network.options.clone(),
    };
    network.start(&runtime).map_err(|cause| match cause {
        NetworkError::NoRuntime { .. } => Problem::new("onnxruntime", cause),
        NetworkError::NoProvider { .. } => Problem::new("network.provider", cause),
        _ => Problem::new("model", cause),
    })
}

fn read_model(config: &Config, store: Option<&Reader>) -> Result<Model, StartError> {
    match (&config.model, store) {
        (Some(ModelChoice::File(path)), _) => {
            let unusable = |cause: &dyn std::error::Error| {
                Problem::new("model", format!("cannot use {}: {cause}", path.display()))
            };
            let bytes = std::fs::read(path).map_err(|cause| unusable(&cause))?;
            Ok(Model::from_bytes(&bytes).map_err(|cause| unusable(&cause))?)
        }
        (None, Some(store)) => match store.model()? {
            Some(bytes) => {
                Ok(Model::from_bytes(&bytes).map_err(|cause| SetupError::KeptModel { cause })?)
            }
            None => Ok(Model::bundled()),
        },
        (Some(ModelChoice::Bundled), _) | (None, None) => Ok(Model::bundled()),
    }
}

pub fn settings(config: &Config) -> Settings {
    let mut settings = Settings::default();
    settings.without = config.matching.without.clone();
    settings.keeps_history = config.history.keep.is_some();
    settings.retention = config.gallery.retention.0;
    settings.max_age = config.gallery.max_age.0;
    settings.max_identities = config.gallery.max_identities.get();
    if let Some(gap) = config.matching.track_gap {
        settings.track_gap = gap.0;
    }
    if let Some(probability) = config.matching.min_probability {
        settings.min_probability = probability;
    }
    for configured in &config.cameras {
        let mut camera = CameraSettings::new(configured.id.clone());
        camera.zone = configured.zone.clone();
        camera.silent_after = configured.silent_after.map(|period| period.0);
        settings.cameras.push(camera);
    }
    for configured in &config.links {
        let mut link = StatedLink::new(configured.from.clone(), configured.to.clone());
        link.min = configured.min.map(|period| period.0);
        link.max = configured.max.map(|period| period.0);
        settings.links.push(link);
    }
    settings
}

/// An edge only sends sketches, for its hub to learn from.
pub fn learns(config: &Config) -> bool {
    config.learning.enabled && config.edge.is_none()
}

pub fn engine_settings(config: &Config) -> engine::Settings {
    engine::Settings {
        matcher: settings(config),
        presence: config.presence_settings(),
        learning: learns(config),
        tags: config.tags.clone(),
    }
}

/// Restores the gallery as a start would, and drops it.
pub fn check_gallery(store: &Reader, config: &Config, model: &Model) -> Result<(), StartError> {
    let restored = store.matcher(settings(config), model.calibration())?;
    restored.map_err(SetupError::from)?;
    Ok(())
}

/// Settles which model is in use, and commits whatever follows from that.
pub fn resume(
    store: &mut Store,
    config: &Config,
    options: &Options,
    now: Reading,
) -> Result<(Setup, Engine, Reach), StartError> {
    let setup = Setup {
        model: choose_model(config, Some(&store.reader()))?,
        settings: engine_settings(config),
        mode: options.mode,
        spool: options.spool,
        seed: options.seed,
        fit_is_running: false,
    };
    let (kept, chosen) = (store.model_checksum()?, setup.model.checksum());
    let replaced = kept.as_deref().filter(|&kept| kept != chosen);
    let mut engine = Engine::restore(setup.clone(), &now.context(), store)?;
    let reach = match options.mode {
        // A recording may be of any age.
        Mode::Replay => Reach::new(config, Timestamp::MIN),
        Mode::Live => Reach::resume(store, config, replaced.is_some())?,
    };
    if let Some(kept) = replaced {
        tracing::warn!("the model changes from {kept} to {chosen}: every identity expires");
    }
    // Any other first commit is left to the committer, so that reidd can start on a full disk.
    if kept.as_deref() != Some(chosen)
        && let Some(mut first) = engine
            .step(Input::Resume, &now.context(), store)?
            .transaction
    {
        first.commit.positions.extend([reach.position()]);
        store.commit(&first.commit)?;
    }
    Ok((setup, engine, reach))
}
