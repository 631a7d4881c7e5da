//! HTTP clients, for Frigate and for webhooks.

use std::time::Duration;

use reqwest::redirect::Policy;

use super::{ClientError, tls};
use crate::config::{Address, ClientTls};

/// A client that follows no redirect, so that it speaks only to the configured server.
pub fn client(
    server: &Address,
    certificates: &ClientTls,
    timeout: Duration,
) -> Result<reqwest::Client, ClientError> {
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls::config(certificates)?)
        .user_agent(concat!("reidd/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .timeout(timeout)
        .build()
        .map_err(|cause| failure(server, cause))
}

/// Leaves out the URL, whose path may be a secret.
pub fn failure(server: &Address, cause: reqwest::Error) -> ClientError {
    ClientError::unreachable(server, &cause.without_url())
}
