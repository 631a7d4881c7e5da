//! TLS for a camera's stream, done here in place of ffmpeg.
//!
//! ffmpeg cannot be relied on to check a certificate. Older versions ignore the options for RTSP and
//! for the segments of a playlist, and do not match a certificate to an IP address. So ffmpeg speaks
//! in the clear to a port on loopback, and this relay makes the connection to the camera. Nothing,
//! not even the login, is sent until the certificate has been accepted.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use hyper::http::uri::Authority;
use rustls::pki_types::ServerName;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio_rustls::TlsConnector;

use super::https_proxy::HttpsProxy;
use crate::client::{socket_owner, tls};
use crate::config::{ClientTls, Video, VideoUrl};

/// ffmpeg opens a few at once, for the segments of a playlist.
const MAX_CONNECTIONS: usize = 32;

/// Why the camera could not be reached. No message holds a path or a secret.
#[derive(Debug, thiserror::Error)]
pub enum RelayError {
    #[error(
        "it shows a certificate that reidd does not trust ({cause}): set `tls.ca` to a PEM file \
         with that certificate or its authority's, or set `tls: {{ verify: false }}`"
    )]
    Certificate { cause: String },
    #[error("cannot connect with TLS 1.2 or later: {cause}")]
    Connection { cause: String },
    #[error(transparent)]
    Files(#[from] tls::TlsError),
}

impl RelayError {
    fn of(error: &(dyn std::error::Error + 'static)) -> Self {
        if let Some(distrust) = tls::distrust_in(error) {
            let cause = distrust.to_string();
            return Self::Certificate { cause };
        }
        let causes = std::iter::successors(Some(error), |&cause| cause.source());
        let cause = causes.last().unwrap_or(error).to_string();
        Self::Connection { cause }
    }
}

/// Whom a camera's connections trust. The file is read each time, so it needs no reload.
pub fn trust(video: &Video) -> Result<rustls::ClientConfig, tls::TlsError> {
    if !video.tls.verify {
        return tls::unverified_config();
    }
    tls::config(&ClientTls {
        ca: video.tls.ca.clone(),
        ..ClientTls::default()
    })
}

/// It serves one run of ffmpeg. Dropping it closes the port and every connection.
pub struct Relay {
    pub address: SocketAddr,
    failures: mpsc::Receiver<RelayError>,
    task: AbortHandle,
}

#[derive(Clone)]
enum Upstream {
    Https(HttpsProxy),
    Stream(Tunnel),
}

impl Relay {
    /// There is none for a stream that ffmpeg can be left to open.
    pub async fn start(video: &Video) -> Result<Option<Self>, RelayError> {
        let upstream = match (&video.url, video.url.inside_tls()) {
            // ffmpeg 9 verifies the segments of a playlist even when it is told not to.
            (_, Some(("http", _))) => Upstream::Https(
                HttpsProxy::new(trust(video)?).map_err(|error| RelayError::of(&error))?,
            ),
            (VideoUrl::Stream { server, .. }, Some((_, default_port))) if video.tls.verify => {
                Upstream::Stream(Tunnel::new(server, default_port, trust(video)?)?)
            }
            _ => return Ok(None),
        };
        let failed = |cause: io::Error| RelayError::of(&cause);
        let listener = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await).map_err(failed)?;
        let (report, failures) = mpsc::channel(1);
        Ok(Some(Self {
            address: listener.local_addr().map_err(failed)?,
            failures,
            task: tokio::spawn(accept(listener, upstream, report)).abort_handle(),
        }))
    }

    /// The first failure since the last call. ffmpeg sees only that its connection was closed.
    pub fn take_failure(&mut self) -> Option<RelayError> {
        self.failures.try_recv().ok()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(listener: TcpListener, upstream: Upstream, failures: mpsc::Sender<RelayError>) {
    let own_user = Some(rustix::process::geteuid().as_raw());
    let mut connections = JoinSet::new();
    while let Ok((mut ffmpeg, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        // The relay adds no login, so it is harmless where the kernel will not name the user.
        let is_foreign = socket_owner::of_peer(&ffmpeg).is_ok_and(|user| user != own_user);
        if is_foreign || connections.len() == MAX_CONNECTIONS {
            continue;
        }
        let (upstream, failures) = (upstream.clone(), failures.clone());
        let report = move |error: &(dyn std::error::Error + 'static)| {
            let _ = failures.try_send(RelayError::of(error));
        };
        let _ = ffmpeg.set_nodelay(true);
        connections.spawn(async move {
            match upstream {
                Upstream::Https(proxy) => proxy.serve(ffmpeg, report).await,
                Upstream::Stream(tunnel) => {
                    if let Err(error) = tunnel.carry(&mut ffmpeg).await {
                        report(&error);
                    }
                }
            }
        });
    }
}

/// Carries bytes to one server.
#[derive(Clone)]
struct Tunnel {
    host: ServerName<'static>,
    port: u16,
    connector: TlsConnector,
}

impl Tunnel {
    fn new(
        server: &str,
        default_port: u16,
        trust: rustls::ClientConfig,
    ) -> Result<Self, RelayError> {
        let server: Authority = server.parse().map_err(|error| RelayError::of(&error))?;
        let host = server.host().trim_matches(['[', ']']).to_owned();
        Ok(Self {
            host: host.try_into().map_err(|error| RelayError::of(&error))?,
            port: server.port_u16().unwrap_or(default_port),
            connector: Arc::new(trust).into(),
        })
    }

    /// Only a failure to connect is an error. ffmpeg itself tells of a stream that breaks off.
    async fn carry(self, ffmpeg: &mut TcpStream) -> io::Result<()> {
        let socket = TcpStream::connect((&*self.host.to_str(), self.port)).await?;
        socket.set_nodelay(true)?;
        let mut camera = self.connector.connect(self.host, socket).await?;
        let _ = tokio::io::copy_bidirectional(ffmpeg, &mut camera).await;
        Ok(())
    }
}
