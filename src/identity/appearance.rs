//! Placeholder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cameras::CameraIndex;
use super::gallery::{Gallery, TrackSlot};
use super::knob;
use super::records::{Dirty, Key};
use super::track::Track;
use super::vector::{add_scaled, dot, normalise};
use crate::domain::{Flag, Quality};

/// A camera in colour, or the same camera without it: the two look nothing alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct View {
    pub camera: CameraIndex,
    pub colourless: bool,
}

impl View {
    pub fn new(camera: CameraIndex, quality: Quality) -> Self {
        let colourless = quality.has(Flag::Colourless);
        Self { camera, colourless }
    }

    pub fn of(track: &Track) -> Self {
        Self::new(track.camera, track.samples.quality())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Look {
    count: f32,
    sum: Vec<f32>,
}

#[derive(Default)]
pub struct Appearance {
    pub looks: BTreeMap<View, Look>,
    pub dirty: Dirty,
}

impl Appearance {
    pub fn centred(&self, view: Option<View>, unit: &[f32]) -> Vec<f32> {
        let mut centred = unit.to_vec();
        if let Some(look) = view.and_then(|view| self.looks.get(&view)) {
            add_scaled(&mut centred, -1.0 / (look.count + 3.0), &look.sum);
        }
        normalise(&mut centred);
        centred
    }

    pub fn corrected(&self, track: &Track) -> Vec<f32> {
        self.centred(Some(View::of(track)), &track.samples.consensus.unit())
    }

    pub fn cosines(&self, gallery: &Gallery, probe: &[f32], others: &[TrackSlot]) -> Vec<f32> {
        others
            .iter()
            .map(|&other| dot(probe, &self.corrected(gallery.track(other))))
            .collect()
    }

    pub fn learn(&mut self, track: &Track) {
        let (view, unit) = (View::of(track), track.samples.consensus.unit());
        let look = self.looks.entry(view).or_default();
        let fade = 1.0 - 1.0 / knob!("look_mem", 1000.0);
        look.sum.resize(unit.len(), 0.0);
        look.sum.iter_mut().for_each(|sum| *sum *= fade);
        add_scaled(&mut look.sum, 1.0, &unit);
        look.count = look.count * fade + 1.0;
        self.dirty.insert(Key::Look(view));
    }

    pub fn forget(&mut self, track: &Track) {
        let view = View::of(track);
        if self.looks.get(&view).is_some_and(|look| look.count < 16.0) {
            self.looks.remove(&view);
            self.dirty.insert(Key::Look(view));
        }
    }
}
