//! The unlabelled crops that `adapt` learns from.

use std::collections::HashMap;
use std::time::Duration;

use rayon::prelude::*;

use super::AdaptError;
use super::recording::Sighting;
use crate::dataset::{Item, Row};
use crate::descriptor::Descriptor;
use crate::domain::Progress;
use crate::store::KeptDescriptor;
use crate::training::{Described, read_crop};

/// Only the latest crops are used, up to this many, which bounds time and memory.
const MAX_CROPS: usize = 30_000;
/// A track's crops closer together than this show nearly the same thing.
const SPACING: Duration = Duration::from_millis(900);

/// Crops in capture order.
pub struct Footage {
    /// Where they came from, for the model's provenance.
    pub(super) name: String,
    pub(super) described: Described,
    pub(super) sightings: Vec<Sighting>,
    /// The crops left out because they could not be read.
    pub(super) unreadable: usize,
}

impl Footage {
    /// Describes a stream's crops. One that cannot be read is logged and left out.
    pub fn read(
        name: String,
        rows: &[Row],
        descriptor: &Descriptor,
        progress: &dyn Progress,
    ) -> Result<Self, AdaptError> {
        let mut taken = HashMap::new();
        let spaced = rows.iter().filter(|row| {
            let Some(track) = &row.track else {
                return true;
            };
            let due = taken
                .get(&(&row.camera, track))
                .is_none_or(|&last| row.time >= last + SPACING);
            due.then(|| taken.insert((&row.camera, track), row.time))
                .is_some()
        });
        let spaced: Vec<_> = spaced.collect();
        let latest = &spaced[spaced.len().saturating_sub(MAX_CROPS)..];

        progress.begin("Checking the crops", latest.len());
        let readable = |row: &&Row| {
            progress.advance(1);
            let warn =
                |error: &_| tracing::warn!("{}: {} is left out: {error}", row.place, row.path);
            read_crop(&row.file).inspect_err(warn).is_ok()
        };
        let rows: Vec<&Row> = latest.par_iter().copied().filter(readable).collect();
        let items: Vec<_> = rows.iter().map(|&row| Item::from(row)).collect();
        let described = Described::read(descriptor, &items, true, progress)?;
        let sightings = (0..)
            .zip(&rows)
            .map(|(crop, row)| Sighting::of(row, described.quality(crop)));
        Ok(Self {
            name,
            sightings: sightings.collect(),
            described,
            unreadable: latest.len() - rows.len(),
        })
    }

    /// Takes what a daemon kept.
    pub fn kept(
        name: String,
        mut kept: Vec<KeptDescriptor>,
        descriptor: &Descriptor,
    ) -> Result<Self, AdaptError> {
        kept.drain(..kept.len().saturating_sub(MAX_CROPS));
        let split = |kept: KeptDescriptor| {
            let sighting = Sighting {
                camera: kept.camera,
                track: kept.track_key.to_string().parse().ok(),
                time: kept.time,
                quality: kept.quality,
            };
            (sighting, kept.bytes)
        };
        let (sightings, bytes) = kept.into_iter().map(split).unzip();
        let described = Described::from_kept(descriptor.clone(), bytes);
        Ok(Self {
            name,
            described: described.ok_or_else(|| AdaptError::OtherDescriptor {
                descriptor: descriptor.to_string(),
            })?,
            sightings,
            unreadable: 0,
        })
    }
}
