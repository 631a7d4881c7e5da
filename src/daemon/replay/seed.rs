//! The seed of a replay's identity ids. It follows from the input, so an identical replay gives the
//! same ids, and any other replay gives different ones.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Recording;
use crate::config::Config;
use crate::domain::Timestamp;
use crate::pipeline::settings;

/// Every file is known by its length. Reading each would double the replay's I/O, so only this many,
/// evenly spread, are also known by their start.
const SAMPLED_FILES: usize = 256;
/// How much of its start, which is all of most crops.
const SAMPLE_BYTES: u64 = 64 << 10;

/// What changes no decision is left out: where the files are, `person`, and the number of workers.
pub fn of(config: &Config, recording: Recording) -> u64 {
    let mut digest = Sha256::new();
    let offsets = Vec::from_iter(
        config
            .cameras
            .iter()
            .map(|camera| camera.clock_offset.millis),
    );
    let switches = (config.learning.enabled, config.network.thinning);
    let mut settings = settings(config);
    settings.keeps_history = false;
    add(&mut digest, (settings, offsets, switches));
    match recording {
        Recording::Crops { rows, embeddings } => {
            for row in rows {
                let times = [Some(row.time), row.first_seen, row.last_seen];
                let millis = times.map(|time| time.map(Timestamp::as_millis));
                let fields = (&row.camera, &row.track, millis, row.position, row.region);
                digest.update(postcard::to_stdvec(&fields).expect("these have a postcard form"));
            }
            match embeddings {
                Some(all) => {
                    for row in all.rows() {
                        digest.update(bytemuck::cast_slice(&row.to_vec()));
                    }
                }
                None => add_files(
                    &mut digest,
                    rows.iter().map(|row| row.file.as_path()).collect(),
                ),
            }
        }
        Recording::Video(footage) => {
            for clip in &footage.clips {
                let rate = config
                    .camera(&clip.camera)
                    .map(|camera| footage.rate_of(camera));
                add(&mut digest, (&clip.camera, clip.start, rate));
            }
            add_files(
                &mut digest,
                footage
                    .clips
                    .iter()
                    .map(|clip| clip.path.as_path())
                    .collect(),
            );
        }
    }
    let bytes = digest.finalize();
    u64::from_le_bytes(std::array::from_fn(|place| bytes[place]))
}

fn add(digest: &mut Sha256, value: impl Debug) {
    digest.update(format!("{value:?}"));
}

/// A file that cannot be read adds nothing. The replay reports it when it comes to it.
fn add_files(digest: &mut Sha256, mut paths: Vec<&Path>) {
    paths.dedup();
    let stride = paths.len().div_ceil(SAMPLED_FILES);
    for (place, path) in paths.into_iter().enumerate() {
        let Ok(metadata) = path.metadata() else {
            continue;
        };
        digest.update(metadata.len().to_le_bytes());
        // What is read from a pipe would be lost to the replay.
        if place % stride == 0 && metadata.is_file() {
            digest.update(start_of(path).unwrap_or_default());
        }
    }
}

fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?
        .take(SAMPLE_BYTES)
        .read_to_end(&mut start)?;
    Ok(start)
}
