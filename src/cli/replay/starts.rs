//! `--start`: when the videos start, if their names do not say.

use std::str::FromStr;

use crate::config::Period;
use crate::domain::{CameraId, Timestamp};

/// 2000-01-01T00:00:00Z, so that an event's time of day is its place in the video.
const USUAL_START_MILLIS: i64 = 946_684_800_000;

#[derive(Debug, Clone, PartialEq)]
pub enum Start {
    /// As each file's metadata says.
    Recorded,
    All(Timestamp),
    At(CameraId, Timestamp),
    Later(CameraId, Period),
}

impl FromStr for Start {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if text.eq_ignore_ascii_case("recorded") {
            return Ok(Self::Recorded);
        }
        let Some((camera, time)) = text.rsplit_once('=') else {
            return Ok(Self::All(text.parse()?));
        };
        Ok(match time.strip_prefix('+') {
            Some(delay) => Self::Later(camera.parse()?, delay.parse()?),
            None => Self::At(camera.parse()?, time.parse()?),
        })
    }
}

impl Start {
    pub fn camera(&self) -> Option<&CameraId> {
        match self {
            Self::At(camera, _) | Self::Later(camera, _) => Some(camera),
            Self::Recorded | Self::All(_) => None,
        }
    }
}

/// A camera with no time of its own starts at the time for all, or else with the earliest.
pub fn start_of(camera: &CameraId, starts: &[Start]) -> Timestamp {
    let mut for_all = None;
    let mut earliest: Option<Timestamp> = None;
    let mut delay = Period::seconds(0);
    for start in starts {
        match start {
            Start::All(time) => for_all = Some(*time),
            Start::At(own, time) if own == camera => return *time,
            Start::At(_, time) => earliest = Some(earliest.unwrap_or(*time).min(*time)),
            Start::Later(own, period) if own == camera => delay = *period,
            Start::Later(..) | Start::Recorded => {}
        }
    }
    let usual = Timestamp::from_millis(USUAL_START_MILLIS);
    for_all.or(earliest).unwrap_or(usual) + delay.0
}
