//! Observations and events, with the basic types that they are made of.

mod event;
mod observation;
mod presence;

pub use event::{
    Author, Decision, Departure, DepartureReason, EndReason, Event, EventKind, Merge, ModelChange,
    ModelChangeReason, Occurrence, Previous, RunnerUp, Silence, Tagging, TrackSummary, Unmerge,
};
pub use observation::{CropRef, Observation, SignOfLife};
pub use presence::{AreaCrossing, Direction, LineCrossing, VisitEnd, VisitSighting, VisitStart};
pub use reidd_base::*;
