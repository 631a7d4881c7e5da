//! `reidd check`.

use std::path::PathBuf;

use super::exit;
use super::output::Format;
use crate::config::{Config, DEFAULT_PATH};
use crate::daemon::{self, Checked};

/// Check a configuration, its model and its paths, changing nothing
///
/// Run it as the user that the daemon runs as, so that it has the same permissions.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd check --config /etc/reidd/reidd.yaml")]
pub struct Args {
    /// The configuration file
    #[arg(long, value_name = "FILE", default_value = DEFAULT_PATH)]
    config: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let config = Config::load(&args.config)?;
    let checked = daemon::check(&config).map_err(|error| exit::blame_file(error, &args.config))?;
    let describe = |Checked {
                        cameras,
                        model,
                        model_changes,
                        store,
                    }: &Checked| {
        let store = store.map_or("none yet".to_owned(), |id| id.to_string());
        let change = if *model_changes {
            " (not the store's: starting will expire every identity)"
        } else {
            ""
        };
        format!(
            "{} is valid\ncameras  {cameras}\nmodel    {model}{change}\nstore    {store}",
            args.config.display()
        )
    };
    Ok(args.format.print(&checked, describe)?)
}
