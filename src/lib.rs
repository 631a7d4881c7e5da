//! Links pedestrian crops across cameras.

mod api;
mod cli;
mod client;
mod config;
mod crop;
mod daemon;
mod dataset;
mod descriptor;
mod domain;
mod eval;
mod feed;
mod identity;
mod linalg;
mod metric;
mod model;
mod pipeline;
#[allow(unsafe_code)]
mod simd;
mod simulate;
mod sink;
mod store;
mod training;

#[doc(hidden)]
pub use cli::main as run_command_line;
