//! The daemon's certificate.

use std::sync::Arc;

use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::client::tls::{certificates, private_key, provider};
use crate::config::{Config, Problem};

/// Checks that the configured certificate and key, if any, can be read and belong together.
pub fn check_tls(config: &Config) -> Result<(), Problem> {
    acceptor(config).map(drop)
}

/// `None` where no TLS is configured.
pub(super) fn acceptor(config: &Config) -> Result<Option<TlsAcceptor>, Problem> {
    let Some(tls) = &config.access.tls else {
        return Ok(None);
    };
    let chain = certificates(&tls.cert).map_err(|cause| Problem::new("access.tls.cert", cause))?;
    let key = private_key(&tls.key).map_err(|cause| Problem::new("access.tls.key", cause))?;
    let server = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|cause| {
            let message = format!("cert and key are not a usable pair: {cause}");
            Problem::new("access.tls", message)
        })?;
    Ok(Some(Arc::new(server).into()))
}
