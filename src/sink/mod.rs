//! Where events go. Each sink follows the store from its own cursor, so one that is down delays
//! nothing else.

pub mod edge;
mod follower;
pub mod log;
pub mod mqtt;
pub mod nats;
mod outlet;
mod standings;
pub mod webhook;

pub use follower::Follower;
pub use outlet::Outlet;
