//! `reidd learning`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use reqwest::Method;

use super::events::local;
use super::output::Format;
use super::remote::{self, Remote, Target};
use crate::config::Scope;
use crate::learning::Learnt;
use crate::model::Model;
use crate::pipeline::LearningStatus;
use crate::training;

/// Show what a daemon has learnt of its site, or go back, pin it or save it
///
/// It needs `learning: { enabled: true }`. No identity expires for any of this.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd learning\n  reidd learning revert\n  \
                        reidd learning save --out site.safetensors")]
pub struct Args {
    #[arg(value_enum, default_value = "show")]
    action: Action,
    /// The model file that `save` writes. It is personal data
    #[arg(long, value_name = "FILE", required_if_eq("action", "save"))]
    out: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    /// Show the current model, and the last attempt at a better one
    Show,
    /// Go back to the previous model, and pin it
    Revert,
    /// Go back to the configured model, and drop the learnt ones
    Reset,
    /// Keep the current model, and stop learning
    Pin,
    /// Let learning go on
    Unpin,
    /// Write the current model to --out
    Save,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let remote = args.target.find(match args.action {
        Action::Show => Scope::Read,
        _ => Scope::Admin,
    })?;
    let (method, path): (_, &[_]) = match args.action {
        Action::Show | Action::Save => (Method::GET, &["learning"]),
        Action::Revert => (Method::POST, &["learning", "revert"]),
        Action::Reset => (Method::POST, &["learning", "reset"]),
        Action::Pin => (Method::PUT, &["learning", "pin"]),
        Action::Unpin => (Method::DELETE, &["learning", "pin"]),
    };
    let out = args.out.filter(|_| args.action == Action::Save);
    let status: LearningStatus = remote::block_on(async {
        if let Some(out) = &out {
            save(&remote, out).await?;
        }
        Ok(remote.ask(remote.request(method, path)).await?)
    })?;
    Ok(args.format.print(&status, |status| match &out {
        Some(out) => format!("Wrote {}", out.display()),
        None => describe(status),
    })?)
}

async fn save(remote: &Remote, out: &Path) -> anyhow::Result<()> {
    training::check_writable(out)?;
    let request = remote.request(Method::GET, &["learning", "model"]);
    let bytes = remote.send(request).await?.bytes().await;
    let model = Model::from_bytes(&bytes.map_err(|error| remote.lost(error))?);
    Ok(training::save(
        &model.context("the download is not a model")?,
        out,
    )?)
}

pub(super) fn describe(status: &LearningStatus) -> String {
    if !status.enabled {
        return "Learning    off\n".to_owned();
    }
    let name = |learnt: &Option<Learnt>| match learnt {
        Some(Learnt {
            checksum,
            time,
            people,
            ..
        }) => {
            format!(
                "{checksum:.12}, learnt from {people} people at {}",
                local(*time, "%F %T")
            )
        }
        None => "the configured model".to_owned(),
    };
    let mut text = match status.pinned {
        true => "Learning    pinned, until `reidd learning unpin`\n".to_owned(),
        false => format!(
            "Learning    on; it tries again after {} more tracks\n",
            status.tracks_to_go
        ),
    };
    text += &format!("In force    {}\n", name(&status.current));
    if status.current.is_some() || status.previous.is_some() {
        text += &format!("Previous    {}\n", name(&status.previous));
    }
    if let Some(attempt) = &status.last_attempt {
        let outcome = if attempt.taken { "taken" } else { "not taken" };
        let time = local(attempt.time, "%F %T");
        text += &format!("Last try    {time}, {outcome}: {}\n", attempt.reason);
    }
    text
}
