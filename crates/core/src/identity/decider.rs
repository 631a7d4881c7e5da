//! When each question is asked. Every step here gathers evidence, hands it to the policy, and has
//! the answer applied.

mod association;
mod census;
mod cuts;
mod overlaps;
mod regrouping;

use std::sync::Arc;

use super::apply::{Editor, Predecessor};
use super::arrivals::Assessment;
use super::evidence::{Candidate, Candidates, Continuation, Vectors, overlap};
use super::gallery::{CameraIndex, FIRST_CROPS, Gallery, Origin, Sample, Stage, TrackSlot};
use super::policy::{Action, Policy, Question, Rule, Standing, Weighing};
use super::review::{CountEvidence, Review};
use super::settings::MatcherPart;
use super::transcript::Transcript;
use crate::domain::{EndReason, Observation, SignOfLife, TrackKey};

/// Past this many open tracks on one camera, the one heard from longest ago is ended.
const MAX_OPEN_TRACKS: usize = 512;
/// An open track is decided again each time that its number of crops doubles, from the first of
/// these numbers on. The second is the most crops between two decisions.
const FEWEST_AGAIN: u32 = 8;
const MOST_BETWEEN: u32 = 32;
/// A new look must last this long before its track is cut, since it may be a passer-by in front.
const SWITCH_SECONDS: f64 = 1.5;
/// Each review also decides this many earlier tracks again, since more is known now.
const REVISITS: usize = 2;
/// In a zone of more identities, revisits would double the matcher's cost for under a point of IDF1.
const MOST_FOR_REVISITS: usize = 1024;
/// A candidate less likely than this teaches nothing.
const NEGLIGIBLE: f32 = 0.02;

pub struct Decider {
    pub editor: Editor,
    pub vectors: Vectors,
    pub rule: Arc<Rule>,
    pub transcript: Transcript,
    /// `None` if no one collects reviews, so that the list cannot grow for ever.
    pub reviews: Option<Vec<Review>>,
    /// These are kept along with reviews.
    pub count_evidence: Vec<(TrackKey, CountEvidence)>,
    /// `None` if no one collects them.
    pub assessments: Option<Vec<Assessment>>,
}

impl Decider {
    pub fn gallery(&self) -> &Gallery {
        self.editor.gallery()
    }

    fn uses(&self, part: MatcherPart) -> bool {
        self.gallery().settings.uses(part)
    }

