//! Cosines between tracks, after each is corrected for its camera.
//!
//! Tracks keep their raw consensus. Its corrected form is a cache, made again when the camera's
//! [`Look`] has changed. A look takes in tracks in batches, which keeps both that work and its
//! record's writes rare.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::cameras::CameraIndex;
use super::gallery::{Gallery, TrackSlot};
use super::look::Look;
use super::records::{Dirty, Key};
use super::track::Track;
use super::vector::quantise;
use crate::domain::{Flag, Quality, TrackKey};
use crate::simd::dot_rows;

/// A look of fewer people than this could give one of them away, so erasing any drops it.
const ANONYMOUS: f32 = 16.0;
/// A look is made again after an eighth as many tracks as it has people, or after this many.
const MAX_BATCH: f32 = 32.0;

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
        Self::new(track.camera, track.samples.quality)
    }

    /// Views are numbered densely.
    pub fn number(self) -> usize {
        2 * self.camera.get() + usize::from(self.colourless)
    }
}

/// A view's look, and how many batches have gone into it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Edition {
    pub number: u64,
    look: Look,
}

/// A corrected vector, ready to be compared with tracks.
pub struct Probe {
    bytes: Vec<i8>,
    scale: f32,
}

impl Probe {
    fn of(values: &[f32]) -> Self {
        let mut bytes = vec![0; values.len().next_multiple_of(64)];
        let scale = quantise(values, &mut bytes);
        Self { bytes, scale }
    }
}

/// What is known of a cached row.
#[derive(Clone, Copy)]
struct Stamp {
    view: View,
    edition: u64,
    /// Brings the row to unit length.
    scale: f32,
}

#[derive(Default)]
pub struct Appearance {
    pub whiten: bool,
    /// By [`View::number`].
    editions: Vec<Edition>,
    blank: Edition,
    /// The tracks that are to go into each view's next edition.
    waiting: BTreeMap<View, BTreeSet<TrackKey>>,
    /// By track slot.
    rows: Vec<i8>,
    stamps: Vec<Option<Stamp>>,
    pub dirty: Dirty,
}

impl Appearance {
    pub fn edition(&self, view: View) -> &Edition {
        self.editions.get(view.number()).unwrap_or(&self.blank)
    }

    pub fn edition_mut(&mut self, view: View) -> &mut Edition {
        if self.editions.len() <= view.number() {
            self.editions.resize(view.number() + 1, Edition::default());
        }
        self.dirty.insert(Key::Look(view));
        &mut self.editions[view.number()]
    }

    pub fn look(&self, view: View) -> &Look {
        &self.edition(view).look
    }

    /// Corrects a unit vector for a view or, with none, for the view that has seen most people.
    pub fn probe(&self, view: Option<View>, mut unit: Vec<f32>) -> Probe {
        let looks = self.editions.iter().map(|edition| &edition.look);
        let busiest = || looks.max_by(|a, b| a.people().total_cmp(&b.people()));
        let look = view.map(|view| self.look(view)).or_else(busiest);
        let look = look.unwrap_or(&self.blank.look);
        look.centre(&mut unit);
        if self.whiten {
            look.whiten(&mut unit);
        }
        Probe::of(&unit)
    }

    pub fn probe_of(&mut self, gallery: &Gallery, slot: TrackSlot) -> Probe {
        let scale = self.stamp(gallery, slot).scale;
        let width = self.rows.len() / self.stamps.len();
        let bytes = self.rows[slot.0 * width..][..width].to_vec();
        Probe { bytes, scale }
    }

    /// Each track's view, and its cosine with the probe.
    pub fn cosines(
        &mut self,
        gallery: &Gallery,
        probe: &Probe,
        tracks: &[TrackSlot],
    ) -> Vec<(View, f32)> {
        let stamps = tracks.iter().map(|&slot| self.stamp(gallery, slot));
        let mut cosines: Vec<_> = stamps.map(|stamp| (stamp.view, stamp.scale)).collect();
        let picks: Vec<u32> = tracks.iter().map(|slot| slot.0 as u32).collect();
        let mut products = Vec::new();
        dot_rows(&probe.bytes, &self.rows, &picks, &mut products);
        for ((_, cosine), product) in cosines.iter_mut().zip(products) {
            *cosine *= probe.scale * product as f32;
        }
        cosines
    }

    /// The track in this slot is new, or looks different.
    pub fn outdate(&mut self, slot: TrackSlot) {
        self.stamps.get_mut(slot.0).map(Option::take);
    }

    /// Brings a track's row up to date.
    #[inline]
    fn stamp(&mut self, gallery: &Gallery, slot: TrackSlot) -> Stamp {
        match self.stamps.get(slot.0) {
            Some(&Some(stamp)) if stamp.edition == self.edition(stamp.view).number => stamp,
            _ => self.cache(slot, gallery.track(slot)),
        }
    }

    fn cache(&mut self, slot: TrackSlot, track: &Track) -> Stamp {
        let view = View::of(track);
        let Probe { bytes, scale } = self.probe(Some(view), track.samples.consensus.unit());
        if self.stamps.len() <= slot.0 {
            self.stamps.resize(slot.0 + 1, None);
            self.rows.resize((slot.0 + 1) * bytes.len(), 0);
        }
        self.rows[slot.0 * bytes.len()..][..bytes.len()].copy_from_slice(&bytes);
        let edition = self.edition(view).number;
        *self.stamps[slot.0].insert(Stamp {
            view,
            edition,
            scale,
        })
    }

    /// Notes a track that is marked for its view's next edition, if it is.
    pub fn enlist(&mut self, track: &Track) {
        let view = View::of(track);
        if track.awaits_edition == Some(self.edition(view).number) {
            self.waiting.entry(view).or_default().insert(track.key);
        }
    }

    /// Makes a view's next edition, if enough tracks wait for it to differ.
    pub fn learn_if_due(&mut self, gallery: &Gallery, view: View) {
        let batch = (self.look(view).people() / 8.0).clamp(1.0, MAX_BATCH);
        if self
            .waiting
            .get(&view)
            .is_some_and(|waiting| waiting.len() as f32 >= batch)
        {
            self.learn(gallery, view);
        }
    }

    /// A track is about to leave the gallery, so any batch that it waits in cannot wait longer.
    pub fn let_go(&mut self, gallery: &Gallery, track: &Track) {
        let view = View::of(track);
        if self
            .waiting
            .get(&view)
            .is_some_and(|waiting| waiting.contains(&track.key))
        {
            self.learn(gallery, view);
        }
    }

    fn learn(&mut self, gallery: &Gallery, view: View) {
        let keys = self.waiting.remove(&view).into_iter().flatten();
        let tracks = keys
            .filter_map(|key| gallery.find_track(key))
            .map(|slot| gallery.track(slot));
        let edition = self.edition_mut(view);
        edition
            .look
            .learn(tracks.map(|track| track.samples.consensus.unit()).collect());
        edition.number += 1;
    }

    /// Leaves nothing from which an erased track could be read back.
    pub fn forget(&mut self, track: &Track) {
        let view = View::of(track);
        self.waiting.entry(view).or_default().remove(&track.key);
        if self.look(view).people() < ANONYMOUS {
            self.reset(view);
        }
    }

    pub fn reset(&mut self, view: View) {
        self.waiting.remove(&view);
        let edition = self.edition_mut(view);
        (edition.look, edition.number) = (Look::default(), edition.number + 1);
    }

    /// Drops the cache, whose rows have the width of one model's embeddings.
    pub fn clear_cache(&mut self) {
        (self.rows, self.stamps) = Default::default();
    }
}
