//! Finding out how a graph is fed and where its embedding comes out, by its shapes and by running it.

use ort::session::Session;
use ort::value::{TensorElementType, ValueType};

use super::runtime::{self, Output};
use super::{Element, Input, Layout, MAX_LENGTH, NetworkError, Scaling, Wiring};
use crate::crop::Crop;

/// The longest side, and the largest fixed batch, that a network may demand.
const MAX_SIDE: i64 = 1024;
const MAX_BATCH: i64 = 64;
/// Among several outputs of the right shape, the embedding is the only one with such a name.
const TELLING_NAMES: [&str; 4] = ["embed", "feat", "reid", "descr"];

/// What the user says of a network.
pub struct Wishes {
    pub scaling: Scaling,
    /// Width and height, for a graph that leaves them open.
    pub size: Option<(u32, u32)>,
    pub output: Option<String>,
}

pub fn wiring(session: &mut Session, wishes: &Wishes) -> Result<Wiring, NetworkError> {
    let input = input(session, wishes)?;
    let mut outputs_for = |seed| {
        let mut pixels = Vec::new();
        input.append(&pattern(seed), &mut pixels);
        runtime::run(session, &input, &pixels)
    };
    let (first, second) = (outputs_for(1)?, outputs_for(2)?);
    let place = choose_output(&first, input.batch, wishes.output.as_deref())?;
    let (output, length) = (
        first[place].name.clone(),
        first[place].values.len() / input.batch,
    );
    let (row, other) = (
        &first[place].values[..length],
        second[place].values.get(..length),
    );
    if !row.iter().all(|value| value.is_finite()) {
        return Err(NetworkError::Useless {
            output,
            flaw: "is not a finite number",
        });
    }
    if Some(row) == other {
        return Err(NetworkError::Useless {
            output,
            flaw: "is the same for different pictures",
        });
    }
    if is_probabilities(row) && other.is_some_and(is_probabilities) {
        return Err(NetworkError::Classifier { output });
    }
    Ok(Wiring {
        input,
        output,
        length,
    })
}

/// Bands of colour, which differ by the seed.
fn pattern(seed: u8) -> Crop {
    let value =
        |place: usize| ((place / 384 + 1) * (place % 3 + 2) * usize::from(seed) * 37 % 256) as u8;
    Crop::from_rgb(16, 32, (0..3 * 16 * 32).map(value).collect())
}

fn is_probabilities(row: &[f32]) -> bool {
    row.iter().all(|&value| value >= 0.0) && (row.iter().sum::<f32>() - 1.0).abs() < 0.005
}

/// `N` stands for a length that is left open.
fn spelt(name: &str, shape: &[i64]) -> String {
    let lengths = shape.iter().map(|&length| {
        if length < 0 {
            "N".to_owned()
        } else {
            length.to_string()
        }
    });
    format!("{name:?} of {}", Vec::from_iter(lengths).join(" x "))
}

fn input(session: &Session, wishes: &Wishes) -> Result<Input, NetworkError> {
    let [only] = session.inputs() else {
        let found = format!("{} inputs", session.inputs().len());
        return Err(NetworkError::Input { found });
    };
    let ValueType::Tensor { ty, shape, .. } = only.dtype() else {
        return Err(NetworkError::Input {
            found: only.dtype().to_string(),
        });
    };
    let unfit = || NetworkError::Input {
        found: format!("{} in {ty}", spelt(only.name(), shape)),
    };
    let element = match ty {
        TensorElementType::Float32 => Element::F32,
        TensorElementType::Float16 => Element::F16,
        TensorElementType::Uint8 => Element::U8,
        _ => return Err(unfit()),
    };
    let (layout, batch, height, width) = match shape[..] {
        [batch, 3, height, width] => (Layout::Nchw, batch, height, width),
        [batch, height, width, 3] => (Layout::Nhwc, batch, height, width),
        _ => return Err(unfit()),
    };
    if batch > MAX_BATCH || height.max(width) > MAX_SIDE {
        return Err(unfit());
    }
    let (width, height) = match (wishes.size, width.min(height) > 0) {
        (None, false) => return Err(NetworkError::NoSize),
        (Some(size), false) => size,
        (size, true) => {
            let (width, height) = (width as u32, height as u32);
            if size.is_some_and(|size| size != (width, height)) {
                return Err(NetworkError::FixedSize { width, height });
            }
            (width, height)
        }
    };
    let (batch, scaling) = (batch.max(1) as usize, wishes.scaling);
    Ok(Input {
        width,
        height,
        layout,
        element,
        batch,
        scaling,
    })
}

/// Whether an output is one row for each crop, whatever axes of length 1 it has.
pub(super) fn is_rows(shape: &[i64], batch: usize) -> bool {
    let long = Vec::from_iter(
        shape
            .iter()
            .filter(|&&length| length != 1)
            .map(|&length| length as usize),
    );
    let length = match long[..] {
        [length] if batch == 1 => length,
        [rows, length] if rows == batch => length,
        _ => return false,
    };
    (2..=MAX_LENGTH).contains(&length)
}

/// The place of the output that holds the embedding.
pub(super) fn choose_output(
    outputs: &[Output],
    batch: usize,
    named: Option<&str>,
) -> Result<usize, NetworkError> {
    let list = |outputs: &mut dyn Iterator<Item = &Output>| {
        Vec::from_iter(outputs.map(|output| spelt(&output.name, &output.shape))).join(", ")
    };
    let rows =
        Vec::from_iter((0..outputs.len()).filter(|&place| is_rows(&outputs[place].shape, batch)));
    // A detector that picks its own boxes gives them beside a row of scores.
    let boxes = outputs.iter().any(|output| {
        output.shape.len() >= 2 && output.shape.ends_with(&[4]) && !is_rows(&output.shape, batch)
    });
    if rows.is_empty() || boxes && named.is_none() {
        return Err(NetworkError::NoEmbedding {
            found: list(&mut outputs.iter()),
        });
    }
    let wanted = |place: &usize| match named {
        Some(name) => outputs[*place].name == name,
        None => {
            rows.len() == 1
                || TELLING_NAMES
                    .iter()
                    .any(|part| outputs[*place].name.to_lowercase().contains(part))
        }
    };
    match Vec::from_iter(rows.iter().copied().filter(wanted))[..] {
        [place] => Ok(place),
        _ => Err(NetworkError::WhichOutput {
            found: list(&mut rows.iter().map(|&place| &outputs[place])),
        }),
    }
}
