//! The evidence of appearance: z-scores between tracks.

use std::ops::Range;

use super::Matcher;
use super::appearance::View;
use super::gallery::{IdentitySlot, TrackSlot};
use super::scales::Scale;

/// One track beside another.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    /// The other track's view.
    pub view: View,
    /// After [`stretched`].
    pub cosine: f32,
    pub z: f32,
    /// The z that one person usually reaches between their views.
    pub reach: f32,
}

/// One track beside every track of the identities nearby.
#[derive(Default)]
pub struct Survey {
    pub entries: Vec<Entry>,
    tracks: Vec<TrackSlot>,
    pairs: Vec<Pair>,
    /// The sum of the entries' [`crowding`].
    crowd: f32,
}

/// One identity in a survey.
pub struct Entry {
    pub identity: IdentitySlot,
    /// Halfway between the mean and the best of its z-scores.
    pub likeness: f32,
    span: Range<usize>,
}

/// Fisher's transform. Where few people are about, strangers' cosines spread so widely that a bare
/// cosine near 1 would not stand out from them.
fn stretched(cosine: f32) -> f32 {
    let bounded = cosine.clamp(-0.95, 0.95);
    bounded.atanh() + cosine - bounded
}

/// Near 1 on average over strangers, and growing quickly with likeness.
fn crowding(likeness: f32) -> f32 {
    (1.5 * likeness.min(6.0) - 1.625).exp()
}

impl Survey {
    /// An entry's tracks, and the surveyed track's pair with each.
    pub fn of(&self, entry: &Entry) -> (&[TrackSlot], &[Pair]) {
        (
            &self.tracks[entry.span.clone()],
            &self.pairs[entry.span.clone()],
        )
    }

    /// How much the track resembles everyone but the entry of this likeness, as a logarithm: near
    /// 0 for most people, and high for one of many in the same uniform.
    pub fn commonness(&self, likeness: f32) -> f32 {
        /// So many ordinary strangers are counted in, so that a few entries say little.
        const PRIOR: f32 = 10.0;
        /// A small gallery often has no look-alike by chance, which says little for a candidate.
        const LEAST: f32 = -0.3;
        (((self.crowd - crowding(likeness)).max(0.0) + PRIOR) / (self.entries.len() as f32 + PRIOR))
            .ln()
            .max(LEAST)
    }

    pub fn commonness_but_for_best(&self) -> f32 {
        self.commonness(
            self.entries
                .iter()
                .map(|entry| entry.likeness)
                .fold(f32::MIN, f32::max),
        )
    }
}

impl Matcher {
    pub(super) fn survey(&mut self, slot: TrackSlot) -> Survey {
        let (mut tracks, mut entries) = (Vec::new(), Vec::new());
        for identity in self.nearby(self.gallery.track(slot)) {
            let start = tracks.len();
            tracks.extend(
                self.gallery
                    .identity(identity)
                    .tracks
                    .iter()
                    .filter(|&&other| other != slot),
            );
            let span = start..tracks.len();
            entries.extend((!span.is_empty()).then_some(Entry {
                identity,
                likeness: 0.0,
                span,
            }));
        }
        let pairs = self.pairs(slot, &tracks);
        for entry in &mut entries {
            let scores = pairs[entry.span.clone()].iter().map(|pair| pair.z);
            let (sum, best) = scores.fold((0.0, f32::MIN), |(sum, best), z| (sum + z, best.max(z)));
            entry.likeness = (sum / entry.span.len() as f32 + best) / 2.0;
        }
        let crowd = entries.iter().map(|entry| crowding(entry.likeness)).sum();
        Survey {
            entries,
            tracks,
            pairs,
            crowd,
        }
    }

    /// A track beside each of some others.
    pub(super) fn pairs(&mut self, slot: TrackSlot, others: &[TrackSlot]) -> Vec<Pair> {
        let probe = self.appearance.probe_of(&self.gallery, slot);
        let cosines = self.appearance.cosines(&self.gallery, &probe, others);
        let own = View::of(self.gallery.track(slot));
        // Few views are met, and each many times.
        let mut scales = [None::<(View, Scale)>; 64];
        let pair = |(view, cosine): (View, f32)| {
            let cosine = stretched(cosine);
            let scale = match &mut scales[view.number() % 64] {
                Some((known, scale)) if *known == view => *scale,
                cached => cached.insert((view, self.scales.between(own, view))).1,
            };
            Pair {
                view,
                cosine,
                z: scale.z(cosine),
                reach: scale.reach,
            }
        };
        cosines.into_iter().map(pair).collect()
    }
}
