//! Sources of crops.
