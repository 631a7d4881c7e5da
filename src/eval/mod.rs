//! Ranking and identity scores.
