//! The HTTP API.

use tokio_util::sync::CancellationToken;

use crate::config::{Config, Problem};
use crate::pipeline::Handle;

pub type ServeError = std::io::Error;

pub fn check_tls(_: &Config) -> Result<(), Problem> {
    Ok(())
}

pub struct Server(tokio::net::TcpListener);

impl Server {
    pub async fn bind(config: &Config) -> Result<Self, ServeError> {
        tokio::net::TcpListener::bind(config.listen).await.map(Self)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().expect("it is bound"))
    }

    pub async fn serve(self, _: Handle, stop: CancellationToken) {
        stop.cancelled().await;
    }
}
