//! Intake, workers and the commit loop.
