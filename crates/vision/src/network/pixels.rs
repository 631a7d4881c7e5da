//! How a crop becomes a network's input.

use std::fmt;

use serde::Serialize;

use crate::crop::Crop;
use crate::simd::Isa;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Input {
    pub width: u32,
    pub height: u32,
    pub layout: Layout,
    pub element: Element,
    /// The crops in one run: as many as the graph demands, or else one.
    pub batch: usize,
    #[serde(flatten)]
    pub scaling: Scaling,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Layout {
    /// One plane for each colour.
    Nchw,
    /// Each pixel's colours together.
    Nhwc,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    F32,
    F16,
    U8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "daemon", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Colours {
    Rgb,
    Bgr,
}

/// The network is given (byte - mean) / std. Both are in the order of `colours`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Scaling {
    pub colours: Colours,
    pub mean: [f32; 3],
    pub std: [f32; 3],
}

/// How the best known families of network are fed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "daemon", derive(clap::ValueEnum))]
pub enum Convention {
    /// RGB, normalised by ImageNet's mean and standard deviation: torchreid, OSNet and BoxMOT
    Torchreid,
    /// RGB from 0 to 255: FastReID, whose exports do their own scaling
    Fastreid,
    /// BGR from 0 to 255: Intel's Open Model Zoo
    Intel,
}

impl Convention {
    pub const ALL: [Self; 3] = [Self::Torchreid, Self::Fastreid, Self::Intel];

    pub fn scaling(self) -> Scaling {
        let (colours, mean, std) = match self {
            Self::Torchreid => (
                Colours::Rgb,
                [123.675, 116.28, 103.53],
                [58.395, 57.12, 57.375],
            ),
            Self::Fastreid => (Colours::Rgb, [0.0; 3], [1.0; 3]),
            Self::Intel => (Colours::Bgr, [0.0; 3], [1.0; 3]),
        };
        Scaling { colours, mean, std }
    }
}

/// As the flags of `reidd import` would give it.
impl fmt::Display for Scaling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(convention) = Convention::ALL
            .iter()
            .find(|convention| convention.scaling() == *self)
        {
            return write!(f, "--input {}", format!("{convention:?}").to_lowercase());
        }
        let colours = format!("{:?}", self.colours).to_lowercase();
        let [mean, std] = [self.mean, self.std].map(|[a, b, c]| format!("{a},{b},{c}"));
        write!(f, "--colours {colours} --mean {mean} --std {std}")
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            width,
            height,
            batch,
            scaling,
            ..
        } = self;
        let form = format!("{:?} {:?}", self.layout, self.element).to_uppercase();
        write!(
            f,
            "{width}x{height} pictures, {batch} at a time, as {form} with {scaling}"
        )
    }
}

impl Input {
    /// How many one crop has.
    pub fn values(&self) -> usize {
        3 * self.width as usize * self.height as usize
    }

    pub(super) fn shape(&self) -> [usize; 4] {
        let (width, height) = (self.width as usize, self.height as usize);
        match self.layout {
            Layout::Nchw => [self.batch, 3, height, width],
            Layout::Nhwc => [self.batch, height, width, 3],
        }
    }

    /// Adds a crop to a batch.
    pub fn append(&self, crop: &Crop, batch: &mut Vec<f32>) {
        let Scaling { colours, mean, std } = self.scaling;
        let order = match colours {
            Colours::Rgb => [0, 1, 2],
            Colours::Bgr => [2, 1, 0],
        };
        let gain = std.map(f32::recip);
        let value = |pixel: &[u8; 3], plane: usize| {
            (f32::from(pixel[order[plane]]) - mean[plane]) * gain[plane]
        };
        let resized = crop.resized(self.width, self.height);
        let pixels = resized.as_chunks::<3>().0;
        match self.layout {
            Layout::Nchw => {
                let start = batch.len();
                batch.resize(start + self.values(), 0.0);
                let (first, rest) = batch[start..].split_at_mut(pixels.len());
                let (green, last) = rest.split_at_mut(pixels.len());
                let planes = match colours {
                    Colours::Rgb => [first, green, last],
                    Colours::Bgr => [last, green, first],
                };
                let by_colour = [mean, gain].map(|by_plane| order.map(|plane| by_plane[plane]));
                Isa::best().scale_planes(pixels, by_colour, planes);
            }
            Layout::Nhwc => batch.extend(
                pixels
                    .iter()
                    .flat_map(|pixel| [0, 1, 2].map(|plane| value(pixel, plane))),
            ),
        }
    }
}
