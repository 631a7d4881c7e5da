//! When pairs of cameras are examined for shared floor.
//!
//! Decisions nominate the pairs, so a zone of many cameras never tries them all. Arriving positions
//! drive the searches and the checks, by capture time, so an empty scene costs nothing.

use super::Decider;
use crate::domain::Timestamp;
use crate::identity::gallery::{
    Alignment, CameraIndex, CameraPair, Gallery, Overlap, Track, TrackSlot,
};
use crate::identity::mapping::{Checked, Searched, Walker, check, search};
use crate::identity::policy::Weighing;
use crate::identity::settings::MatcherPart;

/// A map is checked this often, in seconds.
const CHECK_SECONDS: f64 = 2.0;
/// A pair waits this long between searches at first. Each failure lengthens the wait by this
/// factor, up to this limit.
const SEARCH_WAIT: (f64, f64, f64) = (2.0, 1.08, 15.0);
/// The cameras of a zone take part in at most this many searches a second between them.
const SEARCHES_A_SECOND: f64 = 40.0;
/// A search reads this many of each camera's latest tracks, and a new map has them decided again.
const SEARCHED_TRACKS: usize = 64;
/// A search tries this many maps that are composed through a third camera.
const HINTS: usize = 2;
/// A failed search leaves this share of a pair's votes.
const VOTES_LEFT: f32 = 0.7;
/// The sign test's control lies this many seconds before the track.
const CONTROL_SECONDS: f32 = 20.0;

impl Decider {
    /// Votes for the cameras on which a track's most similar candidates were in view at its time.
    pub(super) fn nominate_pairs(&mut self, slot: TrackSlot, weighing: &Weighing) {
        if !self.uses(MatcherPart::Overlaps) {
            return;
        }
        let (gallery, track) = (self.gallery(), &self.gallery()[slot]);
        let mut candidates =
            Vec::from_iter(weighing.answers.iter().map(|answer| &answer.candidate));
        candidates.sort_by(|a, b| {
            let [a, b] = [a, b].map(|candidate| candidate.evidence.likeness.likeness);
            b.total_cmp(&a)
        });
        let mut votes = Vec::new();
        for (rank, candidate) in candidates.into_iter().enumerate() {
            for other in candidate.tracks.iter().map(|&other| &gallery[other]) {
                // An open track may have crops of this time on their way.
                let at_once = other.first <= track.last && track.first <= other.last.shifted(1.0);
                if at_once && other.camera != track.camera {
                    let weight = (1.0 + rank as f32).powi(-2);
                    votes.push((CameraPair::of(track.camera, other.camera), weight));
                }
            }
        }
        for (pair, weight) in votes {
            self.editor.vote(pair, weight);
        }
    }

    /// Gives an ended track's result to the sign test of each of its camera's pairs.
    pub(super) fn count_trials(&mut self, slot: TrackSlot) {
        let track = &self.editor.gallery()[slot];
        let (camera, first, last) = (track.camera, track.first, track.last);
        let shift = -CONTROL_SECONDS - last.seconds_since(first) as f32;
        for other in self.gallery()[camera].partners.clone() {
            let gallery = self.editor.gallery();
            let [at_once, control] = [0.0, shift].map(|shift| {
                let mut seen = gallery.during(other, &(first.shifted(shift)..=last.shifted(shift)));
                seen.retain(|&other| !gallery[other].path.is_still());
                self.vectors.prepare(gallery, &seen);
                self.vectors.prepare(gallery, &[slot]);
                let look = |other: TrackSlot| &self.vectors.track(other).whitened;
                seen.iter()
                    .map(|&other| look(other).cosine(look(slot)))
                    .fold(f32::MIN, f32::max)
            });
            // An earlier trial may have had tracks decided again, and their votes may have unpaired these.
            let pair = CameraPair::of(camera, other);
            if at_once != control && gallery.overlaps.contains_key(&pair) {
                self.count_trial(pair, at_once > control);
            }
        }
    }

    /// Once two cameras prove to see people at once, the decisions made until then are made again.
    /// That happens only early on, so a pair that hovers at the threshold costs nothing later.
    fn count_trial(&mut self, pair: CameraPair, won: bool) {
        let overlap = self.editor.overlap_mut(pair);
        let was_known = overlap.sees_people_at_once();
        overlap.count_trial(won);
        let is_early = overlap.wins + overlap.losses < SEARCHED_TRACKS as f32;
        if is_early && !was_known && overlap.sees_people_at_once() {
            let latest = [pair.0, pair.1].map(|camera| {
                let tracks = self.gallery().before(camera, Timestamp::MAX);
                tracks.take(SEARCHED_TRACKS)
            });
            self.decide_again(latest.into_iter().flatten().collect());
        }
    }

    /// Does what is due for a camera's pairs, now that a track has a position of this time.
    pub(super) fn examine_pairs(&mut self, slot: TrackSlot, time: Timestamp) {
        let track = &self.gallery()[slot];
        let second = |time: Timestamp| time.as_millis() / 1000;
        let camera = track.camera;
        // Once a second for each track is often enough.
        if !matches!(track.trail.0[..], [.., before, _] if second(before.time) < second(time)) {
            return;
        }
        for other in self.gallery()[camera].partners.clone() {
            self.check_map(CameraPair::of(camera, other));
        }
        if let Some(other) = next_to_search(self.gallery(), camera, time) {
            self.search_for_map(CameraPair::of(camera, other), time);
        }
    }

