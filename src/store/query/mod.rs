//! Read-only queries for the API.
