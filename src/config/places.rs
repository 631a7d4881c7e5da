//! A camera's lines and areas, and when a visit starts.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Camera, Config, Period, Problem, values};
use crate::presence::{self, CameraPlaces, Place, Point, Shape};

const MAX_PLACES: usize = 32;
const MAX_CORNERS: usize = 64;
const MAX_ID_BYTES: usize = 128;
/// A line or an area that spans less than this share of the frame's area has no width.
const LEAST_SPAN: f32 = 1e-6;

/// When a visit starts.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "the key settle")]
pub struct Visits {
    /// A new identity waits this long before its `visit.started`, in case it turns out to be someone
    /// who is already there.
    pub settle: Period,
}

impl Default for Visits {
    fn default() -> Self {
        Self {
            settle: Period(presence::Settings::DEFAULT_SETTLE),
        }
    }
}

/// A line at which people are counted. A point is `[x, y]`, in shares of the frame's width and height.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a line, with the keys id, from, to and inside"
)]
pub struct Line {
    /// Its name in events and reports. Cameras that see the same line give it the same id.
    #[serde(deserialize_with = "values::name")]
    pub id: String,
    /// One end.
    pub from: Point,
    /// The other end.
    pub to: Point,
    /// Any point on its inner side.
    pub inside: Point,
}

/// A part of the floor in which people are counted and timed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an area, with the keys id and corners"
)]
pub struct Area {
    /// Its name in events and reports. Areas of the same id on several cameras are one area.
    #[serde(deserialize_with = "values::name")]
    pub id: String,
    /// In order around it. Each is `[x, y]`, in shares of the frame's width and height.
    pub corners: Vec<Point>,
}

/// Whether some points do not all lie on one straight line.
fn spans_an_area(points: &[Point]) -> bool {
    points.array_windows().any(|[a, b, c]| {
        ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])).abs() > LEAST_SPAN
    })
}

fn check_place(key: &str, id: &str, points: &[Point]) -> Result<(), Problem> {
    if !(1..=MAX_ID_BYTES).contains(&id.len()) || id.contains(char::is_control) {
        let message = format!("must be printable text of 1 to {MAX_ID_BYTES} bytes");
        return Err(Problem::new(format!("{key}.id"), message));
    }
    if !points
        .as_flattened()
        .iter()
        .all(|share| (0.0..=1.0).contains(share))
    {
        let message = "needs points [x, y] in shares of the frame from 0 to 1, not in pixels";
        return Err(Problem::new(key, message));
    }
    Ok(())
}

impl Camera {
    pub(super) fn check_places(&self, key: &str) -> Result<(), Problem> {
        if self.size.is_some_and(|size| size.contains(&0)) {
            let message = "must be the frame's width and height in pixels, such as [1280, 720]";
            return Err(Problem::new(format!("{key}.size"), message));
        }
        if self.lines.len() + self.areas.len() > MAX_PLACES {
            let message = format!("has more lines and areas than the limit of {MAX_PLACES}");
            return Err(Problem::new(key, message));
        }
        for (index, line) in self.lines.iter().enumerate() {
            let (key, points) = (
                format!("{key}.lines[{index}]"),
                [line.from, line.to, line.inside],
            );
            check_place(&key, &line.id, &points)?;
            if !spans_an_area(&points) {
                let message =
                    "needs two different ends, and an `inside` point that is off the line";
                return Err(Problem::new(key, message));
            }
        }
        for (index, area) in self.areas.iter().enumerate() {
            let key = format!("{key}.areas[{index}]");
            check_place(&key, &area.id, &area.corners)?;
            if area.corners.len() > MAX_CORNERS || !spans_an_area(&area.corners) {
                let message =
                    format!("needs 3 to {MAX_CORNERS} corners that are not in a straight line");
                return Err(Problem::new(format!("{key}.corners"), message));
            }
        }
        Ok(())
    }

    pub fn places(&self) -> Vec<Place> {
        let lines = self.lines.iter().map(
            |&Line {
                 ref id,
                 from,
                 to,
                 inside,
             }| Place {
                id: id.clone(),
                shape: Shape::Line { from, to, inside },
            },
        );
        let areas = self.areas.iter().map(|area| Place {
            id: area.id.clone(),
            shape: Shape::Area {
                corners: area.corners.clone(),
            },
        });
        lines.chain(areas).collect()
    }

    /// All that its feed depends on, so that a new line does not restart the feed.
    pub fn without_places(&self) -> Self {
        Self {
            size: None,
            lines: Vec::new(),
            areas: Vec::new(),
            ..self.clone()
        }
    }
}

impl Config {
    pub(super) fn check_place_ids(&self) -> Result<(), Problem> {
        let mut first_uses = HashMap::new();
        for (index, camera) in self.cameras.iter().enumerate() {
            let mut own = BTreeSet::new();
            for Place { id, shape } in camera.places() {
                let is_area = *first_uses.entry(id.clone()).or_insert(shape.is_area());
                let message = if is_area != shape.is_area() {
                    format!("{id:?} is the id of both a line and an area: rename one")
                } else if !own.insert(id.clone()) {
                    format!("has {id:?} twice: rename one")
                } else {
                    continue;
                };
                return Err(Problem::new(format!("cameras[{index}]"), message));
            }
        }
        Ok(())
    }

    /// In order, and each once.
    pub fn line_ids(&self) -> Vec<String> {
        let lines = self.cameras.iter().flat_map(|camera| &camera.lines);
        Vec::from_iter(BTreeSet::from_iter(lines.map(|line| line.id.clone())))
    }

    /// In order, and each once.
    pub fn area_ids(&self) -> Vec<String> {
        let areas = self.cameras.iter().flat_map(|camera| &camera.areas);
        Vec::from_iter(BTreeSet::from_iter(areas.map(|area| area.id.clone())))
    }

    pub fn presence_settings(&self) -> presence::Settings {
        let mut cameras = HashMap::new();
        for camera in &self.cameras {
            let (size, places) = (camera.size.map(Into::into), camera.places());
            if !places.is_empty() {
                cameras.insert(camera.id.clone(), CameraPlaces { size, places });
            }
        }
        let settle = self.visits.settle.0;
        presence::Settings { settle, cameras }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slip_in_a_line_or_an_area_is_named() {
        let parse = |keys: &str| {
            Config::parse(
                &format!("state_dir: s\ncameras: [{{id: a, {keys}}}]"),
                "/".as_ref(),
            )
        };
        let line = "{id: door, from: [0, 0.5], to: [1, 0.5], inside: [0.5, 0]}";
        let area = "{id: door, corners: [[0, 0], [1, 0], [1, 1]]}";
        assert_eq!(
            parse(&format!("lines: [{line}]")).unwrap().line_ids(),
            ["door"]
        );
        for (keys, expected) in [
            (
                format!("lines: [{}]", line.replace("[1,", "[640,")),
                "not in pixels",
            ),
            (
                format!("lines: [{}]", line.replace("0.5, 0]", "0.5, 0.5]")),
                "off the line",
            ),
            (format!("lines: [{line}, {line}]"), "twice"),
            (
                format!("lines: [{line}], areas: [{area}]"),
                "both a line and an area",
            ),
            (
                format!("areas: [{}]", area.replace(", [1, 1]", "")),
                "3 to 64 corners",
            ),
            ("size: [0, 720]".to_owned(), "cameras[0].size"),
        ] {
            let message = parse(&keys).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
