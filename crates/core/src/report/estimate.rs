//! From the tracks of an identity to the people that they stand for.
//!
//! A missed link makes an identity whose first track is not its person's first. A wrong link hides
//! someone's first track among another's. So each track gets a chance of being its person's first,
//! and those add up to the number of people. From each such start, a stay is followed along the
//! identity: it may end before the next track, or with the last, or go on unseen in another identity.
//!
//! Each of the four chances is a logistic regression on a few numbers. `benches/headcount.py` works
//! out the same numbers in the same order, and writes their weights to `models/headcount.json`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Sighting;

/// The weights were fitted on nothing beyond these.
const MOST_CROPS: u32 = 8;
const MOST_CROWD: u32 = 300;
const MOST_TRACKS: usize = 32;
const SUREST: f64 = 0.9999;
/// A stay is followed until it is this unlikely to go on, which bounds the cost of a long visit.
const NEGLIGIBLE: f64 = 0.003;

static FITTED: LazyLock<Fitted> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../models/headcount.json")).expect("it is tested")
});

#[derive(Deserialize)]
struct Fitted {
    site: Weights,
    camera: Weights,
    shared_error: f64,
}

#[derive(Deserialize)]
struct Weights {
    /// That an identity's first track is its person's first, and that a later one is.
    first: [f64; 6],
    later: [f64; 5],
    /// That a stay ends before the identity's next track, and that it ends with its last.
    parts: [f64; 7],
    ends: [f64; 4],
}

/// The standard deviation of an error that all of a site's visits share, as a part of their number.
pub fn shared_error() -> f64 {
    FITTED.shared_error
}

/// One way in which a stay may have gone.
pub struct Ending {
    /// The place of the sighting that ended last.
    pub place: usize,
    pub seconds: f64,
    /// The chance that it began and ended so, and that it began so and went on unseen.
    pub whole: f64,
    pub partial: f64,
}

/// An identity's sightings on the whole site, or on one camera.
pub struct View<'a> {
    pub seen: Vec<&'a Sighting>,
    /// For each of `seen`, the place of the one that ended last, of it and those before it.
    ended_last: Vec<usize>,
    all: &'a [Sighting],
    weights: &'static Weights,
    /// An operator has looked at it, so it is one person.
    vouched_for: bool,
}

impl<'a> View<'a> {
    /// An empty `camera` is the whole site.
    pub fn new(all: &'a [Sighting], camera: &str) -> Self {
        let is_seen = |it: &&Sighting| camera.is_empty() || it.camera.as_str() == camera;
        let seen: Vec<_> = all.iter().filter(is_seen).collect();
        let (mut latest, mut ended_last) = (0, Vec::new());
        for (place, sighting) in seen.iter().enumerate() {
            if sighting.last >= seen[latest].last {
                latest = place;
            }
            ended_last.push(latest);
        }
        Self {
            seen,
            ended_last,
            all,
            weights: if camera.is_empty() {
                &FITTED.site
            } else {
                &FITTED.camera
            },
            vouched_for: all.iter().any(|it| it.placed),
        }
    }

    /// Of the sightings before this one, the one that ended last. The first has none.
    pub fn previous(&self, place: usize) -> &'a Sighting {
        self.seen[self.ended_last[place - 1]]
    }

    /// The chance that a sighting is the first of its person in this view.
    pub fn starts(&self, place: usize) -> f64 {
        let own = self.seen[place];
        if self.vouched_for {
            return f64::from(place == 0);
        }
        if place > 0 {
            let numbers = [1.0, novelty(own), self.gap(place), crowd(own), crops(own)];
            return chance(self.weights.later, numbers);
        }
        let (earliest, size) = (&self.all[0], tracks(self.all.len()));
        let came_from_elsewhere = f64::from(own.camera != earliest.camera);
        let numbers = [
            1.0,
            novelty(earliest),
            size,
            crowd(own),
            crops(own),
            came_from_elsewhere,
        ];
        chance(self.weights.first, numbers)
    }

    /// The ways in which a stay from this sighting may have gone. Their chances add up to its own.
    pub fn endings(&self, start: usize) -> Vec<Ending> {
        let (first, mut latest) = (self.seen[start].first, start);
        let (mut left, mut endings) = (self.starts(start), Vec::new());
        for place in start..self.seen.len() {
            if self.seen[place].last >= self.seen[latest].last {
                latest = place;
            }
            let last = self.seen[latest].last;
            let is_last = place + 1 == self.seen.len();
            let whole = match left < NEGLIGIBLE {
                true => left,
                false => left * self.stops(start, place),
            };
            left -= whole;
            let (seconds, partial) = (last.seconds_since(first), if is_last { left } else { 0.0 });
            endings.push(Ending {
                place: latest,
                seconds,
                whole,
                partial,
            });
            if left == 0.0 {
                break;
            }
        }
        endings
    }

    /// The chance that a stay which has come so far goes no further.
    fn stops(&self, start: usize, place: usize) -> f64 {
        let (own, so_far) = (self.seen[place], tracks(place - start + 1));
        match self.seen.get(place + 1) {
            next if self.vouched_for => f64::from(next.is_none()),
            None => chance(self.weights.ends, [1.0, so_far, crowd(own), crops(own)]),
            Some(next) => {
                let (gap, rest) = (self.gap(place + 1), tracks(self.seen.len() - 1 - place));
                let numbers = [
                    1.0,
                    novelty(next),
                    gap,
                    crowd(next),
                    so_far,
                    f64::from(start == 0),
                    rest,
                ];
                chance(self.weights.parts, numbers)
            }
        }
    }

    /// The logarithm of 1 plus the minutes since the previous sighting.
    fn gap(&self, place: usize) -> f64 {
        let seconds = self.seen[place]
            .first
            .seconds_since(self.previous(place).last);
        (seconds.max(0.0) / 60.0).ln_1p()
    }
}

fn chance<const N: usize>(weights: [f64; N], numbers: [f64; N]) -> f64 {
    let log_odds: f64 = weights
        .iter()
        .zip(numbers)
        .map(|(weight, number)| weight * number)
        .sum();
    1.0 / (1.0 + (-log_odds).exp())
}

fn novelty(sighting: &Sighting) -> f64 {
    let chance = sighting.novelty.clamp(1.0 - SUREST, SUREST);
    (chance / (1.0 - chance)).ln()
}

fn crowd(sighting: &Sighting) -> f64 {
    f64::from(sighting.crowd.min(MOST_CROWD)).ln_1p()
}

/// A track that is still open is taken to be a long one.
fn crops(sighting: &Sighting) -> f64 {
    f64::from(sighting.crops.unwrap_or(MOST_CROPS).clamp(1, MOST_CROPS)).ln()
}

fn tracks(count: usize) -> f64 {
    (count.min(MOST_TRACKS) as f64).ln()
}
