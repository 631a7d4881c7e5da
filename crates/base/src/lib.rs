//! The types that every crate shares: ids, time, boxes and embeddings.
//!
//! This crate is a part of `reidd`. Only what `reidd` exports is a stable interface.

#[cfg(feature = "sqlite")]
mod columns;
mod crop;
mod extras;
mod ids;
mod probability;
mod progress;
mod steady;
mod time;

pub use crop::{BoundingBox, BoxError, Embedding, Flag, Quality};
pub use extras::{Extras, Sketch};
pub use ids::{CameraId, EventId, IdError, IdentityId, StoreId, TrackId, TrackKey};
pub use probability::{Probability, ProbabilityError};
pub use progress::Progress;
pub use steady::{Skew, SteadyTime};
pub use time::{TimeError, Timestamp};

/// Gives a type that implements `Display` and `FromStr` the same text form in JSON and its schema.
#[macro_export]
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
