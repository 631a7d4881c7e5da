//! Looks for a floor map between two cameras, and refuses one that chance could explain.
//!
//! RANSAC draws two or three legs, each with a partner, and fits an alignment to them. The best
//! guesses are refined on all the legs that they match. One search has a fixed cost.
//!
//! Any two streams of walkers fit some homography. A true one also accounts for most other walks in
//! its region, seen from either camera, and stops doing so when one camera is shifted in time.

use std::ops::RangeInclusive;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::legs::{Division, Leg, Walker};
use crate::domain::Timestamp;
use crate::identity::gallery::{Alignment, Correspondence, FloorMap, spread};

/// Clocks may differ by this many seconds. A fit may go a little past that.
const MAX_OFFSET: f32 = 3.0;
const OFFSET_SLACK: f32 = 0.5;
const LEG_SECONDS: f32 = 4.0;
const MAX_LEGS: usize = 80;
/// This many guesses are drawn, each is scored on this many legs, and this many of the best are refined.
const DRAWS: usize = 96;
const SCORED_LEGS: usize = 24;
const REFINED: usize = 2;
/// The error, in heights, within which a leg is matched, at each step of a refinement.
const TOLERANCES: [f32; 5] = [0.25, 0.2, 0.15, 0.12, TOLERANCE];
const TOLERANCE: f32 = 0.11;
/// The verdict allows this many of the map's typical errors, and at least this many heights.
const VERDICT_ERRORS: f32 = 2.0;
const LEAST_TOLERANCE: f32 = 0.06;
/// A guess must fit its own legs this well.
const MAX_OWN_ERROR: f32 = 0.08;
/// Chance is measured with one camera shifted by these seconds, and is taken to be at least this.
const SHIFTS: [f32; 3] = [-8.0, -4.0, 4.0];
const LEAST_CHANCE: f32 = 0.06;
/// The share of the legs in its region that a true map is expected to match.
const EXPECTED_COVERAGE: f32 = 0.7;
/// A fit can match this many independent legs whatever they are.
const FREE_LEGS: f32 = 3.0;
/// A map needs these log odds against chance.
const REQUIRED_LOG_ODDS: f32 = 5.0;
/// A zone with more cameras than this has more chances of a false map, so the odds needed grow in
/// proportion.
const FEW_CAMERAS: f32 = 4.0;
/// Legs are not independent if they are this close in time, and the cosine of their headings is
/// above this: they may be one straight walk, or a group.
const RELATED: (f64, f32) = (6.0, 0.8);

pub enum Searched {
    /// Too few people have walked before both cameras at once.
    TooLittle,
    /// There is no map yet. The next search should begin from this guess.
    Nothing(Option<Alignment>),
    Found(Box<FloorMap>),
}

/// `hints` are guesses to refine beside those that are drawn, and `cameras` is the size of the
/// zone. The same arguments always give the same result.
pub fn search(
    [first, second]: [&[Walker]; 2],
    times: RangeInclusive<Timestamp>,
    hints: Vec<Alignment>,
    cameras: usize,
) -> Searched {
    let now = *times.end();
    let division = Division {
        times,
        leg_seconds: LEG_SECONDS,
        offsets: SHIFTS[0] - MAX_OFFSET..=SHIFTS[2] + MAX_OFFSET,
        most: MAX_LEGS,
    };
    let sides = [division.legs(first, second), division.legs(second, first)];
    let accompanied = |legs: &[Leg]| legs.iter().filter(|leg| !leg.partners.is_empty()).count();
    if sides
        .iter()
        .any(|legs| accompanied(legs) as f32 <= FREE_LEGS + 1.0)
    {
        return Searched::TooLittle;
    }
    // A camera may have stood differently before the earliest leg.
    let full = sides.iter().filter(|legs| legs.len() == MAX_LEGS);
    let starts = full.map(|legs| legs[MAX_LEGS - 1].points[0].time);
    let from = starts.fold(*division.times.start(), Timestamp::max);
    // A leg on the camera with the narrower view is likelier to be seen by the other.
    let rng = &mut ChaCha8Rng::seed_from_u64(now.as_millis() as u64);
    let side = usize::from(rng.random_bool(0.5));
    let mut guesses = best_guesses(&sides[side], rng);
    if side == 1 {
        guesses
            .iter_mut()
            .for_each(|guess| *guess = guess.reversed());
    }
    let maps = guesses.into_iter().chain(hints).filter_map(|guess| {
        let mut map = refine(guess, &sides[0], now)?;
        let verdicts = [
            Verdict::of(&sides[0], &map.alignment, &map, 0),
            Verdict::of(&sides[1], &map.alignment.reversed(), &map, 1),
        ];
        map.from = from;
        map.coverage = verdicts[0].coverage.midpoint(verdicts[1].coverage);
        Some((verdicts[0].log_odds.midpoint(verdicts[1].log_odds), map))
    });
    let required = REQUIRED_LOG_ODDS + (cameras as f32 / FEW_CAMERAS).max(1.0).ln();
    match maps.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((log_odds, map)) if log_odds >= required => Searched::Found(Box::new(map)),
        best => Searched::Nothing(best.map(|(_, map)| map.alignment)),
    }
}

