//! SQLite state.
