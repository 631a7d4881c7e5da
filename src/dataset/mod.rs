//! Manifests and benchmark folders.
