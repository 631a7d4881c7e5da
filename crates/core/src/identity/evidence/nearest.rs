//! Which identities look most like some tracks.
//!
//! Every identity of the zone is compared, up to [`NEAREST`] on each side in time. So the cost is
//! bounded, and no other zone has any effect. A larger zone is also searched along its links.

use std::collections::HashSet;

use super::{Range, UNKNOWN, Vectors, stretched};
use crate::domain::{Timestamp, TrackKey};
use crate::identity::gallery::vector::Direction;
use crate::identity::gallery::{CameraIndex, Gallery, IdentitySlot, Track};
use crate::identity::settings::MatcherPart;

const NEAREST: usize = 1024;
/// This many links into a camera are followed, to this many tracks on each side of the usual transit.
const LINKS: usize = 8;
const TRACKS_A_LINK: usize = 16;
/// This many of the most alike are kept.
const KEPT: usize = 24;
/// Enough to number all that a search compares.
const PLACE_BITS: u32 = 12;
const _: () = assert!(2 * (NEAREST + LINKS * TRACKS_A_LINK) < 1 << PLACE_BITS);
/// A track's commonness is its mean likeness to this many.
const NEIGHBOURS: usize = 5;

numbers! {
    /// How a candidate stands among everyone else. Where all look alike, a likeness says little.
    Company {
        /// Its likeness less that of the rest, in their standard deviations.
        standing,
        /// The likeness of the best other, and the mean of the best few.
        best_other,
        commonness,
        /// The commonness of the candidate's own tracks.
        their_commonness,
    }
}

pub struct Search {
    /// The most alike first, each with its cosine.
    pub best: Vec<(IdentitySlot, f32)>,
    count: f32,
    sum: f32,
    squares: f32,
}

impl Search {
    /// Compares a vector with the identities around a track. The track's own identity is left out,
    /// or given the cosine `own`.
    pub fn new(
        gallery: &Gallery,
        vectors: &mut Vectors,
        probe: &Direction,
        track: &Track,
        own: Option<f32>,
    ) -> Self {
        let mut slots = around(gallery, track);
        slots.retain(|&slot| Some(slot) != track.identity);
        let mut cosines = probe.cosines(&vectors.identities(gallery, &slots));
        if let Some((slot, cosine)) = track.identity.zip(own) {
            slots.insert(0, slot);
            cosines.insert(0, cosine);
        }
        let (mut sum, mut squares) = (0.0, 0.0);
        for cosine in &cosines {
            (sum, squares) = (sum + cosine, squares + cosine * cosine);
        }
        let best = greatest(&cosines).map(|place| (slots[place], cosines[place]));
        Self {
            best: best.collect(),
            count: cosines.len() as f32,
            sum,
            squares,
        }
    }

    /// The mean and standard deviation of all cosines but one, if enough are left to tell.
    pub fn spread_without(&self, cosine: f32) -> Option<(f32, f32)> {
        let count = self.count - 1.0;
        let mean = (self.sum - cosine) / count;
        let variance = ((self.squares - cosine * cosine) - count * mean * mean) / (count - 1.0);
        (count >= 4.0).then(|| (mean, variance.max(1e-3).sqrt()))
    }

    /// The stretched cosines of the few most alike, but for one.
    fn others(&self, but: Option<IdentitySlot>) -> Range {
        let others = self.best.iter().filter(|&&(slot, _)| Some(slot) != but);
        Range::of(
            others
                .take(NEIGHBOURS)
                .map(|&(_, cosine)| stretched(cosine)),
        )
    }

    /// How much the probe resembles those who are not the most alike.
    pub fn commonness(&self) -> Option<f32> {
        let others = self.others(self.best.first().map(|&(slot, _)| slot));
        (others.count as usize == NEIGHBOURS).then(|| others.mean())
    }

