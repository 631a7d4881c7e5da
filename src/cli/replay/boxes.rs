//! What is made of a replay's boxes: two tables, the drawn videos, and a kept store's own copy.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{ASSIGNMENT_COLUMNS, assignment_line};
use crate::cli::progress::Bar;
use crate::client::word;
use crate::daemon::{Filmed, Outcomes, kept};
use crate::domain::{BoundingBox, CameraId};
use crate::video::{self, Archive, Clip, Mark};

/// Whether any camera has several files.
fn are_consecutive<'a>(clips: impl Iterator<Item = &'a Clip>) -> bool {
    let mut cameras = HashSet::new();
    !clips.into_iter().all(|clip| cameras.insert(&clip.camera))
}

/// Writes `boxes.csv` and `assignments.csv`, and says how many of the boxes were crops.
pub fn write_tables(out: &Path, filmed: &mut Filmed, outcomes: &Outcomes) -> csv::Result<usize> {
    let [boxes, crops] =
        ["boxes.csv", "assignments.csv"].map(|name| csv::Writer::from_path(out.join(name)));
    let (mut boxes, mut crops, mut crop_count) = (boxes?, crops?, 0);
    let names_files = are_consecutive(filmed.played.iter().map(|played| &played.clip));
    let mut columns = vec!["camera", "frame", "x", "y", "w", "h", "track", "identity"];
    if names_files {
        columns.extend(["time", "path", "file_frame"]);
    }
    boxes.write_record(columns)?;
    crops.write_record(ASSIGNMENT_COLUMNS)?;
    for entry in filmed.boxes.read(outcomes)? {
        let (seen, outcome) = entry?;
        let (path, BoundingBox { x, y, w, h }) = (
            filmed.played[seen.clip].clip.path.to_string_lossy(),
            seen.position,
        );
        let line = (
            &seen.camera,
            seen.frame,
            x,
            y,
            w,
            h,
            &seen.track,
            outcome.identity,
        );
        match names_files {
            true => boxes.serialize((line, seen.time, &path, seen.file_frame))?,
            false => boxes.serialize(line)?,
        }
        if seen.is_crop {
            crops.serialize(assignment_line(
                (&path, &seen.camera, Some(&seen.track)),
                &outcome,
            ))?;
            crop_count += 1;
        }
    }
    boxes.flush()?;
    crops.flush()?;
    Ok(crop_count)
}

/// Hands over the marks of each file that could be read, holding only one file's for each camera.
fn for_each_file(
    filmed: &mut Filmed,
    outcomes: &Outcomes,
    mut take: impl FnMut(usize, &[Mark]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut is_due = Vec::from_iter(filmed.played.iter().map(|played| played.seconds > 0.0));
    let mut current = HashMap::new();
    for entry in filmed.boxes.read(outcomes)? {
        let (seen, outcome) = entry?;
        let (clip, marks) = current
            .entry(seen.camera)
            .or_insert((seen.clip, Vec::new()));
        if *clip != seen.clip {
            take(*clip, &std::mem::take(marks))?;
            (is_due[*clip], *clip) = (false, seen.clip);
        }
        marks.push(Mark {
            seconds: seen.seconds,
            position: seen.position,
            track: seen.track,
            track_key: outcome.key(),
            identity: outcome.identity,
        });
    }
    let mut last: HashMap<_, _> = current.into_values().collect();
    let mut due = (0..is_due.len()).filter(|&clip| is_due[clip]);
    due.try_for_each(|clip| take(clip, &last.remove(&clip).unwrap_or_default()))
}

pub fn keep(out: &Path, filmed: &mut Filmed, outcomes: &Outcomes) -> anyhow::Result<()> {
    let store = kept::store_dir(out);
    for_each_file(filmed, outcomes, |clip, marks| {
        Archive::write_marks(&store, clip, marks)
            .with_context(|| format!("cannot write to {}", store.display()))
    })
}

/// Where each file's drawn copy goes. Files of one name are told apart by camera and number.
pub fn render_targets(out: &Path, files: &[(&Path, &CameraId)]) -> Vec<PathBuf> {
    let stems = HashSet::<_>::from_iter(files.iter().map(|(path, _)| path.file_stem()));
    let target = |(index, (path, camera)): (usize, &(&Path, &CameraId))| {
        let mut name = std::ffi::OsString::new();
        if stems.len() < files.len() {
            name.push(format!("{}-{}-", word(camera.as_str()), index + 1));
        }
        name.push(path.file_stem().unwrap_or_default());
        name.push(".identities.mp4");
        out.join(name)
    };
    files.iter().enumerate().map(target).collect()
}

/// Gives the paths of the videos that it wrote.
pub fn render(
    targets: &[PathBuf],
    filmed: &mut Filmed,
    outcomes: &Outcomes,
) -> anyhow::Result<Vec<String>> {
    let (played, mut rendered) = (filmed.played.clone(), Vec::new());
    for_each_file(filmed, outcomes, |index, marks| {
        let (clip, target) = (&played[index].clip, &targets[index]);
        let stage = format!("Drawing on {}", clip.path.display());
        video::render(
            &clip.input(0.0)?,
            marks,
            &std::path::absolute(target)?,
            (&stage, &Bar::default()),
        )
        .with_context(|| format!("cannot write {}", target.display()))?;
        rendered.push(target.display().to_string());
        Ok(())
    })?;
    Ok(rendered)
}
