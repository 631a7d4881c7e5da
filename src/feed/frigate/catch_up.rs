//! Finding the people whose messages were lost, in Frigate's list of events.
//!
//! The list is read from a saved horizon, by the time at which each person first appeared. The
//! horizon stays behind anyone who is not yet committed, so an outage or a crash loses no one.

use std::time::{Duration, Instant};

use serde::Deserialize;

use super::reports::Listed;
use super::server::PAGE;
use super::tracks::Claim;
use super::{Feed, REMEMBERED, malformed};
use crate::client::{ClientError, position};
use crate::engine::PositionKey;
use crate::pipeline::{Backlog, Timing, host_time};

/// Frigate lists someone only once it has a snapshot, which can be well after they appear.
const UNLISTED_FOR: Duration = Duration::from_secs(120);
/// People who appear in one frame share a time, and may lie either side of a page's end.
const OVERLAP_SECONDS: f64 = 0.001;

impl Feed<'_> {
    /// All the people found belong to one backlog. If none is passed in, it begins with the first
    /// of them.
    pub(super) async fn catch_up(&self, mut backlog: Option<Backlog>) -> Result<(), ClientError> {
        let ago = |span: Duration| (host_time() - span).as_millis() as f64 / 1000.0;
        let key = PositionKey::FrigateCatchUp {
            server: self.source.server.id.clone(),
        };
        let gallery = &self.handle.config().gallery;
        let (recent, oldest_stay) = (ago(gallery.retention.0), ago(gallery.max_age.0));
        let saved = position(self.handle, &key)
            .await?
            .and_then(|text| text.parse().ok());
        let from = saved.unwrap_or(recent).max(ago(REMEMBERED));
        let (mut after, mut horizon, mut failure) = (from, ago(UNLISTED_FOR), None);
        loop {
            self.tracks().forget_old(Instant::now());
            let page = self.server.people_after(after).await?;
            let mut latest = after;
            for entry in &page {
                let listed = match Listed::deserialize(entry) {
                    Ok(listed) => listed,
                    Err(cause) => {
                        self.handle
                            .count_dropped(&self.source.name(), &malformed(&cause));
                        continue;
                    }
                };
                latest = latest.max(listed.start_time);
                let settled = match self.take(&listed, &mut backlog).await {
                    // The others may be served even if this picture is not.
                    Err(refused @ ClientError::Refused { .. }) => {
                        failure = Some(refused);
                        false
                    }
                    other => other?,
                };
                // Someone is waited for while they could still be matched, however early they came.
                let matters = match listed.end_time {
                    Some(end_time) => end_time > recent,
                    None => listed.start_time > oldest_stay,
                };
                if !settled && matters {
                    horizon = horizon.min(listed.start_time - OVERLAP_SECONDS);
                }
            }
            if page.len() < PAGE || latest <= after {
                break;
            }
            after = (latest - OVERLAP_SECONDS).max(after + OVERLAP_SECONDS);
        }
        self.handle
            .save_position(key, horizon.max(from).to_string());
        failure.map_or(Ok(()), Err)
    }

    /// Says whether the entry needs no second look.
    async fn take(
        &self,
        listed: &Listed,
        backlog: &mut Option<Backlog>,
    ) -> Result<bool, ClientError> {
        let Some(camera) = self.source.cameras.get(&listed.camera) else {
            return Ok(true);
        };
        let claim = self.tracks().claim(camera, listed, Instant::now());
        match claim {
            Claim::Take(job) => {
                let backlog = backlog.get_or_insert_with(|| self.handle.backlog()).clone();
                self.perform(job, &Timing::Backlog(backlog)).await?;
                Ok(true)
            }
            Claim::Later => Ok(false),
            Claim::Nothing => Ok(true),
        }
    }
}
