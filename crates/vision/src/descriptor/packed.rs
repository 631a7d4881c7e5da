//! The form in which a descriptor is kept for later training: about a seventh of its `f32` size,
//! and independent of any model.
//!
//! After one byte of format and one of descriptor version, each block has a bit for each value,
//! set where it is not zero, and then those values. Counts are exact. Other blocks begin with an
//! `f32` step and hold 16-bit multiples of it.

use super::{Descriptor, Features, Kind, LOG_COUNTS, Values};

/// Of this layout.
const VERSION: u32 = 1;

const HEADER: [u8; 2] = [1, VERSION as u8];

impl Features {
    /// The bytes that [`Descriptor::unpack`] reads.
    pub fn pack(&self) -> Vec<u8> {
        pack(self.blocks().map(|(_, values)| values))
    }
}

/// The same of a network's values or a producer's, which are one block.
pub fn pack_row(row: &[f32]) -> Vec<u8> {
    pack([Values::Reals(row)])
}

fn pack<'a>(blocks: impl IntoIterator<Item = Values<'a>>) -> Vec<u8> {
    let mut bytes = HEADER.to_vec();
    for values in blocks {
        match values {
            Values::Counts(counts) => write(counts.iter().map(|&count| [count]), &mut bytes),
            Values::Reals(reals) => {
                let largest = reals
                    .iter()
                    .fold(1e-20f32, |most, value| most.max(value.abs()));
                let step = largest / f32::from(i16::MAX);
                bytes.extend(step.to_le_bytes());
                let multiple = |value: &f32| (value / step + 0.5f32.copysign(*value)) as i16;
                write(
                    reals.iter().map(|value| multiple(value).to_le_bytes()),
                    &mut bytes,
                );
            }
        }
    }
    bytes
}

impl Descriptor {
    /// The row that [`Self::describe`] would give, or nothing if these are not this descriptor's bytes.
    pub fn unpack(&self, bytes: &[u8]) -> Option<Vec<f32>> {
        let (mut bytes, mut row) = (bytes.strip_prefix(&HEADER)?, Vec::with_capacity(self.len()));
        for block in self.blocks() {
            if block.kind == Kind::Counts {
                let counts = read::<1>(&mut bytes, block.range.len())?.into_flattened();
                if counts
                    .iter()
                    .any(|&count| usize::from(count) >= LOG_COUNTS.len())
                {
                    return None;
                }
                Values::Counts(&counts).append_to(&mut row);
            } else {
                let step = f32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?);
                let multiples = read(&mut bytes, block.range.len())?.into_iter();
                row.extend(multiples.map(|pair| f32::from(i16::from_le_bytes(pair)) * step));
            }
        }
        (bytes.is_empty() && row.iter().all(|value| value.is_finite())).then_some(row)
    }
}

fn write<const N: usize>(values: impl ExactSizeIterator<Item = [u8; N]>, bytes: &mut Vec<u8>) {
    let mask = bytes.len();
    let mut end = mask + values.len().div_ceil(8);
    bytes.resize(end + N * values.len(), 0);
    // Zeros fall unpredictably, so each is written and then overwritten rather than branched on.
    for (i, value) in values.enumerate() {
        let present = value != [0; N];
        bytes[mask + i / 8] |= u8::from(present) << (i % 8);
        bytes[end..end + N].copy_from_slice(&value);
        end += N * usize::from(present);
    }
    bytes.truncate(end);
}

fn read<const N: usize>(bytes: &mut &[u8], len: usize) -> Option<Vec<[u8; N]>> {
    let mask = bytes.split_off(..len.div_ceil(8))?;
    let value = |i: usize| match mask[i / 8] >> (i % 8) & 1 {
        0 => Some([0; N]),
        _ => bytes.split_off(..N)?.try_into().ok(),
    };
    (0..len).map(value).collect()
}
