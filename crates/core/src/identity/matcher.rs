//! The matcher as its users see it.

mod backlogs;
mod corrections;
mod learning;
mod looking_back;
mod presence;
mod spans;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::corrections::{Correction, Unmovable};
use super::apply::{Editor, IdSource, Record};
use super::decider::Decider;
use super::evidence::Vectors;
use super::gallery::{Gallery, Stage, TrackSlot};
use super::policy::Rule;
use super::records::{self, Change, RestoreError};
use super::reports::{self, LinkReport, OverlapReport};
use super::search::{Likeness, Query, Search};
use super::settings::{MatcherPart, Settings};
use super::transcript::{Asked, Transcript};
use crate::domain::{
    CameraId, DepartureReason, IdentityId, Observation, Occurrence, SignOfLife, Timestamp, TrackId,
    TrackKey,
};
use crate::model::{Calibration, Departures};
use crate::simd::dot;

/// What became of a crop.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The producer's track id. If the crop had none that could be trusted, reidd makes one up.
    pub track: TrackId,
    /// The track's key, which is never reused.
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

/// Gathers observations into tracks, and tracks into identities.
///
/// Call [`tick`](Self::tick) as time passes, [`observe`](Self::observe) for each crop, and
/// [`take_events`](Self::take_events) for what came of it. The cost of a call is bounded, however
/// large the gallery.
pub struct Matcher {
    decider: Decider,
    /// The transits that came with the model, for each camera until it is first met.
    transits: Vec<Departures>,
    /// What has yet to be committed to bring the store's records to the newest format.
    upgrade: Vec<Change>,
}

impl Matcher {
    /// A matcher that has seen no one. The seed picks identity ids, and changes no decision.
    pub fn new(settings: Settings, calibration: &Calibration, seed: u64) -> Self {
        let editor = Editor::new(Gallery::default(), IdSource::new(seed), 0);
        Self::around(editor, settings, calibration)
    }

    fn around(editor: Editor, settings: Settings, calibration: &Calibration) -> Self {
        let mut matcher = Self {
            decider: Decider {
                editor,
                vectors: Vectors::default(),
                rule: Rule::calibrated(calibration.has_addition),
                transcript: Transcript::default(),
                reviews: None,
                count_evidence: Vec::new(),
                assessments: None,
            },
            transits: calibration.transits.clone(),
            upgrade: Vec::new(),
        };
        matcher.reconfigure(settings);
        matcher
    }

    /// The matcher that wrote these records, which may come in any order, or be none. It keeps
    /// account of its changes, so [`Self::take_changes`], [`Self::take_reviews`],
    /// [`Self::take_assessments`] and [`Self::take_count_evidence`] must be called.
    #[doc(hidden)]
    pub fn restore(
        settings: Settings,
        calibration: &Calibration,
        records: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
    ) -> Result<Self, RestoreError> {
        let (editor, upgrade) = records::read(records, &settings)?;
        let mut matcher = Self::around(editor, settings, calibration);
        matcher.upgrade = upgrade;
        matcher.decider.reviews = Some(Vec::new());
        matcher.decider.assessments = Some(Vec::new());
        Ok(matcher)
    }

    /// What has changed since the last call. Commit it together with the events taken.
    #[doc(hidden)]
    pub fn take_changes(&mut self) -> Vec<Change> {
        records::write(&mut self.decider.editor, std::mem::take(&mut self.upgrade))
    }

    /// Draws ids afresh, so that a restored backup does not repeat those drawn since it was made.
    #[doc(hidden)]
    pub fn reseed(&mut self, seed: u64) {
        self.decider.editor.ids.seed = seed;
        self.decider.editor.journal.note(Record::Counters);
    }

    /// Prepares for another model. Every identity expires, and what was learnt of appearance is
    /// dropped. Transits are kept, and ids are not reused.
    #[doc(hidden)]
    pub fn expire_all_for_new_model(&mut self) {
        self.end_all_tracks();
        self.decider
            .editor
            .keep_at_most(0, DepartureReason::ModelChanged);
        self.decider.editor.unlearn_appearance();
        self.decider.editor.journal.past.clear();
    }

