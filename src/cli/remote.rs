//! Finding and calling a running daemon.
