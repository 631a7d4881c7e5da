//! `reidd open`.

use std::path::PathBuf;

use anyhow::{Context, bail};

use super::exit::UsageError;
use crate::api::{self, ServeError};
use crate::config::Config;
use crate::daemon::{self, DaemonError, kept};
use crate::video::Archive;

/// Serve the console and the API on the result of `reidd replay --keep`
///
/// Nothing expires, and any journey can be searched and corrected. If videos were replayed, each
/// sighting plays from its original file, and a journey can be saved as one video.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd open result")]
pub struct Args {
    /// The replay's --out folder
    dir: PathBuf,
    /// The port on this host; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8470)]
    port: u16,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (store, dir) = (kept::store_dir(&args.dir), args.dir.display());
    if !Archive::is_in(&store) {
        bail!(UsageError(format!(
            "{dir} holds no store: run `reidd replay` with --keep and --out {dir}"
        )));
    }
    let archive =
        Archive::open(&store).with_context(|| format!("cannot read the store in {dir}"))?;
    let mut config = Config::load(&kept::config_path(&args.dir))?;
    config.listen.set_port(args.port);
    let announce = |url: &str| {
        let token = api::read_local_token(&store).unwrap_or_default();
        eprintln!("listening on {url}");
        println!("Open {url}/#token={token} in a browser. Ctrl-C stops the server.");
    };
    match daemon::runtime()?.block_on(daemon::open(config, archive, announce)) {
        Err(DaemonError::Serve(ServeError::Listen { address, cause })) => {
            bail!("cannot listen on {address}: {cause}; give another --port")
        }
        served => Ok(served?),
    }
}
