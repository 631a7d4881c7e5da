//! Bounded decoding of crops.
