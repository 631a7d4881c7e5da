//! Where events go. Each sink follows the store from its own cursor, so one that is down delays
//! nothing else.

mod follower;
pub mod log;

pub use follower::Follower;
