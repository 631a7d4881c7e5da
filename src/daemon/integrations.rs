//! Starting, reloading and stopping what talks to brokers, Frigate and webhooks.

use std::time::Duration;

use crate::config::{Config, Problem};
use crate::pipeline::{Handle, Options};

/// Checks what can be checked with no network, for `reidd check` and before a start or a reload.
pub fn check(_: &Config) -> Result<(), Problem> {
    Ok(())
}

/// How the pipeline is to run on this host.
pub fn options(_: &Config) -> Options {
    Options::default()
}

pub struct Integrations {}

impl Integrations {
    /// Starts without waiting for any server. The host clock is held back until this returns.
    pub async fn start(_: &Handle) -> Result<Self, Problem> {
        Ok(Self {})
    }

    /// The handle has just switched to a new configuration, from `old`.
    pub async fn reload(&mut self, _old: &Config) {}

    /// Stops taking crops, and acknowledges those in flight. The pipeline is still running.
    pub async fn stop_feeds(&mut self) {}

    /// Lets sinks catch up for at most `grace`. The pipeline is drained, and still saves cursors.
    pub async fn stop_sinks(self, _grace: Duration) {}
}
