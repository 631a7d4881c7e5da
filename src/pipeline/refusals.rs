//! A camera's latest refusals, as the store keeps them, so that a restart does not make a failing
//! camera look healthy. Only the reason's name is kept, since its message may name a file.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::CropCounts;
use crate::domain::CameraId;
use crate::engine::PositionKey;
use crate::store::{Reader, StoreError};

/// It is empty while all of a camera's latest crops were accepted, so a healthy camera causes no writes.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Refusals {
    /// As in [`CropCounts`].
    latest: VecDeque<bool>,
    reason: String,
}

impl Refusals {
    pub fn of(counts: &CropCounts) -> Self {
        if !counts.latest.contains(&false) {
            return Self::default();
        }
        Self {
            latest: counts.latest.clone(),
            reason: counts.last_reason.clone(),
        }
    }

    pub fn read(store: &Reader, camera: &CameraId) -> Result<Self, StoreError> {
        let saved = store
            .position(&PositionKey::Refusals(camera.clone()))?
            .unwrap_or_default();
        Ok(serde_json::from_str(&saved).unwrap_or_default())
    }

    /// The key and the value to save.
    pub fn position(&self, camera: &CameraId) -> (PositionKey, String) {
        let value = serde_json::to_string(self).expect("it has a JSON form");
        (PositionKey::Refusals(camera.clone()), value)
    }

    pub fn restore(&self, counts: &mut CropCounts) {
        if !self.latest.is_empty() {
            counts.latest = self.latest.clone();
            counts.last_reason = self.reason.clone();
            counts.last_refusal = Some(format!("{}, before reidd last started", self.reason));
        }
    }
}