    /// Decides by another rule from here on, and writes down what that is asked.
    #[doc(hidden)]
    pub fn try_rule(&mut self, rule: Arc<Rule>) {
        (self.decider.rule, self.decider.transcript) = (rule, Transcript(Some(Vec::new())));
        self.decider.reviews = Some(Vec::new());
    }

    #[doc(hidden)]
    pub fn take_asked(&mut self) -> Vec<Asked> {
        let asked = self.decider.transcript.0.as_mut();
        asked.map(std::mem::take).unwrap_or_default()
    }

    /// Takes new settings and keeps the gallery. New limits govern decisions from here on.
    pub fn reconfigure(&mut self, settings: Settings) {
        self.decider.editor.configure(settings);
        self.make_room();
    }

    /// Advances time, and handles each deadline on the way at its own time. A time before the last
    /// tick is ignored.
    pub fn tick(&mut self, now: Timestamp) {
        self.decider.editor.clocks.set_present(now);
        self.do_what_is_due();
    }

    fn do_what_is_due(&mut self) {
        while let Some(track) = self.decider.editor.advance() {
            self.decider.advance(track);
            self.make_room();
        }
    }

    /// The next time at which a tick would do something.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.decider.editor.next_deadline()
    }

    /// Takes one crop. It counts as arriving at the last tick, whatever its capture time.
    pub fn observe(&mut self, mut crop: Observation) -> Result<Receipt, EmbeddingError> {
        self.check(crop.embedding.as_slice())?;
        if self.gallery().now == Timestamp::MIN {
            self.tick(crop.time);
        }
        let settings = &self.gallery().settings;
        let seeded = settings.uses(MatcherPart::Transits);
        crop.position = crop
            .position
            .filter(|_| settings.uses(MatcherPart::Positions));
        crop.track = crop.track.filter(|id| !id.is_placeholder());

        let editor = &mut self.decider.editor;
        let camera = editor.camera(&crop.camera);
        editor.hear(camera);
        if seeded
            && editor.gallery()[camera].routes.tracks == 0.0
            && let Some(known) = self
                .transits
                .iter()
                .find(|departures| departures.camera == crop.camera)
        {
            editor.seed_routes(camera, known);
        }
        let slot = self.decider.observe(camera, crop);
        let receipt = self.receipt(slot);
        self.make_room();
        Ok(receipt)
    }

    /// Keeps a track open, and stretches it to the sign's time. Only a crop can begin a track, so
    /// this gives `None` if there is none that the sign continues.
    #[doc(hidden)]
    pub fn keep_alive(&mut self, mut sign: SignOfLife) -> Option<Receipt> {
        if !self.gallery().settings.uses(MatcherPart::Positions) {
            sign.position = None;
        }
        let camera = self.decider.editor.camera(&sign.camera);
        self.decider.editor.hear(camera);
        let slot = self.decider.keep_alive(camera, &sign);
        let receipt = slot.map(|slot| self.receipt(slot));
        self.make_room();
        receipt
    }

    fn receipt(&self, slot: TrackSlot) -> Receipt {
        let (gallery, track) = (self.gallery(), &self.gallery()[slot]);
        Receipt {
            track: track.id.clone(),
            track_key: track.key,
            identity: track.identity.map(|identity| gallery[identity].id),
        }
    }

    fn check(&self, values: &[f32]) -> Result<(), EmbeddingError> {
        let found = values.len();
        match self.gallery().dimensions {
            Some(expected) if expected != found => Err(EmbeddingError::Length { found, expected }),
            _ if found == 0 || !dot(values, values).is_finite() => Err(EmbeddingError::NotFinite),
            _ => Ok(()),
        }
    }

    /// The key of the open track that has this id.
    #[doc(hidden)]
    pub fn open_track(&self, camera: &CameraId, track: &TrackId) -> Option<TrackKey> {
        let gallery = self.gallery();
        let camera = *gallery.camera_by_id.get(camera)?;
        let open = gallery[camera].open.named(track).map(|slot| &gallery[slot]);
        open.max_by_key(|track| track.last).map(|track| track.key)
    }

    /// Ends a track, if it is open. Says whether it was.
    pub fn end_track(&mut self, camera: &CameraId, track: &TrackId) -> bool {
        let (gallery, camera) = (self.gallery(), self.gallery().camera_by_id.get(camera));
        let Some(slot) = camera.and_then(|&camera| gallery.track_to_end(camera, track)) else {
            return false;
        };
        let (in_force, own) = (gallery.timeline, gallery[slot].timeline);
        self.decider.editor.enter(own);
        self.decider.end(slot);
        self.decider.editor.enter(in_force);
        self.make_room();
        true
    }

    /// Ends every track and makes every review still to come, as at the end of a recording.
    pub fn end_all_tracks(&mut self) {
        loop {
            let tracks = self.gallery().tracks.iter();
            let waiting = tracks.filter(|(_, track)| track.stage != Stage::Settled);
            let mut waiting: Vec<_> = waiting
                .map(|(slot, track)| (!track.is_open(), track.key, slot))
                .collect();
            // Every track ends before any is reviewed.
            let open = waiting.iter().any(|&(has_ended, _, _)| !has_ended);
            waiting.retain(|&(has_ended, _, _)| has_ended != open);
            if waiting.is_empty() {
                return;
            }
            if !open {
                self.decider.solve_all();
            }
            waiting.sort();
            for (_, _, slot) in waiting {
                if self.gallery().tracks.contains_key(slot) {
                    self.decider.advance(slot);
                    self.make_room();
                }
            }
        }
    }

    /// Removes an identity's embeddings, and reports it erased even if it has already expired.
    pub fn erase(&mut self, id: IdentityId) {
        self.decider.editor.erase(id);
        self.decider.vectors = Vectors::default();
    }

    /// What has happened since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Occurrence> {
        std::mem::take(&mut self.decider.editor.journal.events)
    }

    /// Whether an identity is in the gallery.
    pub fn contains(&self, id: IdentityId) -> bool {
        self.gallery().identity_by_id.contains_key(&id)
    }

    /// The number of live identities.
    #[doc(hidden)]
    pub fn len(&self) -> usize {
        self.gallery().identities.len()
    }

    /// Whether a camera has been reported silent, and has not resumed.
    #[doc(hidden)]
    pub fn is_silent(&self, camera: &CameraId) -> bool {
        let camera = self.gallery().camera_by_id.get(camera);
        camera.is_some_and(|&camera| self.gallery()[camera].silent)
    }

    /// The tick at which a camera last sent anything, if it has ever had a track.
    #[doc(hidden)]
    pub fn last_heard(&self, camera: &CameraId) -> Option<Timestamp> {
        let camera = &self.gallery()[*self.gallery().camera_by_id.get(camera)?];
        camera.traffic.began.and(camera.heard)
    }

    /// The stated links and those learnt, in the order of their cameras.
    #[doc(hidden)]
    pub fn links(&self) -> Vec<LinkReport> {
        reports::links(self.gallery())
    }

    /// The pairs of cameras that have a floor map.
    #[doc(hidden)]
    pub fn overlaps(&self) -> Vec<OverlapReport> {
        reports::overlaps(self.gallery())
    }

    /// Begins a search for the identities that look most like a picture. Naming the camera that took
    /// it corrects for that camera.
    #[doc(hidden)]
    pub fn begin_search(&self, query: Query) -> Result<Search, EmbeddingError> {
        self.check(query.embedding.as_slice())?;
        Ok(Search::new(self.gallery(), query))
    }

    /// Takes a search one step on. Once it has read the whole gallery, gives the best first.
    #[doc(hidden)]
    pub fn search_on(&self, search: &mut Search) -> Option<Vec<Likeness>> {
        search.step(self.gallery())
    }

    pub(super) fn gallery(&self) -> &Gallery {
        self.decider.gallery()
    }

    fn make_room(&mut self) {
        let most = self.gallery().settings.max_identities;
        self.decider
            .editor
            .keep_at_most(most, DepartureReason::Capacity);
    }
}
