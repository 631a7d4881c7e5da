//! The linear stage, in 8-bit weights and 7-bit codes.
//!
//! Within a block of the descriptor, a weight is scale x byte, with a scale for each column, and a
//! crop's value is low + step x code. So the block adds scale x (step x codes.bytes + low x the sum
//! of the bytes) to a column, and the long product is exact in integers.

use std::sync::LazyLock;

use ndarray::{Array2, aview1, s};

use super::ModelError;
use super::file::Tensors;
use crate::descriptor::{Descriptor, Kind, LOG_COUNTS, Values};
use crate::metric::LinearStage;
use crate::simd::{Isa, TOP_CODE, Weights};

const WEIGHTS: &str = "linear.weights";
const SCALES: &str = "linear.scales";
const OFFSET: &str = "linear.offset";

/// The code of each count: its logarithm, with a full window at the top code.
static COUNT_CODES: LazyLock<[u8; 112]> = LazyLock::new(|| {
    let gain = f32::from(TOP_CODE) / LOG_COUNTS[100];
    std::array::from_fn(|count| (LOG_COUNTS[count.min(100)] * gain).round() as u8)
});

pub struct Linear {
    blocks: Vec<Slab>,
    offset: Vec<f32>,
}

/// One block's rows of the matrix.
struct Slab {
    kind: Kind,
    weights: Weights,
    scales: Vec<f32>,
    /// The sum of each column's bytes.
    totals: Vec<i32>,
}

/// The codes of the crops that await [`Linear::project`], block by block.
#[derive(Default)]
pub struct Batch {
    blocks: Vec<Coded>,
    centred: Vec<f32>,
    products: Vec<i32>,
}

#[derive(Default)]
struct Coded {
    codes: Vec<u8>,
    /// Each crop's low and step.
    ranges: Vec<(f32, f32)>,
}

impl Linear {
    pub fn write(
        stage: &LinearStage,
        descriptor: &Descriptor,
        tensors: &mut Tensors,
    ) -> Result<(), ModelError> {
        let ((rows, columns), blocks) = (stage.weights.dim(), descriptor.blocks());
        if rows != descriptor.len() || !stage.weights.iter().all(|weight| weight.is_finite()) {
            let cause = format!(
                "{WEIGHTS} is not {} rows of finite values",
                descriptor.len()
            );
            return Err(ModelError::damaged(cause));
        }
        let (mut bytes, mut scales) = (Vec::with_capacity(rows * columns), Vec::new());
        for block in &blocks {
            let weights = stage.weights.slice(s![block.range.clone(), ..]);
            let mut steps = vec![f32::MIN_POSITIVE; columns];
            for row in weights.rows() {
                for (step, weight) in steps.iter_mut().zip(row) {
                    *step = step.max(weight.abs() / 127.0);
                }
            }
            for row in weights.rows() {
                bytes.extend(
                    row.iter()
                        .zip(&steps)
                        .map(|(weight, step)| (weight / step).round() as i8),
                );
            }
            scales.extend(steps);
        }
        tensors.put_bytes(WEIGHTS, &[rows, columns], &bytes);
        tensors.put_floats(SCALES, &[blocks.len(), columns], &scales);
        tensors.put_floats(OFFSET, stage.offset.shape(), &stage.offset);
        Ok(())
    }

    pub fn read(tensors: &Tensors, descriptor: &Descriptor) -> Result<Option<Self>, ModelError> {
        if !tensors.has("linear.") {
            return Ok(None);
        }
        let blocks = descriptor.blocks();
        let ([_, columns], bytes) = tensors.bytes(WEIGHTS, [Some(descriptor.len()), None])?;
        if columns == 0 {
            return Err(ModelError::damaged(format!("{WEIGHTS} is empty")));
        }
        let (_, scales) = tensors.floats(SCALES, [Some(blocks.len()), Some(columns)])?;
        let (_, offset) = tensors.floats(OFFSET, [Some(columns)])?;
        let slabs = blocks
            .iter()
            .zip(scales.chunks_exact(columns))
            .map(|(block, scales)| {
                let rows = &bytes[block.range.start * columns..block.range.end * columns];
                let weights = Weights::new(rows, columns);
                let mut totals = Vec::new();
                Isa::best().project(&vec![1; weights.rows()], &weights, &mut totals);
                Slab {
                    kind: block.kind,
                    weights,
                    scales: scales.to_vec(),
                    totals,
                }
            });
        Ok(Some(Self {
            blocks: slabs.collect(),
            offset,
        }))
    }

