//! `reidd restore`.

use std::path::PathBuf;

use super::output::Format;
use crate::config::{Config, DEFAULT_PATH};
use crate::daemon::{self, Restored};

/// Replace a stopped daemon's state with a backup
///
/// The store gets a new id, so later events have a new `source`. The store and the event log that
/// it replaces are moved to subfolders, not deleted.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd restore monday.db --config /etc/reidd/reidd.yaml")]
pub struct Args {
    /// A file written by `reidd backup`
    #[arg(value_name = "BACKUP")]
    backup: PathBuf,
    /// The daemon's configuration file
    #[arg(long, value_name = "FILE", default_value = DEFAULT_PATH)]
    config: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let restored = daemon::restore(&Config::load_as_client(&args.config)?, &args.backup)?;
    Ok(args.format.print(&restored, describe)?)
}

fn describe(restored: &Restored) -> String {
    let mut text = format!(
        "Restored up to event {}, as store {}.\n",
        restored.last_event.get(),
        restored.store
    );
    for folder in &restored.set_aside {
        text += &format!(
            "Moved what it replaces to {}. Delete that when done with it: retention will not.\n",
            folder.display()
        );
    }
    text + "Anyone erased since the backup was made is back, and must be forgotten again."
}
