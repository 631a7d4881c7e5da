//! Descriptors: the features of a crop, before reidd learns anything.
//!
//! A [`Descriptor`] is hand-made, or a network's, or a producer's. A hand-made one is a list of named
//! parts, and each part is a run of [`Block`]s. The values of a
//! released part never change, since models and galleries rest on them: a change is a new version
//! beside the old one. Golden vectors hold each.

mod colour;
mod error;
mod features;
mod gog;
mod lomo;
mod normaliser;
mod packed;
mod retinex;
mod sketch;
mod strips;
#[cfg(test)]
mod tests;
mod unit;
mod whos;

use std::fmt;
use std::mem::discriminant;
use std::ops::Range;
use std::str::FromStr;

use crate::crop::Crop;
use crate::network::Network;
use crate::simd::Isa;
pub use error::DescribeError;
pub use features::{Features, LOG_COUNTS, Values};
pub use normaliser::Normaliser;
pub use packed::pack_row;
pub use sketch::Sketcher;

/// `pixels` is shrunk until neither side passes this.
const MAX_SIDE: u32 = 256;

/// Which features are taken from a crop. Hand-made ones are written as names joined by commas:
/// `gog,lomo-star`.
#[derive(Debug, Clone, PartialEq)]
pub struct Descriptor(Source);

/// What works a descriptor out.
#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    HandMade(Vec<Part>),
    Network(Network),
    /// The producer, which sends the values in place of a picture.
    Vectors {
        name: String,
        length: usize,
    },
}

impl From<Source> for Descriptor {
    fn from(source: Source) -> Self {
        Self(source)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Lomo,
    LomoNoRetinex,
    LomoStar,
    LomoPlus,
    /// Its version 2, which takes the Gaussians over every second row.
    LomoPlus2,
    Gog,
    Whos,
    /// Width and height, once known.
    Pixels(Option<(u32, u32)>),
}

const NAMES: [(&str, Part); 8] = [
    ("lomo", Part::Lomo),
    ("lomo-no-retinex", Part::LomoNoRetinex),
    ("lomo-star", Part::LomoStar),
    ("lomo-plus", Part::LomoPlus),
    ("lomo-plus:2", Part::LomoPlus2),
    ("gog", Part::Gog),
    ("whos", Part::Whos),
    ("pixels", Part::Pixels(None)),
];

/// A run of values that is scaled as one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// Where it lies in the descriptor.
    pub range: Range<usize>,
    /// How it is held and scaled.
    pub kind: Kind,
}

/// How a block is held and scaled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Counts up to 100, held as bytes. The values are ln(1 + count), scaled to unit length.
    Counts,
    /// Values that are used as they are.
    Plain,
    /// Values from which the [`Normaliser`] takes the training mean, before scaling to unit length.
    Centred,
}

impl Part {
    fn blocks(self) -> Vec<(usize, Kind)> {
        let colour = (lomo::COLOUR_LEN, Kind::Counts);
        let texture = (lomo::TEXTURE_LEN, Kind::Counts);
        match self {
            Self::Lomo | Self::LomoNoRetinex => vec![colour, texture, texture],
            Self::LomoStar => vec![colour, colour, texture, texture],
            Self::LomoPlus | Self::LomoPlus2 => vec![
                colour,
                texture,
                texture,
                (strips::STRIPES_LEN, Kind::Plain),
                (strips::GAUSSIANS_LEN, Kind::Centred),
            ],
            Self::Gog => gog::LENS.map(|len| (len, Kind::Centred)).into(),
            Self::Whos => vec![(whos::LEN, Kind::Centred)],
            Self::Pixels(size) => {
                let (width, height) = size.unwrap_or(features::SIZE);
                vec![((width * height) as usize, Kind::Plain)]
            }
        }
    }
}

impl Descriptor {
    pub fn source(&self) -> &Source {
        &self.0
    }

    pub fn network(&self) -> Option<&Network> {
        match &self.0 {
            Source::Network(network) => Some(network),
            _ => None,
        }
    }

    /// Its name without a version, and the version, as a model records them.
    pub fn name_and_version(&self) -> (String, u32) {
        match self.parts() {
            [Part::LomoPlus2] => (Self::default().to_string(), 2),
            _ => (self.to_string(), 1),
        }
    }

    /// The hand-made descriptor that a model records so.
    pub fn from_name_and_version(name: &str, version: u32) -> Option<Self> {
        let spelt = [name.to_owned(), format!("{name}:{version}")];
        let mut found = spelt.iter().filter_map(|text| text.parse::<Self>().ok());
        found.find(|descriptor| descriptor.name_and_version().1 == version)
    }

    /// Whether it is `lomo-plus` at either version. Weights that were fitted to one suit the other.
    pub fn is_lomo_plus(&self) -> bool {
        matches!(self.parts(), [Part::LomoPlus | Part::LomoPlus2])
    }

    /// Its hand-made parts, if it has any.
    fn parts(&self) -> &[Part] {
        match &self.0 {
            Source::HandMade(parts) => parts,
            _ => &[],
        }
    }

