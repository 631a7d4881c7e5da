//! The unlabelled crops that `adapt` learns from, and the tracks that the matcher makes of them.

use std::collections::HashMap;
use std::time::Duration;

use rayon::prelude::*;

use super::AdaptError;
use super::recording::{Capture, Recording};
use crate::dataset::Row;
use crate::descriptor::DescribeError;
use crate::domain::{Embedding, Progress, Sketch};
use crate::engine::KeptDescriptor;
use crate::identity::Settings;
use crate::learning::{Accumulator, CropFeatures, KeptTrack};
use crate::model::{Calibration, Embedder, Model};
use crate::training::{TrainingError, read_crop};

/// Only the latest crops are used, up to this many, which bounds time and memory.
const MAX_CROPS: usize = 40_000;
/// A track's crops closer together than this show nearly the same thing.
const SPACING: Duration = Duration::from_millis(900);
/// Crops that one thread takes at a time.
const BATCH: usize = 16;

/// Crops in capture order.
#[derive(Default)]
pub struct Footage {
    sightings: Vec<Capture>,
    embeddings: Vec<Embedding>,
    sketches: Vec<Sketch>,
}

impl Footage {
    /// Embeds a stream's crops. One that cannot be read is logged and left out, and their number is
    /// given too.
    pub fn read(
        rows: &[Row],
        model: &Model,
        progress: &dyn Progress,
    ) -> Result<(Self, usize), AdaptError> {
        let mut taken = HashMap::new();
        let spaced = rows.iter().filter(|row| {
            let Some(track) = &row.track else {
                return true;
            };
            let due = taken
                .get(&(&row.camera, track))
                .is_none_or(|&last| row.time >= last + SPACING);
            if due {
                taken.insert((&row.camera, track), row.time);
            }
            due
        });
        let spaced: Vec<_> = spaced.collect();
        let footage = Self::embed(&spaced, model, progress, |row, embedder| {
            match read_crop(&row.file) {
                Ok(crop) => {
                    embedder.push(&crop);
                    Some(Capture::of(row, crop.quality()))
                }
                Err(error) => {
                    tracing::warn!("{}: {} is left out: {error}", row.place, row.path);
                    None
                }
            }
        })?;
        let unreadable = spaced.len().min(MAX_CROPS) - footage.sightings.len();
        Ok((footage, unreadable))
    }

    /// Takes the descriptors that a daemon kept.
    pub fn kept(
        kept: &[KeptDescriptor],
        model: &Model,
        progress: &dyn Progress,
    ) -> Result<Self, AdaptError> {
        let footage = Self::embed(kept, model, progress, |kept, embedder| {
            embedder.push_row(&model.descriptor().unpack(&kept.bytes)?);
            Some(Capture {
                camera: kept.camera.clone(),
                track: kept.track_key.to_string().parse().ok(),
                time: kept.time,
                quality: kept.quality,
                position: None,
            })
        })?;
        if footage.sightings.len() < kept.len().min(MAX_CROPS) {
            let descriptor = model.descriptor().to_string();
            return Err(AdaptError::OtherDescriptor { descriptor });
        }
        Ok(footage)
    }

    /// Embeds the latest items on every core. `push` hands one to the embedder, or gives `None`.
    fn embed<T: Sync>(
        items: &[T],
        model: &Model,
        progress: &dyn Progress,
        push: impl Fn(&T, &mut Embedder) -> Option<Capture> + Sync,
    ) -> Result<Self, TrainingError> {
        let latest = &items[items.len().saturating_sub(MAX_CROPS)..];
        progress.begin("Embedding", latest.len());
        let embed = |embedder: &mut Embedder, batch: &[T]| -> Result<_, DescribeError> {
            embedder.want_sketches(true);
            let sightings = Vec::from_iter(batch.iter().filter_map(|item| push(item, embedder)));
            progress.advance(batch.len());
            Ok(sightings.into_iter().zip(embedder.finish_with_sketches()?))
        };
        let batches = latest
            .par_chunks(BATCH)
            .map_init(|| Embedder::new(model), embed);
        let batches = batches.collect::<Result<Vec<_>, _>>()?;
        let mut footage = Self::default();
        for (sighting, (embedding, sketch)) in batches.into_iter().flatten() {
            footage.sightings.push(sighting);
            footage.embeddings.push(embedding);
            footage.sketches.push(sketch.expect("they were asked for"));
        }
        Ok(footage)
    }

    /// What a daemon would have kept of it, the oldest first. The settings' hard limits hold.
    pub fn tracks(
        mut self,
        settings: &Settings,
        calibration: &Calibration,
        progress: &dyn Progress,
    ) -> Vec<KeptTrack> {
        progress.begin("Linking", 1);
        let mut settings = settings.clone();
        settings.min_probability = Settings::default().min_probability;
        let recording = Recording::new(&self.sightings, self.embeddings.iter().cloned());
        let outcome = recording.replay(&settings, calibration);
        let tracks = outcome.passes.into_iter().filter_map(|pass| {
            let mut accumulator = Accumulator::default();
            for &crop in &pass.crops {
                let Capture { time, quality, .. } = self.sightings[crop];
                let sketch = std::mem::take(&mut self.sketches[crop]);
                accumulator.add(
                    pass.key,
                    CropFeatures::new(time, quality, &self.embeddings[crop], sketch),
                );
            }
            Some(KeptTrack {
                identity: outcome.fold.identity(&pass.key)?,
                means: accumulator.means(pass.key)?,
                key: pass.key,
                camera: pass.camera,
                first: pass.first,
                last: pass.last,
                probability: outcome.probabilities.get(&pass.key).copied(),
            })
        });
        tracks.collect()
    }
}
