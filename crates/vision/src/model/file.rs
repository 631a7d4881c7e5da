//! The model file: safetensors, with one metadata entry, `reidd`, that holds a JSON [`Header`].
//!
//! The checksum is the SHA-256 of the whole file with its own digits written as zeros, so it covers
//! every other byte. The same model always gives the same file.

use std::borrow::Cow;
use std::collections::BTreeMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use sha2::{Digest, Sha256};

use super::ModelError;
use super::header::Header;
use crate::network::Graph;

const KEY: &str = "reidd";
const BLANK: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// Arrays by name.
#[derive(Default)]
pub struct Tensors<'a>(BTreeMap<String, Tensor<'a>>);

struct Tensor<'a> {
    dtype: Dtype,
    shape: Vec<usize>,
    data: Cow<'a, [u8]>,
}

pub fn write(mut header: Header, tensors: &Tensors) -> Vec<u8> {
    header.checksum = BLANK.to_owned();
    let text = header.into_text();
    let views = tensors
        .0
        .iter()
        .map(|(name, Tensor { dtype, shape, data })| {
            (
                name,
                TensorView::new(*dtype, shape.clone(), data).expect("the data fills its shape"),
            )
        });
    let mut bytes = safetensors::serialize(views, Some([(KEY.to_owned(), text)].into()))
        .expect("the header is small");
    let (at, sum) = checksum(&bytes, BLANK).expect("the blank was just written");
    bytes[at..at + BLANK.len()].copy_from_slice(sum.as_bytes());
    bytes
}

pub fn read(bytes: &[u8]) -> Result<(Header, Tensors<'_>), ModelError> {
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(|cause| {
        match Graph::gather(bytes, |_| Ok(Vec::new())) {
            Ok(_) => ModelError::Onnx,
            Err(_) => ModelError::damaged(cause),
        }
    })?;
    let entries = metadata.metadata().as_ref();
    let text = entries
        .and_then(|entries| entries.get(KEY))
        .ok_or(ModelError::Foreign)?;
    let header = Header::parse(text)?;
    if checksum(bytes, &header.checksum).is_none_or(|(_, sum)| sum != header.checksum) {
        return Err(ModelError::damaged(
            "its contents do not match its checksum",
        ));
    }
    let views = SafeTensors::deserialize(bytes)
        .map_err(ModelError::damaged)?
        .tensors();
    let tensors = views.into_iter().map(|(name, view)| {
        let (dtype, shape, data) = (view.dtype(), view.shape().to_vec(), view.data().into());
        (name, Tensor { dtype, shape, data })
    });
    Ok((header, Tensors(tensors.collect())))
}

/// Where the stated digits are in the file, and what they should be.
fn checksum(bytes: &[u8], stated: &str) -> Option<(usize, String)> {
    let at = bytes
        .windows(BLANK.len())
        .position(|window| window == stated.as_bytes())?;
    let sum = Sha256::new()
        .chain_update(&bytes[..at])
        .chain_update(BLANK)
        .chain_update(&bytes[at + BLANK.len()..]);
    Some((at, hex::encode(sum.finalize())))
}

impl Tensors<'_> {
    pub fn put_floats<'v>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = &'v f32>,
    ) {
        let data = values
            .into_iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        self.put(name, Dtype::F32, shape, data);
    }

    pub fn put_bytes(&mut self, name: &str, shape: &[usize], values: &[i8]) {
        self.put(
            name,
            Dtype::I8,
            shape,
            bytemuck::cast_slice(values).to_vec(),
        );
    }

    fn put(&mut self, name: &str, dtype: Dtype, shape: &[usize], data: Vec<u8>) {
        let (shape, data) = (shape.to_vec(), data.into());
        self.0
            .insert(name.to_owned(), Tensor { dtype, shape, data });
    }

    /// Whether any tensor's name begins so.
    pub fn has(&self, prefix: &str) -> bool {
        self.0.keys().any(|name| name.starts_with(prefix))
    }

    /// A tensor's shape and its values, all finite. `None` stands for any length.
    pub fn floats<const N: usize>(
        &self,
        name: &str,
        expected: [Option<usize>; N],
    ) -> Result<([usize; N], Vec<f32>), ModelError> {
        let (shape, data) = self.get(name, Dtype::F32, expected)?;
        let values = Vec::from_iter(data.as_chunks().0.iter().copied().map(f32::from_le_bytes));
        if !values.iter().all(|value| value.is_finite()) {
            return Err(ModelError::damaged(format!(
                "{name} holds a value that is not finite"
            )));
        }
        Ok((shape, values))
    }

    /// As [`Self::floats`], for signed bytes.
    pub fn bytes<const N: usize>(
        &self,
        name: &str,
        expected: [Option<usize>; N],
    ) -> Result<([usize; N], &[i8]), ModelError> {
        let (shape, data) = self.get(name, Dtype::I8, expected)?;
        Ok((shape, bytemuck::cast_slice(data)))
    }

    fn get<const N: usize>(
        &self,
        name: &str,
        dtype: Dtype,
        expected: [Option<usize>; N],
    ) -> Result<([usize; N], &[u8]), ModelError> {
        let missing = || ModelError::damaged(format!("{name} is missing"));
        let tensor = self.0.get(name).ok_or_else(missing)?;
        let fits = |shape: &[usize; N]| (0..N).all(|i| expected[i].is_none_or(|n| n == shape[i]));
        match tensor.shape[..].try_into().ok().filter(fits) {
            Some(shape) if tensor.dtype == dtype => Ok((shape, &tensor.data)),
            _ => Err(ModelError::damaged(format!(
                "{name} is {} {:?}, which does not fit the rest",
                tensor.dtype, tensor.shape
            ))),
        }
    }
}
