//! The evidence of time and place.
//!
//! An identity's tracks, in order, are a journey. Its likelihood is the rate at which newcomers
//! reach its first camera, times the [graph](super::graph)'s density for each step, times the chance
//! of not having been seen since. Joining two journeys changes only the steps where they meet.

use super::Matcher;
use super::gallery::TrackSlot;
use super::track::Track;

impl Matcher {
    /// How much likelier `later` is as the next track after `earlier` than as someone new, as a
    /// logarithm.
    pub(super) fn step(&self, earlier: &Track, later: &Track) -> f32 {
        let link = (earlier.camera, later.camera);
        let stated = self.limits.stated(link.0, link.1);
        let seconds = later.transit_from(earlier);
        let density = self
            .graph
            .density(link, seconds, self.cameras.len(), stated);
        (density / (later.traffic * self.graph.newcomers(later.camera)))
            .max(1e-9)
            .ln()
    }

    /// How much likelier two sets of tracks, each in order, are as one journey than as two, as a
    /// logarithm. `None` if a hard limit forbids it.
    pub(super) fn journey(&self, a: &[TrackSlot], b: &[TrackSlot]) -> Option<f32> {
        let track = |slot: &TrackSlot| self.gallery.track(*slot);
        if a.iter().any(|a| {
            b.iter()
                .any(|b| self.limits.keeps_apart(track(a), track(b)))
        }) {
            return None;
        }
        let mut sides = [a, b].map(|side| side.iter().map(track).peekable());
        // Each side's latest track so far, and the side of the latest of all.
        let (mut latest, mut from) = ([None::<&Track>; 2], 0);
        let mut gain = 0.0;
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
                let replaced = latest[side].map_or(0.0, |own| self.step(own, next));
                gain += self.step(previous, next) - replaced;
            }
            (latest[side], from) = (Some(next), side);
        }
        // Apart, the side that ends first would have gone unseen ever since.
        let ended = latest[1 - from]?;
        let waited = self.ledger.now.seconds_since(ended.last) as f32;
        Some(gain - self.graph.survival(ended.camera, waited).ln())
    }
}
