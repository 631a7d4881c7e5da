//! From crops to tracks: which track a crop joins, when that calls for a decision, and how tracks
//! end.

use super::Matcher;
use super::appearance::View;
use super::cameras::CameraIndex;
use super::gallery::TrackSlot;
use super::samples::Samples;
use super::track::{Stage, Track};
use super::vector::normalise;
use crate::domain::{
    CameraId, EventKind, IdentityId, Observation, Timestamp, TrackId, TrackKey, TrackSummary,
};
use crate::simd::dot;

/// Past this many open tracks on one camera, the one heard from longest ago is ended.
const MAX_OPEN_TRACKS: usize = 512;
/// A track's first decision comes with this crop at the latest.
const DECIDING_CROP: u32 = 3;
/// A crop with no track id continues a made-up track above this cosine, after centring.
const SAME_TRACK: f32 = 0.55;

/// What became of a crop.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The producer's track id, or the one made up for a crop that had none.
    pub track: TrackId,
    /// Names that track for good.
    pub track_key: TrackKey,
    /// The track's identity, once it is decided.
    pub identity: Option<IdentityId>,
}

/// An embedding that the matcher cannot use. Its observation changed nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EmbeddingError {
    /// It is not of the gallery's model.
    #[error("an embedding of {found} values does not fit a gallery of {expected}; use one model")]
    Length {
        /// Its length.
        found: usize,
        /// The length of those before it.
        expected: usize,
    },
    /// It is empty, or holds NaN or an infinity.
    #[error("an embedding must hold finite numbers")]
    NotFinite,
}

impl Matcher {
    /// Takes one crop. It counts as arriving at the last tick, whatever its capture time.
    pub fn observe(&mut self, crop: Observation) -> Result<Receipt, EmbeddingError> {
        let values = crop.embedding.as_slice();
        self.check(values)?;
        self.ledger.dimensions = Some(values.len());
        if self.ledger.now == Timestamp::MIN {
            self.tick(crop.time);
        }
        let camera = self.cameras.find_or_add(&crop.camera);
        self.hear(camera);

        let end = crop.end;
        let slot = match self.continued_by(camera, &crop) {
            Some(slot) => self.grow(slot, crop),
            None => self.begin(camera, crop),
        };
        let crops = self.gallery.track(slot).crops;
        if end {
            self.end(slot);
        } else if crops == DECIDING_CROP || (crops > 2 * DECIDING_CROP && crops.is_power_of_two()) {
            self.decide(slot);
        }
        let track = self.gallery.track(slot);
        let receipt = Receipt {
            track: track.id.clone(),
            track_key: track.key,
            identity: track.identity,
        };
        self.make_room();
        Ok(receipt)
    }

    pub(super) fn check(&self, values: &[f32]) -> Result<(), EmbeddingError> {
        let found = values.len();
        match self.ledger.dimensions {
            Some(expected) if expected != found => Err(EmbeddingError::Length { found, expected }),
            _ if found == 0 || !dot(values, values).is_finite() => Err(EmbeddingError::NotFinite),
            _ => Ok(()),
        }
    }

    /// Ends a track, if it is open. Says whether it was.
    pub fn end_track(&mut self, camera: &CameraId, track: &TrackId) -> bool {
        let slot = self
            .cameras
            .find(camera)
            .and_then(|camera| self.open_on(camera, track));
        slot.inspect(|&slot| self.end(slot));
        self.make_room();
        slot.is_some()
    }

    /// Ends every track and makes every review still to come, as at the end of a recording.
    pub fn end_all_tracks(&mut self) {
        loop {
            let waiting = self
                .gallery
                .tracks()
                .filter(|(_, track)| track.stage != Stage::Settled);
            let mut keys: Vec<_> = waiting.map(|(_, track)| track.key).collect();
            if keys.is_empty() {
                return;
            }
            keys.sort();
            for key in keys {
                if let Some(slot) = self.gallery.find_track(key) {
                    self.advance(slot);
                }
            }
        }
    }

    fn open_on(&self, camera: CameraIndex, id: &TrackId) -> Option<TrackSlot> {
        self.open.get(camera.get())?.get(id).copied()
    }

    /// A camera's open tracks, oldest first.
    pub(super) fn open_tracks(&self, camera: CameraIndex) -> Vec<TrackSlot> {
        let open = self
            .open
            .get(camera.get())
            .into_iter()
            .flat_map(|open| open.values());
        let mut slots: Vec<_> = open.copied().collect();
        slots.sort_by_key(|&slot| self.gallery.track(slot).key);
        slots
    }

    fn within_gap(&self, slot: TrackSlot, time: Timestamp) -> bool {
        let track = self.gallery.track(slot);
        (track.first - self.gap(track)..=track.last + self.gap(track)).contains(&time)
    }

