//! Fitting to a site: a model from an unlabelled stream, and the transits of a labelled one.

mod adapt;
mod footage;
mod recording;
#[cfg(test)]
mod tests;
mod transits;

pub use adapt::{AdaptError, Findings, adapt};
pub use footage::Footage;
pub use transits::true_transits;
