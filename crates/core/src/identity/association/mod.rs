//! Finds which of a zone's latest tracks follow which, and from that how the zone is walked.
//!
//! This is data association under a small generative model. Each track has at most one predecessor
//! and one successor, so tracks compete. Belief propagation gives each pair's probability, and
//! expectation-maximisation (EM) learns the model: how often each link is walked, how long that takes,
//! how similar one person looks on it, and whether people are seen again after their second track.
//!
//! Nothing here was fitted to a data set, and nothing reads the identities that were decided. So the
//! results tell the rule what kind of site it is on, and its own mistakes cannot feed back into them.
//! The cost is bounded by the size of the window.

mod edges;
mod propagation;
mod solver;
mod window;

pub use solver::{Solution, associate, is_due, solve};
