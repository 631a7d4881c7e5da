//! How a model's similarities become odds.

use serde::{Deserialize, Serialize};

/// What the matcher needs to know of a model, beyond its embeddings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Calibration {}
