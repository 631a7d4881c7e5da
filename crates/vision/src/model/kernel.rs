//! The kernel stage: Gaussian similarities to stored points, then a linear map. It is in `f32`.

use super::ModelError;
use super::file::Tensors;
use crate::metric::KernelStage;
use crate::simd::{self, Isa, Panels};

const ANCHORS: &str = "kernel.anchors";
const WIDTH: &str = "kernel.width";
const COEFFICIENTS: &str = "kernel.coefficients";
const OFFSET: &str = "kernel.offset";

pub struct Kernel {
    /// One row for each anchor.
    anchors: Panels,
    /// Each anchor's squared length.
    squares: Vec<f32>,
    width: f32,
    /// One row for each output.
    coefficients: Panels,
    offset: Vec<f32>,
}

impl Kernel {
    pub fn write(stage: &KernelStage, tensors: &mut Tensors) {
        let by_output = stage.coefficients.t();
        tensors.put_floats(ANCHORS, stage.anchors.shape(), &stage.anchors);
        tensors.put_floats(WIDTH, &[1], &[stage.width]);
        tensors.put_floats(COEFFICIENTS, by_output.shape(), by_output);
        tensors.put_floats(OFFSET, stage.offset.shape(), &stage.offset);
    }

    pub fn read(tensors: &Tensors, inputs: usize) -> Result<Option<Self>, ModelError> {
        if !tensors.has("kernel.") {
            return Ok(None);
        }
        let ([count, _], anchors) = tensors.floats(ANCHORS, [None, Some(inputs)])?;
        let ([outputs, _], coefficients) = tensors.floats(COEFFICIENTS, [None, Some(count)])?;
        let (_, offset) = tensors.floats(OFFSET, [Some(outputs)])?;
        let width = tensors.floats(WIDTH, [Some(1)])?.1[0];
        if coefficients.is_empty() || width <= 0.0 {
            return Err(ModelError::damaged(
                "its kernel stage is empty or has no width",
            ));
        }
        let squares = anchors
            .chunks_exact(inputs)
            .map(|row| simd::dot(row, row))
            .collect();
        Ok(Some(Self {
            anchors: Panels::new(&anchors, inputs),
            squares,
            width,
            coefficients: Panels::new(&coefficients, count),
            offset,
        }))
    }

    pub fn anchors(&self) -> usize {
        self.squares.len()
    }

    pub fn outputs(&self) -> usize {
        self.offset.len()
    }

    /// A row of outputs for each row of inputs.
    pub fn apply(&self, isa: Isa, rows: &[f32]) -> Vec<f32> {
        let inputs = self.anchors.columns();
        let mut similarities = isa.products(rows, &self.anchors);
        let by_crop = similarities.chunks_exact_mut(self.anchors());
        for (row, products) in rows.chunks_exact(inputs).zip(by_crop) {
            let own = simd::dot(row, row);
            for (product, square) in products.iter_mut().zip(&self.squares) {
                *product = (own + square - 2.0 * *product) / self.width;
            }
        }
        isa.decay(&mut similarities);
        let mut out = isa.products(&similarities, &self.coefficients);
        for row in out.chunks_exact_mut(self.outputs()) {
            row.iter_mut()
                .zip(&self.offset)
                .for_each(|(value, offset)| *value -= offset);
        }
        out
    }
}
