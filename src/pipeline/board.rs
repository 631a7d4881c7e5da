//! The counters, faults and notices of every component, which [`Status`] reports. Each fault or
//! notice is also logged, once.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::refusals::Refusals;
use super::{
    CameraStatus, CropCounts, Fault, FollowerStatus, InView, LearningStatus, Rejection, Reloads,
    Shared, Stages, Status, host_time, lock,
};
use crate::config::Config;
use crate::domain::{
    CameraId, CropRef, EndReason, EventId, EventKind, Occurrence, StoreId, Timestamp,
};
use crate::engine::{Engine, PositionKey};
use crate::learning::State;
use crate::presence::Occupancy;
use crate::store::{Reader, StoreError};

/// A notice is shown for this long.
const NOTICE_LASTS: Duration = Duration::from_secs(600);
/// Trouble of one kind is logged no more often than this.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub struct Board {
    store: StoreId,
    started: Timestamp,
    counters: Mutex<Counters>,
}

#[derive(Default)]
pub struct Counters {
    identities: usize,
    pub occupancy: Occupancy,
    pub reloads: Reloads,
    pub stages: Stages,
    /// As last committed.
    learning: State,
    /// By camera and cause. Each lasts as long as its cause.
    pub quality_notices: BTreeMap<(CameraId, &'static str), Fault>,
    cameras: HashMap<CameraId, CropCounts>,
    /// As last saved, of each camera that has had a crop refused.
    refusals: HashMap<CameraId, Refusals>,
    pub events: BTreeMap<String, u64>,
    departures: BTreeMap<String, u64>,
    dropped: BTreeMap<String, BTreeMap<String, u64>>,
    /// By the number of the [`Alarm`].
    pub faults: BTreeMap<u64, Fault>,
    /// The latest of each component.
    notices: BTreeMap<String, (Instant, Fault)>,
    /// By the number of the [`Gauge`].
    followers: BTreeMap<u64, FollowerStatus>,
    /// When trouble of each source and kind was last logged.
    logged: HashMap<(String, String), Instant>,
    numbers: u64,
}

impl Counters {
    /// Call it only when the engine holds nothing that is not committed.
    pub fn show_engine(&mut self, engine: &Engine) {
        self.identities = engine.matcher().len();
        self.learning.clone_from(engine.learning());
    }

    pub fn cursor_of(&self, follower: &str) -> Option<EventId> {
        let found = self
            .followers
            .values()
            .find(|status| status.name == follower);
        found.map(|follower| follower.cursor)
    }

    pub fn camera(&mut self, id: &CameraId) -> &mut CropCounts {
        self.cameras.entry(id.clone()).or_default()
    }

    pub fn may_log(&mut self, source: &str, kind: &str) -> bool {
        let key = (source.to_owned(), kind.to_owned());
        if self
            .logged
            .get(&key)
            .is_some_and(|last| last.elapsed() < LOG_INTERVAL)
        {
            return false;
        }
        self.logged.retain(|_, last| last.elapsed() < LOG_INTERVAL);
        self.logged.insert(key, Instant::now());
        true
    }

    pub fn refuse(&mut self, camera: &CameraId, crop: &CropRef, rejection: &Rejection, count: u64) {
        let message = match crop.path.as_ref().or(crop.reference.as_ref()) {
            Some(name) => format!("{name:?}: {rejection}"),
            None => rejection.to_string(),
        };
        let reason = rejection.reason();
        if self.may_log(camera.as_str(), reason) {
            tracing::warn!(
                "camera {:?}: refused ({reason}): {message}",
                camera.as_str()
            );
        }
        let tally = self.camera(camera);
        *tally.refused.entry(reason.to_owned()).or_default() += count;
        tally.last_refusal = Some(message);
        reason.clone_into(&mut tally.last_reason);
        tally.note_latest(false, count);
        self.refusals.entry(camera.clone()).or_default();
    }

    pub fn restore_refusals(&mut self, store: &Reader) -> Result<(), StoreError> {
        for (camera, counts) in &mut self.cameras {
            let saved = Refusals::read(store, camera)?;
            saved.restore(counts);
            if saved != Refusals::default() {
                self.refusals.insert(camera.clone(), saved);
            }
        }
        Ok(())
    }

