//! Noticing a camera whose clock is wrong, and saying which `clock_offset` would put it right.

use std::collections::HashMap;
use std::sync::Arc;

use crate::config::{Config, Period};
use crate::domain::CameraId;
use crate::pipeline::{Alarm, Shared};

/// One badly dated crop may just be delayed. This many in a row mean that the camera's clock is
/// wrong.
const IN_A_ROW: u32 = 3;
/// Time zones differ by whole quarters of an hour, so an error this near to one is taken as that.
const QUARTER_HOUR: f64 = 900.0;
const NEAR: f64 = 30.0;

/// How a dated crop stood to the host clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dating {
    Timely,
    TooLate,
    Ahead,
}

struct Suspect {
    in_a_row: u32,
    offset_millis: i64,
    alarm: Alarm,
}

#[derive(Default)]
pub struct CameraClocks(HashMap<CameraId, Suspect>);

impl CameraClocks {
    /// Takes a dated crop, with the seconds from its time to its arrival.
    pub fn note(&mut self, shared: &Arc<Shared>, camera: &CameraId, dating: Dating, delay: f64) {
        if dating == Dating::Timely {
            if let Some(suspect) = self.0.remove(camera) {
                suspect.alarm.clear();
            }
            return;
        }
        let Some(offset_millis) = offset_of(&shared.config.borrow(), camera) else {
            return;
        };
        let suspect = self.0.entry(camera.clone()).or_insert_with(|| Suspect {
            in_a_row: 0,
            offset_millis,
            alarm: Alarm::new(shared.clone(), format!("camera {camera}")),
        });
        suspect.in_a_row = suspect.in_a_row.saturating_add(1);
        if suspect.in_a_row < IN_A_ROW {
            return;
        }
        let remedy = format!(
            "correct the clock or timezone of camera {:?}, or give it `clock_offset: {}`",
            camera.as_str(),
            offset_text(offset_millis as f64 / 1000.0 + delay)
        );
        let error = offset_text(delay.abs());
        if dating == Dating::TooLate {
            (suspect.alarm).raise(format!(
                "its crops are refused: they are dated {error} ago; {remedy}"
            ));
        } else {
            (suspect.alarm).notice(format!(
                "its crops are dated on arrival: they are {error} ahead; {remedy}"
            ));
        }
    }

    /// Clears the faults of cameras that are gone, or have been given another offset.
    pub fn reconfigure(&mut self, config: &Config) {
        self.0
            .retain(|id, suspect| offset_of(config, id) == Some(suspect.offset_millis));
    }
}

fn offset_of(config: &Config, camera: &CameraId) -> Option<i64> {
    Some(config.camera(camera)?.clock_offset.millis)
}

fn offset_text(seconds: f64) -> String {
    let zone = (seconds / QUARTER_HOUR).round() * QUARTER_HOUR;
    let seconds = if (seconds - zone).abs() <= NEAR {
        zone
    } else {
        seconds.round()
    };
    let sign = if seconds < 0.0 { "-" } else { "" };
    format!("{sign}{}", Period::seconds(seconds.abs() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_near_a_time_zones_is_given_as_that() {
        let texts = [3602.4, -19_790.0, 2000.4, -95.0].map(offset_text);
        assert_eq!(texts, ["1h", "-5h 30m", "33m 20s", "-1m 35s"]);
    }
}
