//! Descriptors: the hand-made features of a crop, before anything is learnt.
//!
//! A [`Descriptor`] is a list of named parts, and each part is a run of [`Block`]s. The values of a
//! released part never change, since models and galleries rest on them: a change is a new version
//! beside the old one. Golden vectors hold each.

mod colour;
mod features;
mod gog;
mod lomo;
mod normaliser;
mod packed;
mod retinex;
mod strips;
#[cfg(test)]
mod tests;
mod whos;

use std::fmt;
use std::mem::discriminant;
use std::ops::Range;
use std::str::FromStr;

use crate::crop::Crop;
use crate::simd::Isa;
pub use features::{Features, LOG_COUNTS, Values};
pub use normaliser::Normaliser;

/// The version of every part so far.
pub const VERSION: u32 = 1;

/// `pixels` is shrunk until neither side passes this.
const MAX_SIDE: u32 = 256;

/// Which features are taken from a crop. Written as names joined by commas: `gog,lomo-star`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Descriptor {
    parts: Vec<Part>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Lomo,
    LomoNoRetinex,
    LomoStar,
    LomoPlus,
    Gog,
    Whos,
    /// Width and height, once known.
    Pixels(Option<(u32, u32)>),
}

const NAMES: [(&str, Part); 7] = [
    ("lomo", Part::Lomo),
    ("lomo-no-retinex", Part::LomoNoRetinex),
    ("lomo-star", Part::LomoStar),
    ("lomo-plus", Part::LomoPlus),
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
            Self::LomoPlus => vec![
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
    /// This descriptor with `pixels`, unless it has a size, given the crop's. Without one it is
    /// 48x128 like the others.
    #[must_use]
    pub fn sized_for(&self, first: &Crop) -> Self {
        let sized = |&part| match part {
            Part::Pixels(None) => Part::Pixels(Some(first.size_within(MAX_SIDE))),
            other => other,
        };
        Self {
            parts: self.parts.iter().map(sized).collect(),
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
        self.parts
            .iter()
            .flat_map(|part| part.blocks())
            .map(place)
            .collect()
    }

    /// The crop's values.
    pub fn describe(&self, crop: &Crop) -> Vec<f32> {
        let mut features = Features::new(self, Isa::best());
        features.extract(crop);
        features.row()
    }
}

/// The daemon's descriptor.
impl Default for Descriptor {
    fn default() -> Self {
        Self {
            parts: vec![Part::LomoPlus],
        }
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
        Ok(Self { parts })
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
        f.pad(&Vec::from_iter(self.parts.iter().map(name)).join(","))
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
