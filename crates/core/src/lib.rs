//! From embeddings to decisions. Nothing here does I/O or reads a clock.
//!
//! This crate is a part of `reidd`. Only what `reidd` exports is a stable interface.

pub mod domain;
#[cfg(feature = "daemon")]
pub mod engine;
pub mod eval;
pub mod identity;
#[cfg(feature = "daemon")]
pub mod learning;
#[cfg(feature = "daemon")]
pub mod presence;
#[cfg(feature = "daemon")]
pub mod quality;
#[cfg(feature = "daemon")]
pub mod report;

#[cfg(feature = "daemon")]
use reidd_vision::{crop, descriptor};
use reidd_vision::{linalg, metric, model, simd};
