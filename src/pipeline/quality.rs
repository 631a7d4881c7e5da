//! The quality monitor in a running pipeline: where it is saved, and how its notices are posted.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Fault, Handle, Shared, host_time, lock};
use crate::config::Config;
use crate::domain::CameraId;
use crate::engine::PositionKey;
use crate::quality::{Monitor, QualityReport};
use crate::store::{Reader, StoreError};

/// The notice of a still object lasts this long after it was last seen, since detectors often lose one.
const STILL_OBJECT_LASTS: Duration = Duration::from_secs(600);

pub fn restore(store: &Reader, config: &Config) -> Result<Monitor, StoreError> {
    let mut monitor = Monitor::default();
    for camera in &config.cameras {
        if let Some(saved) = store.position(&PositionKey::Quality(camera.id.clone()))? {
            monitor.restore(&camera.id, &saved);
        }
    }
    monitor.set_still_objects(store.still_objects(STILL_OBJECT_LASTS)?);
    Ok(monitor)
}

impl Shared {
    /// It reads the store, and so it blocks.
    pub(super) fn look_for_still_objects(&self) -> Result<(), StoreError> {
        let objects = self.reader.still_objects(STILL_OBJECT_LASTS)?;
        lock(&self.monitor).set_still_objects(objects);
        Ok(())
    }

    /// Also brings the board's notices up to date, and logs each one that is new.
    pub(super) fn quality(&self) -> QualityReport {
        let config = self.config();
        let report = lock(&self.monitor).report(config.cameras.iter().map(|camera| &camera.id));
        let mut counters = self.board.counters();
        let mut standing = BTreeMap::new();
        for (camera, notice) in report.notices() {
            let (component, message) = (format!("camera {camera}"), notice.message.clone());
            let key = (camera.clone(), notice.cause.name());
            let since = counters.quality_notices.get(&key).map(|known| known.since);
            if since.is_none() && counters.may_log(&component, notice.cause.name()) {
                tracing::warn!("{component}: {message}");
            }
            let fault = Fault {
                component,
                message,
                since: since.unwrap_or_else(host_time),
            };
            standing.insert(key, fault);
        }
        counters.quality_notices = standing;
        report
    }
}

impl Handle {
    pub fn quality(&self) -> QualityReport {
        self.0.quality()
    }

    /// Brings the notices of still objects up to date now, as at the end of a recording. It blocks.
    pub fn look_for_still_objects(&self) -> Result<(), StoreError> {
        self.0.look_for_still_objects()
    }

    /// Notes the size of a camera's video, which a mask is stated in shares of.
    pub fn note_frame_size(&self, camera: &CameraId, size: (u32, u32)) {
        lock(&self.0.monitor).see_frame(camera, size);
    }
}
