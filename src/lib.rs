//! Links pedestrian crops across cameras, with no GPU, labels or calibration.
//!
//! Most users want the `reidd` daemon, which adds feeds, a durable store and an API. This library
//! is its core, and does no I/O:
//!
//! - A [`Model`] turns a [`Crop`] into an [`Embedding`]. An [`Embedder`] does so in batches.
//! - A [`Matcher`] takes [`Observation`]s and reports [`Occurrence`]s. Its gallery is in memory.
//! - An [`Event`] is one line of a daemon's event log, and is read with `serde_json`.
//!
//! ```
//! use reidd::{Crop, Matcher, Model, Observation, Settings, Timestamp};
//!
//! # let jpeg = include_bytes!("../tests/fixtures/golden/figure.jpg");
//! let model = Model::bundled();
//! let mut matcher = Matcher::new(Settings::default(), model.calibration(), 7);
//!
//! for (camera, time) in [("lobby", "2024-05-06T08:14:00Z"), ("gate", "2024-05-06T08:14:20Z")] {
//!     let (crop, time) = (Crop::decode(jpeg, None)?, time.parse::<Timestamp>()?);
//!     let mut observation = Observation::new(camera.parse()?, time, model.embed(&crop));
//!     observation.quality = crop.quality();
//!     observation.track = Some("17".parse()?);
//!     observation.end = true;
//!     matcher.tick(time);
//!     matcher.observe(observation)?;
//! }
//!
//! let mut decisions = matcher.take_events();
//! decisions.retain(|event| event.kind.decision().is_some());
//! assert_eq!(decisions[0].kind.name(), "reidd.identity.created");
//! assert_eq!(decisions[1].kind.name(), "reidd.identity.matched");
//! assert_eq!(decisions[0].subject, decisions[1].subject);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod cli;
mod client;
mod config;
mod crop;
mod daemon;
mod dataset;
mod descriptor;
mod domain;
mod eval;
mod feed;
mod identity;
mod linalg;
mod metric;
mod model;
mod pipeline;
#[allow(unsafe_code)]
mod simd;
mod simulate;
mod sink;
mod store;
mod training;

#[doc(hidden)]
pub use cli::main as run_command_line;
pub use crop::{Crop, Refusal};
pub use domain::{
    BoundingBox, BoxError, CameraId, CropRef, Decision, Departure, DepartureReason, Embedding,
    Event, EventId, EventKind, Flag, IdError, IdentityId, Merge, Observation, Occurrence, Previous,
    Probability, ProbabilityError, Quality, RunnerUp, Silence, TimeError, Timestamp, TrackId,
    TrackKey, TrackSummary,
};
pub use identity::{CameraSettings, EmbeddingError, Matcher, Receipt, Settings, StatedLink};
pub use model::{Calibration, Embedder, Model, ModelError};
