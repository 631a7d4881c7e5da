//! Training and benchmark runs.
