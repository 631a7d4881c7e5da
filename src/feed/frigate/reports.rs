//! What Frigate says of a tracked object, over MQTT and in its list of events. Both change with
//! each release, so only the fields needed are read.

use serde::{Deserialize, Deserializer};

use crate::domain::{BoundingBox, Timestamp, TrackId};
use crate::pipeline::Rejection;

/// By default Frigate ends an object this long after it last saw it.
const LINGERS_MILLIS: i64 = 5000;

fn from_seconds(seconds: f64) -> Timestamp {
    Timestamp::from_millis((seconds * 1000.0).round() as i64)
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Timestamp, D::Error> {
    f64::deserialize(input).map(from_seconds)
}

/// A message on `<prefix>/events`.
#[derive(Debug, Deserialize)]
pub struct Message {
    #[serde(rename = "type")]
    kind: String,
    pub after: Object,
}

impl Message {
    pub fn ends(&self) -> bool {
        self.kind == "end"
    }
}

#[derive(Debug, Deserialize)]
pub struct Object {
    pub id: TrackId,
    pub camera: String,
    pub label: String,
    #[serde(default)]
    pub false_positive: bool,
    #[serde(default)]
    pub has_snapshot: bool,
    /// The best frame so far. The object's own `box` is of the current frame, and does not fit it.
    pub snapshot: Option<Frame>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Frame {
    #[serde(rename = "frame_time", deserialize_with = "seconds")]
    pub time: Timestamp,
    #[serde(rename = "box", deserialize_with = "corners")]
    pub place: Place,
}

fn corners<'de, D: Deserializer<'de>>(input: D) -> Result<Place, D::Error> {
    Deserialize::deserialize(input).map(Place::Corners)
}

/// Where the person is in a frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    /// Left, top, right and bottom in pixels, as MQTT has it.
    Corners([f64; 4]),
    /// Left, top, width and height as shares of the frame, as the list has it.
    Shares([f64; 4]),
}

impl Place {
    /// A box that does not fit shows that the picture is not the frame it was meant for.
    pub fn within(self, width: u32, height: u32) -> Result<BoundingBox, Rejection> {
        let (across, down) = (f64::from(width), f64::from(height));
        let [left, top, right, bottom] = match self {
            Self::Corners(corners) => corners,
            Self::Shares([x, y, w, h]) => [x * across, y * down, (x + w) * across, (y + h) * down],
        }
        .map(f64::round);
        let fits = |from: f64, to: f64, size: f64| -1.0 <= from && from < to && to <= size + 1.0;
        if !fits(left, right, across) || !fits(top, bottom, down) {
            return Err(Rejection::Other {
                reason: "box_misfit",
                message: format!(
                    "the box from {left},{top} to {right},{bottom} does not fit Frigate's picture \
                     of {width}x{height}: check that nothing rescales its snapshots"
                ),
            });
        }
        Ok(BoundingBox {
            x: left as i32,
            y: top as i32,
            w: (right - left) as u32,
            h: (bottom - top) as u32,
        })
    }
}

/// An entry of `GET /api/events`.
#[derive(Debug, Deserialize)]
pub struct Listed {
    pub id: TrackId,
    pub camera: String,
    pub start_time: f64,
    pub end_time: Option<f64>,
    data: Stored,
}

#[derive(Debug, Deserialize)]
struct Stored {
    /// An event made by hand has none.
    #[serde(rename = "box")]
    shares: Option<[f64; 4]>,
    /// From 0.18 on.
    snapshot_frame_time: Option<f64>,
}

impl Listed {
    /// Its best frame. Where the list gives no time for it, that is taken from the best frame last
    /// `heard` of, or else from the middle of the track.
    pub fn frame(&self, heard: Option<Frame>) -> Option<Frame> {
        let start = from_seconds(self.start_time).as_millis();
        let end = start.max(from_seconds(self.end_time?).as_millis() - LINGERS_MILLIS);
        let known = (self.data.snapshot_frame_time.map(from_seconds)).or(heard.map(|it| it.time));
        Some(Frame {
            time: known.unwrap_or(Timestamp::from_millis(start.midpoint(end))),
            place: Place::Shares(self.data.shares?),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_forms_of_a_box_give_the_same_pixels_and_a_misfit_is_refused() {
        let pixels = |place: Place| place.within(640, 360).map(|found| found.to_string());
        let shares = [580.0 / 640.0, 200.0 / 360.0, 60.0 / 640.0, 160.0 / 360.0];
        assert_eq!(pixels(Place::Shares(shares)).unwrap(), "580,200,60,160");
        assert_eq!(
            pixels(Place::Corners([580.0, 200.0, 640.0, 360.0])).unwrap(),
            "580,200,60,160"
        );
        for corners in [
            [1160.0, 400.0, 1280.0, 720.0],
            [9.0, 9.0, 9.0, 90.0],
            [f64::NAN; 4],
        ] {
            assert_eq!(
                pixels(Place::Corners(corners)).unwrap_err().reason(),
                "box_misfit"
            );
        }
    }

    #[test]
    fn a_listed_frame_with_no_time_is_dated_before_the_linger() {
        let listed = json!({ "id": "a", "camera": "c", "start_time": 100.0, "end_time": 115.0,
                             "data": { "box": [0.1, 0.1, 0.2, 0.5] } });
        let frame = Listed::deserialize(listed).unwrap().frame(None).unwrap();
        assert_eq!(frame.time.as_millis(), 105_000);
    }
}
