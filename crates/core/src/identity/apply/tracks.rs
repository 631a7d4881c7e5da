//! Changes to tracks: how they begin, grow, are cut and end.

use std::time::Duration;

use super::agenda::Scheduled;
use super::{Editor, Record};
use crate::domain::{
    BoundingBox, EndReason, EventKind, Observation, SignOfLife, Timestamp, TrackId, TrackKey,
    TrackSummary,
};
use crate::identity::gallery::{
    CameraIndex, Origin, PastTrack, Path, Sample, Samples, Stage, Sum, Timeline, Track, TrackSlot,
    Traffic, Trail,
};

/// A track's first decision comes this long after its first crop at the latest.
const FIRST_DECISION: Duration = Duration::from_secs(2);
/// On a camera with a floor map it may come this late, since another camera often settles a doubt.
const FIRST_DECISION_ON_FLOOR: Duration = Duration::from_secs(4);
/// A track is reviewed this long after its end, when what followed it is known.
const REVIEW: Duration = Duration::from_secs(90);
const MILLISECOND: Duration = Duration::from_millis(1);

impl Editor {
    /// The id that the next track would be given, if it came with none.
    pub fn made_up_id(&self) -> TrackId {
        let id = format!("auto-{}", self.tracks + 1);
        id.parse().expect("short and printable")
    }

    /// Begins a track. No other of its id may be open on the camera.
    pub fn begin(&mut self, camera: CameraIndex, crop: &Observation, sample: Sample) -> TrackSlot {
        self.gallery.dimensions = Some(crop.embedding.as_slice().len());
        let (id, origin) = match &crop.track {
            Some(id) => (id.clone(), Origin::Producer),
            None => (self.made_up_id(), Origin::MadeUp),
        };
        let slot = self.open(camera, id, origin, vec![sample]);
        self.extend_trail(slot, crop.time, crop.position);
        self.stretch(slot, crop);
        slot
    }

    fn open(
        &mut self,
        camera: CameraIndex,
        id: TrackId,
        origin: Origin,
        recent: Vec<Sample>,
    ) -> TrackSlot {
        self.tracks += 1;
        let (now, first) = (self.gallery.now, recent[0].time);
        let mut path = Path::default();
        recent
            .iter()
            .for_each(|sample| path.add(sample.time, sample.position));
        let samples = Samples {
            recent,
            ..Samples::default()
        };
        let track = Track {
            key: TrackKey::new(self.tracks),
            id,
            origin,
            camera,
            first,
            last: first,
            crops: samples.recent.iter().map(|sample| sample.crops).sum(),
            stage: Stage::Open {
                opened: now,
                heard: now,
            },
            timeline: self.gallery.timeline,
            starts_at_cut: false,
            ends_at_cut: false,
            appearance: samples.appearance(),
            samples,
            path,
            trail: Trail::default(),
            is_scrap: false,
            traffic: self.count_traffic(camera, first),
            commonness: None,
            association: None,
            learnt: false,
            identity: None,
            moves: 0,
        };
        self.insert_track(track)
    }

    /// Once live crops are ahead of a camera's backlog, the backlog's traffic is counted
    /// separately.
    fn count_traffic(&mut self, camera: CameraIndex, time: Timestamp) -> f32 {
        let (timeline, camera) = (self.gallery.timeline, self.camera_mut(camera));
        if timeline.backlog().is_none() || !camera.traffic.has_passed(time) {
            return camera.traffic.count(time);
        }
        if camera.earlier_traffic.has_passed(time) {
            camera.earlier_traffic = Traffic::default();
        }
        camera.earlier_traffic.count(time)
    }

    /// Takes a new or restored track into the gallery. Any identity that it names must be there.
    pub fn insert_track(&mut self, mut track: Track) -> TrackSlot {
        let identity = track.identity.take();
        self.journal.note(Record::Track(track.key));
        let slot = self.gallery.tracks.insert(track);
        self.index_track(slot);
        if let Some(identity) = identity {
            self.attach(slot, identity);
        }
        slot
    }

    /// Lists a track in every index but its identity's.
    pub(super) fn index_track(&mut self, slot: TrackSlot) {
        let gallery = &mut self.gallery;
        let track = &gallery.tracks[slot];
        let camera = &mut gallery.cameras[track.camera.0 as usize];
        gallery.track_by_key.insert(track.key, slot);
        gallery
            .by_camera
            .insert((track.camera, track.first, track.key), slot);
        gallery.zones[camera.zone].tracks.insert(track.key, slot);
        if track.is_open() {
            camera.open.insert(track, slot);
        }
        self.schedule(slot);
    }

