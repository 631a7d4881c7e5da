//! The state machine itself: its parts, its settings and its clock.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::agenda::{Agenda, Item};
use super::appearance::Appearance;
use super::cameras::{CameraIndex, Cameras};
use super::gallery::{Gallery, TrackSlot};
use super::graph::{Graph, Node};
use super::ids::IdSource;
use super::limits::Limits;
use super::records::Key;
use super::scales::Scales;
use super::settings::Settings;
use super::track::{Stage, Track};
use super::{Part, default_rule};
use crate::domain::{EventKind, IdentityId, Occurrence, Silence, Timestamp, TrackId};
use crate::model::{Calibration, Departures, Rule};

/// A track's first decision comes this long after its first crop at the latest.
const FIRST_DECISION: Duration = Duration::from_secs(2);
/// A track that reidd made up ends after this long with no crop, if `track_gap` is not shorter.
const MADE_UP_GAP: Duration = Duration::from_secs(5);
/// A track is reviewed this long after its end, when what followed it is known.
const REVIEW: Duration = Duration::from_secs(90);

/// The counters that outlive every track.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ledger {
    pub now: Timestamp,
    pub tracks: u64,
    pub ids: IdSource,
    /// Of the embeddings, once one has come.
    pub dimensions: Option<usize>,
}

/// Gathers observations into tracks, and tracks into identities.
///
/// Call [`tick`](Self::tick) as time passes, [`observe`](Self::observe) for each crop, and
/// [`take_events`](Self::take_events) for what came of it. The cost of a call does not grow with
/// the gallery.
pub struct Matcher {
    pub(super) settings: Settings,
    pub(super) rule: Rule,
    /// The transits that came with the model, for each camera until it is first met.
    pub(super) transits: Vec<Departures>,
    pub(super) ledger: Ledger,
    pub(super) cameras: Cameras,
    pub(super) limits: Limits,
    pub(super) gallery: Gallery,
    pub(super) graph: Graph,
    pub(super) appearance: Appearance,
    pub(super) scales: Scales,
    pub(super) agenda: Agenda,
    /// Each camera's open tracks, by the producer's id.
    pub(super) open: Vec<BTreeMap<TrackId, TrackSlot>>,
    events: Vec<Occurrence>,
}

impl Matcher {
    /// A matcher that has seen no one. The seed picks identity ids, and changes no decision.
    pub fn new(settings: Settings, calibration: &Calibration, seed: u64) -> Self {
        let mut matcher = Self::blank(calibration, seed);
        matcher.reconfigure(settings);
        matcher.reseed(seed);
        matcher
    }

    pub(super) fn blank(calibration: &Calibration, seed: u64) -> Self {
        Self {
            settings: Settings::default(),
            rule: calibration.rule.unwrap_or_else(default_rule),
            transits: calibration.transits.clone(),
            ledger: Ledger {
                now: Timestamp::MIN,
                tracks: 0,
                ids: IdSource::new(seed),
                dimensions: None,
            },
            cameras: Cameras::default(),
            limits: Limits::default(),
            gallery: Gallery::default(),
            graph: Graph::default(),
            appearance: Appearance::default(),
            scales: Scales::new(calibration.separation),
            agenda: Agenda::default(),
            open: Vec::new(),
            events: Vec::new(),
        }
    }

    /// Draws ids afresh, so that a restored backup does not repeat those drawn since it was made.
    pub(crate) fn reseed(&mut self, seed: u64) {
        self.ledger.ids.seed = seed;
        self.gallery.dirty.insert(Key::Ledger);
    }

    /// Takes new settings and keeps the gallery. New limits govern decisions from here on.
    pub fn reconfigure(&mut self, settings: Settings) {
        let mut listed = BTreeMap::new();
        for camera in &settings.cameras {
            listed.insert(self.cameras.find_or_add(&camera.id), camera.silent_after);
        }
        for link in &settings.links {
            self.cameras.find_or_add(&link.from);
            self.cameras.find_or_add(&link.to);
        }
        self.limits = Limits::new(&settings, &self.cameras);
        self.appearance.whiten = !settings.without.contains(&Part::Whitening);
        self.settings = settings;

        let in_use = self.gallery.cameras_in_use();
        for index in self.cameras.indexes() {
            self.cameras.get_mut(index).silent_after = listed.get(&index).copied().flatten();
            self.watch(index);
            if !listed.is_empty() && !listed.contains_key(&index) && !in_use.contains(&index) {
                self.graph.set_node(index, Node::default());
                self.forget_appearance(index);
            }
        }
        let slots: Vec<_> = self.gallery.tracks().map(|(slot, _)| slot).collect();
        slots.into_iter().for_each(|slot| self.schedule(slot));
        self.make_room();
    }

