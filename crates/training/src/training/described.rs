//! Crops described once and held in memory, packed: about 22 kB a view for `lomo-plus`.

use ndarray::Array1;
use rayon::prelude::*;

use super::TrainingError;
use super::files::{check_present, read_item};
use crate::crop::Crop;
use crate::dataset::Item;
use crate::descriptor::{DescribeError, Descriptor, Features, Normaliser, Source, pack_row};
use crate::domain::{Embedding, Progress};
use crate::model::{Embedder, Model};
use crate::simd::Isa;

/// The most descriptor values held, over all crops and views: some 2.5 GB of `lomo-plus`.
const MAX_VALUES: usize = 4_400_000_000;
/// Crops that one thread takes at a time.
const BATCH: usize = 16;

/// The descriptors of a list of crops, in its order.
pub struct Described {
    descriptor: Descriptor,
    /// For each crop: itself, and then perhaps its mirror image.
    views: Vec<Vec<Vec<u8>>>,
}

impl Described {
    /// Reads and describes crops on every core, and their mirror images if `mirror` is set.
    pub fn read(
        descriptor: &Descriptor,
        items: &[Item],
        mirror: bool,
        progress: &dyn Progress,
    ) -> Result<Self, TrainingError> {
        Self::read_prepared(descriptor, items, mirror, progress, Crop::clone)
    }

    /// The same for a model that is to be served, which is shown an upper body at its true scale.
    /// Benchmarks take each picture as it is, since some are of faces or toys.
    pub fn read_as_served(
        descriptor: &Descriptor,
        items: &[Item],
        mirror: bool,
        progress: &dyn Progress,
    ) -> Result<Self, TrainingError> {
        let prepare = |crop: &Crop| crop.as_whole_person().into_owned();
        Self::read_prepared(descriptor, items, mirror, progress, prepare)
    }

    fn read_prepared(
        descriptor: &Descriptor,
        items: &[Item],
        mirror: bool,
        progress: &dyn Progress,
        prepare: fn(&Crop) -> Crop,
    ) -> Result<Self, TrainingError> {
        let first = items.first().map(read_item).transpose()?;
        let descriptor = first.map_or(descriptor.clone(), |crop| descriptor.sized_for(&crop));
        let limit = MAX_VALUES / descriptor.len() / (1 + usize::from(mirror));
        if items.len() > limit {
            let crops = items.len();
            return Err(TrainingError::TooManyCrops { crops, limit });
        }
        let views = in_batches(items, "Describing", progress, |crops| {
            let crops = &Vec::from_iter(crops.iter().map(prepare));
            let mut all = Vec::from_iter(
                pack(&descriptor, crops)?
                    .into_iter()
                    .map(|packed| vec![packed]),
            );
            if mirror {
                let flipped = Vec::from_iter(crops.iter().map(Crop::flipped));
                for (views, view) in all.iter_mut().zip(pack(&descriptor, &flipped)?) {
                    views.push(view);
                }
            }
            Ok(all)
        })?;
        Ok(Self { descriptor, views })
    }

    /// The descriptor, with the size of `pixels` settled.
    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    /// A crop's descriptor, before any normaliser.
    pub(super) fn row(&self, crop: usize) -> Vec<f32> {
        self.unpack(&self.views[crop][0])
    }

    /// The mean of these crops' normalised descriptors. With `mirror` it takes in their mirror
    /// images, if those were described.
    pub(super) fn mean(
        &self,
        crops: impl IntoIterator<Item = usize>,
        mirror: bool,
        normaliser: &Normaliser,
    ) -> Array1<f32> {
        let views = |crop: usize| self.views[crop].iter().take(1 + usize::from(mirror));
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
        row.expect("the bytes were packed for this descriptor")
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

fn pack(descriptor: &Descriptor, crops: &[Crop]) -> Result<Vec<Vec<u8>>, DescribeError> {
    let Source::HandMade(_) = descriptor.source() else {
        return Ok(descriptor
            .describe_all(crops)?
            .iter()
            .map(|row| pack_row(row))
            .collect());
    };
    let mut features = Features::new(descriptor, Isa::best());
    let pack = |crop| {
        features.extract(crop);
        // The copy leaves the packer's spare room behind.
        features.pack().as_slice().to_vec()
    };
    Ok(crops.iter().map(pack).collect())
}

/// Each item's embedding, as the daemon would work it out.
pub(super) fn embed_items(
    model: &Model,
    items: &[Item],
    progress: &dyn Progress,
) -> Result<Vec<Embedding>, TrainingError> {
    in_batches(items, "Embedding", progress, |crops| {
        let mut embedder = Embedder::new(model);
        crops.iter().for_each(|crop| embedder.push(crop));
        embedder.try_finish()
    })
}

/// Decodes crops on every core and gives them to `work` a few at a time. The results are in order,
/// and an error is that of the first bad crop.
fn in_batches<T: Send>(
    items: &[Item],
    stage: &str,
    progress: &dyn Progress,
    work: impl Fn(&[Crop]) -> Result<Vec<T>, DescribeError> + Sync,
) -> Result<Vec<T>, TrainingError> {
    check_present(items)?;
    progress.begin(stage, items.len());
    let batch = |items: &[Item]| {
        let crops = items.iter().map(read_item).collect::<Result<Vec<_>, _>>()?;
        let results = work(&crops)?;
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