    pub fn company(&self, gallery: &Gallery, candidate: IdentitySlot, cosine: f32) -> Company {
        let others = self.others(Some(candidate));
        let spread = self.spread_without(cosine);
        let tracks = gallery[candidate].tracks.iter();
        let theirs = Range::of(tracks.filter_map(|&slot| gallery[slot].commonness));
        let used = gallery.settings.uses(MatcherPart::Commonness);
        let if_used = |value| if used { value } else { UNKNOWN };
        Company {
            standing: if_used(spread.map_or(UNKNOWN, |(mean, spread)| (cosine - mean) / spread)),
            best_other: if_used(others.most),
            commonness: if_used(others.mean()),
            their_commonness: if_used(theirs.mean()),
        }
    }
}

/// The places of the [`KEPT`] greatest cosines, the greatest first, and of equals the earliest.
fn greatest(cosines: &[f32]) -> impl Iterator<Item = usize> {
    // Integers sort several times faster than pairs. Positive floats order as their bits do.
    let key = |(place, cosine): (usize, &f32)| {
        (2.0 - f64::from(*cosine)).to_bits() >> PLACE_BITS << PLACE_BITS | place as u64
    };
    let mut keys = Vec::from_iter(cosines.iter().enumerate().map(key));
    if keys.len() > KEPT {
        keys.select_nth_unstable(KEPT);
        keys.truncate(KEPT);
    }
    keys.sort_unstable();
    keys.into_iter()
        .map(|key| (key % (1 << PLACE_BITS)) as usize)
}

fn around(gallery: &Gallery, track: &Track) -> Vec<IdentitySlot> {
    let (by_seen, start) = (
        &gallery.zone(track.camera).by_seen,
        (track.first, TrackKey::new(0)),
    );
    let mut found = Vec::with_capacity(by_seen.len().min(2 * NEAREST));
    let (mut earliest, mut latest) = (start, start);
    for (&seen, &slot) in by_seen.range(..start).rev().take(NEAREST) {
        found.push(slot);
        earliest = seen;
    }
    for (&seen, &slot) in by_seen.range(start..).take(NEAREST) {
        found.push(slot);
        latest = seen;
    }
    if found.len() < by_seen.len() {
        let is_covered = |slot: IdentitySlot| {
            let entry = gallery[slot].entry;
            entry.is_some_and(|entry| (earliest..=latest).contains(&(entry.seen, entry.key)))
        };
        let mut added = HashSet::new();
        for (camera, seconds) in origins(gallery, track.camera) {
            let left = Timestamp::from_millis(track.first.as_millis() - (1000.0 * seconds) as i64);
            let before = gallery.before(camera, left).take(TRACKS_A_LINK);
            let tracks = before.chain(gallery.after(camera, left).take(TRACKS_A_LINK));
            for slot in tracks.filter_map(|slot| gallery[slot].identity) {
                if !is_covered(slot) && added.insert(slot) {
                    found.push(slot);
                }
            }
        }
    }
    found
}

/// The cameras that people most often reach this one from, each with a typical transit.
fn origins(gallery: &Gallery, to: CameraIndex) -> Vec<(CameraIndex, f32)> {
    let into = (to, CameraIndex(0))..=(to, CameraIndex(u32::MAX));
    let learnt = gallery.learnt.range(into.clone());
    let times = |from: CameraIndex| &gallery[from].routes.links[&to].times;
    let mut learnt: Vec<_> = learnt.map(|&(_, from)| (from, times(from))).collect();
    learnt.sort_by(|a, b| b.1.total.total_cmp(&a.1.total));
    let learnt = learnt
        .iter()
        .map(|(from, times)| (*from, times.quantile(0.5)));
    let stated = gallery.stated.range(into);
    let stated = stated.map(|(&(_, from), &(min, _))| (from, min.max(0.0)));
    let all = [(to, 0.0)]
        .into_iter()
        .chain(stated.take(LINKS / 2))
        .chain(learnt);
    let in_zone = all.filter(|origin| gallery[origin.0].zone == gallery[to].zone);
    in_zone.take(LINKS).collect()
}