    /// The positions to save for the cameras whose latest refusals have changed.
    pub fn take_changed_refusals(&mut self) -> Vec<(PositionKey, String)> {
        let mut positions = Vec::new();
        self.refusals.retain(|camera, saved| {
            let current = (self.cameras.get(camera).map(Refusals::of)).unwrap_or_default();
            if current != *saved {
                positions.push(current.position(camera));
                *saved = current;
            }
            *saved != Refusals::default()
        });
        positions
    }

    pub fn drop_message(&mut self, feed: &str, rejection: &Rejection, count: u64) {
        let reason = rejection.reason();
        if let Rejection::UnknownCamera { .. } = rejection {
            // No camera's own counts can show this, and a mistyped id loses every crop.
            self.notice(feed, rejection.to_string());
        } else if self.may_log(feed, reason) {
            tracing::warn!("{feed}: dropped a message ({reason}): {rejection}");
        }
        *self
            .dropped
            .entry(feed.to_owned())
            .or_default()
            .entry(reason.to_owned())
            .or_default() += count;
    }

    pub fn count_event(&mut self, event: &Occurrence) {
        *self.events.entry(event.kind.name().to_owned()).or_default() += 1;
        match &event.kind {
            EventKind::Expired(departure) | EventKind::Erased(departure) => {
                if let Ok(serde_json::Value::String(reason)) =
                    serde_json::to_value(departure.reason)
                {
                    *self.departures.entry(reason).or_default() += 1;
                }
            }
            EventKind::TrackEnded(track) if track.reason == Some(EndReason::TooManyTracks) => {
                self.camera(&track.camera).too_many_tracks += 1;
                let message = "tracks are ended early: the camera has more than 512 open; end each \
                               track, keep its id from crop to crop, or lower matching.track_gap";
                self.notice(&format!("camera {}", track.camera), message.to_owned());
            }
            EventKind::CameraSilent(silence) => {
                tracing::warn!(
                    "camera {:?} is silent: no crop since {}",
                    silence.camera.as_str(),
                    silence.since
                );
                self.camera(&silence.camera).silent = true;
            }
            EventKind::CameraResumed(silence) => {
                tracing::info!("camera {:?} has resumed", silence.camera.as_str());
                self.camera(&silence.camera).silent = false;
            }
            _ => {}
        }
    }

    fn notice(&mut self, component: &str, message: String) {
        // Messages of one kind begin alike, and go on to name a file or a number.
        let kind = message.split(['"', ':']).next().unwrap_or_default();
        if self.may_log(component, kind) {
            tracing::warn!("{component}: {message}");
        }
        let notice = Fault {
            component: component.to_owned(),
            message,
            since: host_time(),
        };
        self.notices
            .insert(component.to_owned(), (Instant::now(), notice));
    }

    pub fn keep_cameras(&mut self, keep: impl Fn(&CameraId) -> bool) {
        self.cameras.retain(|id, _| keep(id));
    }

    fn next_number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }
}

impl Board {
    pub fn new(store: StoreId, engine: &Engine, config: &Config) -> Self {
        let (matcher, skew, mut counters) =
            (engine.matcher(), engine.times().skew, Counters::default());
        counters.show_engine(engine);
        for camera in &config.cameras {
            let tally = counters.camera(&camera.id);
            tally.silent = matcher.is_silent(&camera.id);
            tally.last_crop =
                (matcher.last_heard(&camera.id)).map(|tick| skew.matcher_to_host(tick));
        }
        let counters = Mutex::new(counters);
        Self {
            store,
            started: host_time(),
            counters,
        }
    }

    pub fn counters(&self) -> MutexGuard<'_, Counters> {
        lock(&self.counters)
    }

    pub fn time(&self, add: impl FnOnce(&mut Stages)) {
        add(&mut self.counters().stages);
    }

    pub fn notice(&self, component: &str, message: String) {
        self.counters().notice(component, message);
    }
}

impl Shared {
    /// A refusal makes no commit of its own, so the latest wait for the next.
    pub(super) fn save_refusals(&self) {
        let positions = self.board.counters().take_changed_refusals();
        lock(&self.committer.unsaved).positions.extend(positions);
    }

