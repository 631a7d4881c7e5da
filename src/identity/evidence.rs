//! What is weighed, and the weights that serve when a model brings none.

use super::appearance::View;
use super::gallery::TrackSlot;
use super::resemblance::Pair;
use super::samples::weight;
use super::track::Track;
use super::{Matcher, Part};
use crate::model::{Curve, Rule, Terms};

/// Two tracks this close on one camera are one person only where trackers often break tracks.
const REPEAT_SECONDS: f32 = 30.0;
/// Around this many live identities, a site turns from one of regulars into one of strangers.
const FEW_IDENTITIES: f32 = 12.0;
/// On a crowded site, identities of more tracks than this are discounted.
const USUAL_TRACKS: f32 = 8.0;

/// The rule for a site that nothing is known of. It was tuned on one busy site and on many small
/// ones together, as docs/accuracy.md tells.
pub fn default_rule() -> Rule {
    Rule {
        join: Terms {
            bias: -4.25,
            likeness: 2.0,
            reach: -0.1,
            same_camera: -1.1,
            commonness: -2.0,
            brevity: 0.3,
            their_brevity: 0.75,
            youth: -0.2,
            journey: 0.7,
            repeat: 0.55,
            absence: 0.15,
            regulars: 0.55,
            size: -4.5,
        },
        merge: Terms {
            bias: -2.5,
            likeness: 2.2,
            reach: -1.3,
            same_camera: -2.2,
            commonness: -1.2,
            brevity: 1.9,
            their_brevity: 0.85,
            youth: 0.2,
            journey: 0.51,
            repeat: 0.35,
            absence: 0.35,
            regulars: 0.35,
            size: -4.2,
        },
        linked: Curve {
            slope: 0.72,
            shift: 0.5,
        },
        new: Curve {
            slope: 1.15,
            shift: -1.4,
        },
        revised: Curve {
            slope: 0.7,
            shift: 0.0,
        },
    }
}

impl Matcher {
    /// The evidence that two sets of tracks are one person. `pairs` has each of `own` beside all of
    /// `others` in turn. `None` if a hard limit forbids it.
    pub(super) fn evidence(
        &self,
        own: &[TrackSlot],
        others: &[TrackSlot],
        pairs: &[Pair],
        commonness: f32,
    ) -> Option<Terms> {
        let track = |slot: &TrackSlot| self.gallery.track(*slot);
        let mut terms = Terms {
            bias: 1.0,
            journey: self.journey(own, others)?,
            ..Terms::default()
        };
        let (mut total, mut gap) = (0.0, f32::MAX);
        let both = own
            .iter()
            .map(track)
            .flat_map(|a| others.iter().map(track).map(move |b| (a, b)));
        for ((a, b), pair) in both.zip(pairs) {
            // Flagged crops count for less in the mean, and cannot make it high by themselves.
            let share = weight(a.samples.quality) * weight(b.samples.quality);
            total += share;
            terms.likeness += share * pair.z * share.sqrt().sqrt().sqrt();
            terms.reach += share * pair.reach;
            let (earlier, later) = if a.order() < b.order() {
                (a, b)
            } else {
                (b, a)
            };
            let seconds = later.transit_from(earlier).max(0.0);
            gap = gap.min(seconds);
            if a.camera == b.camera {
                terms.same_camera += share;
                if seconds < REPEAT_SECONDS {
                    terms.repeat = terms.repeat.min(self.step(earlier, later).max(-6.0));
                }
            }
        }
        let brevity = |slots: &[TrackSlot]| {
            let brevity = |track: &Track| f32::from(track.samples.support).recip();
            slots.iter().map(track).map(brevity).sum::<f32>() / slots.len() as f32
        };
        let people = self.appearance.look(View::of(track(own.last()?))).people();
        let few = 1.0 / (1.0 + (self.gallery.len() as f32 / FEW_IDENTITIES).powi(2));
        let size = ((own.len() + others.len()) as f32 / USUAL_TRACKS)
            .ln()
            .max(0.0);
        let absence = (gap / 30.0).ln_1p();
        let unless_off = |part, value| if self.uses(part) { value } else { 0.0 };
        Some(Terms {
            likeness: terms.likeness / total,
            reach: terms.reach / total,
            same_camera: terms.same_camera / total,
            commonness: unless_off(Part::Commonness, commonness),
            brevity: brevity(own),
            their_brevity: brevity(others),
            youth: 1.0 / (1.0 + people / 5.0),
            absence,
            regulars: few * absence,
            size: unless_off(Part::Size, (1.0 - few) * size),
            ..terms
        })
    }
}
