//! From crop to embedding.
