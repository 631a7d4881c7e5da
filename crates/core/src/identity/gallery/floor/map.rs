//! A floor map: where someone on one camera stands on another, and how far that can be trusted.

use super::{Alignment, Correspondence, Homography, Region};
use crate::domain::Timestamp;
use crate::identity::gallery::Spot;

/// A map is fitted to at most this many correspondences. A new one replaces the nearest, so places
/// that are seldom walked stay covered.
const MAX_ANCHORS: usize = 160;
/// No map is taken to be more exact than this many heights.
const LEAST_ERROR: f32 = 0.02;
/// Two boxes agree within this many typical errors, and these bounds in heights.
const TOLERANCE: (f32, f32, f32) = (3.0, 0.1, 0.2);
/// While its doubt is above this, a map says nothing about the time since the doubt began.
const SUSPENDED: f32 = 4.0;

#[derive(Debug, Clone)]
pub struct FloorMap {
    pub alignment: Alignment,
    pub anchors: Vec<Correspondence>,
    /// On the first camera's clock: when it began to hold, when it was found, when people last
    /// agreed with it, and how far they have been checked.
    pub from: Timestamp,
    pub found: Timestamp,
    pub confirmed: Timestamp,
    pub checked: Timestamp,
    /// The usual share of the walks in its region that the other camera sees too.
    pub coverage: f32,
    /// The log odds that a camera has moved since `confirmed`.
    pub doubt: f32,
    /// What follows is worked out from the alignment and the anchors.
    pub inverse: Homography,
    /// The anchors' median error, in heights.
    pub error: f32,
    pub regions: [Region; 2],
    /// The usual width over height of a box on each camera.
    pub shapes: [f32; 2],
}

fn median(values: impl Iterator<Item = f32>) -> f32 {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f32::total_cmp).1
}

impl FloorMap {
    /// A map that has just been found, from at least one anchor.
    pub fn new(alignment: Alignment, anchors: Vec<Correspondence>, found: Timestamp) -> Self {
        let mut map = Self {
            alignment,
            anchors,
            from: Timestamp::MIN,
            found,
            confirmed: found,
            checked: found,
            coverage: 0.0,
            doubt: 0.0,
            inverse: alignment.homography,
            error: 0.0,
            regions: Default::default(),
            shapes: [0.0; 2],
        };
        map.derive();
        map
    }

    fn derive(&mut self) {
        let spots = |side: usize| self.anchors.iter().map(move |anchor| anchor.spots[side]);
        let errors = self
            .anchors
            .iter()
            .map(|anchor| self.alignment.error(anchor));
        self.error = median(errors).max(LEAST_ERROR);
        self.inverse = self.alignment.homography.inverse();
        self.regions = [0, 1].map(|side| Region::around(spots(side)));
        self.shapes = [0, 1].map(|side| median(spots(side).map(Spot::shape)));
    }

    /// Takes in new correspondences, and fits the alignment again.
    pub fn learn(&mut self, pairs: &[Correspondence]) {
        for &pair in pairs {
            let distance = |anchor: &Correspondence| {
                anchor.spots[0].distance(pair.spots[0]) + anchor.spots[1].distance(pair.spots[1])
            };
            if self.anchors.len() < MAX_ANCHORS {
                self.anchors.push(pair);
            } else {
                let anchors = self
                    .anchors
                    .iter_mut()
                    .map(|anchor| (distance(anchor), anchor));
                let nearest = anchors.min_by(|a, b| a.0.total_cmp(&b.0));
                *nearest.expect("there are anchors").1 = pair;
            }
        }
        if let Some(alignment) = self.alignment.refit(&self.anchors) {
            self.alignment = alignment;
        }
        self.derive();
    }

    /// The error, in heights, within which two boxes agree.
    pub fn tolerance(&self) -> f32 {
        (TOLERANCE.0 * self.error).clamp(TOLERANCE.1, TOLERANCE.2)
    }

    /// How far the other camera's clock is ahead of the first camera's, or else of the second's.
    pub fn offset_from(&self, first: bool) -> f32 {
        if first {
            self.alignment.offset
        } else {
            -self.alignment.offset
        }
    }

    pub fn is_suspended(&self) -> bool {
        self.doubt > SUSPENDED
    }

    pub fn holds_at(&self, time: Timestamp) -> bool {
        self.from <= time && (time <= self.confirmed || !self.is_suspended())
    }
}
