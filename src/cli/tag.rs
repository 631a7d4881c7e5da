//! `reidd tag`.

use reqwest::Method;

use super::output::Format;
use super::remote::{self, Target};
use crate::config::Scope;
use crate::domain::IdentityId;
use crate::store::query::Identity;

/// Give a live identity a tag, or take one away
///
/// A tag is a role from the configuration's `tags`, never a name. It ends with its identity.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd tag k7q2m9xw4c1d staff")]
pub struct Args {
    /// The identity, as in an event's subject
    identity: IdentityId,
    /// By default `staff`, which leaves someone out of reports, or `follow`
    tag: String,
    /// Take the tag away
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let remote = args.target.find(Scope::Operate)?;
    let method = if args.remove {
        Method::DELETE
    } else {
        Method::PUT
    };
    let request = remote.request(
        method,
        &["identities", &args.identity.to_string(), "tags", &args.tag],
    );
    let identity: Identity = remote::block_on(async { Ok(remote.ask(request).await?) })?;
    Ok(args
        .format
        .print(&identity, |identity| match identity.tags.is_empty() {
            true => format!("{} has no tag.", identity.id),
            false => format!("{} is tagged {}.", identity.id, identity.tags.join(", ")),
        })?)
}
