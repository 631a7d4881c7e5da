//! The words every layer shares: ids, time, observations and events. Nothing here does I/O or
//! reads a clock.

mod event;
mod extras;
mod ids;
mod observation;
mod probability;
mod progress;
mod time;

pub use event::{
    Author, Decision, Departure, DepartureReason, EndReason, Event, EventKind, Merge, ModelChange,
    ModelChangeReason, Occurrence, Previous, RunnerUp, Silence, Tagging, TrackSummary, Unmerge,
};
pub use extras::{Extras, Sketch};
pub use ids::{CameraId, EventId, IdError, IdentityId, StoreId, TrackId, TrackKey};
pub use observation::{
    BoundingBox, BoxError, CropRef, Embedding, Flag, Observation, Quality, SignOfLife,
};
pub use probability::{Probability, ProbabilityError};
pub use progress::Progress;
pub use time::{TimeError, Timestamp};

/// Gives a type that implements `Display` and `FromStr` the same text form in JSON and its schema.
macro_rules! serialised_as_text {
    ($name:ident, $schema:tt) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
pub(crate) use serialised_as_text;
