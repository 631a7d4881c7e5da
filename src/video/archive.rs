//! The files behind a kept replay, and the boxes that were found in each.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::{Clip, Mark};
use crate::domain::{CameraId, Timestamp, TrackKey};

const INDEX: &str = "recordings.json";

/// A file as it was played.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Played {
    /// Its start is as events have it: after the camera's `clock_offset`.
    pub clip: Clip,
    pub seconds: f64,
}

/// The part of one file in which a track is seen.
pub struct Excerpt {
    pub clip: Clip,
    /// Seconds into the file.
    pub from: f64,
    pub to: f64,
    /// Everyone's boxes in the file, in order.
    pub marks: Vec<Mark>,
}

#[derive(Serialize, Deserialize)]
pub struct Archive {
    #[serde(skip)]
    dir: PathBuf,
    /// The times of the first and last thing replayed.
    pub span: (Timestamp, Timestamp),
    /// There are none if crops were replayed.
    pub files: Vec<Played>,
}

fn marks_path(dir: &Path, file: usize) -> PathBuf {
    dir.join(format!("boxes-{file}.json"))
}

impl Archive {
    pub fn is_in(dir: &Path) -> bool {
        dir.join(INDEX).is_file()
    }

    pub fn write(
        dir: &Path,
        span: (Timestamp, Timestamp),
        mut files: Vec<Played>,
    ) -> io::Result<()> {
        for file in &mut files {
            file.clip.path = std::path::absolute(&file.clip.path)?;
        }
        let dir = dir.to_owned();
        fs::write(
            dir.join(INDEX),
            serde_json::to_vec_pretty(&Self { dir, span, files })?,
        )
    }

    pub fn write_marks(dir: &Path, file: usize, marks: &[Mark]) -> io::Result<()> {
        fs::write(marks_path(dir, file), serde_json::to_vec(marks)?)
    }

    pub fn open(dir: &Path) -> io::Result<Self> {
        let archive = serde_json::from_slice(&fs::read(dir.join(INDEX))?)?;
        let dir = dir.to_owned();
        Ok(Self { dir, ..archive })
    }

    /// The parts of a camera's files between two times that show any of these tracks, in order.
    pub fn excerpts(
        &self,
        camera: &CameraId,
        (first, last): (Timestamp, Timestamp),
        tracks: &HashSet<TrackKey>,
    ) -> io::Result<Vec<Excerpt>> {
        let mut excerpts = Vec::new();
        for (index, Played { clip, seconds }) in self.files.iter().enumerate() {
            let (from, to) = (
                first.seconds_since(clip.start),
                last.seconds_since(clip.start),
            );
            if clip.camera != *camera || to < 0.0 || from > *seconds {
                continue;
            }
            let marks: Vec<Mark> =
                serde_json::from_slice(&fs::read(marks_path(&self.dir, index))?)?;
            let mut own = marks.iter().filter(|mark| {
                mark.is_of(tracks) && (from - 0.001..=to + 0.001).contains(&mark.seconds)
            });
            if let Some(start) = own.next() {
                let (from, to) = (start.seconds, own.next_back().unwrap_or(start).seconds);
                excerpts.push(Excerpt {
                    clip: clip.clone(),
                    from,
                    to,
                    marks,
                });
            }
        }
        Ok(excerpts)
    }
}