    /// Drops an ended track, which its identity must list no longer.
    pub(super) fn remove_track(&mut self, slot: TrackSlot) {
        let Track {
            camera, first, key, ..
        } = self.gallery[slot];
        if self.gallery.settings.keeps_history {
            self.journal.past.push(PastTrack::of(&self.gallery, slot));
        }
        if self.gallery.zone(camera).waiting.contains(&key) {
            self.update_looks(camera);
        }
        let gallery = &mut self.gallery;
        let zone = gallery[camera].zone;
        gallery.zones[zone].tracks.remove(&key);
        gallery.by_camera.remove(&(camera, first, key));
        gallery.track_by_key.remove(&key);
        if let Some(track) = gallery.tracks.remove(slot)
            && (track.is_scrap || !track.trail.0.is_empty())
        {
            self.journal.note(Record::Trail(key));
        }
        self.agenda.set(Scheduled::Track(key), None);
        self.journal.note(Record::Association(key));
        self.journal.note(Record::Track(key));
    }

    /// Adds a crop to an open track, and says whether it was sampled.
    pub fn grow(&mut self, slot: TrackSlot, crop: &Observation, sample: Sample) -> bool {
        let track = self.refresh(slot);
        track.crops = track.crops.saturating_add(1);
        track.path.add(crop.time, crop.position);
        let sampled = track.samples.offer(sample);
        if sampled {
            self.update_appearance(slot);
        }
        self.extend_trail(slot, crop.time, crop.position);
        self.stretch(slot, crop);
        sampled
    }

    /// Extends an open track to a sign of life. A sign from before its start belongs to an earlier
    /// track.
    pub fn prolong(&mut self, slot: TrackSlot, sign: &SignOfLife) {
        let track = self.refresh(slot);
        if sign.time >= track.first {
            track.path.add(sign.time, sign.position);
            if sign.thinned && track.samples.count_with_earlier(sign.time) {
                track.crops = track.crops.saturating_add(1);
            }
        }
        let (first, last) = (track.first, track.last.max(sign.time));
        if sign.time >= first {
            self.extend_trail(slot, sign.time, sign.position);
        }
        self.set_span(slot, first, last);
    }

    fn extend_trail(&mut self, slot: TrackSlot, time: Timestamp, position: Option<BoundingBox>) {
        if position.is_some() {
            self.trail_mut(slot).add(time, position);
        }
    }

    /// Restarts an open track's timeout, on the timeline of the source that saw it last.
    fn refresh(&mut self, slot: TrackSlot) -> &mut Track {
        let (now, timeline) = (self.gallery.now, self.gallery.timeline);
        let track = self.track_mut(slot);
        if let Stage::Open { heard, .. } = &mut track.stage
            && (timeline == Timeline::Present || now >= *heard)
        {
            (*heard, track.timeline) = (now, timeline);
        }
        track
    }

    /// Drops an open track's samples from before a time, if it has any from after.
    pub fn restart_look(&mut self, slot: TrackSlot, time: Timestamp) {
        let samples = &mut self.track_mut(slot).samples;
        let stale = samples.recent.partition_point(|sample| sample.time < time);
        if stale < samples.recent.len() {
            samples.recent.drain(..stale);
            samples.earlier = Sum::default();
            self.update_appearance(slot);
        }
    }

    /// Works out a track's appearance from its samples.
    fn update_appearance(&mut self, slot: TrackSlot) {
        let track = self.track_mut(slot);
        track.appearance = track.samples.appearance();
        if let Some(identity) = track.identity {
            self.mark_changed(identity);
        }
    }

    /// Extends a track over a crop's time, and over the span that its producer states. The span
    /// never reaches back into an earlier track with the same tracker's id.
    fn stretch(&mut self, slot: TrackSlot, crop: &Observation) {
        let (gallery, track) = (&self.gallery, &self.gallery[slot]);
        let mut first = crop.first_seen.unwrap_or(track.first);
        if first < track.first {
            let others = gallery
                .before(track.camera, track.first)
                .map(|other| &gallery[other]);
            if let Some(earlier) = others.take(1024).find(|other| other.id == track.id) {
                first = first.max(earlier.last + MILLISECOND);
            }
        }
        let last = crop.last_seen.unwrap_or(crop.time).max(crop.time);
        self.set_span(
            slot,
            first.min(crop.time).min(track.first),
            last.max(track.last),
        );
    }

