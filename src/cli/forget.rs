//! `reidd forget`.

use reqwest::Method;

use super::output::Format;
use super::remote::{self, Target};
use crate::api::Erasure;
use crate::config::Scope;
use crate::domain::IdentityId;

/// Erase an identity permanently, whether live or expired
///
/// The audit record keeps who asked. Sinks, kept feed folders, backups and trained models are out
/// of reidd's reach.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd forget k7q2m9xw4c1d")]
pub struct Args {
    /// The identity, as in an event's subject
    identity: IdentityId,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let remote = args.target.find(Scope::Admin)?;
    let request = remote.request(Method::DELETE, &["identities", &args.identity.to_string()]);
    let erasure: Erasure = remote::block_on(async { Ok(remote.ask(request).await?) })?;
    Ok(args.format.print(&erasure, |Erasure { identity, note }| {
        match *identity == args.identity {
            true => format!("Erased {identity}.\n{note}"),
            false => format!(
                "Erased {identity}, into which {} was merged.\n{note}",
                args.identity
            ),
        }
    })?)
}
