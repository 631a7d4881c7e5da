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
mod learning;
mod life;
mod log;
mod memory;
mod overload;
mod probes;
mod quality;
mod replay;
mod sightings;
mod still_objects;
mod systemd;
mod time;
mod upgrade;
mod upgrade_5;
mod upper_bodies;