    fn set_span(&mut self, slot: TrackSlot, first: Timestamp, last: Timestamp) {
        let track = self.track_mut(slot);
        let (camera, key, identity, old) = (track.camera, track.key, track.identity, track.first);
        (track.first, track.last) = (first, last);
        if first != old {
            self.gallery.by_camera.remove(&(camera, old, key));
            self.gallery.by_camera.insert((camera, first, key), slot);
        }
        if let Some(identity) = identity {
            self.reindex(identity);
        }
        self.schedule(slot);
    }

    /// Marks a tracker's id as shared by several people. reidd then groups its crops into tracks
    /// itself.
    pub fn distrust_id(&mut self, slot: TrackSlot) {
        self.track_mut(slot).origin = Origin::SharedId;
        self.schedule(slot);
    }

    pub fn set_commonness(&mut self, slot: TrackSlot, commonness: Option<f32>) {
        self.track_mut(slot).commonness = commonness;
    }

    /// Moves a track's recent samples, from this place on, to a new track that takes over its id.
    /// The caller must then [`Self::close`] the old one.
    pub fn cut(&mut self, slot: TrackSlot, place: usize) -> TrackSlot {
        let track = self.track_mut(slot);
        let later = track.samples.recent.split_off(place);
        let end = &track.samples.recent[place - 1];
        let (until, position) = (end.until, end.position);
        track.path.0.retain(|point| point.0 <= until);
        track.path.add(until, position);
        track.crops -= later.iter().map(|sample| sample.crops).sum::<u32>();
        track.ends_at_cut = true;
        let (camera, id, origin) = (track.camera, track.id.clone(), track.origin);
        let (first, last) = (track.first, track.last);
        self.update_appearance(slot);
        self.set_span(slot, first, until);

        let next = self.open(camera, id, origin, later);
        self.track_mut(next).starts_at_cut = true;
        if !self.gallery[slot].trail.0.is_empty() {
            let start = self.gallery[next].first;
            *self.trail_mut(next) = self.trail_mut(slot).split(until, start);
        }
        self.set_span(next, self.gallery[next].first, last);
        next
    }

    /// Ends an open track with the identity that it has. `next` is what was cut from it.
    pub fn close(&mut self, slot: TrackSlot, next: Option<TrackSlot>, reason: Option<EndReason>) {
        let at = self.clocks.now(self.gallery[slot].timeline);
        let next = next.map(|next| self.gallery[next].key);
        let track = self.track_mut(slot);
        (track.stage, track.samples) = (Stage::Ended { at }, Samples::default());
        let track = &self.gallery.tracks[slot];
        let camera = &mut self.gallery.cameras[track.camera.0 as usize];
        camera.open.remove(track);
        let summary = TrackSummary {
            camera: camera.id.clone(),
            track: track.id.clone(),
            track_key: track.key,
            first: track.first,
            last: track.last,
            crops: track.crops,
            reason,
            next,
            tags: Vec::new(),
            still_at: track.still_at(),
        };
        let subject = track.identity.map(|identity| self.gallery[identity].id);
        self.journal
            .emit(summary.last, subject, EventKind::TrackEnded(summary));
        self.schedule(slot);
    }

    pub fn settle(&mut self, slot: TrackSlot) {
        let track = self.track_mut(slot);
        track.stage = Stage::Settled;
        track.trail.0.shrink_to_fit();
        self.drop_unused_trail(slot);
        self.schedule(slot);
    }

    /// Puts a track's next deadline on the agenda.
    pub(super) fn schedule(&mut self, slot: TrackSlot) {
        let track = &self.gallery[slot];
        // A crop exactly `track_gap` after the last still belongs to the track.
        let end = |heard: Timestamp| heard + self.gallery.gap(track) + MILLISECOND;
        let due = match (track.stage, track.identity) {
            (Stage::Open { opened, heard }, None) => {
                let wait = match self.gallery.has_floor_map(track.camera) {
                    true => FIRST_DECISION_ON_FLOOR,
                    false => FIRST_DECISION,
                };
                Some(end(heard).min(opened + wait))
            }
            (Stage::Open { heard, .. }, Some(_)) => Some(end(heard)),
            (Stage::Ended { at }, _) => Some(at + REVIEW),
            (Stage::Settled, _) => None,
        };
        let due = due.map(|time| (track.timeline, time));
        self.agenda.set(Scheduled::Track(track.key), due);
    }
}
