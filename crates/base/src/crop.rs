//! What is known of a crop: its box, its quality and its embedding.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A crop's descriptor after the model. Only embeddings of one model can be compared.
#[derive(Debug, Clone, PartialEq)]
pub struct Embedding(Box<[f32]>);

impl Embedding {
    /// The coordinates. Models rank by the Euclidean distance between them.
    pub fn as_slice(&self) -> &[f32] {
        &self.0
    }
}

impl From<Vec<f32>> for Embedding {
    fn from(values: Vec<f32>) -> Self {
        Self(values.into())
    }
}

/// Something that makes a crop weaker evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Flag {
    /// Too few pixels to show texture.
    Tiny,
    /// Shows only part of a person, by its shape or because the frame's edge cuts its box.
    CutOff,
    /// Has no colour, as under infrared light.
    Colourless,
}

impl Flag {
    const ALL: [Self; 3] = [Self::Tiny, Self::CutOff, Self::Colourless];
}

/// The set of [`Flag`]s raised on a crop. The default is a crop with none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quality(u8);

impl Quality {
    /// This quality with one more flag raised.
    #[must_use]
    pub const fn with(self, flag: Flag) -> Self {
        Self(self.0 | 1 << flag as u8)
    }

    /// Whether the flag is raised.
    pub const fn has(self, flag: Flag) -> bool {
        self.0 & 1 << flag as u8 != 0
    }

    /// The raised flags.
    pub fn flags(self) -> impl Iterator<Item = Flag> {
        Flag::ALL.into_iter().filter(move |flag| self.has(*flag))
    }
}

/// Where a person stands in a whole frame, in pixels from its top left. It may overhang the frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BoundingBox {
    /// The left edge.
    pub x: i32,
    /// The top edge.
    pub y: i32,
    /// The width.
    pub w: u32,
    /// The height.
    pub h: u32,
}

impl BoundingBox {
    /// From its left, top, width and height. Trackers give fractions of a pixel, which are rounded.
    #[doc(hidden)]
    pub fn from_sides(values: [f64; 4]) -> Option<Self> {
        let pixels = values.map(|value| (value.abs() < 1e9).then(|| value.round() as i32));
        let [Some(x), Some(y), Some(w @ 1..), Some(h @ 1..)] = pixels else {
            return None;
        };
        let (w, h) = (w.unsigned_abs(), h.unsigned_abs());
        Some(Self { x, y, w, h })
    }

    /// From its left, top, right and bottom.
    #[doc(hidden)]
    pub fn from_corners(values: [f64; 4]) -> Option<Self> {
        let [left, top, right, bottom] = values.map(f64::round);
        Self::from_sides([left, top, right - left, bottom - top])
    }
}

/// Why some text is not a box.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a box: expected x,y,w,h in pixels, with a positive width and height")]
pub struct BoxError {
    text: String,
}

/// Reads `x,y,w,h`. Trackers give fractions of a pixel, which are rounded.
impl FromStr for BoundingBox {
    type Err = BoxError;

    fn from_str(text: &str) -> Result<Self, BoxError> {
        let number = |part: &str| part.trim().parse().ok();
        let parts: Option<Vec<f64>> = text.splitn(5, ',').map(number).collect();
        let found = parts.and_then(|parts| Self::from_sides(parts.try_into().ok()?));
        found.ok_or_else(|| BoxError {
            text: text.chars().take(64).collect(),
        })
    }
}

impl fmt::Display for BoundingBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{},{}", self.x, self.y, self.w, self.h)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_are_read_as_trackers_write_them() {
        let read = |text: &str| text.parse::<BoundingBox>().map(|found| found.to_string());
        assert_eq!(read("-3.2, 10,40.5,120").unwrap(), "-3,10,41,120");
        for text in ["", "1,2,3", "1,2,3,4,5", "1,2,0,4", "1,2,3,-4", "nan,2,3,4"] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
