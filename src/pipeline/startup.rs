//! From a store and a configuration to a model and a matcher.

use std::io;

use crate::config::{Config, ModelChoice, Problem};
use crate::identity::{CameraSettings, Matcher, RestoreError, Settings, StatedLink};
use crate::model::{Model, ModelError};
use crate::network::{NetworkError, Runtime};
use crate::store::{Commit, Reader, Store, StoreError};

use super::Reach;
use super::clock::to_host_time;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// What a key names cannot be used.
    #[error(transparent)]
    Config(#[from] Problem),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Gallery(#[from] RestoreError),
    #[error("the model kept in the store cannot be used: {cause}; name one with `model`")]
    KeptModel { cause: ModelError },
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
                Model::from_bytes(&bytes).map_err(|cause| StartError::KeptModel { cause })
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

/// The matcher as the store last saw it.
pub fn restore(store: &Store, config: &Config, model: &Model) -> Result<Matcher, StartError> {
    let restore = |records: &mut dyn Iterator<Item = _>| {
        Matcher::restore(settings(config), model.calibration(), records)
    };
    Ok(store
        .with_records(restore)?
        .unwrap_or_else(|| restore(&mut std::iter::empty()))?)
}

/// Restores the gallery as a start would, and drops it.
pub fn check_gallery(store: &Reader, config: &Config, model: &Model) -> Result<(), StartError> {
    let restored = store
        .with_records(|records| Matcher::restore(settings(config), model.calibration(), records));
    restored?.transpose()?;
    Ok(())
}

/// Settles which model is in use, and commits whatever follows from that.
pub fn resume(
    store: &mut Store,
    config: &Config,
    seed: u64,
) -> Result<(Model, Matcher, Reach), StartError> {
    let reader = store.reader();
    let model = choose_model(config, Some(&reader))?;
    let kept = reader.model_checksum()?;
    let same_model = kept.as_deref() == Some(model.checksum());
    let mut matcher = restore(store, config, &model)?;
    let reach = Reach::resume(store, config, kept.is_some() && !same_model)?;
    if let Some(kept) = kept.filter(|_| !same_model) {
        let new = model.checksum();
        tracing::warn!("the model changes from {kept} to {new}: every identity expires");
        matcher.change_model();
    }
    matcher.unlearn_departed();
    // The store may be a backup, whose seed has since drawn ids that were published.
    // Another model decides otherwise, so a replay with it must not repeat the ids.
    let of_model =
        u64::from_str_radix(&model.checksum()[..16], 16).expect("it is a SHA-256 in hex");
    matcher.reseed(seed ^ of_model);

    if !same_model {
        let (_, mut times) = store.progress()?;
        times.now = times.tick.max(super::Clock::resume(times).steady());
        let mut events = matcher.take_events();
        events
            .iter_mut()
            .for_each(|event| to_host_time(event, times.skew));
        let records = matcher
            .take_changes()
            .into_iter()
            .map(|change| (change.key, change.value));
        let model = Some((model.checksum().to_owned(), model.to_bytes()));
        let commit = Commit {
            records: records.collect(),
            events,
            model,
            positions: [reach.position()].into(),
            ..Commit::default()
        };
        store.commit(&commit, times)?;
    }
    Ok((model, matcher, reach))
}
