//! What people look like.

use rand::RngExt;

use super::Rng;
use super::canvas::{Colour, hex, mix, scale};

const SKINS: [u32; 6] = [0xf1c9a8, 0xe6b48f, 0xd19c72, 0xb57c52, 0x8a5636, 0x5e3a26];
const HAIRS: [u32; 7] = [
    0x17130f, 0x201812, 0x3a2718, 0x5a3a20, 0x9a7644, 0x8a4422, 0xa5a29c,
];
const TOPS: [u32; 20] = [
    0xecebe6, 0xd9d2c0, 0x9aa0a6, 0x25272b, 0x22335c, 0x3769b5, 0x8db7dd, 0x1f7f86, 0x2f7d4a,
    0x8fae5a, 0x5d6436, 0xe3bd3c, 0xdd7a2c, 0xc23a32, 0x76222f, 0xe29ab0, 0xb83f7d, 0x6c4a9c,
    0x7a5236, 0xc4a172,
];
const BOTTOMS: [u32; 10] = [
    0x1d1e22, 0x26282e, 0x232f4c, 0x35507c, 0x6585ad, 0x62666c, 0xb9a57e, 0x4f5638, 0x5a3f2c,
    0xd8d5cc,
];
const DARKS: [u32; 10] = [
    0x17181b, 0x24262a, 0x393c42, 0x1b2542, 0x2a3a58, 0x1f3a2e, 0x3c3f26, 0x3f2a1f, 0x4c1e28,
    0x33264a,
];
const SHOES: [u32; 5] = [0x18181a, 0x18181a, 0xe8e8e4, 0x5c3a22, 0x70747a];

/// How a site's people dress.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wardrobe {
    Varied,
    /// Six in seven wear dark clothes.
    Dark,
    /// Everyone wears the same.
    Uniform,
}

#[derive(Debug, Clone, Copy)]
pub enum Pattern {
    Plain,
    Stripes,
    Checks,
    /// One band across the chest.
    Band,
    /// Shoulders of another colour.
    Yoke,
    /// A print, on the front only.
    Print,
    /// An open jacket, which shows the shirt from the front.
    Open,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Legs {
    Trousers,
    Shorts,
    Skirt,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bag {
    Backpack,
    Shoulder,
    Case,
}

/// One person's appearance. Lengths are in heights of the figure.
#[derive(Debug, Clone)]
pub struct Look {
    /// Width, against the average.
    pub build: f32,
    pub skin: Colour,
    pub hair: Colour,
    /// Where the hair ends.
    pub hair_length: f32,
    pub cap: Option<Colour>,
    pub top: Colour,
    /// The pattern's second colour.
    pub trim: Colour,
    pub pattern: Pattern,
    /// The pattern's repeat.
    pub pitch: f32,
    /// Where the top ends.
    pub hem: f32,
    pub long_sleeves: bool,
    pub legs: Legs,
    pub bottom: Colour,
    pub shoes: Colour,
    pub bag: Option<(Bag, Colour)>,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())]
}

/// One of the dyes, a little off as no two garments are quite alike.
fn dye(rng: &mut Rng, dyes: &[u32]) -> Colour {
    let colour = scale(hex(pick(rng, dyes)), rng.random_range(0.88..1.1));
    colour.map(|value| value * rng.random_range(0.95..1.05))
}

impl Wardrobe {
    pub fn dress(self, rng: &mut Rng) -> Look {
        use Pattern::{Band, Checks, Open, Plain, Print, Stripes, Yoke};
        let dark = self == Self::Dark && rng.random_ratio(6, 7);
        let (tops, bottoms): (&[u32], &[u32]) = match dark {
            true => (&DARKS, &DARKS[..6]),
            false => (&TOPS, &BOTTOMS),
        };
        let (top, trim) = (dye(rng, tops), dye(rng, &TOPS));
        let coat = rng.random_ratio(1, if dark { 3 } else { 6 });
        let patterns = [
            Plain, Plain, Plain, Open, Open, Print, Stripes, Checks, Band, Yoke,
        ];
        let legs = [Legs::Trousers, Legs::Shorts, Legs::Skirt];
        let bags = [Bag::Backpack, Bag::Backpack, Bag::Shoulder, Bag::Case];
        let look = Look {
            build: rng.random_range(0.9..1.18),
            skin: hex(pick(rng, &SKINS)),
            hair: hex(pick(rng, &HAIRS)),
            hair_length: pick(rng, &[0.08, 0.09, 0.1, 0.15, 0.24]),
            cap: rng.random_ratio(1, 9).then(|| dye(rng, tops)),
            top,
            trim: mix(top, trim, if dark { 0.35 } else { 0.9 }),
            pattern: pick(rng, &patterns),
            pitch: rng.random_range(0.04..0.085),
            hem: rng.random_range(0.0..0.05) + if coat { 0.6 } else { 0.48 },
            long_sleeves: coat || dark || rng.random_bool(0.55),
            legs: legs[pick(rng, &[0, 0, 0, 0, 0, 1, 2]) * usize::from(!dark)],
            bottom: dye(rng, bottoms),
            shoes: hex(pick(rng, &SHOES)),
            bag: (rng.random_bool(0.45)).then(|| (pick(rng, &bags), dye(rng, tops))),
        };
        match self {
            Self::Varied | Self::Dark => look,
            Self::Uniform => Look {
                cap: Some(hex(0xf0eee6)),
                hair_length: 0.09,
                top: hex(0xe8782a),
                trim: hex(0xd5d8d6),
                pattern: Band,
                hem: 0.5,
                long_sleeves: true,
                legs: Legs::Trousers,
                bottom: hex(0x232f4c),
                shoes: hex(0x18181a),
                bag: None,
                ..look
            },
        }
    }
}
