//! `reidd run`.

use std::path::PathBuf;

use super::exit;
use crate::config::{Config, DEFAULT_PATH};
use crate::daemon;

/// Run the service
///
/// SIGTERM commits what has been taken and exits. SIGHUP reloads the configuration.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd run --config /etc/reidd/reidd.yaml")]
pub struct Args {
    /// The configuration file
    #[arg(long, value_name = "FILE", default_value = DEFAULT_PATH)]
    config: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let config = Config::load(&args.config)?;
    let served = daemon::runtime()?.block_on(daemon::serve(config, &args.config));
    served.map_err(|error| exit::blame_file(error, &args.config))
}
