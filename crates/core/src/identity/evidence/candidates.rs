//! The questions that are put to the rule about identities, each with its evidence: whom a track
//! might be, and whom an identity might be.

use std::borrow::Cow;

use super::likeness::Side;
use super::meeting::{companions_on_floor, partial_share};
use super::nearest::Search;
use super::{Chain, Company, Floor, Habits, Journey, Likeness, Site, Vectors};
use crate::identity::gallery::vector::Direction;
use crate::identity::gallery::{Gallery, IdentitySlot, TrackSlot, seen_beside};
use crate::identity::settings::MatcherPart;

/// The number of candidates that get the full evidence: for a track, and for an identity.
const FOR_A_TRACK: usize = 6;
const FOR_AN_IDENTITY: usize = 3;
/// Up to this many of a track's candidates are chosen by position.
const BY_GEOMETRY: usize = 3;
/// An identity is always a candidate if it holds a predecessor of at least this probability.
const LIKELY_PREDECESSOR: f32 = 0.15;
/// A candidate is dropped if its rough score is this far below the best.
const HOPELESS: f32 = 4.5;

/// The evidence that two sets of tracks are one person.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub likeness: Likeness,
    pub own: Side,
    pub theirs: Side,
    pub company: Company,
    pub journey: Journey,
    pub chain: Chain,
    pub site: Site,
    pub habits: Habits,
    /// Only the questions about overlapping cameras read this.
    pub floor: Option<Floor>,
}

impl Pair {
    pub fn names() -> Vec<String> {
        let groups = [
            ("likeness", Likeness::NAMES),
            ("own", Side::NAMES),
            ("theirs", Side::NAMES),
            ("company", Company::NAMES),
            ("journey", Journey::NAMES),
            ("chain", Chain::NAMES),
            ("site", Site::NAMES),
            ("habits", Habits::NAMES),
        ];
        super::names(&groups)
    }

    pub fn values(&self) -> Vec<f32> {
        let groups: [&[f32]; 8] = [
            &self.likeness.values(),
            &self.own.values(),
            &self.theirs.values(),
            &self.company.values(),
            &self.journey.values(),
            &self.chain.values(),
            &self.site.values(),
            &self.habits.values(),
        ];
        groups.concat()
    }
}

/// An identity that the hard limits allow.
pub struct Candidate {
    pub identity: IdentitySlot,
    /// Its tracks that were weighed, in order.
    pub tracks: Vec<TrackSlot>,
    pub evidence: Pair,
    /// A track of this identity that was in view together with the probe, and so would have to
    /// leave. With it is the evidence that it belongs in the identity.
    pub rival: Option<(TrackSlot, Box<Pair>)>,
}

impl Candidate {
    /// Whether this candidate is now that identity. It is checked by its tracks, since a merge may
    /// have removed its slot.
    pub fn is_now(&self, gallery: &Gallery, identity: IdentitySlot) -> bool {
        gallery[self.tracks[0]].identity == Some(identity)
    }
}

pub struct Candidates {
    pub found: Vec<Candidate>,
    pub site: Site,
    pub habits: Habits,
    /// The track by itself, and the solver's probability that it has a predecessor.
    pub own: Side,
    pub preceded: Option<f32>,
    /// As in [`Company`], and the standard deviation of the likenesses to the gallery.
    pub commonness: Option<f32>,
    pub spread: Option<f32>,
    /// The share of the track's boxes that look partial, on a camera with a map.
    pub partial: Option<f32>,
}

/// Some tracks, and how they compare with the gallery.
pub(super) struct Probe<'a> {
    gallery: &'a Gallery,
    tracks: &'a [TrackSlot],
    mean: Direction,
    side: Side,
    site: Site,
    habits: Habits,
    search: Search,
}

impl<'a> Probe<'a> {
    /// `rest` are the other tracks of their identity, which count as one more candidate.
    pub(super) fn new(
        gallery: &'a Gallery,
        vectors: &mut Vectors,
        tracks: &'a [TrackSlot],
        rest: &[TrackSlot],
    ) -> Self {
        let (mean, last) = (
            vectors.mean(gallery, tracks),
            &gallery[tracks[tracks.len() - 1]],
        );
        let own = (!rest.is_empty()).then(|| mean.cosine(&vectors.mean(gallery, rest)));
        Self {
            search: Search::new(gallery, vectors, &mean, last, own),
            side: Side::of(gallery, vectors, tracks),
            site: Site::of(gallery, last.view()),
            habits: Habits::of(gallery, last.camera),
            mean,
            gallery,
            tracks,
        }
    }

