//! Connections that reidd makes to other servers, for feeds and sinks.
//!
//! No connection reconnects by itself. Its user runs a session on it, and when that fails, waits by
//! [`Retry`] and begins another from what the store says was done. So a lost connection, a restart
//! and a crash all take the same path.

pub mod download;
pub mod http;
mod inbox;
pub mod mqtt;
pub mod nats;
pub mod observations;
mod retry;
pub mod socket_owner;
pub mod tls;

use std::error::Error;

use sha2::{Digest, Sha256};

pub use self::retry::Retry;
use crate::config::Address;
use crate::engine::PositionKey;
use crate::pipeline::{Handle, Rejection};
use crate::store::{Reader, StoreError};

/// Why a session ended. No message holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach {server}: {cause}; check the url, and that the server is running")]
    Unreachable { server: String, cause: String },
    #[error(
        "{server} shows a certificate that reidd does not trust ({cause}): check the host name, or \
         set `tls.ca` to a PEM file with that certificate or its authority's"
    )]
    Certificate { server: String, cause: String },
    #[error("{server} refused the login: check the user and its secret")]
    Login { server: String },
    /// `answer` follows the server's address, and gives the remedy.
    #[error("{server} {answer}")]
    Refused { server: String, answer: String },
    /// What went wrong at each server of a cluster.
    #[error("{}", failures.join(". "))]
    NoServer { failures: Vec<String> },
    #[error(transparent)]
    Tls(#[from] tls::TlsError),
    #[error(transparent)]
    Pipeline(#[from] Rejection),
}

impl ClientError {
    pub fn unreachable(server: &Address, cause: &(dyn Error + 'static)) -> Self {
        if let Some(distrust) = tls::distrust_in(cause) {
            return Self::Certificate {
                server: server.to_string(),
                cause: distrust.to_string(),
            };
        }
        // Libraries wrap an error many times, and the innermost says the most.
        let causes = std::iter::successors(Some(cause), |&cause| cause.source());
        Self::Unreachable {
            server: server.to_string(),
            cause: causes.last().unwrap_or(cause).to_string(),
        }
    }

    pub fn login(server: &Address) -> Self {
        let server = server.to_string();
        Self::Login { server }
    }

    pub fn refused(server: &Address, answer: impl Into<String>) -> Self {
        Self::Refused {
            server: server.to_string(),
            answer: answer.into(),
        }
    }
}

/// Reads the store without blocking the runtime.
pub async fn read_store<T: Send + 'static>(
    handle: &Handle,
    query: impl FnOnce(&Reader) -> Result<T, StoreError> + Send + 'static,
) -> Result<T, Rejection> {
    let reader = handle.reader().clone();
    let cause = match tokio::task::spawn_blocking(move || query(&reader)).await {
        Ok(Ok(found)) => return Ok(found),
        Ok(Err(failure)) => failure.to_string(),
        Err(failure) => failure.to_string(),
    };
    Err(Rejection::Unavailable { cause })
}

/// What a feed or sink last saved under this key.
pub async fn position(handle: &Handle, key: &PositionKey) -> Result<Option<String>, Rejection> {
    let key = key.clone();
    read_store(handle, move |reader| reader.position(&key)).await
}

/// A user's name for something, as one harmless word of a topic, a subject or a client id. A plain
/// name stays as it is. Any other is cut down and ends in `__` and a digest, so that no two
/// collide.
pub fn word(name: &str) -> String {
    let plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
    if (1..=64).contains(&name.len()) && name.chars().all(plain) && !name.contains("__") {
        return name.to_owned();
    }
    let letters = (name.chars().take(32)).map(|letter| if plain(letter) { letter } else { '-' });
    let digest = hex::encode(&Sha256::digest(name)[..6]);
    format!("{}__{digest}", String::from_iter(letters))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_distinct_harmless_words() {
        assert_eq!(word("front_door-2"), "front_door-2");
        let (long, taken) = ("x".repeat(128), word("a/b"));
        let names = [
            "a/b", "a.b", "a b", "a+b", "a-b", "#", ">", "", "Tür", &long, &taken,
        ];
        let words = std::collections::HashSet::from(names.map(word));
        assert_eq!(words.len(), names.len());
        let harmless = regex::Regex::new("^[A-Za-z0-9_-]{1,64}$").unwrap();
        assert!(
            words.iter().all(|word| harmless.is_match(word)),
            "{words:?}"
        );
    }
}
