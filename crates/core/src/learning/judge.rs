//! Tells whether one model is better than another, on tracks whose identities it never looks at.
//!
//! Each held-out track is given its three likest tracks on each other camera, by appearance alone
//! and at any time. Such a match scores if it came after a usual transit, and if no one who stood
//! beside the track is liker still. A model cannot see time, so it scores more only by finding the
//! right person more often; and one that went by the light of the hour could not tell companions
//! apart.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::KeptTrack;
use super::preparation::looks;
use crate::domain::CameraId;
use crate::identity::Settings;
use crate::model::Addition;
use crate::simd::dot;

/// A pair of cameras has usual transits once it has this many. They lie between these quantiles.
const FEWEST_TRANSITS: usize = 10;
const USUAL: [f32; 2] = [0.25, 0.75];
/// What the likest match scores, and the next two.
const POINTS: [u32; 3] = [6, 3, 2];
/// Each track is paired with this many of its identity's next.
const FOLLOWERS: usize = 6;
/// A model must beat the configured one by this many standard errors.
const SIGNIFICANT: f32 = 2.0;

/// How a new model did on tracks that it was not fitted to.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    /// Whether it is better than the model in force.
    pub better: bool,
    /// The tracks that it was judged on.
    pub tracks: usize,
    /// What the new model scored on them.
    pub candidate: u32,
    /// What the model in force scored.
    pub present: u32,
    /// What the configured model scored, with nothing learnt.
    pub configured: u32,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            tracks,
            candidate,
            present,
            configured,
            ..
        } = self;
        write!(
            f,
            "on {tracks} tracks that it had not seen, the new model scored {candidate} and the \
             present one {present}"
        )?;
        if !self.better && candidate > present {
            write!(
                f,
                ", but its lead over the configured one's {configured} may be chance"
            )?;
        }
        Ok(())
    }
}

/// By pair of cameras: the least and most seconds, as a rule, between the starts of one person's
/// tracks on the two.
type Transits<'a> = BTreeMap<&'a CameraId, BTreeMap<&'a CameraId, [f32; 2]>>;

fn usual_transits<'a>(tracks: &'a [KeptTrack], settings: &Settings) -> Transits<'a> {
    let zones = HashMap::<_, _>::from_iter(
        settings
            .cameras
            .iter()
            .map(|camera| (&camera.id, &camera.zone)),
    );
    let (mut journeys, mut gaps) = (HashMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for track in tracks {
        let journey: &mut Vec<&KeptTrack> = journeys.entry(track.identity).or_default();
        for before in journey.iter().rev().take(FOLLOWERS) {
            let (from, to) = (&before.camera, &track.camera);
            if from != to && zones.get(from) == zones.get(to) {
                let seconds = track.first.seconds_since(before.first) as f32;
                gaps.entry((from, to)).or_default().push(seconds);
                gaps.entry((to, from)).or_default().push(-seconds);
            }
        }
        journey.push(track);
    }
    let mut transits = Transits::new();
    for ((from, to), mut seconds) in gaps {
        if seconds.len() >= FEWEST_TRANSITS {
            seconds.sort_by(f32::total_cmp);
            let range = USUAL.map(|share| seconds[(share * seconds.len() as f32) as usize]);
            transits.entry(from).or_default().insert(to, range);
        }
    }
    transits
}

/// What each track's matches score.
fn scores(tracks: &[KeptTrack], transits: &Transits, addition: Option<&Addition>) -> Vec<u32> {
    let embeddings = Vec::from_iter(
        tracks
            .iter()
            .map(|track| track.means.embedding_with(addition)),
    );
    let looks = looks(tracks.iter().zip(embeddings.iter().cloned()), |track| {
        track.key
    });
    let corrected = tracks.iter().zip(embeddings);
    let vectors =
        Vec::from_iter(corrected.map(|(track, values)| looks.correct(&track.view(), values)));
    let likeness = |a: usize, b: usize| dot(&vectors[a], &vectors[b]);
    let mut by_camera = HashMap::<_, Vec<_>>::new();
    for (place, track) in tracks.iter().enumerate() {
        by_camera.entry(&track.camera).or_default().push(place);
    }

    let score = |(own, track): (usize, &KeptTrack)| {
        let at_once = |&other: &usize| {
            other != own && tracks[other].first <= track.last && track.first <= tracks[other].last
        };
        let companions = Vec::from_iter(by_camera[&track.camera].iter().copied().filter(at_once));
        let mut points = 0;
        for (camera, [least, most]) in transits.get(&track.camera).into_iter().flatten() {
            let others = by_camera.get(camera).into_iter().flatten();
            let mut others = Vec::from_iter(others.map(|&other| (other, likeness(own, other))));
            others.sort_by(|a, b| b.1.total_cmp(&a.1));
            for ((found, alike), worth) in others.into_iter().zip(POINTS) {
                let seconds = tracks[found].first.seconds_since(track.first) as f32;
                if (*least..=*most).contains(&seconds)
                    && companions
                        .iter()
                        .all(|&other| likeness(other, found) < alike)
                {
                    points += worth;
                }
            }
        }
        points
    };
    tracks.iter().enumerate().map(score).collect()
}

/// `earlier` gives the transits. A candidate must beat the present model, and beat the configured
/// one beyond chance, which ties every round to a model that no mistake of learning can move.
pub fn judge(
    earlier: &[KeptTrack],
    held_out: &[KeptTrack],
    settings: &Settings,
    present: Option<&Addition>,
    candidate: &Addition,
) -> Verdict {
    let transits = usual_transits(earlier, settings);
    let [configured, present, candidate] =
        [None, present, Some(candidate)].map(|addition| scores(held_out, &transits, addition));
    let gains = candidate.iter().zip(&configured);
    let gains = Vec::from_iter(gains.map(|(&new, &old)| new as f32 - old as f32));
    let error = dot(&gains, &gains).sqrt();
    let [configured, present, candidate] =
        [configured, present, candidate].map(|counts| counts.iter().sum::<u32>());
    Verdict {
        better: candidate > present && gains.iter().sum::<f32>() > SIGNIFICANT * error,
        tracks: held_out.len(),
        candidate,
        present,
        configured,
    }
}