    /// The weights that the bytes stand for, given the tensors that this was read from.
    pub fn weights(&self, tensors: &Tensors, descriptor: &Descriptor) -> Array2<f32> {
        let ([rows, columns], bytes) = tensors
            .bytes(WEIGHTS, [None; 2])
            .expect("it was read before");
        let mut weights =
            Array2::from_shape_fn((rows, columns), |(i, j)| bytes[i * columns + j].into());
        for (block, slab) in descriptor.blocks().into_iter().zip(&self.blocks) {
            let mut rows = weights.slice_mut(s![block.range, ..]);
            rows *= &aview1(&slab.scales);
        }
        weights
    }

    pub fn outputs(&self) -> usize {
        self.offset.len()
    }

    /// Normalises one crop's blocks, given the centred ones' `means`, and adds their codes.
    pub fn encode<'a>(
        &self,
        isa: Isa,
        blocks: impl Iterator<Item = Values<'a>>,
        mut means: &[f32],
        batch: &mut Batch,
    ) {
        batch.blocks.resize_with(self.blocks.len(), Coded::default);
        for ((values, slab), coded) in blocks.zip(&self.blocks).zip(&mut batch.blocks) {
            let start = coded.codes.len();
            if let Values::Counts(counts) = values {
                coded.codes.extend_from_slice(counts);
            }
            coded.codes.resize(start + slab.weights.rows(), 0);
            let codes = &mut coded.codes[start..];
            let ((low, step), square) = match values {
                Values::Counts(_) => ((0.0, 1.0), isa.look_up(&COUNT_CODES, codes) as f32),
                Values::Reals(values) if slab.kind == Kind::Centred => {
                    let means = means
                        .split_off(..values.len())
                        .expect("a mean for each value");
                    batch.centred.clear();
                    batch
                        .centred
                        .extend(values.iter().zip(means).map(|(value, mean)| value - mean));
                    (
                        isa.quantise(&batch.centred, codes),
                        isa.dot(&batch.centred, &batch.centred),
                    )
                }
                Values::Reals(values) => (isa.quantise(values, codes), 1.0),
            };
            let gain = if square > 0.0 {
                square.sqrt().recip()
            } else {
                0.0
            };
            coded.ranges.push((low * gain, step * gain));
        }
    }

    /// Empties the batch, and returns a row of outputs for each of its crops.
    pub fn project(&self, isa: Isa, batch: &mut Batch) -> Vec<f32> {
        let crops = batch.blocks.first().map_or(0, |coded| coded.ranges.len());
        let mut out = Vec::from_iter(self.offset.iter().map(|offset| -offset)).repeat(crops);
        for (slab, coded) in self.blocks.iter().zip(&mut batch.blocks) {
            isa.project(&coded.codes, &slab.weights, &mut batch.products);
            coded.codes.clear();
            let rows = out.chunks_exact_mut(self.outputs());
            let products = batch.products.chunks_exact(self.outputs());
            for ((low, step), (row, products)) in coded.ranges.drain(..).zip(rows.zip(products)) {
                let columns = slab.scales.iter().zip(&slab.totals).zip(products);
                for (value, ((scale, &total), &product)) in row.iter_mut().zip(columns) {
                    *value += scale * (step * product as f32 + low * total as f32);
                }
            }
        }
        out
    }
}