    /// This descriptor with `pixels`, unless it has a size, given the crop's. Without one it is
    /// 48x128 like the others.
    #[must_use]
    pub fn sized_for(&self, first: &Crop) -> Self {
        let sized = |&part| match part {
            Part::Pixels(None) => Part::Pixels(Some(first.size_within(MAX_SIDE))),
            other => other,
        };
        match &self.0 {
            Source::HandMade(parts) => Self(Source::HandMade(parts.iter().map(sized).collect())),
            _ => self.clone(),
        }
    }

    /// How many values it has.
    pub fn len(&self) -> usize {
        self.blocks().last().map_or(0, |block| block.range.end)
    }

    /// Its blocks, in order.
    pub fn blocks(&self) -> Vec<Block> {
        let mut end = 0;
        let place = |(len, kind)| {
            end += len;
            Block {
                range: end - len..end,
                kind,
            }
        };
        let lengths = match &self.0 {
            Source::HandMade(parts) => parts.iter().flat_map(|part| part.blocks()).collect(),
            Source::Network(network) => vec![(network.wiring().length, Kind::Centred)],
            Source::Vectors { length, .. } => vec![(*length, Kind::Centred)],
        };
        lengths.into_iter().map(place).collect()
    }

    /// A crop's values under a hand-made descriptor.
    pub fn describe(&self, crop: &Crop) -> Vec<f32> {
        let mut features = Features::new(self, Isa::best());
        features.extract(crop);
        features.row()
    }

    /// Each crop's values, under any descriptor that looks at pictures.
    pub fn describe_all(&self, crops: &[Crop]) -> Result<Vec<Vec<f32>>, DescribeError> {
        let network = match &self.0 {
            Source::HandMade(_) => {
                return Ok(crops.iter().map(|crop| self.describe(crop)).collect());
            }
            Source::Network(network) => network,
            Source::Vectors { .. } => return Err(DescribeError::NeedsVector),
        };
        let (input, mut rows) = (&network.wiring().input, Vec::new());
        for batch in crops.chunks(input.batch) {
            let mut pixels = Vec::new();
            batch
                .iter()
                .for_each(|crop| input.append(crop, &mut pixels));
            rows.extend(network.run(&pixels)?);
        }
        Ok(rows)
    }

    /// A producer's vector as this descriptor's values, at unit length.
    pub fn take_vector(&self, values: &[f32]) -> Result<Vec<f32>, DescribeError> {
        let Source::Vectors {
            length: expected, ..
        } = self.0
        else {
            return Err(DescribeError::NeedsPicture);
        };
        if values.len() != expected {
            return Err(DescribeError::Length {
                found: values.len(),
                expected,
            });
        }
        let length = values
            .iter()
            .map(|&value| f64::from(value).powi(2))
            .sum::<f64>()
            .sqrt();
        if !length.is_finite() {
            return Err(DescribeError::NotFinite);
        }
        if length == 0.0 {
            return Err(DescribeError::Zero);
        }
        Ok(values
            .iter()
            .map(|&value| (f64::from(value) / length) as f32)
            .collect())
    }
}

/// That of the commands, where none is named.
impl Default for Descriptor {
    fn default() -> Self {
        Self(Source::HandMade(vec![Part::LomoPlus]))
    }
}

/// Why some text names no descriptor.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DescriptorError {
    #[error(
        "{name:?} is not a descriptor: choose from {}, or join several with commas",
        NAMES.map(|(name, _)| name).join(", ")
    )]
    Unknown { name: String },
    #[error("{size:?} is not a size for pixels: write WIDTHxHEIGHT, each from 1 to {MAX_SIDE}")]
    Size { size: String },
    #[error("{name} is named twice: name each descriptor once")]
    Repeated { name: String },
}

impl FromStr for Descriptor {
    type Err = DescriptorError;

    fn from_str(text: &str) -> Result<Self, DescriptorError> {
        let mut parts: Vec<Part> = Vec::new();
        for name in text.split(',').map(|name| name.trim().to_ascii_lowercase()) {
            let part = if let Some(size) = name.strip_prefix("pixels:") {
                let side = |text: &str| text.parse().ok().filter(|n| (1..=MAX_SIDE).contains(n));
                let sides = size.split_once('x').and_then(|(w, h)| side(w).zip(side(h)));
                let size = size.to_owned();
                Part::Pixels(Some(sides.ok_or(DescriptorError::Size { size })?))
            } else if let Some((_, part)) = NAMES.iter().find(|(known, _)| *known == name) {
                *part
            } else {
                return Err(DescriptorError::Unknown { name });
            };
            if parts
                .iter()
                .any(|earlier| discriminant(earlier) == discriminant(&part))
            {
                return Err(DescriptorError::Repeated { name });
            }
            parts.push(part);
        }
        Ok(Self(Source::HandMade(parts)))
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |part: &Part| match part {
            Part::Pixels(Some((width, height))) => format!("pixels:{width}x{height}"),
            _ => NAMES
                .iter()
                .filter(|(_, known)| known == part)
                .map(|(name, _)| *name)
                .collect(),
        };
        f.pad(&match &self.0 {
            Source::HandMade(parts) => Vec::from_iter(parts.iter().map(name)).join(","),
            Source::Network(network) => format!("network:{}", network.name()),
            Source::Vectors { name, .. } => format!("vectors:{name}"),
        })
    }
}

impl serde::Serialize for Descriptor {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Descriptor {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}
