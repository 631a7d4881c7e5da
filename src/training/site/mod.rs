//! Fitting to a site: a model from an unlabelled stream, and a calibration from a labelled one.
//!
//! Both work by running the real matcher over a [`Recording`](recording::Recording) in memory.

mod adapt;
mod calibrate;
mod footage;
mod honesty;
mod recording;
mod search;
#[cfg(test)]
mod tests;
mod transits;

pub use adapt::{AdaptError, Findings, adapt};
pub use calibrate::calibrate;
pub use footage::Footage;
