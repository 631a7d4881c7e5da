//! The service, tested through the real binary.

mod backup;
mod configuration;
mod crashes;
mod faults;
mod fixtures;
mod folders;
mod forgetting;
#[path = "../harness/mod.rs"]
mod harness;
mod host;
mod life;
mod log;
mod overload;
mod probes;
mod replay;
mod systemd;
