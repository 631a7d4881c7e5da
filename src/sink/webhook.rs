//! Webhooks, as Standard Webhooks 1.0 has them. One event is in flight at a time and none is
//! skipped, so the receiver gets them in order.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode};
use sha2::Sha256;

use super::outlet::{Outlet, message_id};
use crate::client::{ClientError, Retry, http};
use crate::config::Webhook;
use crate::domain::Timestamp;
use crate::pipeline::{Handle, host_time};
use crate::store::StoredEvent;

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

struct Failure {
    cause: ClientError,
    /// How long the receiver asked to be left alone.
    pause: Duration,
}

impl From<ClientError> for Failure {
    fn from(cause: ClientError) -> Self {
        let pause = Duration::ZERO;
        Self { cause, pause }
    }
}

pub async fn run(handle: &Handle, hook: &Webhook, mut outlet: Outlet) {
    let mut retry = Retry::new(handle, outlet.name()).waiting_at_most(LONGEST_BACKOFF);
    while let Err(Failure { cause, pause }) = session(hook, &mut outlet, &mut retry).await {
        let wait = async {
            tokio::join!(retry.failed(cause), tokio::time::sleep(pause));
        };
        if outlet.unless_stopped(wait).await.is_none() {
            return;
        }
    }
}

async fn session(hook: &Webhook, outlet: &mut Outlet, retry: &mut Retry) -> Result<(), Failure> {
    let client = http::client(&hook.url, &hook.tls, hook.timeout.0)?;
    while let Some(events) = outlet.next().await {
        for event in events {
            judge(hook, &post(&client, hook, &event).await?)?;
            outlet.delivered(&event);
            retry.working();
        }
    }
    Ok(())
}

async fn post(
    client: &Client,
    hook: &Webhook,
    event: &StoredEvent,
) -> Result<Response, ClientError> {
    let (id, seconds) = (message_id(event), host_time().as_millis() / 1000);
    let signatures: Vec<_> = (hook.keys().iter())
        .map(|key| signature(key, &id, seconds, &event.line))
        .collect();
    let mut request = client
        .post(hook.url.url().clone())
        // Not application/cloudevents+json, which many receivers do not parse as JSON.
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", seconds)
        .header("webhook-signature", signatures.join(" "))
        .body(event.line.clone());
    if let Some(token) = &hook.token {
        request = request.bearer_auth(token.expose());
    }
    (request.send().await).map_err(|cause| http::failure(&hook.url, cause))
}

fn judge(hook: &Webhook, response: &Response) -> Result<(), Failure> {
    let status = response.status();
    let asked = (response.headers().get(RETRY_AFTER))
        .and_then(|value| retry_after(value.to_str().ok()?, host_time()))
        .unwrap_or_default();
    let (remedy, pause) = match status {
        _ if status.is_success() => return Ok(()),
        StatusCode::GONE => (
            "nothing more is sent: change or remove the sink, or restart reidd",
            Duration::MAX,
        ),
        _ if status.is_redirection() => ("redirects are not followed: correct the url", asked),
        _ => ("the event is sent again until the receiver takes it", asked),
    };
    let cause = ClientError::refused(&hook.url, format!("answered {status}; {remedy}"));
    Err(Failure { cause, pause })
}

fn signature(key: &[u8], id: &str, seconds: i64, body: &str) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(format!("{id}.{seconds}.{body}").as_bytes());
    format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
}

/// Reads a number of seconds, or an HTTP date.
fn retry_after(text: &str, now: Timestamp) -> Option<Duration> {
    let seconds = match text.trim().parse::<u64>() {
        Ok(seconds) => seconds as f64,
        Err(_) => {
            let date = jiff::fmt::rfc2822::parse(text).ok()?;
            Timestamp::from_jiff(date.timestamp()).seconds_since(now)
        }
    };
    let longest = LONGEST_RETRY_AFTER.as_secs_f64();
    Some(Duration::from_secs_f64(seconds.clamp(0.0, longest)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_that_of_the_standards_own_example() {
        let key = BASE64_STANDARD
            .decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
            .unwrap();
        let (id, body) = ("msg_p5jXN8AQM9LWM0D4loKWxJek", r#"{"test": 2432232314}"#);
        let expected = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";
        assert_eq!(signature(&key, id, 1_614_265_330, body), expected);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_and_is_bounded() {
        let now = "2024-05-06T08:14:00Z".parse().unwrap();
        let seconds = |text| retry_after(text, now).map(|pause| pause.as_secs());
        assert_eq!(seconds("120"), Some(120));
        assert_eq!(seconds("Mon, 06 May 2024 08:14:30 GMT"), Some(30));
        assert_eq!(seconds("Mon, 06 May 2024 08:00:00 GMT"), Some(0));
        assert_eq!(seconds("18446744073709551615"), Some(3600));
        assert_eq!(seconds("soon"), None);
    }
}
