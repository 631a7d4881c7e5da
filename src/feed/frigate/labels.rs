//! Showing identities in Frigate, as sub labels.
//!
//! An event of reidd's only says which of Frigate's to look at. The label is whatever the store
//! says by then, so any of this can be repeated. Nothing is written while Frigate still tracks the
//! person: face recognition skips an object that has a label, and may yet write a name.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use super::reports::start_in;
use super::server::PAGE;
use super::{Feed, LONGEST_BACKOFF};
use crate::client::{ClientError, Retry, position, read_store};
use crate::domain::{CameraId, Event, EventKind, IdentityId, TrackId};
use crate::engine::PositionKey;
use crate::sink::Follower;

/// With an identity after it, this marks a label as reidd's own.
const PREFIX: &str = "reidd-";
const EVENTS_A_READ: usize = 64;
/// How often to ask again about people whom Frigate still tracks.
const ASK_AGAIN: Duration = Duration::from_secs(2);
/// Frigate removes a label a moment after it is asked to. It gets this many of these pauses.
const REMOVAL_PAUSE: Duration = Duration::from_millis(200);
const REMOVAL_PAUSES: u32 = 25;
/// Past this many of them, the others get no label.
const MAX_WAITING: usize = 256;

/// Frigate's events, by reidd's camera and Frigate's id.
type Events = BTreeSet<(CameraId, TrackId)>;

fn label_of(identity: IdentityId) -> String {
    format!("{PREFIX}{identity}")
}

fn is_own(label: &str) -> bool {
    (label.strip_prefix(PREFIX)).is_some_and(|rest| rest.parse::<IdentityId>().is_ok())
}

impl Feed<'_> {
    pub(super) async fn label(&self) {
        if !self.source.server.sub_labels {
            return;
        }
        let name = format!("{} labels", self.source.name());
        let mut follower = Follower::resume(self.handle, &name).await;
        let mut retry = Retry::new(self.handle, &name).waiting_at_most(LONGEST_BACKOFF);
        let mut waiting = None;
        loop {
            match self.label_some(&mut follower, &mut waiting).await {
                Ok(()) => retry.working(),
                Err(failure) => retry.failed(failure).await,
            }
        }
    }

    /// Deals with the next events, and with those that are `waiting` for Frigate to end them. The
    /// cursor moves past these, so they are saved beside it.
    async fn label_some(
        &self,
        follower: &mut Follower,
        waiting: &mut Option<Events>,
    ) -> Result<(), ClientError> {
        let key = PositionKey::FrigateLabels {
            server: self.source.server.id.clone(),
        };
        let waiting = match waiting {
            Some(waiting) => waiting,
            None => {
                let saved = position(self.handle, &key).await?.unwrap_or_default();
                waiting.insert(serde_json::from_str(&saved).unwrap_or_default())
            }
        };
        let news = tokio::time::timeout(ASK_AGAIN, follower.next(EVENTS_A_READ));
        let news = news.await.unwrap_or_default();
        let mut due = waiting.clone();
        for event in news
            .iter()
            .flat_map(|stored| serde_json::from_str(&stored.line))
        {
            self.consider(event, &mut due).await?;
        }
        let mut unfinished = Events::new();
        for (camera, id) in due {
            if !self.bring_up_to_date(&camera, &id).await? && unfinished.len() < MAX_WAITING {
                unfinished.insert((camera, id));
            }
        }
        if unfinished != *waiting {
            let text = serde_json::to_string(&unfinished).expect("ids are text");
            self.handle.save_position(key, text);
            *waiting = unfinished;
        }
        if let Some(last) = news.last() {
            follower.delivered(last.id);
        }
        Ok(())
    }

    /// Adds the events whose label this may have changed.
    async fn consider(&self, event: Event, due: &mut Events) -> Result<(), ClientError> {
        let changed = match (event.occurrence.kind, event.occurrence.subject) {
            (EventKind::TrackEnded(track), _) => vec![(track.camera, track.track)],
            (EventKind::Reassigned(decision), _) => vec![(decision.camera, decision.track)],
            (EventKind::Merged(_), Some(into)) => {
                read_store(self.handle, move |store| store.track_names(into)).await?
            }
            (EventKind::Erased(_), Some(identity)) => return self.remove_labels(identity).await,
            _ => return Ok(()),
        };
        let is_fed = |id: &CameraId| self.source.cameras.values().any(|camera| camera.id == *id);
        // A camera takes uploads too, whose ids mean nothing to Frigate.
        let is_frigates = |(camera, id): &(_, _)| is_fed(camera) && start_in(id).is_some();
        due.extend(changed.into_iter().filter(is_frigates));
        Ok(())
    }

    /// Gives `false` if that must wait until Frigate has ended the event.
    async fn bring_up_to_date(&self, camera: &CameraId, id: &TrackId) -> Result<bool, ClientError> {
        let (camera, track) = (camera.clone(), id.clone());
        let latest = read_store(self.handle, move |store| {
            store.latest_track(&camera, &track)
        });
        let wanted = latest.await?.map(|track| label_of(track.identity));
        let Some(event) = self.server.event(id).await? else {
            return Ok(true);
        };
        let (shown, wanted) = (
            event.sub_label.unwrap_or_default(),
            wanted.unwrap_or_default(),
        );
        if shown == wanted || !(shown.is_empty() || is_own(&shown)) {
            return Ok(true);
        }
        if event.end_time.is_none() {
            return Ok(false);
        }
        self.server.set_sub_label(id, &wanted).await?;
        Ok(true)
    }

    /// The store no longer knows which events were this person's, but Frigate does.
    async fn remove_labels(&self, identity: IdentityId) -> Result<(), ClientError> {
        let (label, mut met) = (label_of(identity), HashSet::new());
        let mut pauses = 0;
        loop {
            let mut page = self.server.labelled(&label).await?;
            let is_full = page.len() >= PAGE;
            page.retain(|event| event.sub_label.as_ref() == Some(&label));
            // Other events may lie behind a page of those that Frigate has yet to clear.
            let may_hide_more = is_full && !page.is_empty();
            page.retain(|event| met.insert(event.id.clone()));
            for event in &page {
                self.server.set_sub_label(&event.id, "").await?;
            }
            if !may_hide_more {
                return Ok(());
            }
            pauses = if page.is_empty() { pauses + 1 } else { 0 };
            if pauses > REMOVAL_PAUSES {
                return Err(self.server.keeps_labels());
            }
            tokio::time::sleep(REMOVAL_PAUSE).await;
        }
    }
}
