//! A replay's store, kept so that `reidd open` can serve it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;

use crate::config::{Config, ModelChoice, Period};
use crate::domain::Timestamp;
use crate::video::{Archive, Played};

/// Nothing in a kept store is to expire.
pub const FOR_EVER: Period = Period::seconds(100 * 365 * 24 * 3600);
const CONFIG: &str = "reidd.yaml";

pub fn store_dir(out: &Path) -> PathBuf {
    out.join("store")
}

pub fn config_path(out: &Path) -> PathBuf {
    store_dir(out).join(CONFIG)
}

/// Moves a closed store to its place in `out`, with all that is needed to open it.
pub fn keep(
    state: &Path,
    out: &Path,
    config: &Config,
    span: (Timestamp, Timestamp),
    files: Vec<Played>,
) -> io::Result<()> {
    let cameras = config.cameras.iter().map(|camera| {
        json!({ "id": camera.id, "zone": camera.zone, "lines": camera.lines, "areas": camera.areas })
    });
    let runtime = config
        .onnxruntime
        .as_ref()
        .filter(|_| matches!(config.model, Some(ModelChoice::File(_))));
    // JSON is YAML too.
    let settings = json!({
        "site": config.site,
        "state_dir": ".",
        "onnxruntime": runtime,
        "timezone": config.time_zone().iana_name(),
        "tags": config.tags,
        "thumbnails": true,
        "learning": { "enabled": config.learning.enabled },
        "gallery": { "retention": FOR_EVER, "max_age": FOR_EVER, "max_identities": u32::MAX },
        "events": { "dir": "../events" },
        "cameras": Vec::from_iter(cameras),
    });
    fs::write(state.join(CONFIG), serde_json::to_vec_pretty(&settings)?)?;
    Archive::write(state, span, files)?;
    fs::rename(state, store_dir(out))
}
