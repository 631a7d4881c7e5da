//! From pixels to embeddings: decoding, descriptors, metric learning, networks and models.
//!
//! This crate is a part of `reidd`. Only what `reidd` exports is a stable interface.

pub mod crop;
pub mod descriptor;
pub mod linalg;
pub mod metric;
pub mod model;
pub mod network;
#[allow(unsafe_code)]
pub mod simd;

use reidd_base as domain;