fn best_guesses(legs: &[Leg], rng: &mut ChaCha8Rng) -> Vec<Alignment> {
    let mut by_likeness = Vec::from_iter(legs.iter().filter(|leg| !leg.partners.is_empty()));
    by_likeness.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
    let guesses = (0..DRAWS).filter_map(|_| draw(&by_likeness, rng));
    // In a crowd, a degenerate guess has someone near every leg at any time.
    let merit = |guess: &Alignment| closeness(guess, 0.0, legs) - closeness(guess, SHIFTS[1], legs);
    let mut scored = Vec::from_iter(guesses.map(|guess| (merit(&guess), guess)));
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored
        .iter()
        .take(REFINED)
        .map(|&(_, guess)| guess)
        .collect()
}

/// `legs` has those that most resemble a partner first.
fn draw(legs: &[&Leg], rng: &mut ChaCha8Rng) -> Option<Alignment> {
    // Most clocks agree, and most people can be told apart by their clothes.
    let offset = match rng.random_bool(0.4) {
        true => 0.0,
        false => rng.random_range(-MAX_OFFSET..MAX_OFFSET),
    };
    let by_appearance = rng.random_bool(0.7);
    let mut pairs = Vec::new();
    for _ in 0..rng.random_range(2..=3) {
        let among = match by_appearance {
            true => rng.random_range(1..=legs.len()),
            false => legs.len(),
        };
        let leg = legs[rng.random_range(0..among)];
        let time = leg.middle().time.shifted(offset);
        let mut present = leg.partners.iter().filter(|trail| trail.at(time).is_some());
        let partner = match by_appearance {
            true => present.find(|_| rng.random_bool(0.8)),
            false => present.max_by_key(|_| rng.random::<u32>()),
        };
        pairs.extend(leg.paired(partner?, offset));
    }
    let guess = Alignment::fit(&pairs, offset)?;
    let error = pairs.iter().map(|pair| guess.error(pair)).sum::<f32>() / pairs.len() as f32;
    (error < MAX_OWN_ERROR).then_some(guess)
}

/// How many legs have someone near their middle on the other camera, counted softly.
fn closeness(guess: &Alignment, shift: f32, legs: &[Leg]) -> f32 {
    let closeness = |leg: &Leg| {
        let middle = leg.middle();
        let time = middle.time.shifted(guess.offset + shift);
        let spots = leg.partners.iter().filter_map(|trail| trail.at(time));
        let errors = spots.map(|spot| guess.homography.error([middle.spot, spot]));
        let least = errors.fold(f32::INFINITY, f32::min);
        (1.0 + (least / TOLERANCE).powi(2)).recip()
    };
    spread(legs, SCORED_LEGS).map(closeness).sum()
}

fn refine(mut alignment: Alignment, legs: &[Leg], now: Timestamp) -> Option<FloorMap> {
    let mut pairs = Vec::<Correspondence>::new();
    for tolerance in TOLERANCES {
        pairs.clear();
        for leg in legs {
            if let Some(found) = leg.find_match(&alignment, tolerance) {
                pairs.extend(leg.paired(found.partner, alignment.offset));
            }
        }
        alignment = alignment.refit(&pairs)?;
    }
    pairs.retain(|pair| alignment.error(pair) <= TOLERANCE);
    let (&first, rest) = pairs.split_first()?;
    let mut map = FloorMap::new(alignment, vec![first], now);
    map.learn(rest);
    (map.alignment.offset.abs() <= MAX_OFFSET + OFFSET_SLACK).then_some(map)
}

/// How well a map accounts for the legs that one camera saw in its region.
struct Verdict {
    coverage: f32,
    log_odds: f32,
}

impl Verdict {
    /// `alignment` leads from the legs' camera, which is this side of the map.
    fn of(legs: &[Leg], alignment: &Alignment, map: &FloorMap, side: usize) -> Self {
        let legs = Vec::from_iter(legs.iter().filter(|leg| leg.lies_in(&map.regions[side])));
        let tolerance = (VERDICT_ERRORS * map.error).clamp(LEAST_TOLERANCE, TOLERANCE);
        let matched = |shift: f32| {
            let shifted = Alignment {
                offset: alignment.offset + shift,
                ..*alignment
            };
            let is_matched = move |leg: &&Leg| leg.find_match(&shifted, tolerance).is_some();
            Vec::from_iter(legs.iter().copied().filter(is_matched))
        };
        let (hits, count) = (matched(0.0), legs.len().max(1) as f32);
        let by_chance: usize = SHIFTS.map(|shift| matched(shift).len()).iter().sum();
        let chance =
            (by_chance as f32 / SHIFTS.len() as f32 / count).clamp(LEAST_CHANCE, EXPECTED_COVERAGE);
        let independent: f32 = hits.iter().map(|leg| independence(leg, &hits)).sum();
        // Related misses are discounted as the hits are.
        let misses = (legs.len() - hits.len()) as f32 * independent / hits.len().max(1) as f32;
        Self {
            coverage: hits.len() as f32 / count,
            log_odds: (independent - FREE_LEGS) * (EXPECTED_COVERAGE / chance).ln()
                + misses * ((1.0 - EXPECTED_COVERAGE) / (1.0 - chance)).ln(),
        }
    }
}

/// What a leg counts for among others, itself included.
fn independence(leg: &Leg, all: &[&Leg]) -> f32 {
    let (time, heading) = (leg.middle().time, leg.heading());
    let related = all.iter().filter(|other| {
        let theirs = other.heading();
        other.middle().time.seconds_since(time).abs() < RELATED.0
            && heading[0] * theirs[0] + heading[1] * theirs[1] > RELATED.1
    });
    (related.count().max(1) as f32).powf(-0.75)
}
