//! A producer's embeddings for a stream: a NumPy file with one row for each row of the manifest.

use std::path::Path;

use ndarray::{Array2, Axis};
use ndarray_npy::{ReadNpyError, read_npy};

use super::{DatasetError, Fault, Place, Row, memory};

/// The embeddings of a stream's rows, in the order of `rows`. The file's are in that of the lines.
pub fn read_embeddings(path: &Path, rows: &[Row]) -> Result<Array2<f32>, DatasetError> {
    // They are held in the file's order, and then in that of the rows.
    let bytes = path.metadata().map_or(0, |file| file.len());
    memory::require(bytes.saturating_mul(2)).map_err(|fault| Place::of(path).error(fault))?;
    let read = match read_npy(path) {
        Err(ReadNpyError::WrongDescriptor(_)) => {
            read_npy(path).map(|wide: Array2<f64>| wide.mapv(|value| value as f32))
        }
        read => read,
    };
    let all = read.map_err(|cause| {
        Place::of(path).error(Fault::NotEmbeddings {
            cause: cause.to_string(),
        })
    })?;
    let mut lines = Vec::from_iter(rows.iter().filter_map(|row| row.place.line));
    if all.nrows() != lines.len() {
        return Err(Place::of(path).error(Fault::EmbeddingRows {
            found: all.nrows(),
            expected: lines.len(),
        }));
    }
    let own = lines.clone();
    lines.sort_unstable();
    let places = Vec::from_iter(
        own.iter()
            .map(|line| lines.partition_point(|other| other < line)),
    );
    Ok(all.select(Axis(0), &places))
}
