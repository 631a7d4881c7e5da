//! From crop to embedding.

mod calibration;

pub use calibration::Calibration;
