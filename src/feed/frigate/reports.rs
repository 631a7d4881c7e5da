//! What Frigate says of a tracked object, over MQTT and in its list of events. Both change with
//! each release, so only the fields needed are read.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::config::FrigateFeed;
use crate::domain::{BoundingBox, Timestamp, TrackId};
use crate::pipeline::Rejection;

/// By default Frigate ends an object this long after it last saw it.
const LINGERS: Duration = Duration::from_secs(5);
/// 0.14 lists an event from `pre_capture` before its start, which can be up to this long.
const LONGEST_PRE_CAPTURE: Duration = Duration::from_secs(60);
/// It lists it until `post_capture` after its end, which by default is this long.
const POST_CAPTURE: Duration = Duration::from_secs(5);

fn from_seconds(seconds: f64) -> Timestamp {
    Timestamp::from_millis((seconds * 1000.0).round() as i64)
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Timestamp, D::Error> {
    f64::deserialize(input).map(from_seconds)
}

/// The true start of an object, with which its id begins. An id with none is not Frigate's.
pub fn start_in(id: &TrackId) -> Option<Timestamp> {
    let (time, _) = id.as_str().split_once('-')?;
    time.parse().ok().map(from_seconds)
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
    /// Off while Frigate would keep no snapshot: the person has yet to move, or to enter one of its
    /// `required_zones`. It serves their picture all the same.
    #[serde(default)]
    pub has_snapshot: bool,
    #[serde(deserialize_with = "seconds")]
    pub start_time: Timestamp,
    /// Of the last frame that showed it, also once it has ended. `end_time` is some seconds later.
    #[serde(deserialize_with = "seconds")]
    pub frame_time: Timestamp,
    /// Left, top, right and bottom in that frame.
    #[serde(rename = "box")]
    corners: Option<[f64; 4]>,
    #[serde(default)]
    entered_zones: Vec<String>,
    #[serde(default)]
    top_score: f64,
    /// The best frame so far. The object's own `box` is of the current frame, and does not fit it.
    pub snapshot: Option<Frame>,
}

impl Object {
    pub fn position(&self) -> Option<BoundingBox> {
        BoundingBox::from_corners(self.corners?)
    }

    pub fn passes(&self, filter: &FrigateFeed) -> bool {
        passes(filter, &self.entered_zones, self.top_score)
    }
}

/// Zones and the top score only grow, so someone who has passed the filter keeps passing it.
fn passes(filter: &FrigateFeed, entered: &[String], top_score: f64) -> bool {
    (filter.zones.is_empty() || entered.iter().any(|zone| filter.zones.contains(zone)))
        && filter
            .min_score
            .is_none_or(|least| top_score >= least.get())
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
    #[serde(default)]
    zones: Vec<String>,
    data: Stored,
}

#[derive(Debug, Deserialize)]
struct Stored {
    /// An event made by hand has none.
    #[serde(rename = "box")]
    shares: Option<[f64; 4]>,
    /// From 0.18 on.
    snapshot_frame_time: Option<f64>,
    top_score: Option<f64>,
}

impl Listed {
    /// When the person came into view and, as near as the list tells, was last in it.
    pub fn span(&self) -> Option<(Timestamp, Timestamp)> {
        let listed = from_seconds(self.start_time);
        let mut span = (listed, from_seconds(self.end_time?) - LINGERS);
        if let Some(start) = start_in(&self.id)
            && listed < start
            && start <= listed + LONGEST_PRE_CAPTURE
        {
            span = (start, span.1 - POST_CAPTURE);
        }
        Some((span.0, span.1.max(span.0)))
    }

    /// Its best frame. Where the list gives no time for it, that is taken from the best frame last
    /// `heard` of, or else from the middle of the track.
    pub fn frame(&self, heard: Option<Frame>) -> Option<Frame> {
        let (first, last) = self.span()?;
        let middle = Timestamp::from_millis(first.as_millis().midpoint(last.as_millis()));
        let known =
            (self.data.snapshot_frame_time.map(from_seconds)).or(heard.map(|frame| frame.time));
        Some(Frame {
            time: known.unwrap_or(middle),
            place: Place::Shares(self.data.shares?),
        })
    }

    pub fn passes(&self, filter: &FrigateFeed) -> bool {
        passes(filter, &self.zones, self.data.top_score.unwrap_or(0.0))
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

    #[test]
    fn the_padding_of_a_listed_span_is_taken_off() {
        for (start, end) in [(100.25, 115.0), (95.25, 120.0)] {
            let listed = json!({ "id": "100.25-abc123", "camera": "c", "start_time": start,
                                 "end_time": end, "data": {} });
            let (first, last) = Listed::deserialize(listed).unwrap().span().unwrap();
            assert_eq!((first.as_millis(), last.as_millis()), (100_250, 110_000));
        }
    }
}
