//! `reidd backup`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use reqwest::Method;
use serde::Serialize;

use super::exit::UsageError;
use super::output::Format;
use super::remote::{self, Remote, Target};
use crate::config::{Config, Scope};
use crate::store::{self, Reader};

/// Copy a daemon's state, with its model, to one file
///
/// With --config it reads the state folder, whether or not the daemon is running. With --url it
/// downloads from the daemon. The file is personal data, and `reidd forget` does not reach it.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd backup monday.db --config /etc/reidd/reidd.yaml")]
pub struct Args {
    /// The file to write, which must not exist
    #[arg(value_name = "BACKUP")]
    backup: PathBuf,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Written {
    path: PathBuf,
    bytes: u64,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let path = args.backup;
    if path.symlink_metadata().is_ok() {
        return Err(UsageError(format!("{} exists: name a new file", path.display())).into());
    }
    match args.target.url {
        Some(_) => remote::block_on(download(args.target.find(Scope::Admin)?, &path))?,
        None => {
            Reader::open(&Config::load_as_client(&args.target.config)?.state_dir)?.back_up(&path)?
        }
    }
    let written = Written {
        bytes: path.metadata()?.len(),
        path,
    };
    Ok(args.format.print(&written, |Written { path, bytes }| {
        format!(
            "Wrote {} to {}",
            bytesize::ByteSize(*bytes).display().si(),
            path.display()
        )
    })?)
}

async fn download(remote: Remote, path: &Path) -> anyhow::Result<()> {
    let mut draft = store::draft(path)?;
    let mut reply = remote
        .send(remote.request(Method::GET, &["backup"]))
        .await?;
    while let Some(chunk) = reply.chunk().await.map_err(|error| remote.lost(error))? {
        (draft.write_all(&chunk)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(store::install(draft, path)?)
}
