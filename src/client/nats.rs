//! One connection to NATS JetStream.

use std::error::Error;
use std::time::Duration;

use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::message::PublishMessage;
use async_nats::{
    ConnectErrorKind, ConnectOptions, Event, Request, Subject, Subscriber, jetstream,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::{ClientError, tls};
use crate::config::{Address, Broker, Secret};

const PING: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Connection {
    pub jetstream: jetstream::Context,
    server: Address,
    lost: CancellationToken,
}

/// Whether some stream took a message.
#[derive(Debug, PartialEq, Eq)]
pub enum Published {
    Stored,
    NoStream,
}

/// Why the `credentials` of a broker cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{place} is neither a NATS .creds file nor a user's NKey seed: name one")]
pub struct BadCredentials {
    place: String,
}

/// The options that log in to a broker.
pub fn login(broker: &Broker) -> Result<ConnectOptions, BadCredentials> {
    let text = |secret: &Secret| secret.expose().to_owned();
    Ok(match (&broker.user, &broker.token, &broker.credentials) {
        (Some(user), ..) => {
            let password = broker.password.as_ref().map(text).unwrap_or_default();
            ConnectOptions::with_user_and_password(user.clone(), password)
        }
        (_, Some(token), _) => ConnectOptions::with_token(text(token)),
        (.., Some(seed)) if seed.expose().starts_with("SU") => {
            ConnectOptions::with_nkey(text(seed))
        }
        // Its parser wants the line end that was trimmed.
        (.., Some(file)) => {
            ConnectOptions::with_credentials(&(text(file) + "\n")).map_err(|_| {
                let place = file.to_string();
                BadCredentials { place }
            })?
        }
        (None, None, None) => ConnectOptions::new(),
    })
}

impl Connection {
    /// Tries each server of the cluster in turn. It begins with any, so that one which answers but
    /// is cut off from the rest is not chosen for ever.
    pub async fn open(broker: &Broker, role: &str) -> Result<Self, ClientError> {
        let mut servers = Vec::from_iter(std::iter::once(&broker.url).chain(&broker.peers));
        let first = rand::random_range(0..servers.len());
        servers.rotate_left(first);
        let mut failures = Vec::new();
        for server in servers {
            match Self::open_at(broker, server.clone(), role).await {
                Ok(connection) => return Ok(connection),
                Err(failure) => failures.push(failure.to_string()),
            }
        }
        failures.sort();
        failures.dedup();
        Err(ClientError::NoServer { failures })
    }

    async fn open_at(broker: &Broker, server: Address, role: &str) -> Result<Self, ClientError> {
        let lost = CancellationToken::new();
        let tell = lost.clone();
        let options = (login(broker).map_err(|_| ClientError::login(&server))?)
            .name(format!("reidd {role}"))
            .tls_client_config(tls::config(&broker.tls)?)
            .ping_interval(PING)
            // This counts the first attempt too, at whichever server, and 0 means no limit.
            .max_reconnects(1)
            .ignore_discovered_servers()
            .event_callback(move |event| {
                if matches!(event, Event::Disconnected | Event::Closed) {
                    tell.cancel();
                }
                async {}
            });
        let options = if broker.url.is_encrypted() || server.is_encrypted() {
            options.require_tls(true)
        } else {
            options.tls_optional()
        };
        let client =
            (options.connect(server.to_string()).await).map_err(|cause| match cause.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                    ClientError::login(&server)
                }
                _ => ClientError::unreachable(&server, &cause),
            })?;
        let mut jetstream = jetstream::new(client);
        jetstream.set_timeout(REQUEST_TIMEOUT);
        Ok(Self {
            jetstream,
            server,
            lost,
        })
    }

    /// Runs a session until it ends or the connection is lost.
    pub async fn carry<T>(
        &self,
        session: impl Future<Output = Result<T, ClientError>>,
    ) -> Result<T, ClientError> {
        let ended = self.lost.run_until_cancelled(session).await;
        ended.unwrap_or_else(|| Err(self.refused("closed the connection")))
    }

    /// Returns once JetStream has answered.
    pub async fn publish(
        &self,
        subject: String,
        message: PublishMessage,
    ) -> Result<Published, ClientError> {
        let stored = async { self.jetstream.send_publish(subject, message).await?.await };
        match stored.await as Result<_, PublishError> {
            Ok(_) => Ok(Published::Stored),
            Err(cause) if cause.kind() == PublishErrorKind::StreamNotFound => {
                Ok(Published::NoStream)
            }
            Err(cause) => Err(self.failed("store a message", &cause)),
        }
    }

    pub async fn subscribe(&self, subject: String) -> Result<Subscriber, ClientError> {
        let subscribed = self.jetstream.client().subscribe(subject).await;
        subscribed.map_err(|cause| self.failed("take a subscription", &cause))
    }

    /// Sends a request in JSON. Gives `None` if nothing answers it soon.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        subject: String,
        question: &impl Serialize,
    ) -> Option<T> {
        let payload = serde_json::to_vec(question).ok()?;
        let request = Request::new()
            .payload(payload.into())
            .timeout(Some(ANSWER_TIMEOUT));
        let answer = self.jetstream.client().send_request(subject, request).await;
        serde_json::from_slice(&answer.ok()?.payload).ok()
    }

    /// Answers such a request. If this is lost, the sender asks again.
    pub async fn reply(&self, inbox: Subject, answer: &impl Serialize) {
        if let Ok(payload) = serde_json::to_vec(answer) {
            let _ = self.jetstream.client().publish(inbox, payload.into()).await;
        }
    }

    pub fn failed(&self, task: &str, cause: &dyn Error) -> ClientError {
        self.refused(format!(
            "did not {task}: {cause}; check that JetStream is on and has room, and this user's \
             permissions"
        ))
    }

    pub fn refused(&self, answer: impl Into<String>) -> ClientError {
        ClientError::refused(&self.server, answer)
    }
}
