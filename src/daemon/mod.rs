//! Wiring, reload and shutdown.