    fn check_map(&mut self, pair: CameraPair) {
        let gallery = self.gallery();
        let Some(map) = &gallery.overlaps[&pair].map else {
            return;
        };
        // The check stops at the slower camera's last position, so that delay is not taken for a
        // missed person.
        let offset = map.alignment.offset;
        let until =
            last_position(gallery, pair.0).min(last_position(gallery, pair.1).shifted(-offset));
        if until.seconds_since(map.checked) < CHECK_SECONDS {
            return;
        }
        let from = map.checked.shifted(-1.0);
        let walkers = [(pair.0, 0.0), (pair.1, offset)].map(|(camera, shift)| {
            let tracks = gallery.during(camera, &(from.shifted(shift)..=until.shifted(shift)));
            let walker = |slot: TrackSlot| Walker {
                trail: &gallery[slot].trail,
                look: None,
            };
            Vec::from_iter(tracks.into_iter().map(walker))
        });
        let mut map = map.clone();
        let checked = check(&mut map, [&walkers[0], &walkers[1]], until);
        self.editor.overlap_mut(pair).map = Some(map);
        if let Checked::Lost = checked {
            self.editor.replace_map(pair, None);
        }
    }

    fn search_for_map(&mut self, pair: CameraPair, now: Timestamp) {
        let gallery = self.editor.gallery();
        let overlap = &gallery.overlaps[&pair];
        let mut from = (overlap.map.as_ref()).map_or(overlap.search_from, |map| map.confirmed);
        let tracks = [pair.0, pair.1].map(|camera| {
            let mut tracks = gallery.during(camera, &(from..=now));
            tracks.retain(|&slot| !gallery[slot].trail.0.is_empty());
            tracks.sort_by_key(|&slot| std::cmp::Reverse((gallery[slot].last, gallery[slot].key)));
            if let Some(&left_out) = tracks.get(SEARCHED_TRACKS) {
                // The list is complete only from here on.
                from = from.max(gallery[left_out].last);
            }
            tracks.truncate(SEARCHED_TRACKS);
            self.vectors.prepare(gallery, &tracks);
            tracks
        });
        let walkers = tracks.each_ref().map(|tracks| {
            let walker = |&slot: &TrackSlot| Walker {
                trail: &gallery[slot].trail,
                look: Some(&self.vectors.track(slot).whitened),
            };
            Vec::from_iter(tracks.iter().map(walker))
        });
        let searched = search(
            [&walkers[0], &walkers[1]],
            from..=now,
            hints(gallery, pair),
            gallery.zone(pair.0).cameras.len(),
        );
        let overlap = self.editor.overlap_mut(pair);
        overlap.searched = now;
        match searched {
            Searched::TooLittle => {}
            Searched::Nothing(guess) => {
                overlap.failures = overlap.failures.saturating_add(1);
                overlap.votes *= VOTES_LEFT;
                overlap.guess = guess;
            }
            Searched::Found(map) => {
                self.editor.replace_map(pair, Some(*map));
                self.decide_again(tracks.concat());
            }
        }
    }

    /// Corrects the decisions that were made before an overlap was known, the longest track first.
    fn decide_again(&mut self, mut tracks: Vec<TrackSlot>) {
        let gallery = self.gallery();
        tracks.retain(|&slot| {
            gallery[slot].identity.is_some() && !gallery.is_of_another_time(&gallery[slot])
        });
        let length = |track: &Track| track.last.as_millis() - track.first.as_millis();
        tracks.sort_by_key(|&slot| (-length(&gallery[slot]), gallery[slot].key));
        tracks
            .iter()
            .for_each(|&slot| self.editor.reset_moves(slot));
        for slot in tracks {
            self.decide(slot);
        }
    }
}

/// A search's first guesses: maps composed through a third camera, and the last search's best
/// guess.
fn hints(gallery: &Gallery, pair: CameraPair) -> Vec<Alignment> {
    let between = |from: CameraIndex, to: CameraIndex| {
        let map = gallery
            .overlap(from, to)?
            .map
            .as_ref()
            .filter(|map| !map.is_suspended())?;
        Some(if from < to {
            map.alignment
        } else {
            map.alignment.reversed()
        })
    };
    let thirds = gallery[pair.0].partners.iter();
    let round =
        thirds.filter_map(|&third| Some(between(pair.0, third)?.then(&between(third, pair.1)?)));
    round
        .take(HINTS)
        .chain(gallery.overlaps[&pair].guess)
        .collect()
}

/// The time of the latest position that a camera has given, of the tracks that are still held.
fn last_position(gallery: &Gallery, camera: CameraIndex) -> Timestamp {
    let latest = gallery.before(camera, Timestamp::MAX).take(1);
    let tracks = gallery[camera].open.values().copied().chain(latest);
    let ends = tracks.filter_map(|slot| gallery[slot].trail.0.last());
    ends.map(|point| point.time).max().unwrap_or(Timestamp::MIN)
}

/// The partner that most deserves a search, if the camera may have one now.
fn next_to_search(gallery: &Gallery, camera: CameraIndex, now: Timestamp) -> Option<CameraIndex> {
    let waited = |overlap: &Overlap| now.seconds_since(overlap.searched);
    let turn = gallery.zone(camera).cameras.len() as f64 / SEARCHES_A_SECOND;
    if gallery
        .partners(camera)
        .any(|(_, overlap)| waited(overlap) < turn)
    {
        return None;
    }
    let (first, growth, longest) = SEARCH_WAIT;
    let due = gallery.partners(camera).filter(|(_, overlap)| {
        let wait = first * growth.powf(f64::from(overlap.failures));
        overlap.map.as_ref().is_none_or(|map| map.is_suspended())
            && waited(overlap) >= wait.min(longest)
    });
    // A pair that has never been searched is not to outrank one with far more votes.
    let merit = |overlap: &Overlap| f64::from(overlap.votes) * waited(overlap).min(4.0 * longest);
    let best = due.max_by(|a, b| merit(a.1).total_cmp(&merit(b.1)));
    best.map(|(other, _)| other)
}
