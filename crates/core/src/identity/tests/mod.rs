//! The matcher on made-up embeddings, where it is plain who is who.

mod association;
mod corrections;
mod crowds;
mod decisions;
mod learning;
mod lifetime;
mod overlaps;
mod properties;
mod second_thoughts;
mod signs_of_life;
mod tracks;

use std::collections::BTreeMap;
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::vector::{add_scaled, normalise};
use super::*;
use crate::domain::{
    CameraId, Decision, EventKind, Flag, IdentityId, Observation, Occurrence, Timestamp, TrackKey,
};
use crate::model::Calibration;

const DIMENSIONS: usize = 64;

fn direction(seed: u64) -> Vec<f32> {
    let mut dice = ChaCha8Rng::seed_from_u64(seed);
    let mut values = Vec::from_iter((0..DIMENSIONS).map(|_| dice.random_range(-1.0..1.0)));
    normalise(&mut values);
    values
}

fn at(seconds: f64) -> Timestamp {
    Timestamp::from_millis(1_700_000_000_000 + (1000.0 * seconds) as i64)
}

fn camera(id: &str) -> CameraId {
    id.parse().unwrap()
}

/// A crop of a person, with noise that differs from moment to moment. An empty track is none.
fn crop(on: &str, track: &str, person: u64, seconds: f64) -> Observation {
    let mut values = direction(person);
    let noise = direction(at(seconds).as_millis() as u64 * 1000 + person);
    add_scaled(&mut values, 0.6, &noise);
    Observation {
        track: track.parse().ok(),
        ..Observation::new(camera(on), at(seconds), values.into())
    }
}

/// Moves a crop this share of the way towards another person.
fn blend(crop: &mut Observation, other: u64, share: f32) {
    let mut values = crop.embedding.as_slice().to_vec();
    vector::scale(&mut values, 1.0 - share);
    add_scaled(&mut values, share, &direction(other));
    crop.embedding = values.into();
}

/// Adds one and the same direction to every crop.
fn tinted(strength: f32) -> impl Fn(&mut Observation) {
    move |crop| {
        let mut values = crop.embedding.as_slice().to_vec();
        add_scaled(&mut values, strength, &direction(999));
        crop.embedding = values.into();
    }
}

fn link(from: &str, to: &str, min: u64, max: u64) -> StatedLink {
    StatedLink {
        min: Some(Duration::from_secs(min)),
        max: Some(Duration::from_secs(max)),
        ..StatedLink::new(camera(from), camera(to))
    }
}

fn zoned(id: &str, zone: &str) -> CameraSettings {
    CameraSettings {
        zone: Some(zone.into()),
        ..CameraSettings::new(camera(id))
    }
}

/// A matcher, with everything that a store and a consumer would have of it.
struct Site {
    matcher: Matcher,
    records: BTreeMap<Vec<u8>, Vec<u8>>,
    events: Vec<Occurrence>,
    /// The events, folded.
    identities: BTreeMap<TrackKey, IdentityId>,
}

impl Default for Site {
    fn default() -> Self {
        Self::new(Settings::default())
    }
}

impl Site {
    fn new(settings: Settings) -> Self {
        Self {
            matcher: Matcher::restore(settings, &Calibration::default(), []).unwrap(),
            records: BTreeMap::new(),
            events: Vec::new(),
            identities: BTreeMap::new(),
        }
    }

    /// Does something to the matcher, and commits what came of it.
    fn act<T>(&mut self, action: impl FnOnce(&mut Matcher) -> T) -> T {
        let result = action(&mut self.matcher);
        for super::records::Change { key, value } in self.matcher.take_changes() {
            match value {
                Some(value) => self.records.insert(key, value),
                None => self.records.remove(&key),
            };
        }
        for event in self.matcher.take_events() {
            if let Some(decision) = event.kind.decision() {
                let before = (self.identities).insert(decision.track_key, event.subject.unwrap());
                assert_eq!(before, decision.from);
            } else if let EventKind::Merged(merge) = &event.kind {
                let moved = self.identities.values_mut().filter(|id| **id == merge.from);
                moved.for_each(|id| *id = event.subject.unwrap());
            }
            self.events.push(event);
        }
        result
    }

    fn tick(&mut self, seconds: f64) {
        self.act(|matcher| matcher.tick(at(seconds)));
    }

    fn show(&mut self, crop: Observation) -> Receipt {
        self.act(|matcher| {
            matcher.tick(crop.time);
            matcher.observe(crop).unwrap()
        })
    }

    /// A whole track of four crops, which lasts three seconds.
    fn pass(&mut self, on: &str, person: u64, seconds: f64) -> TrackKey {
        self.pass_with(on, person, seconds, |_| {})
    }

    fn pass_with(
        &mut self,
        on: &str,
        person: u64,
        seconds: f64,
        change: impl Fn(&mut Observation),
    ) -> TrackKey {
        let receipts = [0.0, 1.0, 2.0, 3.0].map(|later| {
            let mut crop = crop(on, &person.to_string(), person, seconds + later);
            crop.end = later == 3.0;
            change(&mut crop);
            self.show(crop)
        });
        receipts[0].track_key
    }

    /// Thirty strangers have gone from `a` to `b` in the hour before time 0, and have expired.
    fn seasoned(settings: Settings) -> Self {
        let mut site = Self::new(settings);
        for number in 0..30 {
            let start = 50.0 * number as f64 - 3600.0;
            site.pass("a", 500 + number, start);
            site.pass("b", 500 + number, start + 23.0);
        }
        site.tick(0.0);
        site.events.clear();
        site
    }

    fn restart(&mut self) {
        let (settings, records) = (
            self.matcher.gallery().settings.clone(),
            self.records.clone(),
        );
        self.matcher = Matcher::restore(settings, &Calibration::default(), records).unwrap();
    }

    fn same(&self, a: TrackKey, b: TrackKey) -> bool {
        self.identities[&a] == self.identities[&b]
    }

    fn first_decision(&self, track: TrackKey) -> &Decision {
        let mut decisions = self.events.iter().filter_map(|event| event.kind.decision());
        decisions.find(|found| found.track_key == track).unwrap()
    }

    /// The last word of each event's type.
    fn story(&self) -> Vec<&str> {
        let names = self.events.iter().map(|event| event.kind.name());
        names.filter_map(|name| name.rsplit('.').next()).collect()
    }
}
