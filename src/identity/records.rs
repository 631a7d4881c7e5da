//! The matcher's state as records for a store to keep.
//!
//! Whatever a decision depends on is in a record, or is a pure function of the records, so a
//! restart at any point changes no decision. Keys and values are postcard; keys sort so that each
//! record comes after those it refers to. The layout is that of [`FORMAT_VERSION`].

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::appearance::View;
use super::cameras::CameraIndex;
use super::track::Track;
use super::{Matcher, Settings};
use crate::domain::{DepartureReason, IdentityId, TrackKey};
use crate::model::Calibration;

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Key {
    Version,
    Ledger,
    Camera(CameraIndex),
    Site,
    Node(CameraIndex),
    Look(View),
    SiteScales,
    Scales(View),
    Identity(IdentityId),
    Track(TrackKey),
}

/// The records changed since they were last taken.
pub type Dirty = BTreeSet<Key>;

/// A record to write, or with no value, to delete.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error(
        "the gallery is in format {found}, but this reidd reads up to format {FORMAT_VERSION}; \
         run the newer reidd that wrote it"
    )]
    Newer { found: u32 },
    #[error("the gallery's record {record} is damaged; restore the state from a backup")]
    Damaged { record: String },
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("records hold nothing that postcard cannot write")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

impl Matcher {
    /// The matcher that wrote these records, which may come in any order.
    pub(crate) fn restore(
        settings: Settings,
        calibration: &Calibration,
        records: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
    ) -> Result<Self, RestoreError> {
        let mut records: Vec<_> = (records.into_iter())
            .map(|(key, value)| (decode::<Key>(&key), value))
            .collect();
        // Unknown keys go last, so that a newer format is reported as that and not as damage.
        records.sort_by_key(|(key, _)| (key.is_none(), *key));
        let mut matcher = Self::blank(calibration, 0);
        for (key, value) in records {
            if key == Some(Key::Version)
                && let Some(found) = decode(&value).filter(|found| *found > FORMAT_VERSION)
            {
                return Err(RestoreError::Newer { found });
            }
            key.and_then(|key| matcher.load(key, &value))
                .ok_or_else(|| RestoreError::Damaged {
                    record: key.map_or("of unknown kind".into(), |key| format!("{key:?}")),
                })?;
        }
        matcher.take_dirty();
        matcher.reconfigure(settings);
        Ok(matcher)
    }

    /// The same for records written under another model. Every identity expires, and what was
    /// learnt of appearance is dropped; transits are kept, and ids carry on.
    pub(crate) fn after_model_change(
        settings: Settings,
        calibration: &Calibration,
        records: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
    ) -> Result<Self, RestoreError> {
        let mut matcher = Self::restore(settings, calibration, records)?;
        matcher.expire_all(DepartureReason::ModelChanged);
        matcher.ledger.dimensions = None;
        matcher
            .cameras
            .indexes()
            .for_each(|camera| matcher.forget_appearance(camera));
        matcher.scales.site = Default::default();
        matcher.scales.dirty.insert(Key::SiteScales);
        matcher.appearance.clear_cache();
        Ok(matcher)
    }

    fn load(&mut self, key: Key, value: &[u8]) -> Option<()> {
        match key {
            Key::Version => {}
            Key::Ledger => self.ledger = decode(value)?,
            Key::Camera(index) => {
                (self.cameras.push(decode(value)?) == index).then_some(())?;
            }
            Key::Site => self.graph.site = decode(value)?,
            Key::Node(camera) => self.graph.set_node(camera, decode(value)?),
            Key::Look(view) => *self.appearance.edition_mut(view) = decode(value)?,
            Key::SiteScales => self.scales.site = decode(value)?,
            Key::Scales(view) => drop(self.scales.pairs.insert(view, decode(value)?)),
            Key::Identity(_) => drop(self.gallery.found(decode(value)?)),
            Key::Track(_) => {
                let track: Track = decode(value)?;
                let owned = track
                    .identity
                    .is_none_or(|id| self.gallery.find(id).is_some());
                (owned && track.camera.get() < self.cameras.len()).then_some(())?;
                self.hold(track);
            }
        }
        Some(())
    }

    fn take_dirty(&mut self) -> Dirty {
        let mut dirty = std::mem::take(&mut self.gallery.dirty);
        dirty.append(&mut self.cameras.dirty);
        dirty.append(&mut self.graph.dirty);
        dirty.append(&mut self.scales.dirty);
        dirty.append(&mut self.appearance.dirty);
        dirty
    }

    /// What has changed since the last call. Commit it together with the events taken.
    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        let mut dirty = self.take_dirty();
        if !dirty.is_empty() {
            dirty.extend([Key::Version, Key::Ledger]);
        }
        let change = |key| Change {
            key: encode(&key),
            value: self.record(key),
        };
        dirty.into_iter().map(change).collect()
    }

    fn record(&self, key: Key) -> Option<Vec<u8>> {
        let gallery = &self.gallery;
        Some(match key {
            Key::Version => encode(&FORMAT_VERSION),
            Key::Ledger => encode(&self.ledger),
            Key::Camera(index) => encode(self.cameras.get(index)),
            Key::Site => encode(&self.graph.site),
            Key::Node(camera) => encode(self.graph.node(camera)),
            Key::Look(view) => encode(self.appearance.edition(view)),
            Key::SiteScales => encode(&self.scales.site),
            Key::Scales(view) => encode(self.scales.pairs.get(&view)?),
            Key::Identity(id) => encode(gallery.identity(gallery.find(id)?)),
            Key::Track(key) => encode(gallery.track(gallery.find_track(key)?)),
        })
    }
}