    /// The evidence against some tracks of an identity, unless a limit forbids the link.
    pub(super) fn beside(
        &self,
        vectors: &mut Vectors,
        identity: IdentitySlot,
        theirs: &[TrackSlot],
    ) -> Option<Pair> {
        let (gallery, sets) = (self.gallery, [self.tracks, theirs]);
        let joined = gallery.joined(self.tracks, theirs)?;
        vectors.prepare(gallery, theirs);
        let cosine = match theirs.len() == gallery[identity].tracks.len() {
            true => self.mean.cosine(vectors.identity(gallery, identity)),
            false => self.mean.cosine(&vectors.mean(gallery, theirs)),
        };
        let whole = sets.map(|set| without_scraps(gallery, set));
        let may_meet = self
            .tracks
            .iter()
            .any(|&track| !gallery[gallery[track].camera].partners.is_empty());
        Some(Pair {
            floor: may_meet.then(|| Floor::of(gallery, sets)).flatten(),
            likeness: Likeness::of(gallery, vectors, [&whole[0], &whole[1]], cosine),
            own: self.side,
            theirs: Side::of(gallery, vectors, &whole[1]),
            company: self.search.company(gallery, identity, cosine),
            journey: Journey::of(gallery, sets, &joined),
            chain: Chain::of(gallery, self.tracks, &joined),
            site: self.site,
            habits: self.habits,
        })
    }

    /// The other identities found: first the two most similar, and then the rest by similarity and
    /// recency.
    fn promising(&self) -> Vec<IdentitySlot> {
        let gallery = self.gallery;
        let (first, last) = (
            &gallery[self.tracks[0]],
            &gallery[self.tracks[self.tracks.len() - 1]],
        );
        // A tenth of a cosine makes up for a wait nearly four times as long.
        let promise = |&(slot, cosine): &(IdentitySlot, f32)| {
            let since = first.first.seconds_since(gallery[slot].last_seen());
            let until = gallery[slot].created.seconds_since(last.last);
            (
                slot,
                13.0 * cosine - (1.0 + since.max(until).max(0.0) as f32 / 30.0).ln(),
            )
        };
        let others = self
            .search
            .best
            .iter()
            .filter(|&&(slot, _)| Some(slot) != first.identity);
        let mut ranked: Vec<_> = others.map(promise).collect();
        if let Some(rest) = ranked.get_mut(2..) {
            rest.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        let most = ranked
            .iter()
            .map(|&(_, promise)| promise)
            .fold(f32::MIN, f32::max);
        let kept = ranked
            .iter()
            .enumerate()
            .filter(|(place, found)| *place < 2 || found.1 > most - HOPELESS);
        kept.map(|(_, found)| found.0).collect()
    }

    fn candidate(
        &self,
        vectors: &mut Vectors,
        identity: IdentitySlot,
        tracks: Vec<TrackSlot>,
    ) -> Option<Candidate> {
        Some(Candidate {
            evidence: self.beside(vectors, identity, &tracks)?,
            rival: None,
            identity,
            tracks,
        })
    }

    /// An identity as a candidate for one track. The track may displace a conflicting one only if
    /// this is the most similar identity, or if `stood_there`.
    fn joining(
        &self,
        vectors: &mut Vectors,
        identity: IdentitySlot,
        stood_there: bool,
    ) -> Option<Candidate> {
        let (gallery, track) = (self.gallery, self.tracks[0]);
        if gallery.reaches_back(track, identity) {
            return None;
        }
        let tracks = &gallery[identity].tracks;
        let Some(&rival) = tracks
            .iter()
            .find(|&&other| seen_beside(&gallery[other], &gallery[track]))
        else {
            return self.candidate(vectors, identity, tracks.clone());
        };
        let settings = &gallery.settings;
        let contested = settings.uses(MatcherPart::Joint) && settings.uses(MatcherPart::Revisions);
        if !contested || !stood_there && self.search.best[0].0 != identity {
            return None;
        }
        let mut candidate =
            self.candidate(vectors, identity, gallery.without(identity, &[rival])?)?;
        let (rivals, rest) = ([rival], &candidate.tracks);
        let claim = Probe::new(gallery, vectors, &rivals, rest).beside(vectors, identity, rest)?;
        candidate.rival = Some((rival, Box::new(claim)));
        Some(candidate)
    }

    /// An identity as a candidate for the whole of another.
    fn merging(
        &self,
        vectors: &mut Vectors,
        own: IdentitySlot,
        other: IdentitySlot,
    ) -> Option<Candidate> {
        let (gallery, theirs) = (self.gallery, &self.gallery[other].tracks);
        if gallery.reaches_back(self.tracks[0], other) || gallery.reaches_back(theirs[0], own) {
            return None;
        }
        self.candidate(vectors, other, theirs.clone())
    }

    fn into_candidates(self, found: Vec<Candidate>) -> Candidates {
        let best = self.search.best.first();
        let track = &self.gallery[self.tracks[0]];
        Candidates {
            found,
            partial: partial_share(self.gallery, track),
            site: self.site,
            habits: self.habits,
            own: self.side,
            preceded: track
                .association
                .as_ref()
                .map(|association| association.preceded),
            commonness: self.search.commonness(),
            spread: best
                .and_then(|best| self.search.spread_without(best.1))
                .map(|(_, spread)| spread),
        }
    }
}

impl Candidates {
    /// The identities that a track might be. Its own is among them, as it would be without it.
    pub fn for_track(gallery: &Gallery, vectors: &mut Vectors, track: TrackSlot) -> Self {
        let (own, tracks) = (gallery[track].identity, [track]);
        let mut rest = own.map_or(Vec::new(), |own| gallery[own].tracks.clone());
        rest.retain(|&other| other != track);
        let probe = Probe::new(gallery, vectors, &tracks, &rest);
        let own = own.filter(|_| !rest.is_empty());
        let mut found = Vec::from_iter(own.and_then(|own| probe.candidate(vectors, own, rest)));
        let mut placed = companions_on_floor(gallery, &gallery[track]);
        placed.truncate(BY_GEOMETRY);
        found.extend(
            placed
                .iter()
                .filter_map(|&other| probe.joining(vectors, other, true)),
        );
        let mut others = likely_predecessors(gallery, track);
        for other in probe.promising() {
            if !others.contains(&other) {
                others.push(other);
            }
        }
        let others = others.into_iter().filter(|other| !placed.contains(other));
        let room = FOR_A_TRACK - found.len();
        found.extend(
            others
                .filter_map(|other| probe.joining(vectors, other, false))
                .take(room),
        );
        probe.into_candidates(found)
    }

