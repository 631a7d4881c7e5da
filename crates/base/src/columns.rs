//! How ids, times and boxes are held in SQLite's columns. Rust allows these conversions only beside the types.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use crate::{
    BoundingBox, CameraId, EventId, IdentityId, SteadyTime, StoreId, Timestamp, TrackId, TrackKey,
};

macro_rules! integer_column {
    ($name:ty, $write:expr, $read:expr) => {
        impl ToSql for $name {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                // Only an id that a user made up can exceed i64::MAX. Clamping makes it sort last.
                column.assign_int(i64::try_from($write(*self)).unwrap_or(i64::MAX))
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(i64::unsigned_abs).map($read)
            }
        }
    };
}

integer_column!(EventId, EventId::get, EventId::new);
integer_column!(TrackKey, TrackKey::get, TrackKey::new);
integer_column!(IdentityId, IdentityId::to_bits, IdentityId::from_bits);
integer_column!(
    Timestamp,
    |time: Timestamp| time.as_millis().unsigned_abs(),
    |millis| Timestamp::from_millis(millis as i64)
);

impl ToSql for SteadyTime {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for SteadyTime {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Timestamp::column_result(value).map(Self)
    }
}

macro_rules! text_column {
    ($($name:ty),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                column.assign_transient_text(self.to_string())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(FromSqlError::other)
            }
        }
    )*};
}

text_column!(BoundingBox, CameraId, TrackId, StoreId);
