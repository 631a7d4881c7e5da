//! The files behind a kept replay, and the boxes that were found in each.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::render::LONGEST_GLIDE;
use super::{Clip, Mark};
use crate::domain::{CameraId, Timestamp, TrackKey};

const INDEX: &str = "recordings.json";
/// The tracker's id that is given to what remains of an erased person's boxes.
const ERASED_TRACK: &str = "erased";

/// A file as it was played.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Played {
    /// Its start is as events have it: after the camera's `clock_offset`.
    pub clip: Clip,
    /// It is 0 if the file could not be read.
    pub seconds: f64,
    /// From the container's start, where seeking counts from, to the first frame that can be decoded.
    pub lead_seconds: f64,
    pub bytes: u64,
}

impl Played {
    pub fn unread(clip: Clip) -> Self {
        let bytes = clip.path.metadata().map_or(0, |file| file.len());
        Self {
            clip,
            seconds: 0.0,
            lead_seconds: 0.0,
            bytes,
        }
    }

    /// In another file of the same name, the boxes would show other people.
    fn check_unchanged(&self) -> io::Result<()> {
        match self.clip.path.metadata() {
            Ok(file) if file.len() == self.bytes => Ok(()),
            _ => Err(io::Error::other(format!(
                "{} is no longer there, or has changed",
                self.clip.path.display()
            ))),
        }
    }
}

/// The part of one file in which a track is seen.
pub struct Excerpt {
    pub file: Played,
    /// Seconds from the file's first frame.
    pub from: f64,
    pub to: f64,
    /// Everyone's boxes around that time, in order.
    pub marks: Vec<Mark>,
}

#[derive(Serialize, Deserialize)]
pub struct Archive {
    #[serde(skip)]
    dir: PathBuf,
    #[serde(skip)]
    erasing: Mutex<()>,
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
            serde_json::to_vec_pretty(&Self {
                dir,
                erasing: Mutex::default(),
                span,
                files,
            })?,
        )
    }

    pub fn write_marks(dir: &Path, file: usize, marks: &[Mark]) -> io::Result<()> {
        let whole = tempfile::NamedTempFile::new_in(dir)?;
        fs::write(&whole, serde_json::to_vec(marks)?)?;
        whole.persist(marks_path(dir, file))?;
        Ok(())
    }

    pub fn open(dir: &Path) -> io::Result<Self> {
        let archive = serde_json::from_slice(&fs::read(dir.join(INDEX))?)?;
        let dir = dir.to_owned();
        Ok(Self { dir, ..archive })
    }

    /// A camera's files that hold anything between two times, each with its index.
    fn files_during(
        &self,
        camera: &CameraId,
        (first, last): (Timestamp, Timestamp),
    ) -> impl Iterator<Item = (usize, &Played)> {
        self.files
            .iter()
            .enumerate()
            .filter(move |(_, Played { clip, seconds, .. })| {
                clip.camera == *camera
                    && *seconds > 0.0
                    && clip.start <= last
                    && first <= clip.time(*seconds)
            })
    }

    fn marks(&self, file: usize) -> io::Result<Vec<Mark>> {
        Ok(serde_json::from_slice(&fs::read(marks_path(
            &self.dir, file,
        ))?)?)
    }

    /// The parts of a camera's files between two times that show any of these tracks, in order.
    pub fn excerpts(
        &self,
        camera: &CameraId,
        period: (Timestamp, Timestamp),
        tracks: &HashSet<TrackKey>,
    ) -> io::Result<Vec<Excerpt>> {
        let mut excerpts = Vec::new();
        for (index, file) in self.files_during(camera, period) {
            let mut marks = self.marks(index)?;
            let own = marks
                .iter()
                .filter(|mark| mark.is_of(tracks))
                .map(|mark| mark.seconds);
            let mut own =
                own.filter(|&seconds| (period.0..=period.1).contains(&file.clip.time(seconds)));
            let Some(from) = own.next() else { continue };
            let to = own.next_back().unwrap_or(from);
            file.check_unchanged()?;
            marks
                .retain(|mark| (from - LONGEST_GLIDE..=to + LONGEST_GLIDE).contains(&mark.seconds));
            marks.shrink_to_fit();
            excerpts.push(Excerpt {
                file: file.clone(),
                from,
                to,
                marks,
            });
        }
        Ok(excerpts)
    }

    /// Deletes these tracks' boxes from a camera's files between two times. A box that overlaps someone
    /// else's stays, with nothing to say whose it was, so that it is still blurred in their journey.
    pub fn erase(
        &self,
        camera: &CameraId,
        period: (Timestamp, Timestamp),
        tracks: &HashSet<TrackKey>,
    ) -> io::Result<()> {
        let _alone = self.erasing.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, _) in self.files_during(camera, period) {
            let mut kept = Vec::new();
            for frame in self.marks(index)?.chunk_by(|a, b| a.seconds == b.seconds) {
                let (erased, others): (Vec<_>, Vec<_>) =
                    frame.iter().cloned().partition(|mark| mark.is_of(tracks));
                let overlaps = |mark: &Mark| {
                    others
                        .iter()
                        .any(|other| other.area().overlap(mark.area()) > 0.0)
                };
                kept.extend(erased.into_iter().filter(overlaps).map(|mark| Mark {
                    track: ERASED_TRACK.parse().expect("it is a valid id"),
                    track_key: None,
                    ..mark
                }));
                kept.extend(others);
            }
            Self::write_marks(&self.dir, index, &kept)?;
        }
        Ok(())
    }
}
