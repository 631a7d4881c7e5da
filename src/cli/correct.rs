//! `reidd move`, `reidd merge` and `reidd undo`.

use reqwest::Method;
use serde::Serialize;

use super::events::local;
use super::output::Format;
use super::remote::{self, Target};
use crate::api::{Amendment, Destination, Duplicate};
use crate::config::Scope;
use crate::domain::{EventId, IdentityId, TrackKey};
use crate::store::query::{CorrectionPage, MadeCorrection};

/// Say that a sighting is someone else
///
/// The matcher never undoes it. If it was a mistake, use `reidd undo`.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd move 3021 --to k7q2m9xw4c1d")]
pub struct MoveArgs {
    /// The sighting's track key, as the console shows it. It is not the tracker's own id
    track_key: TrackKey,
    /// The identity that it belongs to
    #[arg(long, value_name = "ID", required_unless_present = "new")]
    to: Option<IdentityId>,
    /// It is someone new
    #[arg(long, conflicts_with = "to")]
    new: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

/// Say that two identities are the same person
///
/// The matcher never undoes it. If it was a mistake, use `reidd undo`.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd merge k7q2m9xw4c1d --from b3n8t5ra0z6e")]
pub struct MergeArgs {
    /// The identity that keeps its id
    identity: IdentityId,
    /// The identity to merge into it
    #[arg(long, value_name = "ID")]
    from: IdentityId,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

/// Undo a move or a merge
///
/// The tracks and tags go back, and a merged id is an identity of its own again.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd undo --list\n  reidd undo 5120")]
pub struct UndoArgs {
    /// The correction's number, as `reidd move` and `reidd merge` print it
    #[arg(required_unless_present = "list")]
    correction: Option<EventId>,
    /// List the latest 100 corrections that can be undone, and change nothing
    #[arg(long, conflicts_with = "correction")]
    list: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

pub fn move_track(args: MoveArgs) -> anyhow::Result<()> {
    let path = ["tracks", &args.track_key.to_string(), "move"];
    send(
        &args.target,
        &path,
        &Destination { identity: args.to },
        args.format,
    )
}

pub fn merge(args: MergeArgs) -> anyhow::Result<()> {
    let path = ["identities", &args.identity.to_string(), "merge"];
    send(
        &args.target,
        &path,
        &Duplicate {
            from: args.from,
            as_of: None,
        },
        args.format,
    )
}

pub fn undo(args: UndoArgs) -> anyhow::Result<()> {
    let Some(correction) = args.correction else {
        let remote = args.target.find(Scope::Read)?;
        let page = remote::block_on(async { Ok(remote.get(&["corrections"]).await?) })?;
        return Ok(args.format.print(&page, describe_page)?);
    };
    let remote = args.target.find(Scope::Operate)?;
    let path = ["corrections", &correction.to_string(), "undo"];
    let request = remote.request(Method::POST, &path);
    let amendment: Amendment = remote::block_on(async { Ok(remote.ask(request).await?) })?;
    Ok(args.format.print(&amendment, |undone| {
        let (id, keys) = (undone.identity.id, keys(&undone.moved));
        format!("Undone: {id} has {keys} again.")
    })?)
}

fn send(
    target: &Target,
    path: &[&str],
    body: &impl Serialize,
    format: Format,
) -> anyhow::Result<()> {
    let remote = target.find(Scope::Operate)?;
    let request = remote.request(Method::POST, path).json(body);
    let amendment: Amendment = remote::block_on(async { Ok(remote.ask(request).await?) })?;
    Ok(format.print(&amendment, describe)?)
}

fn keys(tracks: &[TrackKey]) -> String {
    let keys = Vec::from_iter(tracks.iter().map(TrackKey::to_string)).join(", ");
    match tracks.len() {
        1 => format!("track key {keys}"),
        _ => format!("track keys {keys}"),
    }
}

fn sentence(id: IdentityId, from: IdentityId, merged: bool, moved: &[TrackKey]) -> String {
    match merged {
        true => format!("Merged {from} into {id}, with {}.", keys(moved)),
        false => format!("Moved {} from {from} to {id}.", keys(moved)),
    }
}

fn describe(amendment: &Amendment) -> String {
    let id = amendment.identity.id;
    match amendment.from.zip(amendment.correction) {
        Some((from, correction)) => {
            let done = sentence(id, from, amendment.merged, &amendment.moved);
            format!("{done}\nTo undo it: reidd undo {}", correction.get())
        }
        None => format!("That was already so, and {id} will stay that way."),
    }
}

fn describe_page(page: &CorrectionPage) -> String {
    if page.corrections.is_empty() {
        return "There is no correction to undo.".to_owned();
    }
    let line = |made: &MadeCorrection| {
        let done = sentence(made.identity, made.from, made.merged, &made.moved);
        let (number, time) = (made.correction.get(), local(made.time, "%F %T"));
        format!("{number:>6}  {time}  {done}\n")
    };
    page.corrections.iter().map(line).collect()
}
