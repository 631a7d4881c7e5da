//! Weighs a track against the identities it might be, and against "someone new".

use super::Matcher;
use super::gallery::{IdentitySlot, TrackSlot};
use super::knob;
use super::track::Track;

pub struct Candidate {
    pub identity: IdentitySlot,
    pub log_odds: f32,
    pub probability: f32,
    /// Its last track before the one weighed.
    pub previous: Option<TrackSlot>,
    /// Its track that was seen beside the one weighed, and would have to make way.
    pub displaces: Option<TrackSlot>,
}

/// The candidates, likeliest first, and the probability of someone new.
pub struct Ballot {
    pub candidates: Vec<Candidate>,
    pub new: f32,
}

impl Matcher {
    fn nearby(&self, track: &Track) -> Vec<IdentitySlot> {
        let (before, after) = self.gallery.around(track.first);
        let near = before.take(600).chain(after.take(200));
        let mut seen = std::collections::BTreeSet::new();
        near.map(|found| found.1)
            .filter(|slot| seen.insert(*slot))
            .collect()
    }

    fn step(&self, earlier: &Track, later: &Track) -> f32 {
        let link = (earlier.camera, later.camera);
        let stated = self.limits.stated(link.0, link.1);
        let density = self.graph.density(
            link,
            later.transit_from(earlier),
            self.cameras.len(),
            stated,
        );
        (density / (later.traffic * self.graph.newcomers(later.camera)))
            .max(1e-9)
            .ln()
    }

    /// How much likelier two sets of tracks are as one journey than as two, by time and place
    /// alone, as a logarithm. `None` if a hard limit forbids it.
    pub(super) fn journey(&self, a: &[TrackSlot], b: &[TrackSlot]) -> Option<f32> {
        let track = |slot: &TrackSlot| self.gallery.track(*slot);
        if a.iter().any(|a| {
            b.iter()
                .any(|b| self.limits.keeps_apart(track(a), track(b)))
        }) {
            return None;
        }
        let mut sides = [a, b].map(|side| side.iter().map(track).peekable());
        let (mut latest, mut from, mut gain): ([Option<&Track>; 2], usize, f32) =
            ([None; 2], 0, 0.0);
        loop {
            let [a, b] = &mut sides;
            let side = match (a.peek(), b.peek()) {
                (Some(a), Some(b)) => usize::from(b.order() < a.order()),
                (None, None) => break,
                (a, _) => usize::from(a.is_none()),
            };
            let next = sides[side].next()?;
            if let Some(previous) = latest[from].filter(|_| side != from) {
                if self.limits.too_late(previous, next) {
                    return None;
                }
                gain += self.step(previous, next)
                    - latest[side].map_or(0.0, |own| self.step(own, next));
            }
            (latest[side], from) = (Some(next), side);
        }
        let ended = latest[1 - from]?;
        let waited = self.ledger.now.seconds_since(ended.last) as f32;
        Some(gain - self.graph.survival(ended.camera, waited).ln())
    }

    pub(super) fn weigh(&mut self, slot: TrackSlot) -> Ballot {
        let track = self.gallery.track(slot);
        let probe = self.appearance.corrected(track);
        let mut candidates = Vec::new();
        for identity in self.nearby(track) {
            let held = self.gallery.identity(identity);
            let others: Vec<_> = held
                .tracks
                .iter()
                .copied()
                .filter(|&other| other != slot)
                .collect();
            let own = others.len() < held.tracks.len();
            if others.is_empty() || (!own && held.released_until >= Some(track.first)) {
                continue;
            }
            let Some(journey) = self.journey(&[slot], &others) else {
                continue;
            };
            let cosines = self.appearance.cosines(&self.gallery, &probe, &others);
            let z = |(cosine, &other): (&f32, &TrackSlot)| {
                if self.gallery.track(other).camera == track.camera {
                    cosine / 0.2 - 0.5
                } else {
                    cosine / 0.13
                }
            };
            let z: Vec<f32> = cosines.iter().zip(&others).map(z).collect();
            let pooled = (z.iter().sum::<f32>() / z.len() as f32
                + z.iter().copied().fold(f32::MIN, f32::max))
                / 2.0;
            candidates.push(Candidate {
                identity,
                log_odds: journey + knob!("slope", 2.0) * (pooled - knob!("even", 1.5)),
                probability: 0.0,
                previous: others
                    .iter()
                    .copied()
                    .rfind(|&other| self.gallery.track(other).order() < track.order()),
                displaces: None,
            });
        }
        candidates.sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
        let top = candidates
            .first()
            .map_or(0.0, |best| best.log_odds.max(0.0));
        let total = (-top).exp()
            + candidates
                .iter()
                .map(|c| (c.log_odds - top).exp())
                .sum::<f32>();
        for candidate in &mut candidates {
            candidate.probability = (candidate.log_odds - top).exp() / total;
        }
        Ballot {
            candidates,
            new: (-top).exp() / total,
        }
    }
}
