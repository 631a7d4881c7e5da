//! Changes to cameras and zones: the settings, and silences.

use std::collections::{BTreeMap, BTreeSet};

use super::agenda::Scheduled;
use super::{Editor, Record};
use crate::domain::{CameraId, EventKind, Silence, Timestamp};
use crate::identity::gallery::{Camera, CameraIndex, CameraPair, Routes, Timeline, Zone};
use crate::identity::settings::Settings;

impl Editor {
    /// A camera's number. One that the settings do not list has no zone.
    pub fn camera(&mut self, id: &CameraId) -> CameraIndex {
        if let Some(&index) = self.gallery.camera_by_id.get(id) {
            return index;
        }
        let index = CameraIndex(self.gallery.cameras.len() as u32);
        self.gallery.cameras.push(Camera::new(id.clone()));
        self.gallery.camera_by_id.insert(id.clone(), index);
        self.gallery.zones[0].cameras.push(index);
        self.journal.note(Record::Camera(index));
        index
    }

    pub(super) fn camera_mut(&mut self, index: CameraIndex) -> &mut Camera {
        self.journal.note(Record::Camera(index));
        &mut self.gallery.cameras[index.0 as usize]
    }

    /// Takes new settings. What was learnt of a camera or a zone that is no longer there is dropped.
    pub fn configure(&mut self, settings: Settings) {
        let listed = BTreeMap::from_iter(
            settings
                .cameras
                .iter()
                .map(|camera| (self.camera(&camera.id), camera)),
        );
        self.gallery.stated.clear();
        for link in &settings.links {
            let ends = (self.camera(&link.to), self.camera(&link.from));
            let min = link.min.map_or(f32::NEG_INFINITY, |min| min.as_secs_f32());
            let max = link.max.map_or(f32::INFINITY, |max| max.as_secs_f32());
            self.gallery.stated.insert(ends, (min, max));
        }
        let mins = settings.links.iter().filter_map(|link| link.min);
        self.gallery.longest_min = mins.max().unwrap_or_default();

        let mut names = BTreeSet::from([None]);
        names.extend(listed.values().map(|camera| camera.zone.clone()));
        let numbers = self.set_zones(names);
        let in_use = BTreeSet::from_iter(self.gallery.tracks.values().map(|track| track.camera));
        for index in self.gallery.camera_indexes() {
            let stated = listed.get(&index);
            let zone = stated.map_or(0, |camera| numbers[&camera.zone]);
            let camera = self.camera_mut(index);
            (camera.zone, camera.silent_after) =
                (zone, stated.and_then(|stated| stated.silent_after));
            self.gallery.zones[zone].cameras.push(index);
            self.watch(index);
            if !listed.is_empty() && stated.is_none() && !in_use.contains(&index) {
                self.set_routes(index, Routes::default());
                self.clear_looks(index);
                for other in self.gallery[index].partners.clone() {
                    self.remove_overlap(CameraPair::of(index, other));
                }
            }
        }
        for pair in Vec::from_iter(self.gallery.overlaps.keys().copied()) {
            if self.gallery[pair.0].zone != self.gallery[pair.1].zone {
                self.remove_overlap(pair);
            }
        }
        self.gallery.settings = settings;
        self.reindex_all();
        (0..self.gallery.zones.len()).for_each(|zone| self.pool_looks(zone));
    }

    /// Replaces the zones with empty ones of these names, and returns their indexes.
    fn set_zones(&mut self, names: BTreeSet<Option<String>>) -> BTreeMap<Option<String>, usize> {
        let mut old = BTreeMap::from_iter(
            self.gallery
                .zones
                .drain(..)
                .map(|zone| (zone.name.clone(), zone)),
        );
        for name in &names {
            let zone = old.remove(name).unwrap_or_default();
            self.gallery.zones.push(Zone {
                name: name.clone(),
                cameras: Vec::new(),
                by_seen: BTreeMap::new(),
                tracks: BTreeMap::new(),
                ..zone
            });
        }
        for name in old.into_keys() {
            self.journal.note(Record::ZoneAssociation(name.clone()));
            self.journal.note(Record::Zone(name));
        }
        names.into_iter().zip(0..).collect()
    }

    /// Notes that a camera has sent a crop. One from a backlog may be older than the last.
    pub fn hear(&mut self, index: CameraIndex) {
        let (now, timeline) = (self.gallery.now, self.gallery.timeline);
        if timeline != Timeline::Present && self.gallery[index].heard > Some(now) {
            return;
        }
        if self.gallery[index].silent {
            self.set_silent(index, false);
        }
        let camera = self.camera_mut(index);
        (camera.heard, camera.timeline) = (Some(now), timeline);
        self.watch(index);
    }

    /// Schedules the time at which a camera will be reported silent.
    pub(super) fn watch(&mut self, index: CameraIndex) {
        let (now, camera) = (self.gallery.now, self.camera_mut(index));
        if now > Timestamp::MIN {
            camera.heard.get_or_insert(now);
        }
        let wait = camera
            .heard
            .zip(camera.silent_after)
            .filter(|_| !camera.silent);
        let due = wait.map(|(heard, patience)| (camera.timeline, heard + patience));
        self.agenda.set(Scheduled::Silence(index), due);
    }

    pub(super) fn set_silent(&mut self, index: CameraIndex, silent: bool) {
        let (now, camera) = (self.gallery.now, self.camera_mut(index));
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
        self.journal.emit(now, None, kind(silence));
        self.watch(index);
    }
}
