//! `reidd search`.

use std::path::PathBuf;

use anyhow::Context;
use reqwest::Method;

use super::events::local;
use super::output::Format;
use super::remote::{self, Target};
use crate::api::Matches;
use crate::config::Scope;
use crate::domain::{CameraId, Timestamp, TrackKey};

/// Find who looks like a picture, or like a sighting
///
/// It searches the live identities and, with history.keep, those that have expired. Similarity
/// ranks them by appearance alone: the best match may be a different person.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  reidd search person.jpg --since 2024-05-06T08:00:00Z")]
pub struct Args {
    /// A picture of one person
    #[arg(required_unless_present = "track_key")]
    picture: Option<PathBuf>,
    /// Search by the sighting with this track key instead. It is not the tracker's own id
    #[arg(long, value_name = "KEY", conflicts_with_all = ["picture", "region", "camera"])]
    track_key: Option<TrackKey>,
    /// Cut the person from a whole frame
    #[arg(long = "box", value_name = "X,Y,W,H")]
    region: Option<String>,
    /// The camera that took the picture, to correct for its colours
    #[arg(long, value_name = "ID")]
    camera: Option<CameraId>,
    /// Only sightings from this time on, as RFC 3339 or Unix seconds
    #[arg(long, value_name = "TIME")]
    #[arg(value_parser = super::events::local_moment)]
    since: Option<Timestamp>,
    /// Only sightings up to this time
    #[arg(long, value_name = "TIME")]
    #[arg(value_parser = super::events::local_moment)]
    until: Option<Timestamp>,
    /// Only this camera's sightings; may be repeated
    #[arg(long, value_name = "ID")]
    seen_by: Vec<CameraId>,
    /// The most journeys to give [default: 10]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let remote = args.target.find(Scope::Read)?;
    let read = |path: PathBuf| {
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    let seen_by = Vec::from_iter(args.seen_by.iter().map(|camera| ("seen_by", camera)));
    let request = (remote.request(Method::POST, &["search"]))
        .query(&[("track_key", args.track_key)])
        .query(&[("box", args.region)])
        .query(&[("camera", args.camera)])
        .query(&[("since", args.since), ("until", args.until)])
        .query(&[("limit", args.limit)])
        .query(&seen_by)
        .body(args.picture.map(read).transpose()?.unwrap_or_default());
    let found: Matches = remote::block_on(async { Ok(remote.ask(request).await?) })?;
    Ok(args.format.print(&found, describe)?)
}

fn describe(found: &Matches) -> String {
    let mut text = String::new();
    for warning in &found.warnings {
        text += &format!("warning: {}\n", warning.detail);
    }
    for one in &found.matches {
        text += &format!("{}  similarity {:.2}\n", one.identity.id, one.similarity);
        let best = one.track.as_ref().map(|track| track.track_key);
        let listed = &one.identity.tracks;
        let earlier = one
            .track
            .iter()
            .filter(|_| listed.iter().all(|track| Some(track.track_key) != best));
        for track in earlier.chain(listed) {
            let (time, key) = (local(track.first, "%F %T"), track.track_key);
            let mark = if best == Some(key) {
                ", the most alike"
            } else {
                ""
            };
            text += &format!("  {time}  {}, track key {key}{mark}\n", track.camera);
        }
    }
    if found.matches.is_empty() {
        text += "No one was found.\n";
    }
    text += &format!(
        "Search reaches back to {}",
        local(found.reach.since, "%F %T")
    );
    text + match found.reach.keep_seconds {
        Some(_) => ".",
        None => ". Set history.keep to look further.",
    }
}
