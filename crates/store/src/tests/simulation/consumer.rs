//! Folds events as the documentation tells a consumer to.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::{Event, EventId, EventKind, IdentityId, TrackId, TrackKey};

/// What was erased with one identity.
#[derive(Default)]
pub struct Erased {
    /// Its id, and those merged into it.
    pub ids: BTreeSet<IdentityId>,
    pub tracks: BTreeMap<TrackKey, TrackId>,
}

#[derive(Default)]
pub struct Consumer {
    pub last_event: EventId,
    /// Each decided track's identity, and its tracker's id.
    pub tracks: BTreeMap<TrackKey, (IdentityId, TrackId)>,
    pub live: BTreeSet<IdentityId>,
    /// What each merged id now is.
    pub successors: BTreeMap<IdentityId, IdentityId>,
    pub erased: Vec<Erased>,
    /// The subjects of the visits that have started and not ended. A late consumer has none.
    pub open_visits: BTreeSet<IdentityId>,
    pub is_late: bool,
    /// The crops of the ended tracks with each tracker's id.
    pub crops: BTreeMap<TrackId, u32>,
}

impl Consumer {
    pub fn fold(&mut self, event: &Event) {
        assert_eq!(event.id.get(), self.last_event.get() + 1, "ids have a gap");
        self.last_event = event.id;
        let (kind, Some(subject)) = (&event.occurrence.kind, event.occurrence.subject) else {
            return;
        };
        if let Some(decision) = kind.decision() {
            (self.tracks).insert(decision.track_key, (subject, decision.track.clone()));
            if !event.occurrence.is_restatement() {
                self.live.insert(subject);
            }
        }
        match kind {
            EventKind::TrackEnded(track) => {
                *self.crops.entry(track.track.clone()).or_default() += track.crops;
            }
            EventKind::Merged(merge) => self.merge(merge.from, subject),
            EventKind::Unmerged(unmerge) => {
                self.successors.remove(&subject);
                (self.successors).extend(unmerge.merged_ids.iter().map(|&id| (id, subject)));
            }
            EventKind::VisitStarted(_) if !self.is_late => {
                assert!(self.open_visits.insert(subject), "{subject} started twice");
            }
            EventKind::VisitEnded(visit) if !self.is_late => {
                assert!(
                    visit
                        .started_as
                        .iter()
                        .all(|id| self.open_visits.remove(id))
                );
                let own = self
                    .tracks
                    .iter()
                    .filter(|(_, (owner, _))| *owner == subject);
                let listed = visit.sightings.iter().map(|sighting| &sighting.track_key);
                assert_eq!(
                    BTreeSet::from_iter(listed),
                    own.map(|(key, _)| key).collect(),
                    "{subject}"
                );
            }
            EventKind::Expired(_) => {
                let owner = |id: &IdentityId| *self.successors.get(id).unwrap_or(id);
                assert!(
                    self.open_visits.iter().all(|id| owner(id) != subject),
                    "{subject} has no end"
                );
                self.live.remove(&subject);
            }
            EventKind::Erased(_) => self.erase(subject),
            _ => {}
        }
    }

    fn merge(&mut self, from: IdentityId, into: IdentityId) {
        let owners = self.tracks.values_mut().map(|(owner, _)| owner);
        for id in owners.chain(self.successors.values_mut()) {
            if *id == from {
                *id = into;
            }
        }
        self.successors.insert(from, into);
        self.live.remove(&from);
    }

    fn erase(&mut self, id: IdentityId) {
        let merged = self
            .successors
            .extract_if(.., |_, successor| *successor == id);
        let ids = merged.map(|(merged, _)| merged).chain([id]).collect();
        let tracks = self.tracks.extract_if(.., |_, (owner, _)| *owner == id);
        let tracks = tracks.map(|(key, (_, track))| (key, track)).collect();
        let erased = Erased { ids, tracks };
        self.open_visits.retain(|id| !erased.ids.contains(id));
        self.erased.push(erased);
        self.live.remove(&id);
    }
}
