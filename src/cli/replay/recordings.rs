//! Which video files there are, and each one's camera and start.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use rayon::prelude::*;

use super::names;
use super::starts::{Start, start_of};
use crate::cli::exit::UsageError;
use crate::config::{Config, MAX_VIDEOS, Named, Pattern};
use crate::domain::{CameraId, Timestamp};
use crate::video::{self, VideoInput};

const ENDINGS: [&str; 20] = [
    "264", "265", "3gp", "asf", "avi", "dav", "flv", "h264", "h265", "hevc", "m2ts", "m4v", "mkv",
    "mov", "mp4", "mpeg", "mpg", "ts", "webm", "wmv",
];
/// The camera of a pattern that names none.
const ONLY_CAMERA: &str = "camera";

pub struct Recorded {
    pub path: PathBuf,
    pub camera: CameraId,
    /// `None` if nothing has given it yet.
    pub start: Option<Timestamp>,
}

fn misuse(message: String) -> anyhow::Error {
    anyhow!(UsageError(message))
}

pub fn has_video_ending(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ENDINGS
        .iter()
        .any(|known| ending.eq_ignore_ascii_case(known))
}

/// The videos in a folder and below it, in order. Hidden files, and what replays drew, are left out.
pub fn videos_in(folder: &Path) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !name.ends_with(".identities.mp4")
    };
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter();
    let paths = entries
        .filter_entry(is_wanted)
        .map(|entry| entry.map(walkdir::DirEntry::into_path));
    paths.filter(|path| {
        path.as_ref()
            .map_or(true, |path| has_video_ending(path) && !path.is_dir())
    })
}

/// The files that these arguments stand for, each with its camera.
pub fn find(
    inputs: &[PathBuf],
    pattern: Option<&Pattern>,
    starts: &[Start],
    config: Option<&Config>,
) -> anyhow::Result<Vec<Recorded>> {
    let mut paths = Vec::new();
    for input in inputs {
        match input.is_dir() {
            true => paths.extend(videos_in(input).collect::<Result<Vec<_>, _>>()?),
            false => paths.push(input.clone()),
        }
    }
    if paths.is_empty() {
        bail!(misuse(format!(
            "there is no video in {}",
            inputs[0].display()
        )));
    }
    match pattern {
        Some(pattern) => paths
            .into_iter()
            .map(|path| by_pattern(path, pattern, config))
            .collect(),
        None => by_name(paths, starts),
    }
}

/// A pattern is matched against the end of the path. A time with no offset is in the camera's time
/// zone, or else the site's.
fn by_pattern(
    path: PathBuf,
    pattern: &Pattern,
    config: Option<&Config>,
) -> anyhow::Result<Recorded> {
    let (name, whole) = (path.display(), std::path::absolute(&path)?);
    let whole = whole.to_string_lossy();
    let modified = path
        .metadata()
        .and_then(|file| file.modified())
        .map_or(Timestamp::MIN, Timestamp::from);
    let read = |zone: &jiff::tz::TimeZone| -> anyhow::Result<Named> {
        let mut tails = whole
            .rmatch_indices('/')
            .map(|(slash, _)| &whole[slash + 1..]);
        let named = tails.find_map(|tail| pattern.read(tail, zone, modified));
        let named = named.ok_or_else(|| misuse(format!("{name} does not fit --pattern")))?;
        named.with_context(|| format!("cannot use {name}"))
    };
    let site_zone = config.map_or_else(jiff::tz::TimeZone::system, Config::time_zone);
    let named = read(&site_zone)?;
    let camera = named.camera.map_or_else(|| ONLY_CAMERA.parse(), Ok)?;
    let start = match config.and_then(|config| config.camera(&camera)?.timezone.as_ref()) {
        Some(own) => read(&own.0)?.time,
        None => named.time,
    };
    Ok(Recorded {
        path,
        camera,
        start,
    })
}

/// Each file is a camera, unless that is plainly not what they are.
fn by_name(paths: Vec<PathBuf>, starts: &[Start]) -> anyhow::Result<Vec<Recorded>> {
    let are_named = starts.iter().any(|start| start.camera().is_some());
    if !are_named && let Some([one, other]) = names::consecutive(&paths) {
        let (pattern, gives_time) = names::pattern_for(one, &paths);
        let more = if gives_time { "" } else { " --start recorded" };
        bail!(misuse(format!(
            "{} and {} differ only by a date or time, so they seem to be one camera's. To say so, add\n  \
             --pattern \"{pattern}\"{more}\nor list the files in a CSV file with the columns path, camera and time",
            one.display(),
            other.display()
        )));
    }
    let (mut cameras, mut files) = (HashSet::new(), Vec::new());
    for path in paths {
        let (name, stem) = (
            path.display(),
            path.file_stem().unwrap_or_default().to_string_lossy(),
        );
        let camera: CameraId = (stem.parse())
            .map_err(|cause| misuse(format!("{name} cannot name a camera: {cause}; rename it")))?;
        if !cameras.insert(camera.clone()) {
            bail!(misuse(format!(
                "two videos would be the camera {stem:?}: rename one, or give a --pattern"
            )));
        }
        files.push(Recorded {
            path,
            camera,
            start: None,
        });
    }
    Ok(files)
}

/// Checks that the files are there and go together, without running ffmpeg.
pub fn check(files: &[Recorded], starts: &[Start]) -> anyhow::Result<()> {
    let mut counts = HashMap::<_, usize>::new();
    for file in files {
        VideoInput::file(&file.path)
            .with_context(|| format!("cannot use {}", file.path.display()))?;
        *counts.entry(&file.camera).or_default() += 1;
    }
    if counts.len() > MAX_VIDEOS {
        bail!(misuse(format!(
            "there are more cameras than the limit of {MAX_VIDEOS}"
        )));
    }
    let are_dated = files.iter().all(|file| file.start.is_some());
    let are_recorded = starts.contains(&Start::Recorded);
    if are_dated && !starts.is_empty() || are_recorded && starts.len() > 1 {
        bail!(misuse(
            "the videos' starts are given in two ways: leave out a --start".to_owned()
        ));
    }
    if let Some(camera) = starts
        .iter()
        .filter_map(Start::camera)
        .find(|camera| !counts.contains_key(camera))
    {
        let camera = camera.as_str();
        bail!(misuse(format!(
            "--start names {camera:?}: give a video's name, less its ending"
        )));
    }
    if counts.len() < files.len() && !are_dated && !are_recorded {
        let remedy = "put {time:FORMAT} in the --pattern, or add --start recorded";
        bail!(misuse(format!(
            "a camera has several files, so each needs a start: {remedy}"
        )));
    }
    Ok(())
}

/// Gives every file a start.
pub fn date(files: &mut [Recorded], starts: &[Start]) -> anyhow::Result<()> {
    let are_recorded = starts.contains(&Start::Recorded);
    files
        .par_iter_mut()
        .filter(|file| file.start.is_none())
        .try_for_each(|file| {
            let name = file.path.display();
            let recorded = match are_recorded || starts.is_empty() {
                true => video::creation_time(&file.path)?,
                false => None,
            };
            file.start = Some(match (recorded, are_recorded) {
                (Some(time), true) => time,
                (None, true) => {
                    bail!("{name} does not say when it was recorded: give a --pattern or a time")
                }
                (unused, false) => {
                    if let Some(time) = unused {
                        tracing::warn!(
                            "{name} says that it was recorded at {time}: --start recorded uses that"
                        );
                    }
                    start_of(&file.camera, starts)
                }
            });
            Ok(())
        })
}
