//! Changes to identities: the policy's actions, and leaving the gallery.

use super::{Editor, Record};
use crate::domain::{
    Decision, Departure, DepartureReason, EventKind, IdentityId, Merge, Previous, Probability,
    RunnerUp, Timestamp,
};
use crate::identity::gallery::{Entry, Identity, IdentitySlot, Stage, TrackSlot};
use crate::identity::policy::Action;

/// The gallery keeps this many settled tracks of an identity. That limits the cost of a person who
/// is seen all day.
pub const HELD_TRACKS: usize = 32;

impl Editor {
    pub fn apply(&mut self, action: Action) {
        match action {
            Action::Assign {
                track,
                to,
                probability,
                runner_up,
            } => {
                let runner_up = runner_up.map(|(other, probability)| RunnerUp {
                    identity: self.gallery[other].id,
                    probability,
                });
                self.assign(track, to, probability, runner_up);
            }
            Action::Merge {
                identities,
                probability,
            } => self.merge(identities, probability),
            Action::Split {
                tracks,
                probability,
            } => {
                let mut to = None;
                for track in tracks {
                    to = Some(self.assign(track, to, probability, None));
                }
            }
        }
    }

    pub(super) fn assign(
        &mut self,
        slot: TrackSlot,
        to: Option<IdentitySlot>,
        probability: Probability,
        runner_up: Option<RunnerUp>,
    ) -> IdentitySlot {
        let identity = to.unwrap_or_else(|| {
            let (id, track) = (self.ids.draw(), &self.gallery[slot]);
            let now = self.gallery.now.max(self.clocks.now(track.timeline));
            self.insert_identity(Identity::new(id, track.first.min(now)))
        });
        let (gallery, track) = (&self.gallery, &self.gallery[slot]);
        let previous = (gallery[identity].tracks.iter())
            .map(|&other| &gallery[other])
            .filter(|other| other.order() < track.order())
            .max_by_key(|other| (other.last, other.order()));
        let decision = Decision {
            camera: gallery[track.camera].id.clone(),
            track: track.id.clone(),
            track_key: track.key,
            from: track.identity.map(|from| gallery[from].id),
            probability,
            previous: previous.map(|previous| {
                let camera = gallery[previous.camera].id.clone();
                Previous::new(camera, previous.last, track.first)
            }),
            runner_up,
            crop: track.appearance.picture.clone(),
            flags: track.appearance.quality.flags().collect(),
            crowd: gallery.zone(track.camera).by_seen.len() as u32,
            by: None,
            tags: Vec::new(),
        };
        let kind = match (track.identity, to) {
            (None, None) => EventKind::Created(decision),
            (None, Some(_)) => EventKind::Matched(decision),
            (Some(_), _) => EventKind::Reassigned(decision),
        };
        self.journal
            .emit(track.last, Some(gallery[identity].id), kind);
        self.attach(slot, identity);
        identity
    }

    /// Merges two identities. The id that survives is that of the one an operator corrected. Otherwise
    /// it is the id that more tracks got at their first decision, so that fewer published answers go
    /// out of date. A tie goes to the identity that was seen first.
    fn merge(&mut self, mut pair: [IdentitySlot; 2], probability: Probability) {
        pair.sort_by_key(|&slot| {
            let (gallery, identity) = (&self.gallery, &self.gallery[slot]);
            let unmoved = identity
                .tracks
                .iter()
                .filter(|&&track| gallery[track].moves == 0);
            let known_by = unmoved.count() + identity.released as usize;
            (
                std::cmp::Reverse((identity.is_corrected(), known_by)),
                gallery[identity.tracks[0]].order(),
            )
        });
        self.merge_into(pair[0], pair[1], probability);
    }

    pub(super) fn merge_into(
        &mut self,
        into: IdentitySlot,
        from: IdentitySlot,
        probability: Probability,
    ) {
        let source = self.gallery[from].clone();
        let time = self.now_for(into).max(self.now_for(from));
        let tracks = Vec::from_iter(source.tracks.iter().map(|&slot| self.gallery[slot].key));
        let target = self.identity_mut(into);
        target.created = target.created.min(source.created);
        target.released += source.released;
        target.released_until = target.released_until.max(source.released_until);
        let (subject, merge) = (
            Some(target.id),
            Merge {
                from: source.id,
                probability,
                by: None,
                tags: Vec::new(),
                tracks,
            },
        );
        self.journal.emit(time, subject, EventKind::Merged(merge));
        source
            .tracks
            .into_iter()
            .for_each(|track| self.attach(track, into));
        self.remove(from);
    }

    /// The time for an identity's event. It is never before the identity was created, even while an
    /// older backlog is being read.
    fn now_for(&self, slot: IdentitySlot) -> Timestamp {
        self.gallery.now.max(self.gallery[slot].created)
    }

    /// Inserts a new or restored identity. The caller must then give it a track.
    pub fn insert_identity(&mut self, identity: Identity) -> IdentitySlot {
        let id = identity.id;
        let slot = self.gallery.identities.insert(identity);
        self.gallery.identity_by_id.insert(id, slot);
        self.journal.note(Record::Identity(id));
        slot
    }

    pub(super) fn identity_mut(&mut self, slot: IdentitySlot) -> &mut Identity {
        let identity = &mut self.gallery.identities[slot];
        self.journal.note(Record::Identity(identity.id));
        identity
    }

    /// Gives a track to an identity, taking it from any other.
    pub(super) fn attach(&mut self, slot: TrackSlot, identity: IdentitySlot) {
        let track = self.track_mut(slot);
        if let Some(from) = track.identity.replace(identity) {
            track.moves = track.moves.saturating_add(1);
            self.detach(slot, from);
        }
        self.gallery.identities[identity].tracks.push(slot);
        self.mark_changed(identity);
        self.reindex(identity);
        self.schedule(slot);
    }

