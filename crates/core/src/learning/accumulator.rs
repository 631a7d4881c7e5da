//! Gathers the crops of open tracks into their [`TrackMeans`]s. An open track costs 50 kB at most.

use std::collections::{BTreeMap, BTreeSet};

use super::TrackMeans;
use crate::domain::{Embedding, Flag, Quality, Sketch, Timestamp, TrackKey, TrackSummary};
use crate::identity::vector::{Direction, add_scaled};

/// A track's crops closer together than this show nearly the same thing.
const SPACING_SECONDS: f64 = 0.9;
/// This many of the latest are held one by one, since a cut may give them to another track.
const RECENT: usize = 7;
const FLAGS: [Flag; 3] = [Flag::Tiny, Flag::CutOff, Flag::Colourless];

/// One crop, or the mean of some.
pub struct CropFeatures {
    time: Timestamp,
    means: TrackMeans,
}

impl CropFeatures {
    pub fn new(time: Timestamp, quality: Quality, embedding: &Embedding, sketch: Sketch) -> Self {
        let means = TrackMeans {
            crops: 1,
            quality,
            embedding: Direction::of(embedding.as_slice()),
            sketch,
        };
        Self { time, means }
    }
}

#[derive(Default, Clone)]
struct Sums {
    crops: u32,
    flagged: [u32; FLAGS.len()],
    embedding: Vec<f32>,
    sketch: Vec<f32>,
}

impl Sums {
    fn add(&mut self, means: &TrackMeans) {
        self.crops = self.crops.saturating_add(means.crops);
        for (count, flag) in self.flagged.iter_mut().zip(FLAGS) {
            *count = count.saturating_add(u32::from(means.quality.has(flag)) * means.crops);
        }
        let weight = means.crops as f32;
        means.embedding.add_to(&mut self.embedding, weight);
        self.sketch.resize(means.sketch.0.len(), 0.0);
        add_scaled(&mut self.sketch, weight, &means.sketch.unit());
    }
}

#[derive(Default)]
struct Open {
    earlier: Sums,
    recent: Vec<CropFeatures>,
}

impl Open {
    /// Says whether the crop was taken.
    fn offer(&mut self, crop: CropFeatures) -> bool {
        let close =
            |last: &CropFeatures| crop.time.seconds_since(last.time).abs() < SPACING_SECONDS;
        if self.recent.last().is_some_and(close) {
            return false;
        }
        self.recent.push(crop);
        if self.recent.len() > RECENT {
            self.earlier.add(&self.recent.remove(0).means);
        }
        true
    }

    fn crops(&self) -> u32 {
        self.earlier.crops.saturating_add(self.recent.len() as u32)
    }

    fn means(&self) -> Option<TrackMeans> {
        let mut sums = self.earlier.clone();
        self.recent.iter().for_each(|crop| sums.add(&crop.means));
        let usual =
            (FLAGS.into_iter().zip(sums.flagged)).filter(|(_, count)| *count > sums.crops / 2);
        (sums.crops > 0).then(|| TrackMeans {
            crops: sums.crops,
            quality: usual.fold(Quality::default(), |quality, (flag, _)| quality.with(flag)),
            embedding: Direction::of(&sums.embedding),
            sketch: Sketch::of(&sums.sketch),
        })
    }
}

#[derive(Default)]
pub struct Accumulator {
    open: BTreeMap<TrackKey, Open>,
    /// An open track is saved whenever its crops have doubled, so a crash costs it few.
    grown: BTreeSet<TrackKey>,
    ended: Vec<(TrackKey, Option<TrackMeans>)>,
}

impl Accumulator {
    /// Carries on with a track that was open before a restart.
    pub fn resume(&mut self, key: TrackKey, means: &TrackMeans) {
        self.open.entry(key).or_default().earlier.add(means);
    }

    pub fn add(&mut self, key: TrackKey, crop: CropFeatures) {
        let track = self.open.entry(key).or_default();
        if track.offer(crop) && track.crops().is_power_of_two() {
            self.grown.insert(key);
        }
    }

    /// If the track was cut, its crops from after the cut go to the one that follows. Says
    /// whether anything was kept of it.
    pub fn end(&mut self, ended: &TrackSummary) -> bool {
        let Some(mut track) = self.open.remove(&ended.track_key) else {
            return false;
        };
        if let Some(next) = ended.next {
            let later = track.recent.extract_if(.., |crop| crop.time > ended.last);
            self.open.entry(next).or_default().recent.splice(..0, later);
            self.grown.insert(next);
        }
        self.ended.push((ended.track_key, track.means()));
        true
    }

    /// An open track's means so far.
    pub fn means(&self, key: TrackKey) -> Option<TrackMeans> {
        self.open.get(&key)?.means()
    }

    /// What is to be saved since the last call. `None` deletes a track's means.
    pub fn take_changes(&mut self) -> Vec<(TrackKey, Option<TrackMeans>)> {
        let grown = std::mem::take(&mut self.grown).into_iter();
        let grown = grown.filter_map(|key| Some((key, Some(self.means(key)?))));
        let mut changes = Vec::from_iter(grown);
        changes.append(&mut self.ended);
        changes
    }
}
