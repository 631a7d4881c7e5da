//! The evidence of geometry that a track has switched person: it stops walking with a track on
//! another camera, or starts to. Either of the two may be the one that switched.

use super::agreement::Agreement;
use super::log_seconds;
use crate::domain::{BoundingBox, Timestamp};
use crate::identity::gallery::{CameraIndex, Gallery, Sample, Spot, Track, TrackSlot};

/// The evidence on each side of a change must sum to this much.
const LEAST_EVIDENCE: f32 = 3.0;
/// A track is compared in full if it agrees at one sample in this many.
const GLANCE: usize = 4;

numbers! {
    /// Each is a sum of log-likelihood ratios, on the weaker side of a place in the track.
    Parting {
        /// Of the tracks that agreed with it before that place and not after, and the reverse.
        left,
        joined,
        /// Of those that agree with it on both sides.
        steady,
        /// Of those that agree with it after the place, whatever they did before.
        accompanied,
        /// The cameras whose tracks show the change.
        cameras,
    }
}

/// A track on another camera, and its log-likelihood ratio at each recent sample.
struct Companion {
    slot: TrackSlot,
    camera: CameraIndex,
    /// The seconds by which its clock is ahead.
    offset: f32,
    /// If every track loses its companion at once, a camera has probably moved.
    is_in_doubt: bool,
    ratios: Vec<f32>,
}

impl Companion {
    fn sides(&self, place: usize) -> (f32, f32) {
        let (before, after) = self.ratios.split_at(place);
        (before.iter().sum(), after.iter().sum())
    }

    fn left(&self, place: usize) -> f32 {
        let (before, after) = self.sides(place);
        before.min(-after).max(0.0)
    }

    fn joined(&self, place: usize) -> f32 {
        let (before, after) = self.sides(place);
        after.min(-before).max(0.0)
    }

    fn steady(&self, place: usize) -> f32 {
        let (before, after) = self.sides(place);
        before.min(after).max(0.0)
    }

    fn change(&self, place: usize) -> f32 {
        self.left(place).max(self.joined(place))
    }

    /// The likeliest place of a change, if the evidence on both sides of it is enough.
    fn likeliest_change(&self) -> Option<(usize, f32)> {
        let contrast = |place: usize| {
            let (before, after) = self.sides(place);
            (before - after).abs()
        };
        let place = (1..self.ratios.len()).max_by(|&a, &b| contrast(a).total_cmp(&contrast(b)))?;
        let evidence = self.change(place);
        (evidence >= LEAST_EVIDENCE && !self.is_in_doubt).then_some((place, evidence))
    }
}

/// The tracks on other cameras that have lately stood where an open track did.
pub struct Companions(Vec<Companion>);

impl Companions {
    pub fn of(gallery: &Gallery, track: &Track) -> Self {
        let recent = &track.samples.recent;
        let (from, until) = (recent[0].time, recent[recent.len() - 1].time);
        let mut found = Vec::new();
        for (camera, overlap) in gallery.partners(track.camera) {
            let Some(map) = &overlap.map else { continue };
            let offset = map.offset_from(track.camera < camera);
            for slot in gallery.during(camera, &(from.shifted(offset)..=until.shifted(offset))) {
                let ratio = |index: usize| {
                    let (time, spot) = (recent[index].time, Spot::from(recent[index].position?));
                    Some(Agreement::at(overlap, track, time, spot, &gallery[slot])?.log_ratio)
                };
                let agrees = |sample: &Sample| {
                    let holds = |position: BoundingBox| {
                        Agreement::holds(
                            overlap,
                            track,
                            sample.time,
                            position.into(),
                            &gallery[slot],
                        )
                    };
                    sample.position.is_some_and(holds)
                };
                if recent.iter().rev().step_by(GLANCE).any(agrees) {
                    let ratios = (0..recent.len()).map(|index| ratio(index).unwrap_or(0.0));
                    found.push(Companion {
                        slot,
                        camera,
                        offset,
                        is_in_doubt: map.doubt > 0.0,
                        ratios: ratios.collect(),
                    });
                }
            }
        }
        Self(found)
    }

    /// The place among the track's recent samples where it most clearly changes company, if that
    /// change has lasted this many seconds.
    pub fn clearest_change(&self, track: &Track, seconds: f64) -> Option<usize> {
        let changes = self.0.iter().filter_map(Companion::likeliest_change);
        let (place, _) = changes.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let recent = &track.samples.recent;
        let lasted = track.last.seconds_since(recent[place].time);
        (lasted >= seconds && recent[place - 1].until < recent[place].time).then_some(place)
    }

    /// The evidence at a place, if there is any.
    pub fn parting(&self, place: usize) -> Option<Parting> {
        let sum = |of: &dyn Fn(&Companion) -> f32| log_seconds(self.0.iter().map(of).sum());
        let showing = self
            .0
            .iter()
            .filter(|companion| companion.change(place) >= LEAST_EVIDENCE);
        let mut cameras = Vec::from_iter(showing.map(|companion| companion.camera));
        cameras.dedup();
        (!self.0.is_empty()).then(|| Parting {
            left: sum(&|companion| companion.left(place)),
            joined: sum(&|companion| companion.joined(place)),
            steady: sum(&|companion| companion.steady(place)),
            accompanied: sum(&|companion| companion.sides(place).1.max(0.0)),
            cameras: (cameras.len() as f32).ln_1p(),
        })
    }

    /// The track that best shows a change at a place, and the time of it on that camera's clock.
    pub fn witness(&self, track: &Track, place: usize) -> Option<(TrackSlot, Timestamp)> {
        let showing = self
            .0
            .iter()
            .filter(|companion| companion.change(place) >= LEAST_EVIDENCE);
        let best = showing.max_by(|a, b| a.change(place).total_cmp(&b.change(place)))?;
        Some((
            best.slot,
            track.samples.recent[place].time.shifted(best.offset),
        ))
    }
}
