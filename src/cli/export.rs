//! `reidd export`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;

use super::output::Format;
use super::remote::{self, Target};
use crate::config::Scope;
use crate::domain::IdentityId;
use crate::store::query::Export;

/// Give all that is held of an identity, live or expired, as JSON
///
/// It has the identity's tracks, events and thumbnails. The audit record keeps who asked.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd export k7q2m9xw4c1d --out request.json")]
pub struct Args {
    /// The identity, as in an event's subject
    identity: IdentityId,
    /// Write it to this file instead of printing it. Only you can read a new one
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Written {
    file: PathBuf,
    identity: IdentityId,
    tracks: u32,
    events: usize,
    thumbnails: usize,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let remote = args.target.find(Scope::Admin)?;
    let path = ["identities", &args.identity.to_string(), "export"];
    let export: Export = remote::block_on(async { Ok(remote.get(&path).await?) })?;
    let text = serde_json::to_string_pretty(&export)?;
    let Some(file) = args.out else {
        return Ok(args.format.print(&export, |_| text)?);
    };
    write_private(&file, &text).with_context(|| format!("cannot write {}", file.display()))?;
    let written = Written {
        file,
        identity: export.identity.id,
        tracks: export.identity.track_count,
        events: export.events.len(),
        thumbnails: export.thumbnails.len(),
    };
    Ok(args.format.print(&written, |written| {
        let Written {
            file,
            identity,
            tracks,
            events,
            thumbnails,
        } = written;
        let counts = format!("tracks: {tracks}, events: {events}, thumbnails: {thumbnails}");
        format!("Wrote {identity} to {} ({counts})", file.display())
    })?)
}

fn write_private(path: &Path, text: &str) -> std::io::Result<()> {
    use std::os::unix::fs::OpenOptionsExt;
    let mut options = std::fs::File::options();
    let mut file = options
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)?;
    writeln!(file, "{text}")
}
