//! Every box of a replay's videos. A day of many cameras has millions, so they wait in a temporary file
//! until their identities are final.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Assignment, Joined, Outcomes};
use crate::domain::{BoundingBox, CameraId, Timestamp, TrackId};

/// One person's box in one frame.
#[derive(Serialize, Deserialize)]
pub struct Seen {
    /// The index of its file among the clips.
    pub clip: usize,
    /// Among its file's frames, and among all its camera's. Both count from 1.
    pub file_frame: u64,
    pub frame: u64,
    /// From the file's start.
    pub seconds: f64,
    pub camera: CameraId,
    /// After the camera's `clock_offset`.
    pub time: Timestamp,
    pub position: BoundingBox,
    pub track: TrackId,
    /// Whether it was cut out, and did not only say where the person is.
    pub is_crop: bool,
}

pub struct BoxLog {
    file: BufWriter<File>,
    pub len: usize,
    /// The matcher learns of a track by its first crop. Boxes before that belong to it too.
    first_joined: HashMap<(CameraId, TrackId), Joined>,
}

impl BoxLog {
    pub fn new(dir: &Path) -> io::Result<Self> {
        Ok(Self {
            file: BufWriter::new(tempfile::tempfile_in(dir)?),
            len: 0,
            first_joined: HashMap::new(),
        })
    }

    pub fn push(&mut self, seen: Seen, joined: Joined) -> io::Result<()> {
        serde_json::to_writer(&mut self.file, &(&seen, &joined))?;
        self.len += 1;
        if joined.is_some() {
            self.first_joined
                .entry((seen.camera, seen.track))
                .or_insert(joined);
        }
        self.file.write_all(b"\n")
    }

    /// The boxes in capture order, each with what became of it.
    pub fn read(
        &mut self,
        outcomes: &Outcomes,
    ) -> io::Result<impl Iterator<Item = io::Result<(Seen, Assignment)>>> {
        self.file.rewind()?;
        let first_joined = &self.first_joined;
        Ok(BufReader::new(self.file.get_ref())
            .lines()
            .map(move |line| {
                let (seen, joined): (Seen, Joined) = serde_json::from_str(&line?)?;
                let early = || {
                    first_joined
                        .get(&(seen.camera.clone(), seen.track.clone()))?
                        .clone()
                };
                let assignment = outcomes.assign(seen.time, joined.or_else(early));
                Ok((seen, assignment))
            }))
    }
}
