//! Metric learning.
