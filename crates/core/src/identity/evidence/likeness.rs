//! The evidence of appearance, between two sets of tracks: "own" and "their".

use super::{Range, UNKNOWN, Vectors, log_distance, stretched};
use crate::identity::gallery::{Gallery, TrackSlot, weight};
use crate::identity::settings::MatcherPart;

numbers! {
    /// Likenesses are cosines, after each camera's mean and axes are taken off.
    Likeness {
        /// Between the two sets' means.
        likeness,
        /// Over the pairs of one track from each set.
        mean_pair,
        best_pair,
        worst_pair,
        /// Of the pair nearest in time.
        nearest_pair,
        /// Over the pairs on one camera, and on two.
        mean_within,
        mean_across,
        share_within,
        /// With only the mean taken off.
        mean_centred,
        best_centred,
        /// With nothing taken off.
        mean_distance,
        least_distance,
        /// The mean distance over that which the differences between crops would alone give.
        excess,
        /// The share of pairs in which one track has colour and the other none.
        share_mixed,
    }
}

numbers! {
    /// One of the two sets by itself.
    Side {
        tracks,
        /// The mean likeness of two of its tracks, and their mean distance with nothing taken off.
        coherence,
        distance,
        /// Means over its tracks.
        samples,
        noise,
        quality,
        camera_people,
        /// How far a track is from its camera's mean, before and after the axes are shrunk.
        centred_length,
        whitened_length,
    }
}

impl Likeness {
    /// Whether every pair of tracks is one picture, as when a file is sent again.
    pub fn is_same_picture(&self) -> bool {
        const ROUNDING: f32 = 0.0005;
        self.mean_distance < log_distance(ROUNDING)
    }

    /// The tracks must be prepared. `cosine` is that between the two sets' means.
    pub fn of(
        gallery: &Gallery,
        vectors: &Vectors,
        [own, theirs]: [&[TrackSlot]; 2],
        cosine: f32,
    ) -> Self {
        let [mut all, mut within, mut across, mut centred, mut raw] = [Range::EMPTY; 5];
        let (mut nearest, mut mixed) = ((f32::MAX, 0.0), 0.0);
        for &a in own {
            for &b in theirs {
                let (x, y, a, b) = (vectors.track(a), vectors.track(b), &gallery[a], &gallery[b]);
                let cosine = x.whitened.cosine(&y.whitened);
                all.add(cosine);
                if a.camera == b.camera {
                    within.add(cosine);
                } else {
                    across.add(cosine);
                }
                centred.add(x.centred.cosine(&y.centred));
                raw.add(a.appearance.direction.cosine(&b.appearance.direction));
                mixed += f32::from(a.view().colourless != b.view().colourless);
                let gap = a.transit_from(b).max(b.transit_from(a));
                if gap < nearest.0 {
                    nearest = (gap, cosine);
                }
            }
        }
        Self {
            likeness: stretched(cosine),
            mean_pair: stretched(all.mean()),
            best_pair: stretched(all.most),
            worst_pair: stretched(all.least),
            nearest_pair: stretched(nearest.1),
            mean_within: stretched(within.mean()),
            mean_across: stretched(across.mean()),
            share_within: within.count / all.count,
            mean_centred: stretched(centred.mean()),
            best_centred: stretched(centred.most),
            mean_distance: log_distance(1.0 - raw.mean()),
            excess: log_distance(1.0 - raw.mean())
                - log_distance(blur(gallery, own) + blur(gallery, theirs)),
            least_distance: log_distance(1.0 - raw.most),
            share_mixed: mixed / all.count,
        }
    }
}

impl Side {
    /// The tracks must be prepared.
    pub fn of(gallery: &Gallery, vectors: &Vectors, slots: &[TrackSlot]) -> Self {
        let [mut whitened, mut raw] = [Range::EMPTY; 2];
        // Each track is compared with a few before it, which bounds the cost.
        for (place, &a) in slots.iter().enumerate() {
            for &b in slots[..place].iter().rev().take(4) {
                whitened.add(vectors.track(a).whitened.cosine(&vectors.track(b).whitened));
                raw.add((gallery[a].appearance.direction).cosine(&gallery[b].appearance.direction));
            }
        }
        let mean = |of: &dyn Fn(TrackSlot) -> f32| Range::of(slots.iter().copied().map(of)).mean();
        let noise = Range::of(
            slots
                .iter()
                .filter_map(|&slot| gallery[slot].appearance.noise),
        );
        let sized = gallery.settings.uses(MatcherPart::Size);
        Self {
            tracks: if sized {
                (slots.len() as f32).ln()
            } else {
                UNKNOWN
            },
            coherence: stretched(whitened.mean()),
            distance: log_distance(1.0 - raw.mean()),
            samples: mean(&|slot| gallery[slot].appearance.samples.min(64) as f32).ln(),
            noise: log_distance(noise.mean()),
            quality: mean(&|slot| weight(gallery[slot].appearance.quality)),
            camera_people: mean(&|slot| gallery.look(gallery[slot].view()).people).ln_1p(),
            centred_length: log_distance(mean(&|slot| vectors.track(slot).centred_length)),
            whitened_length: log_distance(mean(&|slot| vectors.track(slot).whitened_length)),
        }
    }
}

/// How far one of these tracks is from its true look, for having few crops.
fn blur(gallery: &Gallery, tracks: &[TrackSlot]) -> f32 {
    let blur = |&slot: &TrackSlot| {
        let track = &gallery[slot];
        let noise = track
            .appearance
            .noise
            .or(gallery.zone(track.camera).usual.noise.get());
        noise.unwrap_or(UNKNOWN) / track.appearance.samples as f32 / 2.0
    };
    Range::of(tracks.iter().map(blur)).mean()
}
