//! Finding and calling a running daemon.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::exit::UsageError;
use crate::api;
use crate::client::tls;
use crate::config::{self, ClientTls, Config, Scope};

const TOKEN_VARIABLE: &str = "REIDD_TOKEN";
/// Longer than the pause between an event stream's keep-alive comments.
const READ_TIMEOUT: Duration = Duration::from_secs(40);

/// How a command finds its daemon.
#[derive(Debug, clap::Args)]
pub struct Target {
    /// The daemon's configuration, which gives its address and a token
    #[arg(long, value_name = "FILE", conflicts_with = "url", default_value = config::DEFAULT_PATH)]
    pub config: PathBuf,
    /// The daemon's address, such as http://127.0.0.1:8470. If it needs a token, set REIDD_TOKEN
    #[arg(long, value_parser = web_address)]
    pub url: Option<Url>,
    /// With an https URL, trust the certificates in this file instead of the system's
    #[arg(long, value_name = "FILE", requires = "url")]
    cert: Option<PathBuf>,
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    (text.parse().ok())
        .filter(|url: &Url| matches!(url.scheme(), "http" | "https") && url.password().is_none())
        .ok_or("expected an address such as http://127.0.0.1:8470")
}

impl Target {
    /// Finds the daemon, and a token with this scope.
    pub fn find(&self, scope: Scope) -> anyhow::Result<Remote> {
        let token = std::env::var(TOKEN_VARIABLE).ok();
        let token = token.filter(|token| !token.trim().is_empty());
        if let Some(url) = &self.url {
            return Remote::new(url.clone(), token, self.cert.as_deref());
        }
        let config = Config::load_as_client(&self.config)?;
        if config.listen.port() == 0 {
            let message = "the daemon picks its own port, since `listen` gives 0: use --url";
            return Err(UsageError(message.into()).into());
        }
        let token = token.or_else(|| {
            if config.access.tokens.is_empty() {
                return api::read_local_token(&config.state_dir).ok();
            }
            (config.access.tokens.iter())
                .filter(|token| token.scope.covers(scope) && !token.secret.expose().is_empty())
                .min_by_key(|token| (token.cameras.is_some(), token.scope))
                .map(|token| token.secret.expose().to_owned())
        });
        let cert = config.access.tls.as_ref().map(|tls| tls.cert.as_path());
        Remote::new(address_of(&config)?, token, cert)
    }
}

/// Where a daemon is, seen from its own host.
pub fn address_of(config: &Config) -> Result<Url, url::ParseError> {
    let scheme = match config.access.tls {
        Some(_) => "https",
        None => "http",
    };
    format!("{scheme}://{}", reachable(config.listen)).parse()
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    address
}

/// What the daemon says of a request that it refuses.
#[derive(Debug, Deserialize)]
pub struct Problem {
    pub status: u16,
    pub reason: String,
    pub detail: String,
}

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error(
        "cannot reach reidd at {url}: {cause}. Is it running{}?",
        certified(url)
    )]
    Unreachable { url: Url, cause: String },
    #[error("{}", .0.detail)]
    Refused(Problem),
    #[error(
        "reidd wants a valid token: set {TOKEN_VARIABLE}, or run as a user who can read one, as with sudo"
    )]
    Unauthorised,
    #[error("the answer from {url} (HTTP {status}) is not that of reidd {}", env!("CARGO_PKG_VERSION"))]
    Unexpected { url: Url, status: u16 },
}

fn certified(url: &Url) -> &'static str {
    match url.scheme() {
        "https" => ", with a certificate that you trust",
        _ => "",
    }
}

#[derive(Clone)]
pub struct Remote {
    client: reqwest::Client,
    url: Url,
    token: Option<String>,
}

impl Remote {
    pub fn new(url: Url, token: Option<String>, cert: Option<&Path>) -> anyhow::Result<Self> {
        let trust = tls::config(&ClientTls {
            ca: cert.map(Path::to_owned),
            ..ClientTls::default()
        })?;
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(trust)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(5))
            .pool_idle_timeout(Duration::from_secs(5))
            .read_timeout(READ_TIMEOUT)
            .build()?;
        Ok(Self { client, url, token })
    }

    /// A request for the route whose path, after `/v1`, has these parts.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop_if_empty().push("v1").extend(path);
        }
        let request = self.client.request(method, url);
        match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request,
        }
    }

    /// Sends a request, and gives its reply if that is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, CallError> {
        let response = request.send().await.map_err(|error| self.lost(error))?;
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::UNAUTHORIZED => Err(CallError::Unauthorised),
            _ => Err(CallError::Refused(self.read(response).await?)),
        }
    }

    pub async fn ask<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, CallError> {
        self.read(self.send(request).await?).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, CallError> {
        self.ask(self.request(Method::GET, path)).await
    }

    async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<T, CallError> {
        let (url, status) = (self.url.clone(), response.status().as_u16());
        let body = response.bytes().await.map_err(|error| self.lost(error))?;
        serde_json::from_slice(&body).map_err(|_| CallError::Unexpected { url, status })
    }

    /// Names the daemon in a failure to read a reply.
    pub fn lost(&self, error: reqwest::Error) -> CallError {
        CallError::Unreachable {
            url: self.url.clone(),
            cause: anyhow::Error::from(error).root_cause().to_string(),
        }
    }
}

/// Runs a command's calls to their end.
pub fn block_on<T>(calls: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(calls)
}
