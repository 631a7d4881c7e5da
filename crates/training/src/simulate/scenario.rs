//! The named sites, and the settings of one run.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::wardrobe::Wardrobe;
use crate::domain::{CameraId, Timestamp};

/// 2024-05-06T08:00:00Z.
const START_MILLIS: i64 = 1_714_982_400_000;
const OFFICE: &[&str] = &["lobby", "lifts", "corridor", "canteen", "terrace", "garage"];

/// A kind of site, with one thing about it that is hard.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Scenario {
    /// Visitors in varied clothes cross four cameras
    Office,
    /// Four people come and go all day, often past the same camera
    Home,
    /// A busy entrance, with several people in view at once
    Entrance,
    /// Strong colour casts and backgrounds, mostly dark clothes, long tracks
    Dark,
    /// Everyone wears the same uniform
    Uniforms,
    /// The second camera turns to infrared half way through
    Infrared,
    /// The second camera's clock is 20 s ahead
    Skewed,
    /// The tracker often loses people, and finds them again under a new track id
    Broken,
    /// Crops have no track ids
    Untracked,
    /// The first two cameras look at one floor, and say where each person stands
    Overlap,
}

/// What a scenario fixes.
pub(super) struct Habits {
    pub wardrobe: Wardrobe,
    /// How far a camera's colour channels may stray from neutral, as a share.
    pub cast: f32,
    pub crops_per_track: RangeInclusive<u32>,
    pub passes_per_visit: RangeInclusive<u32>,
    /// The probability of another visit after each.
    pub return_chance: f64,
    /// Seconds between one person's visits.
    pub absence: RangeInclusive<f64>,
    /// The probability of turning round, to pass the same camera again.
    pub turn_chance: f64,
    /// The share of the run over which people first arrive.
    pub arrival_share: f64,
}

impl Scenario {
    /// The scenario at its usual size.
    pub fn plan(self, seed: u64) -> Plan {
        let (people, cameras, minutes) = match self {
            Self::Home => (4, 3, 12 * 60),
            Self::Entrance => (150, 3, 5),
            Self::Dark => (70, 3, 30),
            Self::Uniforms => (30, 4, 10),
            Self::Overlap => (40, 5, 10),
            _ => (40, 4, 10),
        };
        Plan {
            scenario: self,
            seed,
            people,
            cameras: self.camera_names(cameras),
            start: Timestamp::from_millis(START_MILLIS),
            duration: Duration::from_secs(minutes * 60),
        }
    }

    /// Names for this many cameras.
    pub fn camera_names(self, count: usize) -> Vec<CameraId> {
        let names: &[&str] = match self {
            Self::Home => &["porch", "hall", "garden"],
            Self::Entrance => &["doors", "turnstiles", "concourse"],
            Self::Overlap => &["lobby-east", "lobby-west", "lifts", "corridor", "canteen"],
            _ => OFFICE,
        };
        (0..count)
            .map(|index| match names.get(index) {
                Some(name) => name.parse(),
                None => format!("camera-{}", index + 1).parse(),
            })
            .map(|name| name.expect("the names are short and printable"))
            .collect()
    }

    pub(super) fn habits(self) -> Habits {
        let office = Habits {
            wardrobe: Wardrobe::Varied,
            cast: 0.07,
            crops_per_track: 4..=8,
            passes_per_visit: 3..=5,
            return_chance: 0.15,
            absence: 40.0..=240.0,
            turn_chance: 0.04,
            arrival_share: 0.92,
        };
        match self {
            Self::Home => Habits {
                passes_per_visit: 1..=3,
                return_chance: 1.0,
                absence: 300.0..=3600.0,
                turn_chance: 0.35,
                arrival_share: 0.04,
                ..office
            },
            Self::Entrance => Habits {
                crops_per_track: 3..=6,
                passes_per_visit: 2..=3,
                return_chance: 0.03,
                ..office
            },
            Self::Dark => Habits {
                wardrobe: Wardrobe::Dark,
                cast: 0.28,
                crops_per_track: 10..=18,
                passes_per_visit: 2..=3,
                return_chance: 0.05,
                ..office
            },
            Self::Uniforms => Habits {
                wardrobe: Wardrobe::Uniform,
                ..office
            },
            Self::Broken => Habits {
                crops_per_track: 6..=12,
                ..office
            },
            Self::Office | Self::Infrared | Self::Skewed | Self::Untracked | Self::Overlap => {
                office
            }
        }
    }
}

/// One run of a scenario. Start from [`Scenario::plan`] and change what is wanted.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The kind of site.
    pub scenario: Scenario,
    /// Decides everything left to chance.
    pub seed: u64,
    /// How many different people appear. Their first visits are spread over the run.
    pub people: u64,
    /// The cameras, in their order along the way through the site.
    pub cameras: Vec<CameraId>,
    /// When the run starts.
    pub start: Timestamp,
    /// No track starts later than this after the start.
    pub duration: Duration,
}

impl Plan {
    /// Whether the first two cameras look at one floor. Only their crops have positions.
    pub fn shares_a_floor(&self) -> bool {
        self.scenario == Scenario::Overlap && self.cameras.len() >= 2
    }

    /// About how many crops one person's visit gives.
    pub fn crops_per_visit(&self) -> f64 {
        let habits = self.scenario.habits();
        let middle = |range: &RangeInclusive<u32>| f64::from(range.start() + range.end()) / 2.0;
        middle(&habits.crops_per_track) * middle(&habits.passes_per_visit)
    }
}
