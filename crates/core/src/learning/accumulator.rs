//! Gathers the crops of open tracks into their [`Record`]s. An open track costs 50 kB at most.

use std::collections::{BTreeMap, BTreeSet};

use super::Record;
use crate::domain::{Embedding, Flag, Quality, Sketch, Timestamp, TrackKey, TrackSummary};
use crate::identity::vector::{Direction, add_scaled};

/// A track's crops closer together than this show nearly the same thing.
const SPACING_SECONDS: f64 = 0.9;
/// So many of the latest are held one by one, since a cut may give them to another track.
const RECENT: usize = 7;
const FLAGS: [Flag; 3] = [Flag::Tiny, Flag::CutOff, Flag::Colourless];

/// One crop, or the mean of some.
pub struct Shown {
    time: Timestamp,
    record: Record,
}

impl Shown {
    pub fn new(time: Timestamp, quality: Quality, embedding: &Embedding, sketch: Sketch) -> Self {
        let record = Record {
            crops: 1,
            quality,
            embedding: Direction::of(embedding.as_slice()),
            sketch,
        };
        Self { time, record }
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
    fn add(&mut self, record: &Record) {
        self.crops = self.crops.saturating_add(record.crops);
        for (count, flag) in self.flagged.iter_mut().zip(FLAGS) {
            *count = count.saturating_add(u32::from(record.quality.has(flag)) * record.crops);
        }
        let weight = record.crops as f32;
        record.embedding.add_to(&mut self.embedding, weight);
        self.sketch.resize(record.sketch.0.len(), 0.0);
        add_scaled(&mut self.sketch, weight, &record.sketch.unit());
    }
}

#[derive(Default)]
struct Open {
    earlier: Sums,
    recent: Vec<Shown>,
}

impl Open {
    /// Says whether the crop was taken.
    fn offer(&mut self, crop: Shown) -> bool {
        let close = |last: &Shown| crop.time.seconds_since(last.time).abs() < SPACING_SECONDS;
        if self.recent.last().is_some_and(close) {
            return false;
        }
        self.recent.push(crop);
        if self.recent.len() > RECENT {
            self.earlier.add(&self.recent.remove(0).record);
        }
        true
    }

    fn crops(&self) -> u32 {
        self.earlier.crops.saturating_add(self.recent.len() as u32)
    }

    fn record(&self) -> Option<Record> {
        let mut sums = self.earlier.clone();
        self.recent.iter().for_each(|crop| sums.add(&crop.record));
        let usual = (FLAGS.into_iter().zip(sums.flagged)).filter(|it| it.1 > sums.crops / 2);
        (sums.crops > 0).then(|| Record {
            crops: sums.crops,
            quality: usual.fold(Quality::default(), |quality, it| quality.with(it.0)),
            embedding: Direction::of(&sums.embedding),
            sketch: Sketch::of(&sums.sketch),
        })
    }
}

#[derive(Default)]
pub struct Keeper {
    open: BTreeMap<TrackKey, Open>,
    /// An open track is saved whenever its crops have doubled, so a crash costs it few.
    grown: BTreeSet<TrackKey>,
    ended: Vec<(TrackKey, Option<Record>)>,
}

impl Keeper {
    /// Carries on with a track that was open before a restart.
    pub fn resume(&mut self, key: TrackKey, record: &Record) {
        self.open.entry(key).or_default().earlier.add(record);
    }

    pub fn add(&mut self, key: TrackKey, crop: Shown) {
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
        self.ended.push((ended.track_key, track.record()));
        true
    }

    /// An open track's record as it stands.
    pub fn record(&self, key: TrackKey) -> Option<Record> {
        self.open.get(&key)?.record()
    }

    /// What is to be saved since the last call. `None` deletes a track's record.
    pub fn take_changes(&mut self) -> Vec<(TrackKey, Option<Record>)> {
        let grown = std::mem::take(&mut self.grown).into_iter();
        let grown = grown.filter_map(|key| Some((key, Some(self.record(key)?))));
        let mut changes = Vec::from_iter(grown);
        changes.append(&mut self.ended);
        changes
    }
}
