//! The live identities and their tracks, with the indexes that find them by time.
//!
//! Slots say where something is held and differ after a restart, so nothing is ever ordered by
//! slot or by identity id: ties go to the track key. Every change is noted for the store.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use slab::Slab;

use super::cameras::CameraIndex;
use super::records::{Dirty, Key};
use super::track::{Stage, Track};
use crate::domain::{IdentityId, Timestamp, TrackKey};

/// An identity holds this many tracks. Older ones stay its own, but only in the store.
pub const HELD_TRACKS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TrackSlot(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct IdentitySlot(pub usize);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Identity {
    pub id: IdentityId,
    pub created: Timestamp,
    /// The last crop of any track no longer held, if there is one.
    pub released_until: Option<Timestamp>,
    /// In [`Track::order`].
    #[serde(skip)]
    pub tracks: Vec<TrackSlot>,
    /// The last crop of the track seen last, and that track's key.
    #[serde(skip)]
    seen: Option<(Timestamp, TrackKey)>,
    /// `created`, and the key of the track seen last.
    #[serde(skip)]
    born: Option<(Timestamp, TrackKey)>,
}

impl Identity {
    pub fn new(id: IdentityId, created: Timestamp) -> Self {
        Self {
            id,
            created,
            released_until: None,
            tracks: Vec::new(),
            seen: None,
            born: None,
        }
    }

    /// The capture time of its last crop.
    pub fn last_seen(&self) -> Timestamp {
        self.seen.map_or(self.created, |(time, _)| time)
    }

    pub fn has_one_track(&self) -> bool {
        self.tracks.len() == 1 && self.released_until.is_none()
    }
}

struct Held {
    track: Track,
    owner: Option<IdentitySlot>,
}

type Timeline<T> = BTreeMap<(Timestamp, TrackKey), T>;

#[derive(Default)]
pub struct Gallery {
    tracks: Slab<Held>,
    identities: Slab<Identity>,
    by_key: HashMap<TrackKey, TrackSlot>,
    by_id: HashMap<IdentityId, IdentitySlot>,
    by_seen: Timeline<IdentitySlot>,
    by_birth: Timeline<IdentitySlot>,
    /// Decided tracks by camera and first crop.
    by_camera: BTreeMap<(CameraIndex, Timestamp, TrackKey), IdentitySlot>,
    /// Decided tracks by first crop.
    by_time: Timeline<(CameraIndex, IdentitySlot)>,
    pub dirty: Dirty,
}

impl Gallery {
    pub fn len(&self) -> usize {
        self.identities.len()
    }

    pub fn track(&self, slot: TrackSlot) -> &Track {
        &self.tracks[slot.0].track
    }

    /// For changes that leave the track's times, camera and identity as they are.
    pub fn track_mut(&mut self, slot: TrackSlot) -> &mut Track {
        let track = &mut self.tracks[slot.0].track;
        self.dirty.insert(Key::Track(track.key));
        track
    }

    pub fn tracks(&self) -> impl Iterator<Item = (TrackSlot, &Track)> {
        self.tracks
            .iter()
            .map(|(slot, held)| (TrackSlot(slot), &held.track))
    }

    pub fn owner(&self, slot: TrackSlot) -> Option<IdentitySlot> {
        self.tracks[slot.0].owner
    }

    pub fn identity(&self, slot: IdentitySlot) -> &Identity {
        &self.identities[slot.0]
    }

    pub fn find_track(&self, key: TrackKey) -> Option<TrackSlot> {
        self.by_key.get(&key).copied()
    }

    pub fn find(&self, id: IdentityId) -> Option<IdentitySlot> {
        self.by_id.get(&id).copied()
    }

    /// Every identity with the time it was last seen, the one unseen longest first.
    pub fn by_last_seen(&self) -> impl Iterator<Item = (Timestamp, IdentitySlot)> {
        self.by_seen.iter().map(|(&(time, _), &slot)| (time, slot))
    }

    /// The identity created first, and when.
    pub fn oldest(&self) -> Option<(Timestamp, IdentitySlot)> {
        self.by_birth
            .first_key_value()
            .map(|(&(time, _), &slot)| (time, slot))
    }

    /// Owners of a camera's tracks, outwards from `time`: those that began before it, and after.
    pub fn around_on(
        &self,
        camera: CameraIndex,
        time: Timestamp,
    ) -> (
        impl Iterator<Item = IdentitySlot>,
        impl Iterator<Item = IdentitySlot>,
    ) {
        let at = |time, key| (camera, time, TrackKey::new(key));
        let before = self
            .by_camera
            .range(at(Timestamp::MIN, 0)..at(time, 0))
            .rev();
        let after = self
            .by_camera
            .range(at(time, 0)..=at(Timestamp::MAX, u64::MAX));
        (before.map(|(_, &slot)| slot), after.map(|(_, &slot)| slot))
    }

    /// The same over all cameras, with each track's camera.
    pub fn around(
        &self,
        time: Timestamp,
    ) -> (
        impl Iterator<Item = (CameraIndex, IdentitySlot)>,
        impl Iterator<Item = (CameraIndex, IdentitySlot)>,
    ) {
        let at = (time, TrackKey::new(0));
        let (before, after) = (self.by_time.range(..at).rev(), self.by_time.range(at..));
        (
            before.map(|(_, &found)| found),
            after.map(|(_, &found)| found),
        )
    }

    /// Holds a track. If it names an identity, that must be here already.
    pub fn insert(&mut self, track: Track) -> TrackSlot {
        let (key, owner) = (track.key, track.identity.and_then(|id| self.find(id)));
        let slot = TrackSlot(self.tracks.insert(Held { track, owner: None }));
        self.by_key.insert(key, slot);
        self.dirty.insert(Key::Track(key));
        if let Some(owner) = owner {
            self.attach(slot, owner);
        }
        slot
    }

    /// Holds an identity, to which the caller must attach a track.
    pub fn found(&mut self, identity: Identity) -> IdentitySlot {
        let id = identity.id;
        let slot = IdentitySlot(self.identities.insert(identity));
        self.by_id.insert(id, slot);
        self.dirty.insert(Key::Identity(id));
        slot
    }

    /// Stretches a track to take in a crop's time.
    pub fn extend(&mut self, slot: TrackSlot, time: Timestamp) {
        let reorders = time < self.track(slot).first;
        let owner = self.owner(slot);
        if reorders {
            self.detach(slot);
        }
        let track = self.track_mut(slot);
        (track.first, track.last) = (track.first.min(time), track.last.max(time));
        match owner {
            Some(owner) if reorders => self.attach(slot, owner),
            Some(owner) => self.reindex(owner),
            None => {}
        }
    }

    /// Gives a track to an identity, taking it from any other.
    pub fn attach(&mut self, slot: TrackSlot, owner: IdentitySlot) {
        self.detach(slot);
        let id = self.identity(owner).id;
        let track = self.track_mut(slot);
        track.identity = Some(id);
        let (camera, order) = (track.camera, track.order());
        self.tracks[slot.0].owner = Some(owner);
        self.by_camera.insert((camera, order.0, order.1), owner);
        self.by_time.insert(order, (camera, owner));
        let place =
            (self.identity(owner).tracks).partition_point(|&t| self.track(t).order() < order);
        self.identities[owner.0].tracks.insert(place, slot);
        self.reindex(owner);
    }

    fn detach(&mut self, slot: TrackSlot) {
        let Some(owner) = self.tracks[slot.0].owner.take() else {
            return;
        };
        let track = self.track(slot);
        let (camera, order) = (track.camera, track.order());
        self.by_camera.remove(&(camera, order.0, order.1));
        self.by_time.remove(&order);
        self.identities[owner.0]
            .tracks
            .retain(|&other| other != slot);
        self.reindex(owner);
    }

    /// Moves every track of `from` to `into`, and removes `from`.
    pub fn merge(&mut self, from: IdentitySlot, into: IdentitySlot) {
        let source = self.identity(from).clone();
        let target = &mut self.identities[into.0];
        target.created = target.created.min(source.created);
        target.released_until = target.released_until.max(source.released_until);
        self.dirty.insert(Key::Identity(target.id));
        for slot in source.tracks {
            self.attach(slot, into);
        }
        self.remove(from);
    }

    /// The earliest track of an identity that holds too many, if it is fit to be released.
    pub fn surplus(&self, owner: IdentitySlot) -> Option<TrackSlot> {
        let tracks = &self.identity(owner).tracks;
        let fit = |&slot: &TrackSlot| {
            // A flood of tracks must not outrun the bound while they wait for their reviews.
            let (track, flooded) = (self.track(slot), tracks.len() > 4 * HELD_TRACKS);
            track.stage == Stage::Settled || (flooded && !track.is_open())
        };
        let spare = tracks.len().saturating_sub(HELD_TRACKS);
        tracks[..spare].iter().copied().find(fit)
    }

    /// Stops holding a track, which remains its identity's.
    pub fn release(&mut self, slot: TrackSlot) {
        if let Some(owner) = self.owner(slot) {
            let last = Some(self.track(slot).last);
            let identity = &mut self.identities[owner.0];
            identity.released_until = identity.released_until.max(last);
            self.dirty.insert(Key::Identity(identity.id));
        }
        self.drop_track(slot);
    }

    /// Removes an identity with its tracks.
    pub fn remove(&mut self, slot: IdentitySlot) {
        for track in self.identity(slot).tracks.clone() {
            self.drop_track(track);
        }
        let id = self.identities.remove(slot.0).id;
        self.by_id.remove(&id);
        self.dirty.insert(Key::Identity(id));
    }

    fn drop_track(&mut self, slot: TrackSlot) {
        self.detach(slot);
        let key = self.tracks.remove(slot.0).track.key;
        self.by_key.remove(&key);
        self.dirty.insert(Key::Track(key));
    }

    fn reindex(&mut self, slot: IdentitySlot) {
        let tracks = self
            .identity(slot)
            .tracks
            .iter()
            .map(|&track| self.track(track));
        let seen = tracks.map(|track| (track.last, track.key)).max();
        let identity = &mut self.identities[slot.0];
        let born = seen.map(|(_, key)| (identity.created, key));
        for (index, old, new) in [
            (&mut self.by_seen, &mut identity.seen, seen),
            (&mut self.by_birth, &mut identity.born, born),
        ] {
            if *old != new {
                old.and_then(|old| index.remove(&old));
                index.extend(new.map(|new| (new, slot)));
                *old = new;
            }
        }
    }

    /// The cameras that some held track was seen on.
    pub fn cameras_in_use(&self) -> BTreeSet<CameraIndex> {
        self.tracks().map(|(_, track)| track.camera).collect()
    }
}
