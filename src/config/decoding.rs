//! The values that say how a video is carried, decoded and dated.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::values::written_as_text;

/// A picture's width over its height.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Aspect(f64);

impl Aspect {
    pub const fn get(self) -> f64 {
        self.0
    }
}

impl FromStr for Aspect {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let side = |side: &str| side.trim().parse::<f64>().ok().filter(|&side| side > 0.0);
        (text.split_once([':', '/', 'x', 'X']))
            .and_then(|(width, height)| Some(side(width)? / side(height)?))
            .filter(|ratio| (0.1..=10.0).contains(ratio))
            .map(Self)
            .ok_or("expected a width and a height, such as 16:9")
    }
}

impl Serialize for Aspect {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(&format_args!("{}:1", self.0))
    }
}

written_as_text!(Aspect, "A width and a height, such as 16:9.");

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    #[default]
    #[serde(alias = "TCP")]
    Tcp,
    /// A lost packet smears the picture until the next key frame.
    #[serde(alias = "UDP")]
    Udp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// The times in the stream.
    #[default]
    Camera,
    /// The times at which frames arrive.
    Host,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Hwaccel {
    /// Intel and AMD graphics.
    #[serde(alias = "VAAPI")]
    Vaapi,
    /// NVIDIA graphics.
    #[serde(alias = "CUDA")]
    Cuda,
    /// The HEVC decoder of a Raspberry Pi.
    #[serde(alias = "DRM")]
    Drm,
}

impl Hwaccel {
    /// As ffmpeg knows it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vaapi => "vaapi",
            Self::Cuda => "cuda",
            Self::Drm => "drm",
        }
    }
}
