//! From the tracks of an identity to the people that they stand for.
//!
//! A missed link makes an identity whose first track is not its person's first. A wrong link hides
//! someone's first track among another's. So each track gets a chance of being its person's first,
//! and those add up to the number of people. From each such start, a stay is followed along the
//! identity: it may end before the next track, or with the last, or go on unseen in another identity.
//!
//! Each chance is a [`Case`] for the [`Estimator`]. Numbers may be added to the end of a case, but
//! those that are there must not change, since a store's totals were made from them.

use super::estimator::{Case, Chance, Weights};
use super::passages::Coverage;
use super::{Sighting, Visit};

/// The weights were fitted on nothing beyond these.
const MOST_CROPS: u32 = 8;
const MOST_CROWD: u32 = 300;
const MOST_TRACKS: usize = 32;
const SUREST: f64 = 0.9999;
/// A stay is followed until it is this unlikely to go on, which bounds the cost of a long visit.
const NEGLIGIBLE: f64 = 0.003;

/// One way in which a stay may have gone.
pub struct Ending {
    /// The place of the sighting that ended last.
    pub place: usize,
    pub seconds: f64,
    /// The probability that the stay began and ended here, and that it began here and continued in
    /// another identity.
    pub whole: f64,
    pub partial: f64,
}

/// An identity's sightings on the whole site, or on one camera.
pub struct View<'a> {
    pub seen: Vec<&'a Sighting>,
    /// For each sighting, the index of the one that ended last among it and those before it.
    ended_last: Vec<usize>,
    all: &'a [Sighting],
    weights: &'a Weights,
    /// An operator has looked at it, so it is one person.
    vouched_for: bool,
    /// Whether a stay lasts only while the person is in view.
    counts_only_time_in_view: bool,
}

impl<'a> View<'a> {
    /// An empty `camera` is the whole site.
    pub fn new(visit: &'a Visit, camera: &str) -> Self {
        let all = &visit.sightings;
        let is_seen =
            |sighting: &&Sighting| camera.is_empty() || sighting.camera.as_str() == camera;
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
                &visit.estimator.site
            } else {
                &visit.estimator.camera
            },
            counts_only_time_in_view: !camera.is_empty()
                && !visit.estimator.counts_time_elsewhere(),
            vouched_for: all.iter().any(|sighting| sighting.placed),
        }
    }

    /// Of the sightings before this one, the one that ended last. The first has none.
    pub fn previous(&self, place: usize) -> &'a Sighting {
        self.seen[self.ended_last[place - 1]]
    }

    /// The probability that a sighting is the first of its person in this view.
    pub fn starts(&self, place: usize) -> f64 {
        match self.vouched_for {
            true => f64::from(place == 0),
            false => self.start_case(place).probability(self.weights),
        }
    }

    pub fn start_case(&self, place: usize) -> Case {
        let (own, earliest) = (self.seen[place], &self.all[0]);
        if place > 0 {
            // A later track that seemed new has since been merged, so its novelty is out of date.
            let numbers = [
                novelty(own),
                self.gap(place),
                crowd(own),
                crops(own),
                tracks(place),
                novelty(own).max(0.0),
                f64::from(own.first <= self.previous(place).last),
            ];
            return Case::new(Chance::Later, numbers);
        }
        let numbers = [
            novelty(earliest),
            tracks(self.all.len()),
            crowd(own),
            crops(own),
            f64::from(own.camera != earliest.camera),
            novelty(own),
        ];
        Case::new(Chance::First, numbers)
    }

    /// The ways in which a stay from this sighting may have gone. Their chances add up to its own.
    pub fn endings(&self, start: usize) -> Vec<Ending> {
        let (first, mut latest) = (self.seen[start].first, start);
        let (mut left, mut endings) = (self.starts(start), Vec::new());
        let mut in_view = Coverage::default();
        for place in start..self.seen.len() {
            in_view.add(self.seen[place].first, self.seen[place].last);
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
            let seconds = match self.counts_only_time_in_view {
                true => in_view.seconds,
                false => last.seconds_since(first),
            };
            let partial = if is_last { left } else { 0.0 };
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

    /// The probability that a stay which has come so far goes no further.
    fn stops(&self, start: usize, place: usize) -> f64 {
        match self.vouched_for {
            true => f64::from(place + 1 == self.seen.len()),
            false => self.stop_case(start, place).probability(self.weights),
        }
    }

    pub fn stop_case(&self, start: usize, place: usize) -> Case {
        let (own, so_far) = (self.seen[place], tracks(place - start + 1));
        let Some(next) = self.seen.get(place + 1) else {
            let numbers = [
                so_far,
                crowd(own),
                crops(own),
                novelty(&self.all[0]),
                novelty(own).abs(),
                log_odds(own.elsewhere),
                log_odds(self.all[0].elsewhere),
            ];
            return Case::new(Chance::Ends, numbers);
        };
        let numbers = [
            novelty(next),
            self.gap(place + 1),
            crowd(next),
            so_far,
            f64::from(start == 0),
            tracks(self.seen.len() - 1 - place),
        ];
        Case::new(Chance::Parts, numbers)
    }

    /// The logarithm of 1 plus the minutes since the previous sighting.
    fn gap(&self, place: usize) -> f64 {
        let seconds = self.seen[place]
            .first
            .seconds_since(self.previous(place).last);
        (seconds.max(0.0) / 60.0).ln_1p()
    }
}

fn log_odds(chance: f64) -> f64 {
    let chance = chance.clamp(1.0 - SUREST, SUREST);
    (chance / (1.0 - chance)).ln()
}

fn novelty(sighting: &Sighting) -> f64 {
    log_odds(sighting.novelty)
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
