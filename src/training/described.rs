//! Crops described once and held in memory, packed: about 22 kB a view for `lomo-plus`.

use ndarray::Array1;
use rayon::prelude::*;

use super::TrainingError;
use super::files::{check_present, read_item};
use crate::crop::Crop;
use crate::dataset::Item;
use crate::descriptor::{Descriptor, Features, Normaliser};
use crate::domain::{Embedding, Progress, Quality};
use crate::model::{Embedder, Model};
use crate::simd::Isa;

/// The most descriptor values held, over all crops and views: some 2.5 GB of `lomo-plus`.
const MAX_VALUES: usize = 4_400_000_000;
/// Crops that one thread takes at a time.
const BATCH: usize = 16;

/// The descriptors of a list of crops, in its order.
pub struct Described {
    descriptor: Descriptor,
    entries: Vec<Entry>,
}

struct Entry {
    /// The crop, and then perhaps its mirror image.
    views: Vec<Vec<u8>>,
    quality: Quality,
}

impl Described {
    /// Reads and describes crops on every core, and their mirror images if `mirror` is set.
    pub fn read(
        descriptor: &Descriptor,
        items: &[Item],
        mirror: bool,
        progress: &dyn Progress,
    ) -> Result<Self, TrainingError> {
        let first = items.first().map(read_item).transpose()?;
        let descriptor = first.map_or(descriptor.clone(), |crop| descriptor.sized_for(&crop));
        let limit = MAX_VALUES / descriptor.len() / (1 + usize::from(mirror));
        if items.len() > limit {
            let crops = items.len();
            return Err(TrainingError::TooManyCrops { crops, limit });
        }
        let entries = in_batches(items, "Describing", progress, |crops| {
            let mut features = Features::new(&descriptor, Isa::best());
            let mut pack = |crop: &Crop| {
                features.extract(crop);
                // The copy leaves the packer's spare room behind.
                features.pack().as_slice().to_vec()
            };
            let entry = |crop: &Crop| {
                let mut views = vec![pack(crop)];
                views.extend(mirror.then(|| pack(&crop.flipped())));
                let quality = crop.quality();
                Entry { views, quality }
            };
            crops.iter().map(entry).collect()
        })?;
        Ok(Self {
            descriptor,
            entries,
        })
    }

    /// Takes descriptors as the daemon kept them, unless one is not this descriptor's.
    pub fn from_kept(descriptor: Descriptor, kept: Vec<Vec<u8>>) -> Option<Self> {
        let sound = kept
            .par_iter()
            .all(|bytes| descriptor.unpack(bytes).is_some());
        let entry = |bytes| Entry {
            views: vec![bytes],
            quality: Quality::default(),
        };
        sound.then(|| Self {
            descriptor,
            entries: kept.into_iter().map(entry).collect(),
        })
    }

    /// The descriptor, with the size of `pixels` settled.
    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    /// What weakens a crop as evidence.
    pub fn quality(&self, crop: usize) -> Quality {
        self.entries[crop].quality
    }

    /// A crop's descriptor, before any normaliser.
    pub(super) fn row(&self, crop: usize) -> Vec<f32> {
        self.unpack(&self.entries[crop].views[0])
    }

    /// The mean of these crops' normalised descriptors. With `mirror` it takes in their mirror
    /// images, if those were described.
    pub(super) fn mean(
        &self,
        crops: impl IntoIterator<Item = usize>,
        mirror: bool,
        normaliser: &Normaliser,
    ) -> Array1<f32> {
        let views = |crop: usize| {
            self.entries[crop]
                .views
                .iter()
                .take(1 + usize::from(mirror))
        };
        let (mut sum, mut count) = (Array1::zeros(self.descriptor.len()), 0.0);
        for view in crops.into_iter().flat_map(views) {
            let mut row = self.unpack(view);
            normaliser.apply(&mut row);
            sum += &Array1::from(row);
            count += 1.0;
        }
        sum / count
    }

    fn unpack(&self, bytes: &[u8]) -> Vec<f32> {
        let row = self.descriptor.unpack(bytes);
        row.expect("the bytes were packed or checked for this descriptor")
    }

    /// These crops' embeddings under a model of the same descriptor.
    pub fn embed(&self, model: &Model, crops: &[usize], progress: &dyn Progress) -> Vec<Embedding> {
        progress.begin("Embedding", crops.len());
        let embed = |embedder: &mut Embedder, batch: &[usize]| {
            for &crop in batch {
                embedder.push_row(&self.row(crop));
            }
            progress.advance(batch.len());
            embedder.finish()
        };
        let batches = crops
            .par_chunks(BATCH)
            .map_init(|| Embedder::new(model), embed);
        batches.flatten_iter().collect()
    }
}

/// Decodes crops on every core and gives them to `work` a few at a time. The results are in order,
/// and an error is that of the first bad crop.
pub(super) fn in_batches<T: Send>(
    items: &[Item],
    stage: &str,
    progress: &dyn Progress,
    work: impl Fn(&[Crop]) -> Vec<T> + Sync,
) -> Result<Vec<T>, TrainingError> {
    check_present(items)?;
    progress.begin(stage, items.len());
    let batch = |items: &[Item]| {
        let crops = items.iter().map(read_item).collect::<Result<Vec<_>, _>>()?;
        let results = work(&crops);
        progress.advance(items.len());
        Ok(results)
    };
    let batches: Vec<Result<_, TrainingError>> = items.par_chunks(BATCH).map(batch).collect();
    let mut results = Vec::with_capacity(items.len());
    for batch in batches {
        results.extend(batch?);
    }
    Ok(results)
}