    /// The identities that another might be.
    pub fn for_identity(gallery: &Gallery, vectors: &mut Vectors, own: IdentitySlot) -> Self {
        let tracks = &gallery[own].tracks;
        let probe = Probe::new(gallery, vectors, tracks, &[]);
        let mut others = probe.promising();
        others.truncate(FOR_AN_IDENTITY);
        let found = others
            .into_iter()
            .filter_map(|other| probe.merging(vectors, own, other));
        let found = found.collect();
        probe.into_candidates(found)
    }

    /// One identity as the only candidate for another, if the hard limits allow.
    pub fn for_merge(
        gallery: &Gallery,
        vectors: &mut Vectors,
        own: IdentitySlot,
        other: IdentitySlot,
    ) -> Self {
        let probe = Probe::new(gallery, vectors, &gallery[own].tracks, &[]);
        let found = Vec::from_iter(probe.merging(vectors, own, other));
        probe.into_candidates(found)
    }
}

/// The other identities in which the solver finds a track's predecessor, the likeliest first.
fn likely_predecessors(gallery: &Gallery, track: TrackSlot) -> Vec<IdentitySlot> {
    let (track, mut found) = (&gallery[track], Vec::new());
    for (key, probability) in track
        .association
        .iter()
        .flat_map(|association| &association.predecessors)
    {
        if *probability >= LIKELY_PREDECESSOR
            && let Some(&earlier) = gallery.track_by_key.get(key)
            && let Some(identity) = gallery[earlier].identity
            && Some(identity) != track.identity
            && !found.contains(&identity)
        {
            found.push(identity);
        }
    }
    found
}

/// The tracks that show a whole person, or all of them if none does.
fn without_scraps<'a>(gallery: &Gallery, tracks: &'a [TrackSlot]) -> Cow<'a, [TrackSlot]> {
    let whole = tracks
        .iter()
        .copied()
        .filter(|&slot| !gallery[slot].is_scrap);
    match (1..tracks.len()).contains(&whole.clone().count()) {
        true => Cow::Owned(whole.collect()),
        false => Cow::Borrowed(tracks),
    }
}
