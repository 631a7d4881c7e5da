//! The seed of a replay's identity ids. It follows from the input, so an identical replay gives the
//! same ids, and any other replay gives different ones.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Recording;
use crate::config::Config;
use crate::pipeline::settings;

/// A file is known by its length and by this much of its start, which is all of most crops.
const SAMPLE_BYTES: u64 = 64 << 10;

/// What changes no decision is left out: where the files are, `person`, and the number of workers.
pub fn of(config: &Config, recording: Recording) -> u64 {
    let mut digest = Sha256::new();
    let offsets = Vec::from_iter(config.cameras.iter().map(|it| it.clock_offset.millis));
    let switches = (config.learning.enabled, config.network.thinning);
    add(&mut digest, (settings(config), offsets, switches));
    match recording {
        Recording::Crops { rows, embeddings } => {
            for (place, row) in rows.iter().enumerate() {
                let times = [Some(row.time), row.first_seen, row.last_seen];
                let boxes = [row.position, row.region];
                add(&mut digest, (&row.camera, &row.track, times, boxes));
                match embeddings {
                    Some(all) => digest.update(bytemuck::cast_slice(&all.row(place).to_vec())),
                    None if place > 0 && rows[place - 1].file == row.file => {}
                    None => add_file(&mut digest, &row.file),
                }
            }
        }
        Recording::Video(footage) => {
            for clip in &footage.clips {
                add(&mut digest, (&clip.camera, clip.start, clip.rate));
                add_file(&mut digest, &clip.path);
            }
        }
    }
    let bytes = digest.finalize();
    u64::from_le_bytes(std::array::from_fn(|place| bytes[place]))
}

fn add(digest: &mut Sha256, value: impl Debug) {
    digest.update(format!("{value:?}"));
}

/// A file that cannot be read adds nothing. The replay reports it when it comes to it.
fn add_file(digest: &mut Sha256, path: &Path) {
    if let Ok(sample) = sample(path) {
        digest.update(sample);
    }
}

fn sample(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    let mut sample = metadata.len().to_le_bytes().to_vec();
    // What is read from a pipe would be lost to the replay.
    if metadata.is_file() {
        File::open(path)?
            .take(SAMPLE_BYTES)
            .read_to_end(&mut sample)?;
    }
    Ok(sample)
}
