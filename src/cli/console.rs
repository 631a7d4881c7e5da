//! `reidd console`.

use std::path::PathBuf;

use anyhow::{Context, bail};

use super::exit::UsageError;
use super::{output, remote};
use crate::api;
use crate::config::{self, Config};

/// Print a link that signs you in to the console
///
/// With no access.tokens, only reidd's own user and root are let in. Run this as either of them for
/// a link that works as any user, also through an ssh tunnel. Keep it secret: it allows everything.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  sudo reidd console\n  \
                        export REIDD_TOKEN=$(sudo reidd console --token)")]
pub struct Args {
    /// The daemon's configuration
    #[arg(long, value_name = "FILE", default_value = config::DEFAULT_PATH)]
    config: PathBuf,
    /// Print only the token, for curl, the Python client or REIDD_TOKEN
    #[arg(long)]
    token: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let config = Config::load_as_client(&args.config)?;
    let address = remote::address_of(&config)?;
    if !config.access.tokens.is_empty() {
        bail!("this daemon has access.tokens: open {address} and sign in with one of those");
    }
    let token = api::read_local_token(&config.state_dir).with_context(|| {
        format!(
            "cannot read the token in {}: start reidd first, and run this as its user or with sudo",
            config.state_dir.display()
        )
    })?;
    if args.token {
        return Ok(output::line(token)?);
    }
    if config.listen.port() == 0 {
        let message = "the daemon picks its own port, since `listen` gives 0: use --token";
        bail!(UsageError(message.into()));
    }
    // A browser sends no fragment, so the token stays out of the logs of proxies.
    Ok(output::line(format!("{address}#token={token}"))?)
}
