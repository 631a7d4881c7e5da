//! Putting a backup in place of a stopped daemon's state.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;

use super::DaemonError;
use crate::config::Config;
use crate::domain::{EventId, StoreId};
use crate::pipeline::host_time;
use crate::sink::log;
use crate::store::{self, Reader};

#[derive(Debug, Serialize)]
pub struct Restored {
    /// The store's new id.
    pub store: StoreId,
    pub last_event: EventId,
    /// The folders that now hold the store and the log that were replaced.
    pub set_aside: Vec<PathBuf>,
}

/// Restores a backup. It deletes nothing: the old store and the old log each move to a subfolder.
pub fn restore(config: &Config, backup: &Path) -> Result<Restored, DaemonError> {
    let name = format!(
        "replaced-{}",
        host_time().to_jiff().strftime("%Y%m%dT%H%M%S%3fZ")
    );
    let mut folders = Vec::new();
    let mut set_aside = |dir: &Path, files: &[&Path]| {
        let folder = dir.join(&name);
        for file in files {
            fs::create_dir_all(&folder)?;
            fs::rename(file, folder.join(file.file_name().unwrap_or_default()))?;
        }
        folders.extend((!files.is_empty()).then_some(folder));
        io::Result::Ok(())
    };
    store::restore(
        backup,
        &config.state_dir,
        StoreId(rand::random()),
        |old_store| {
            let events = config.events_dir();
            let segments = log::list(&events).map_err(io::Error::other)?;
            set_aside(
                &events,
                &Vec::from_iter(segments.iter().map(|segment| segment.path.as_path())),
            )?;
            set_aside(&config.state_dir, old_store)
        },
    )?;
    let lineage = Reader::inspect(&config.state_dir)?.lineage()?;
    Ok(Restored {
        store: lineage.id,
        last_event: lineage.last_event,
        set_aside: folders,
    })
}