    fn detach(&mut self, slot: TrackSlot, identity: IdentitySlot) {
        self.gallery.identities[identity]
            .tracks
            .retain(|&other| other != slot);
        self.mark_changed(identity);
        self.reindex(identity);
    }

    /// Invalidates the cached vector of an identity.
    pub(super) fn mark_changed(&mut self, slot: IdentitySlot) {
        let identity = &mut self.gallery.identities[slot];
        identity.revision = identity.revision.wrapping_add(1);
    }

    /// Sorts an identity's tracks, and updates its entries in the indexes by time.
    pub(super) fn reindex(&mut self, slot: IdentitySlot) {
        let gallery = &mut self.gallery;
        let (identity, tracks) = (&mut gallery.identities[slot], &gallery.tracks);
        if !identity
            .tracks
            .is_sorted_by_key(|&track| tracks[track].order())
        {
            identity.tracks.sort_by_key(|&track| tracks[track].order());
            identity.revision = identity.revision.wrapping_add(1);
        }
        let held = identity.tracks.iter().map(|&track| &tracks[track]);
        let entry = held
            .max_by_key(|track| (track.last, track.key))
            .map(|track| Entry {
                created: identity.created,
                seen: track.last,
                key: track.key,
                zone: gallery.cameras[track.camera.0 as usize].zone,
            });
        if let Some(old) = std::mem::replace(&mut identity.entry, entry) {
            gallery.by_seen.remove(&(old.seen, old.key));
            gallery.by_creation.remove(&(old.created, old.key));
            gallery.zones[old.zone].by_seen.remove(&(old.seen, old.key));
        }
        if let Some(new) = entry {
            gallery.by_seen.insert((new.seen, new.key), slot);
            gallery.by_creation.insert((new.created, new.key), slot);
            gallery.zones[new.zone]
                .by_seen
                .insert((new.seen, new.key), slot);
        }
    }

    /// Lists everything again, after the zones have changed.
    pub(super) fn reindex_all(&mut self) {
        for slot in Vec::from_iter(self.gallery.tracks.keys()) {
            self.index_track(slot);
        }
        for zone in &mut self.gallery.zones {
            zone.waiting.retain(|key| zone.tracks.contains_key(key));
        }
        for slot in Vec::from_iter(self.gallery.identities.keys()) {
            self.gallery.identities[slot].entry = None;
            self.reindex(slot);
        }
    }

    /// Drops the earliest tracks of an identity that has too many. They still belong to it in the
    /// store.
    pub fn release_surplus(&mut self, identity: IdentitySlot) {
        while let Some(slot) = self.surplus(identity) {
            let last = Some(self.gallery[slot].last);
            let holder = self.identity_mut(identity);
            holder.released = holder.released.saturating_add(1);
            holder.released_until = holder.released_until.max(last);
            self.detach(slot, identity);
            self.remove_track(slot);
        }
    }

    fn surplus(&self, identity: IdentitySlot) -> Option<TrackSlot> {
        let tracks = &self.gallery[identity].tracks;
        if tracks.len() > 3 * HELD_TRACKS {
            // The limit must hold even when many tracks are still waiting for their reviews.
            return tracks
                .iter()
                .copied()
                .find(|&slot| !self.gallery[slot].is_open());
        }
        let settled = self.gallery[tracks[0]].stage == Stage::Settled;
        (tracks.len() > HELD_TRACKS && settled).then_some(tracks[0])
    }

    /// Expires the least recently seen identities, until this many are left. Any slot may be
    /// invalid afterwards.
    pub fn keep_at_most(&mut self, identities: usize, reason: DepartureReason) {
        while self.gallery.identities.len() > identities
            && let Some((_, &unseen)) = self.gallery.by_seen.first_key_value()
        {
            self.expire(unseen, reason);
        }
    }

    pub(super) fn expire(&mut self, slot: IdentitySlot, reason: DepartureReason) {
        let cameras = self.cameras_of(slot);
        let (time, id) = (self.now_for(slot), self.remove(slot));
        self.relearn_small_looks(cameras);
        let kind = EventKind::Expired(Departure {
            reason,
            tags: Vec::new(),
        });
        self.journal.emit(time, Some(id), kind);
    }

    /// Removes an identity's embeddings, and reports it erased even if it has already expired.
    pub fn erase(&mut self, id: IdentityId) {
        if let Some(&slot) = self.gallery.identity_by_id.get(&id) {
            for track in self.gallery[slot].tracks.clone() {
                self.unlearn(track);
            }
            let cameras = self.cameras_of(slot);
            self.remove(slot);
            self.drop_departed_predecessors();
            self.relearn_small_looks(cameras);
        }
        let reason = DepartureReason::Requested;
        self.journal.emit(
            self.gallery.now,
            Some(id),
            EventKind::Erased(Departure {
                reason,
                tags: Vec::new(),
            }),
        );
    }

    /// Any open track ends first, so that its later crops start a new one.
    fn remove(&mut self, slot: IdentitySlot) -> IdentityId {
        for track in std::mem::take(&mut self.gallery.identities[slot].tracks) {
            if self.gallery[track].is_open() {
                self.close(track, None, None);
            }
            self.remove_track(track);
        }
        self.reindex(slot);
        let id = self.identity_mut(slot).id;
        if self.gallery[slot].is_corrected() {
            self.journal.note(Record::Pins(id));
        }
        self.gallery.identities.remove(slot);
        self.gallery.identity_by_id.remove(&id);
        id
    }
}
