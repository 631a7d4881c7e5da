//! The linear algebra backend.
