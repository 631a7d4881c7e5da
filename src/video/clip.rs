//! A recorded file of one camera.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{VideoError, VideoInput};
use crate::config::{Aspect, FrameRate};
use crate::domain::{CameraId, Timestamp};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Clip {
    pub path: PathBuf,
    pub camera: CameraId,
    /// The time of its first frame.
    pub start: Timestamp,
    /// These take the place of what the file states.
    pub aspect: Option<Aspect>,
    pub source_rate: Option<FrameRate>,
}

impl Clip {
    pub fn time(&self, seconds: f64) -> Timestamp {
        self.start + Duration::from_millis((1000.0 * seconds).round() as u64)
    }

    /// The file from so many seconds on.
    pub fn input(&self, from_seconds: f64) -> Result<VideoInput, VideoError> {
        let mut input = VideoInput::file(&self.path)?;
        input.aspect = self.aspect;
        if let Some(rate) = self.source_rate {
            input.add_option("-r", rate.get());
        }
        if from_seconds > 0.0 {
            input.add_option("-ss", format!("{from_seconds:.3}"));
        }
        Ok(input)
    }
}