    /// The open track that a crop belongs to.
    fn continued_by(&mut self, camera: CameraIndex, crop: &Observation) -> Option<TrackSlot> {
        let Some(id) = &crop.track else {
            return self.resembled_by(camera, crop);
        };
        let slot = self.open_on(camera, id)?;
        if self.within_gap(slot, crop.time) && !self.gallery.track(slot).made_up {
            return Some(slot);
        }
        self.end(slot);
        None
    }

    /// The made-up track that a crop with no track looks most like, if it looks enough like any.
    /// A track that already has a crop from the same frame is someone else.
    fn resembled_by(&self, camera: CameraIndex, crop: &Observation) -> Option<TrackSlot> {
        let mut unit = crop.embedding.as_slice().to_vec();
        normalise(&mut unit);
        let look = self.appearance.look(View::new(camera, crop.quality));
        look.centre(&mut unit);
        let likeness = |slot| {
            let track = self.gallery.track(slot);
            let free = track.made_up && track.last != crop.time && self.within_gap(slot, crop.time);
            let cosine = free.then(|| {
                let mut theirs = track.samples.consensus.unit();
                look.centre(&mut theirs);
                dot(&unit, &theirs)
            })?;
            (cosine > SAME_TRACK).then_some((slot, cosine))
        };
        let likenesses = self.open_tracks(camera).into_iter().filter_map(likeness);
        likenesses
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(slot, _)| slot)
    }

    fn begin(&mut self, camera: CameraIndex, crop: Observation) -> TrackSlot {
        if self
            .open
            .get(camera.get())
            .is_some_and(|open| open.len() >= MAX_OPEN_TRACKS)
        {
            let open = self.open_tracks(camera).into_iter();
            let stalest = open.min_by_key(|&slot| self.gallery.track(slot).last);
            stalest.inspect(|&slot| self.end(slot));
        }
        self.seed_transits(camera);
        self.ledger.tracks += 1;
        let (key, now) = (TrackKey::new(self.ledger.tracks), self.ledger.now);
        let made_up = || format!("auto-{key}").parse().expect("short and printable");
        let id = crop.track.clone().unwrap_or_else(made_up);
        // A producer may happen to use the very name made up here.
        self.open_on(camera, &id)
            .inspect(|&namesake| self.end(namesake));
        let track = Track {
            key,
            id,
            made_up: crop.track.is_none(),
            camera,
            first: crop.time,
            last: crop.time,
            crops: 1,
            stage: Stage::Open {
                opened: now,
                heard: now,
            },
            traffic: self.cameras.get_mut(camera).count_track(crop.time),
            samples: Samples::new(crop),
            identity: None,
            hold: 0.0,
            commonness: 0.0,
            awaits_edition: None,
        };
        self.hold(track)
    }

    /// Takes a new or restored track into the gallery and the indexes.
    pub(super) fn hold(&mut self, track: Track) -> TrackSlot {
        let (camera, open) = (
            track.camera.get(),
            track.is_open().then(|| track.id.clone()),
        );
        self.appearance.enlist(&track);
        let slot = self.gallery.insert(track);
        self.appearance.outdate(slot);
        self.open.resize_with(self.cameras.len(), Default::default);
        self.open[camera].extend(open.map(|id| (id, slot)));
        self.schedule(slot);
        slot
    }

    fn grow(&mut self, slot: TrackSlot, crop: Observation) -> TrackSlot {
        self.gallery.extend(slot, crop.time);
        let track = self.gallery.track_mut(slot);
        if let Stage::Open { heard, .. } = &mut track.stage {
            *heard = self.ledger.now;
        }
        if track.samples.offer(crop, track.crops) {
            let look = |quality| self.appearance.look(View::new(track.camera, quality));
            track
                .samples
                .agree(|unit, quality| look(quality).centre(unit));
            self.appearance.outdate(slot);
        }
        track.crops = track.crops.saturating_add(1);
        self.schedule(slot);
        self.enforce_limits(slot);
        slot
    }

    /// Decides an open track on all its crops, and ends it.
    pub(super) fn end(&mut self, slot: TrackSlot) {
        let ballot = self.decide(slot);
        self.learn_appearance(slot, &ballot);
        self.close(slot);
    }

    /// Ends an open track with the identity it has.
    pub(super) fn close(&mut self, slot: TrackSlot) {
        let at = self.ledger.now;
        let track = self.gallery.track_mut(slot);
        track.stage = Stage::Ended { at };
        track.samples.close();
        self.open[track.camera.get()].remove(&track.id);
        let summary = TrackSummary {
            camera: self.cameras.get(track.camera).id.clone(),
            track: track.id.clone(),
            track_key: track.key,
            first: track.first,
            last: track.last,
            crops: track.crops,
        };
        let identity = track.identity;
        self.emit(summary.last, identity, EventKind::TrackEnded(summary));
        self.schedule(slot);
    }
}
