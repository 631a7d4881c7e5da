//! Reading a picture from a request, within limits of size, time and shared memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::connections::PATIENCE;
use super::problem::Problem;
use crate::crop::{MAX_BYTES, Refusal};
use crate::pipeline::Rejection;

/// What all requests together may hold of their bodies.
const BUDGET_BYTES: usize = 4 * MAX_BYTES;
/// The longest that one body may take.
const DEADLINE: Duration = Duration::from_secs(60);

/// The memory that request bodies share. It is charged as bytes arrive, so a sender that
/// announces much and sends little holds little.
pub struct Budget(Arc<Semaphore>);

/// A body's share of the [`Budget`], returned on drop.
pub type Share = Option<OwnedSemaphorePermit>;

impl Default for Budget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET_BYTES)))
    }
}

impl Budget {
    pub async fn read(&self, body: Body) -> Result<(Vec<u8>, Share), Problem> {
        within_limit(body.size_hint().lower())?;
        let deadline = Instant::now() + DEADLINE;
        let (mut bytes, mut share): (_, Share) = (Vec::new(), None);
        let mut chunks = body.into_data_stream();
        loop {
            let next = timeout_at(deadline.min(Instant::now() + PATIENCE), chunks.next());
            let Some(chunk) = next.await.map_err(|_| too_slow())? else {
                return Ok((bytes, share));
            };
            let chunk = chunk.map_err(|error| {
                let detail = format!("the body broke off: {error}");
                Problem::new(StatusCode::BAD_REQUEST, "broken_upload", detail)
            })?;
            within_limit((bytes.len() + chunk.len()) as u64)?;
            let more = self.0.clone().try_acquire_many_owned(chunk.len() as u32);
            let more = more.map_err(|_| over_budget())?;
            match &mut share {
                Some(share) => share.merge(more),
                None => share = Some(more),
            }
            bytes.extend_from_slice(&chunk);
        }
    }
}

fn within_limit(bytes: u64) -> Result<(), Problem> {
    match bytes > MAX_BYTES as u64 {
        true => Err(Rejection::Crop(Refusal::TooManyBytes { bytes }).into()),
        false => Ok(()),
    }
}

fn too_slow() -> Problem {
    let (pause, whole) = (PATIENCE.as_secs(), DEADLINE.as_secs());
    let detail = format!("a body may pause for {pause} s and take {whole} s in all");
    Problem::new(StatusCode::REQUEST_TIMEOUT, "slow_upload", detail)
}

fn over_budget() -> Problem {
    let limit = BUDGET_BYTES >> 20;
    let detail = format!("uploads in progress hold the limit of {limit} MiB; send this again soon");
    Problem::new(StatusCode::TOO_MANY_REQUESTS, "busy", detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_budget_is_shared_and_comes_back() {
        let budget = Budget::default();
        let mut held = Vec::new();
        for _ in 0..BUDGET_BYTES / MAX_BYTES {
            held.push(budget.read(vec![0; MAX_BYTES].into()).await.unwrap().1);
        }
        assert_eq!(budget.read("x".into()).await.unwrap_err().status, 429);
        held.pop();
        assert_eq!(budget.read("x".into()).await.unwrap().0, b"x");
    }
}
