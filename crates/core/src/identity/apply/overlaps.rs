//! Changes to what is known about pairs of cameras.

use super::{Editor, Record};
use crate::identity::gallery::{
    CameraIndex, CameraPair, FloorMap, MAX_PARTNERS, MAX_SCANNED, Overlap, TrackSlot, Trail,
};

/// A map that was still confirmed this many seconds after it was found is trusted. When it is
/// replaced, it is kept for the tracks from its time.
const PROVEN_SECONDS: f64 = 10.0;

impl Editor {
    pub fn overlap_mut(&mut self, pair: CameraPair) -> &mut Overlap {
        self.journal.note(Record::Overlap(pair));
        let overlap = self.gallery.overlaps.get_mut(&pair);
        overlap.expect("the cameras are paired")
    }

    /// Pairs two cameras, anew or as a store had them.
    pub fn add_overlap(&mut self, pair: CameraPair, overlap: Overlap) {
        for (own, other) in [(pair.0, pair.1), (pair.1, pair.0)] {
            let partners = &mut self.gallery.cameras[own.0 as usize].partners;
            partners.insert(other);
        }
        self.gallery.overlaps.insert(pair, overlap);
        self.journal.note(Record::Overlap(pair));
    }

    pub(super) fn remove_overlap(&mut self, pair: CameraPair) {
        for (own, other) in [(pair.0, pair.1), (pair.1, pair.0)] {
            self.gallery.cameras[own.0 as usize].partners.remove(&other);
        }
        self.gallery.overlaps.remove(&pair);
        self.journal.note(Record::Overlap(pair));
    }

    /// Adds a vote that two cameras overlap. A camera that has too many partners drops the unproven
    /// one with fewest votes. If all are proven, the vote is ignored.
    pub fn vote(&mut self, pair: CameraPair, weight: f32) {
        if !self.gallery.overlaps.contains_key(&pair) {
            for camera in [pair.0, pair.1] {
                if self.gallery[camera].partners.len() >= MAX_PARTNERS {
                    let Some(weakest) = self.weakest_partner(camera) else {
                        return;
                    };
                    self.remove_overlap(CameraPair::of(camera, weakest));
                }
            }
            self.add_overlap(pair, Overlap::default());
        }
        self.overlap_mut(pair).add_vote(weight);
    }

    fn weakest_partner(&self, camera: CameraIndex) -> Option<CameraIndex> {
        let partners = self.gallery.partners(camera);
        let unproven =
            partners.filter(|(_, overlap)| !overlap.has_maps() && !overlap.sees_people_at_once());
        let weakest = unproven.min_by(|a, b| a.1.votes.total_cmp(&b.1.votes));
        weakest.map(|(other, _)| other)
    }

    /// Puts a new map, or none, in place of a pair's present one.
    pub fn replace_map(&mut self, pair: CameraPair, new: Option<FloorMap>) {
        let overlap = self.overlap_mut(pair);
        (overlap.failures, overlap.guess) = (0, None);
        if let Some(old) = std::mem::replace(&mut overlap.map, new) {
            (overlap.wins, overlap.losses) = (0.0, 0.0);
            if old.confirmed.seconds_since(old.found) >= PROVEN_SECONDS {
                overlap.search_from = old.confirmed;
                overlap.former = Some(old);
            }
        }
        // The wait for a first decision depends on whether there is a map.
        let open = [pair.0, pair.1].map(|camera| self.gallery[camera].open.values().copied());
        for slot in Vec::from_iter(open.into_iter().flatten()) {
            self.schedule(slot);
        }
    }

    /// Says whether a track shows only part of someone, and so says little about their appearance.
    pub fn set_scrap(&mut self, slot: TrackSlot, is_scrap: bool) {
        if self.gallery[slot].is_scrap != is_scrap {
            self.journal.note(Record::Trail(self.gallery[slot].key));
            self.gallery.tracks[slot].is_scrap = is_scrap;
            if let Some(identity) = self.gallery[slot].identity {
                self.mark_changed(identity);
            }
        }
    }

    /// Lets a track change identity as freely as a new one, since there is new evidence.
    pub fn reset_moves(&mut self, slot: TrackSlot) {
        let track = self.track_mut(slot);
        track.moves = track.moves.min(1);
    }

    pub fn trail_mut(&mut self, slot: TrackSlot) -> &mut Trail {
        let track = &mut self.gallery.tracks[slot];
        self.journal.note(Record::Trail(track.key));
        &mut track.trail
    }

    /// With no map, a camera needs trails only for the search, which reads the latest.
    pub(super) fn drop_unused_trail(&mut self, settled: TrackSlot) {
        let (gallery, track) = (&self.gallery, &self.gallery[settled]);
        if track.trail.0.is_empty() || gallery.has_floor_map(track.camera) {
            return;
        }
        let unused = match gallery[track.camera].partners.is_empty() {
            true => Some(settled),
            false => gallery.before(track.camera, track.first).nth(MAX_SCANNED),
        };
        if let Some(slot) = unused.filter(|&slot| !gallery[slot].is_open()) {
            *self.trail_mut(slot) = Trail::default();
        }
    }
}