    /// Moves time on, and does what falls due, each thing at its own time. An earlier time than
    /// the last is ignored.
    pub fn tick(&mut self, now: Timestamp) {
        if self.ledger.now == Timestamp::MIN {
            self.ledger.now = now;
            self.cameras.indexes().for_each(|index| self.watch(index));
        }
        while let Some(due) = self.next_deadline().filter(|due| *due <= now) {
            self.ledger.now = self.ledger.now.max(due);
            match self.agenda.first().filter(|(time, _)| *time == due) {
                Some((_, Item::Silence(camera))) => self.set_silent(camera, true),
                Some((_, Item::Track(key))) => {
                    let slot = self
                        .gallery
                        .find_track(key)
                        .expect("scheduled tracks are held");
                    self.advance(slot);
                }
                None => self.expire_next(),
            }
        }
        self.ledger.now = self.ledger.now.max(now);
    }

    /// The time of the last tick.
    pub(crate) fn now(&self) -> Timestamp {
        self.ledger.now
    }

    /// The next time at which a tick would do something.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        let due = [
            self.agenda.first().map(|due| due.0),
            self.next_expiry().map(|due| due.0),
        ];
        due.into_iter().flatten().min()
    }

    /// What has happened since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Occurrence> {
        std::mem::take(&mut self.events)
    }

    pub(super) fn uses(&self, part: Part) -> bool {
        !self.settings.without.contains(&part)
    }

    pub(super) fn emit(&mut self, time: Timestamp, subject: Option<IdentityId>, kind: EventKind) {
        self.events.push(Occurrence {
            time,
            subject,
            kind,
        });
    }

    /// Does the next thing in a track's life.
    pub(super) fn advance(&mut self, slot: TrackSlot) {
        let track = self.gallery.track(slot);
        match track.stage {
            Stage::Open { .. } if track.identity.is_none() => drop(self.decide(slot)),
            Stage::Open { .. } => self.end(slot),
            Stage::Ended { .. } | Stage::Settled => self.settle(slot),
        }
        self.make_room();
    }

    pub(super) fn gap(&self, track: &Track) -> Duration {
        let longest = if track.made_up {
            MADE_UP_GAP
        } else {
            Duration::MAX
        };
        self.settings.track_gap.min(longest)
    }

    /// Puts a track's next deadline on the agenda.
    pub(super) fn schedule(&mut self, slot: TrackSlot) {
        let track = self.gallery.track(slot);
        // A crop exactly `track_gap` after the last still belongs to the track.
        let end = |heard: Timestamp| heard + self.gap(track) + Duration::from_millis(1);
        let due = match track.stage {
            Stage::Open { opened, heard } if track.identity.is_none() => {
                Some(end(heard).min(opened + FIRST_DECISION))
            }
            Stage::Open { heard, .. } => Some(end(heard)),
            Stage::Ended { at } => Some(at + REVIEW),
            Stage::Settled => None,
        };
        self.agenda.set(Item::Track(track.key), due);
    }

    /// Whether a camera has been reported silent, and has not resumed.
    pub(crate) fn is_silent(&self, camera: &crate::domain::CameraId) -> bool {
        self.cameras
            .find(camera)
            .is_some_and(|index| self.cameras.get(index).silent)
    }

    /// Notes that a camera has sent a crop.
    pub(super) fn hear(&mut self, index: CameraIndex) {
        if self.cameras.get(index).silent {
            self.set_silent(index, false);
        }
        self.cameras.get_mut(index).heard = Some(self.ledger.now);
        self.watch(index);
    }

    fn watch(&mut self, index: CameraIndex) {
        if self.ledger.now > Timestamp::MIN {
            self.cameras
                .get_mut(index)
                .heard
                .get_or_insert(self.ledger.now);
        }
        self.agenda
            .set(Item::Silence(index), self.cameras.get(index).silent_at());
    }

    fn set_silent(&mut self, index: CameraIndex, silent: bool) {
        let (now, camera) = (self.ledger.now, self.cameras.get_mut(index));
        camera.silent = silent;
        let silence = Silence {
            camera: camera.id.clone(),
            since: camera.heard.unwrap_or(now),
        };
        let kind = if silent {
            EventKind::CameraSilent
        } else {
            EventKind::CameraResumed
        };
        self.emit(now, None, kind(silence));
        self.watch(index);
    }
}
