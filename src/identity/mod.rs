//! The matcher: observations, commands and ticks in; events and state changes out.
//!
//! It reads no clock and does no I/O, so the same inputs always give the same events.

mod agenda;
mod appearance;
mod cameras;
mod decide;
mod expiry;
mod gallery;
mod gather;
mod graph;
mod histogram;
mod ids;
mod limits;
mod matcher;
mod records;
mod reports;
mod samples;
mod settings;
mod track;
mod vector;
mod weigh;

pub use gather::{EmbeddingError, Receipt};
pub use matcher::Matcher;
pub use records::{Change, RestoreError};
pub use reports::{Likeness, LinkReport};
pub use settings::{CameraSettings, Settings, StatedLink};

macro_rules! knob {
    ($name:literal, $value:expr) => {{
        let value: f32 = $value;
        value
    }};
}
use knob;