    fn policy(&self) -> Policy<'_> {
        Policy {
            rule: &self.rule,
            least: self.gallery().settings.min_probability,
        }
    }

    /// Takes a crop, and gives the track that has it.
    pub fn observe(&mut self, camera: CameraIndex, mut crop: Observation) -> TrackSlot {
        let named = crop.track.as_ref().and_then(|id| {
            self.gallery()
                .open_track(camera, id, crop.time, crop.first_seen)
        });
        let mut sample = Sample::of(&crop);
        let joined = self.track_for(camera, named, &mut crop, &sample);
        sample.overlap = overlap(self.gallery(), camera, joined, &sample);
        let (slot, sampled) = match joined {
            Some(slot) => (slot, self.editor.grow(slot, &crop, sample)),
            None => (self.begin(camera, &crop, sample), false),
        };
        self.enforce_limits(slot);
        self.examine_pairs(slot, crop.time);
        let next = if crop.end {
            self.end(slot)
        } else if sampled {
            self.cut_if_switched(slot, SWITCH_SECONDS)
        } else {
            None
        };
        self.decide_if_grown(slot);
        // A crop that came late may be of the part before a cut.
        next.filter(|&next| self.gallery()[next].first <= crop.time)
            .unwrap_or(slot)
    }

    fn decide_if_grown(&mut self, slot: TrackSlot) {
        let crops = self.gallery()[slot].crops;
        let again = crops >= FEWEST_AGAIN
            && (crops.is_power_of_two() || crops.is_multiple_of(MOST_BETWEEN));
        let track = &self.gallery()[slot];
        if track.is_open() && track.identity.is_none() && self.is_on_mapped_camera(slot) {
            // A doubtful answer is put off, and tried again at every second crop.
            if crops >= FIRST_CROPS && (crops - FIRST_CROPS).is_multiple_of(2) {
                self.decide_if_sure(slot);
            }
        } else if track.is_open() && (crops == FIRST_CROPS || again) {
            self.decide(slot);
            if again && self.gallery()[slot].path.may_have_moved() {
                self.editor.learn_look(slot);
            }
        }
    }

    /// Takes a sign of life, and returns the track that it kept open. It is ignored if reidd made
    /// up the track's id, or if several people share that id.
    pub fn keep_alive(&mut self, camera: CameraIndex, sign: &SignOfLife) -> Option<TrackSlot> {
        let gallery = self.gallery();
        let slot = gallery.open_track(camera, &sign.track, sign.time, sign.first_seen)?;
        let track = &gallery[slot];
        if track.origin != Origin::Producer || !gallery.continues(track, sign.time, sign.first_seen)
        {
            return None;
        }
        self.editor.prolong(slot, sign);
        self.enforce_limits(slot);
        self.examine_pairs(slot, sign.time);
        if sign.thinned {
            self.decide_if_grown(slot);
        }
        Some(slot)
    }

    /// The open track that a crop continues. An id that cannot be trusted is removed from the crop.
    fn track_for(
        &mut self,
        camera: CameraIndex,
        named: Option<TrackSlot>,
        crop: &mut Observation,
        sample: &Sample,
    ) -> Option<TrackSlot> {
        if let Some(slot) = named {
            let (gallery, track) = (self.editor.gallery(), &self.editor.gallery()[slot]);
            if !gallery.continues(track, crop.time, crop.first_seen)
                || track.origin == Origin::MadeUp
            {
                self.end(slot);
                return None;
            }
            if track.origin == Origin::Producer {
                if !track.has_crop_at(crop.time) {
                    return named;
                }
                let second = Continuation::at_end(gallery, &mut self.vectors, slot, sample);
                if !self.policy().shares_id(&second, track.first == track.last) {
                    return named;
                }
                self.editor.distrust_id(slot);
            }
            crop.track = None;
        }
        if crop.track.is_some() {
            return None;
        }
        let tracks =
            Continuation::for_stray(self.editor.gallery(), &mut self.vectors, camera, sample);
        for track in &tracks {
            self.transcript
                .place(&self.editor, Question::Gather, track, || track.values());
        }
        self.policy().gather(&tracks)
    }

    fn begin(&mut self, camera: CameraIndex, crop: &Observation, sample: Sample) -> TrackSlot {
        let (gallery, open) = (self.gallery(), &self.gallery()[camera].open);
        if open.values().len() >= MAX_OPEN_TRACKS
            && let Some(&stalest) = open
                .values()
                .min_by_key(|&&slot| (gallery[slot].last, gallery[slot].key))
        {
            self.close(stalest, None, Some(EndReason::TooManyTracks));
        }
        // A producer may happen to use the very name that would be made up.
        if crop.track.is_none() {
            let id = self.editor.made_up_id();
            for namesake in Vec::from_iter(self.gallery()[camera].open.named(&id)) {
                self.end(namesake);
            }
        }
        self.editor.begin(camera, crop, sample)
    }

    fn is_on_mapped_camera(&self, slot: TrackSlot) -> bool {
        self.gallery().has_floor_map(self.gallery()[slot].camera)
    }

    /// Takes a track to its next stage: first decision, end or review.
    pub fn advance(&mut self, slot: TrackSlot) {
        let track = &self.gallery()[slot];
        match (track.stage, track.identity) {
            (Stage::Open { .. }, None) => drop(self.decide(slot)),
            (Stage::Open { .. }, Some(_)) => drop(self.end(slot)),
            (Stage::Ended { .. } | Stage::Settled, _) => self.review(slot),
        }
    }

    /// Ends an open track, after a last check for a switch of person. If that cuts the track, the
    /// later part is ended too, and returned.
    pub fn end(&mut self, slot: TrackSlot) -> Option<TrackSlot> {
        let next = self.cut_if_switched(slot, 0.0);
        self.close(next.unwrap_or(slot), None, None);
        next
    }

    fn close(&mut self, slot: TrackSlot, next: Option<TrackSlot>, reason: Option<EndReason>) {
        let track = &self.gallery()[slot];
        let up_to_date =
            track.identity.is_some() && next.is_none() && [1, FIRST_CROPS].contains(&track.crops);
        if !up_to_date || self.is_on_mapped_camera(slot) {
            self.decide(slot);
        }
        if self.uses(MatcherPart::Revisions)
            && let Some(action) = self.split_by_walk(slot)
        {
            self.editor.apply(action);
        }
        self.count_trials(slot);
        self.editor.learn_look(slot);
        self.editor.close(slot, next, reason);
    }

    fn weigh(&mut self, slot: TrackSlot, keep: impl Fn(&Candidate) -> bool) -> Weighing {
        self.vectors.trim();
        if self.needs_association(slot) {
            self.associate(slot);
        }
        let mut candidates = Candidates::for_track(self.editor.gallery(), &mut self.vectors, slot);
        let gallery = self.editor.gallery();
        (candidates.found)
            .retain(|candidate| keep(candidate) && respects_pins(gallery, slot, candidate));
        let weighing = Weighing::of(
            &self.rule,
            candidates,
            self.gallery()[slot].identity.is_none(),
        );
        self.transcript.weighing(&self.editor, slot, &weighing);
        weighing
    }

    /// Gives a track its first identity, or revises the one that it has.
    fn decide(&mut self, slot: TrackSlot) -> Weighing {
        let weighing = self.weigh(slot, |_| true);
        self.follow(slot, &weighing);
        self.note_count_evidence(slot, &weighing);
        weighing
    }

    /// Gives a track its first identity, unless more crops are likely to change the answer.
    fn decide_if_sure(&mut self, slot: TrackSlot) {
        let weighing = self.weigh(slot, |_| true);
        if self.policy().is_sure(&weighing) {
            self.follow(slot, &weighing);
        }
    }

    /// Applies the policy's decision for these scores.
    fn follow(&mut self, slot: TrackSlot, weighing: &Weighing) {
        let (gallery, track) = (self.gallery(), &self.gallery()[slot]);
        let change = match track.identity {
            None => Some(self.policy().assign(slot, weighing)),
            Some(_) if !self.uses(MatcherPart::Revisions) => None,
            Some(identity) => {
                let standing = Standing {
                    track: slot,
                    identity,
                    alone: gallery[identity].has_one_track(),
                    can_leave: !gallery.is_pinned(slot)
                        && gallery.without(identity, &[slot]).is_some(),
                    moves: track.moves,
                    crops: track.crops,
                };
                self.policy().revise(&standing, weighing)
            }
        };
        if track.stage != Stage::Settled {
            self.editor.set_commonness(slot, weighing.commonness);
            self.nominate_pairs(slot, weighing);
        }
        if let Some(is_scrap) = weighing.is_scrap() {
            self.editor.set_scrap(slot, is_scrap);
        }
        if let Some((action, displaced)) = change {
            self.act(action, displaced);
        }
        if weighing
            .answers
            .iter()
            .any(|answer| answer.asked_on_floor.is_some())
        {
            self.merge_with_candidates(slot, weighing);
        }
        if let Some(assessments) = &mut self.assessments {
            let (gallery, events) = (self.editor.gallery(), self.editor.journal.events.len());
            assessments.extend(Assessment::of(gallery, slot, weighing, events));
        }
    }

    fn act(&mut self, action: Action, displaced: Option<TrackSlot>) {
        if let Some(displaced) = displaced {
            self.evict(displaced);
        }
        self.editor.apply(action);
    }

    /// Moves a track out of its identity, to the best other that has room for it.
    fn evict(&mut self, slot: TrackSlot) {
        let own = self.gallery()[slot].identity;
        let weighing = self.weigh(slot, |candidate| {
            Some(candidate.identity) != own && candidate.rival.is_none()
        });
        let (action, _) = self.policy().assign(slot, &weighing);
        self.editor.apply(action);
    }

    /// A track that has changed may now break a hard limit. Tracks leave its identity until none does.
    fn enforce_limits(&mut self, changed: TrackSlot) {
        if let Some(identity) = self.gallery()[changed].identity {
            while let Some(slot) = self.gallery().offender(identity, changed) {
                self.evict(slot);
            }
        }
    }

    /// Decides a track once more, now that what followed it is known, and learns from the result.
    fn review(&mut self, slot: TrackSlot) {
        self.solve_if_due(self.gallery()[slot].camera);
        let weighing = self.decide(slot);
        self.note_review(slot, &weighing);
        self.editor.settle(slot);
        self.editor.learn_look(slot);
        let (gallery, camera) = (self.gallery(), self.gallery()[slot].camera);
        let mut origins = Vec::new();
        for answer in weighing
            .answers
            .iter()
            .filter(|answer| answer.probability() > NEGLIGIBLE)
        {
            let mut tracks = answer.candidate.tracks.iter();
            let before = tracks.rfind(|&&other| gallery[other].order() < gallery[slot].order());
            origins.extend(before.map(|&track| Predecessor {
                track,
                likeness: answer.candidate.evidence.likeness.nearest_pair,
                probability: answer.probability(),
            }));
        }
        self.editor.learn_arrival(slot, &origins, weighing.spread);
        if self.uses(MatcherPart::Revisions) {
            self.regroup(slot);
            self.revisit(camera);
        }
        if let Some(identity) = self.gallery()[slot].identity {
            self.editor.release_surplus(identity);
        }
    }

    /// Looks again at the next few settled tracks of a camera's zone.
    fn revisit(&mut self, camera: CameraIndex) {
        if self.gallery().zone(camera).by_seen.len() > MOST_FOR_REVISITS {
            return;
        }
        for _ in 0..REVISITS {
            if let Some(next) = self.editor.next_to_revisit(camera)
                && self.gallery()[next].stage == Stage::Settled
                && !self.gallery().is_of_another_time(&self.gallery()[next])
            {
                self.decide(next);
                self.editor.learn_look(next);
            }
        }
    }
}

/// Whether a track could join a candidate and leave every correction standing.
fn respects_pins(gallery: &Gallery, track: TrackSlot, candidate: &Candidate) -> bool {
    let held_apart = |own| gallery.are_held_apart(own, candidate.identity);
    let barred = gallery.is_pinned(track) && gallery[track].identity.is_some_and(held_apart);
    !barred && (candidate.rival.as_ref()).is_none_or(|rival| !gallery.is_pinned(rival.0))
}
