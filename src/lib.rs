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
//!
//! A model that holds a network loads ONNX Runtime, and first sets `ORT_DISABLE_TELEMETRY=1` in the
//! process's environment. If C code in your program reads the environment on other threads, set that
//! variable before they start.
//!
//! With `default-features = false`, none of the daemon's dependencies is built.

#![warn(missing_docs)]

#[cfg(feature = "daemon")]
mod api;
#[cfg(feature = "daemon")]
mod cli;
#[cfg(feature = "daemon")]
mod client;
#[cfg(feature = "daemon")]
mod config;
#[cfg(feature = "daemon")]
mod daemon;
#[cfg(feature = "daemon")]
mod feed;
#[cfg(feature = "daemon")]
mod pipeline;
#[cfg(feature = "daemon")]
mod sink;
#[cfg(feature = "daemon")]
mod video;

use reidd_core::{domain, identity};
#[cfg(feature = "daemon")]
use reidd_core::{engine, eval, learning, presence, quality, report};
#[cfg(feature = "daemon")]
use reidd_store as store;
#[cfg(feature = "daemon")]
use reidd_training::{dataset, simulate, training};
use reidd_vision::{crop, model};
#[cfg(feature = "daemon")]
use reidd_vision::{descriptor, metric, network, simd};

#[cfg(feature = "daemon")]
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use crop::{Crop, Refusal};
pub use domain::{
    AreaCrossing, Author, BoundingBox, BoxError, CameraId, CropRef, Decision, Departure,
    DepartureReason, Direction, Embedding, EndReason, Event, EventId, EventKind, Flag, IdError,
    IdentityId, LineCrossing, Merge, ModelChange, ModelChangeReason, Observation, Occurrence,
    Previous, Probability, ProbabilityError, Quality, RunnerUp, Silence, Tagging, TimeError,
    Timestamp, TrackId, TrackKey, TrackSummary, Unmerge, VisitEnd, VisitSighting, VisitStart,
};
pub use identity::{CameraSettings, EmbeddingError, Matcher, Receipt, Settings, StatedLink};
pub use model::{Calibration, Embedder, Model, ModelError};
