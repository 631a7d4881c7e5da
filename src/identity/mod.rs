//! The matcher: observations, commands and ticks in; events and state changes out.
//!
//! It reads no clock and does no I/O, so the same inputs always give the same events.

mod agenda;
mod appearance;
mod ballot;
mod cameras;
mod decide;
mod evidence;
mod expiry;
mod gallery;
mod gather;
mod graph;
mod histogram;
mod ids;
mod journey;
mod learn;
mod limits;
mod look;
mod matcher;
mod nearby;
mod parts;
mod records;
mod reports;
mod resemblance;
mod revise;
mod samples;
mod scales;
mod separation;
mod settings;
#[cfg(test)]
mod tests;
mod track;
mod vector;
mod weigh;

pub use evidence::default_rule;
pub use gather::{EmbeddingError, Receipt};
pub use matcher::Matcher;
pub use parts::Part;
pub use records::RestoreError;
pub use reports::{Likeness, LinkReport};
pub use separation::separation;
pub use settings::{CameraSettings, Settings, StatedLink};
