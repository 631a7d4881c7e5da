//! Data sets, simulated sites, training and benchmarks.
//!
//! This crate is a part of `reidd`. Only what `reidd` exports is a stable interface.

pub mod dataset;
pub mod simulate;
pub mod training;

use reidd_core::{domain, engine, eval, identity, learning, report};
use reidd_vision::{crop, descriptor, linalg, metric, model, network, simd};