    pub(super) fn status(&self) -> Status {
        let config = self.config();
        let last_event = *self.committer.last_event.borrow();
        let (queue, queued) = self.intake.depth();
        let quality = self.quality();
        let mut counters = self.board.counters();
        counters
            .notices
            .retain(|_, (posted, _)| posted.elapsed() < NOTICE_LASTS);
        let cameras = config.cameras.iter().map(|camera| CameraStatus {
            id: camera.id.clone(),
            zone: camera.zone.clone(),
            feed: camera.feed().to_owned(),
            queued: queued.get(&camera.id).copied().unwrap_or(0),
            tally: counters
                .cameras
                .get(&camera.id)
                .cloned()
                .unwrap_or_default(),
        });
        let followers = counters.followers.values().map(|follower| FollowerStatus {
            lag: last_event.get().saturating_sub(follower.cursor.get()),
            ..follower.clone()
        });
        Status {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            site: config.site.clone(),
            store: self.board.store,
            model: match &counters.learning.current {
                Some(learnt) => learnt.checksum.clone(),
                None => self.model.checksum().to_owned(),
            },
            learning: LearningStatus::new(config.learning.enabled, &counters.learning),
            quality,
            started: self.board.started,
            now: host_time(),
            ready: counters.faults.is_empty(),
            faults: counters.faults.values().cloned().collect(),
            notices: counters
                .notices
                .values()
                .map(|(_, notice)| notice.clone())
                .chain(counters.quality_notices.values().cloned())
                .collect(),
            catching_up: !self.backlogs.open().is_empty(),
            identities: counters.identities,
            in_view: InView::new(&counters.occupancy, &config),
            last_event,
            workers: config.worker_count(),
            queue,
            cameras: cameras.collect(),
            followers: followers.collect(),
            events: counters.events.clone(),
            departures: counters.departures.clone(),
            dropped: counters.dropped.clone(),
            stages: counters.stages,
            reloads: counters.reloads.clone(),
        }
    }
}

/// One component's fault. While it is raised, the daemon is not ready. Dropping it clears it.
pub struct Alarm {
    shared: Arc<Shared>,
    component: String,
    number: u64,
}

impl Alarm {
    pub(super) fn new(shared: Arc<Shared>, component: String) -> Self {
        let number = shared.board.counters().next_number();
        Self {
            shared,
            component,
            number,
        }
    }

    /// Says what is wrong and the remedy. Raising it again changes only the message.
    pub fn raise(&self, message: impl Display) {
        let mut counters = self.shared.board.counters();
        let fault = counters.faults.entry(self.number).or_insert_with(|| {
            tracing::error!("{}: {message}", self.component);
            Fault {
                component: self.component.clone(),
                message: String::new(),
                since: host_time(),
            }
        });
        fault.message = message.to_string();
    }

    pub fn clear(&self) {
        if self
            .shared
            .board
            .counters()
            .faults
            .remove(&self.number)
            .is_some()
        {
            tracing::info!("{}: working again", self.component);
        }
    }

    /// Tells of trouble that stops nothing.
    pub fn notice(&self, message: impl Display) {
        self.shared
            .board
            .notice(&self.component, message.to_string());
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.shared.board.counters().faults.remove(&self.number);
    }
}

/// Shows a follower's progress in the status, until it is dropped.
pub struct Gauge {
    shared: Arc<Shared>,
    name: String,
    number: u64,
}

impl Gauge {
    pub(super) fn new(shared: Arc<Shared>, name: String) -> Self {
        let number = shared.board.counters().next_number();
        Self {
            shared,
            name,
            number,
        }
    }

    pub fn show(&self, cursor: EventId, missed: u64) {
        let status = FollowerStatus {
            name: self.name.clone(),
            cursor,
            lag: 0,
            missed,
        };
        self.shared
            .board
            .counters()
            .followers
            .insert(self.number, status);
    }
}

impl Drop for Gauge {
    fn drop(&mut self) {
        self.shared.board.counters().followers.remove(&self.number);
    }
}
