//! Accepting connections, and bounding what a slow or idle one can hold.
//!
//! At most [`MAX_CONNECTIONS`] are open. When that many are, the one that has waited longest for a
//! request makes room for the newcomer, so idle connections cannot shut a camera out.

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::Request;
use axum::http::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::EVENT_STREAM;
use super::local::Peer;

/// Half of the 1,024 files that a process may usually open.
const MAX_CONNECTIONS: usize = 512;
/// The longest wait for a handshake, for a request's head, and for a peer to send or read more.
pub const PATIENCE: Duration = Duration::from_secs(15);
const MAX_BUFFER_BYTES: usize = 64 << 10;
/// How long a closed connection's input is discarded. Closing on unread input resets the
/// connection, and the sender of a refused body would never see why.
const LINGER: Duration = Duration::from_secs(2);
/// How long requests in flight may delay a shutdown.
const GRACE: Duration = Duration::from_secs(10);

/// Serves until `stop`, and then until the requests in flight are answered.
pub async fn accept(
    listener: TcpListener,
    mut tls: impl FnMut() -> Option<TlsAcceptor>,
    router: Router,
    stop: CancellationToken,
) {
    let seats = Seats::default();
    let mut tasks = JoinSet::new();
    let mut number = 0;
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        while tasks.try_join_next().is_some() {}
        match accepted {
            Ok((socket, _)) => {
                number += 1;
                if let Some(seat) = seats.take(number) {
                    tasks.spawn(attend(socket, tls(), router.clone(), seat, stop.clone()));
                }
                // Lets an evicted connection close before the next is accepted.
                tokio::task::yield_now().await;
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(250)).await;
            }
        }
    }
    drop(listener);
    let _ = timeout(GRACE, tasks.join_all()).await;
}

async fn attend(
    socket: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    seat: Seat,
    stop: CancellationToken,
) {
    let peer = Peer::of(&socket);
    let _ = socket.set_nodelay(true);
    let mut socket = TimeoutStream::new(socket);
    socket.set_write_timeout(Some(PATIENCE));
    let socket = Box::pin(socket);
    let conversation = async {
        let Some(tls) = tls else {
            return converse(socket, peer, router, &seat, &stop).await;
        };
        let handshake = stop.run_until_cancelled(timeout(PATIENCE, tls.accept(socket)));
        if let Some(Ok(Ok(socket))) = handshake.await {
            converse(socket, peer, router, &seat, &stop).await;
        }
    };
    seat.evicted.run_until_cancelled(conversation).await;
}

async fn converse(
    mut socket: impl AsyncRead + AsyncWrite + Unpin,
    peer: Peer,
    router: Router,
    seat: &Seat,
    stop: &CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: Request<_>| {
        request.extensions_mut().insert(peer);
        seat.mark_idle(false);
        let reply = router.call(request);
        async move {
            let Ok(response) = reply.await;
            let kind = response.headers().get(CONTENT_TYPE);
            seat.mark_idle(kind.is_none_or(|kind| kind != EVENT_STREAM));
            Ok::<_, Infallible>(response)
        }
    });
    {
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(PATIENCE)
                .max_buf_size(MAX_BUFFER_BYTES)
                .serve_connection(TokioIo::new(&mut socket), service)
        );
        let outcome = stop.run_until_cancelled(connection.as_mut()).await;
        if outcome.is_none() {
            if !seat.is_idle() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
            return;
        }
    }
    let linger = async {
        socket.shutdown().await?;
        tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
    };
    stop.run_until_cancelled(timeout(LINGER, linger)).await;
}

struct Occupant {
    /// None while a request is being answered.
    idle_since: Option<Instant>,
    evicted: CancellationToken,
}

#[derive(Clone, Default)]
struct Seats(Arc<Mutex<HashMap<u64, Occupant>>>);

/// One open connection's place, given up on drop.
struct Seat {
    seats: Seats,
    number: u64,
    evicted: CancellationToken,
}

impl Seats {
    fn lock(&self) -> MutexGuard<'_, HashMap<u64, Occupant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// None if every seat is taken by a request in progress.
    fn take(&self, number: u64) -> Option<Seat> {
        let mut occupants = self.lock();
        if occupants.len() >= MAX_CONNECTIONS {
            let (_, idlest) = (occupants.iter())
                .filter_map(|(number, occupant)| Some((occupant.idle_since?, *number)))
                .min()?;
            occupants.remove(&idlest)?.evicted.cancel();
        }
        let evicted = CancellationToken::new();
        let occupant = Occupant {
            idle_since: Some(Instant::now()),
            evicted: evicted.clone(),
        };
        occupants.insert(number, occupant);
        Some(Seat {
            seats: self.clone(),
            number,
            evicted,
        })
    }
}

impl Seat {
    fn mark_idle(&self, idle: bool) {
        if let Some(occupant) = self.seats.lock().get_mut(&self.number) {
            occupant.idle_since = idle.then(Instant::now);
        }
    }

    fn is_idle(&self) -> bool {
        (self.seats.lock().get(&self.number)).is_none_or(|occupant| occupant.idle_since.is_some())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.seats.lock().remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_idle_connection_makes_room() {
        let seats = Seats::default();
        let taken: Vec<_> = (0..MAX_CONNECTIONS as u64)
            .map(|number| seats.take(number).unwrap())
            .collect();
        taken.iter().for_each(|seat| seat.mark_idle(false));
        assert!(seats.take(1000).is_none());

        taken[7].mark_idle(true);
        taken[9].mark_idle(true);
        assert!(seats.take(1001).is_some());
        let evicted = taken.iter().filter(|seat| seat.evicted.is_cancelled());
        assert_eq!(evicted.map(|seat| seat.number).collect::<Vec<_>>(), [7]);
    }
}
