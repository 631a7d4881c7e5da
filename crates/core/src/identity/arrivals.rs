//! What visits and occupancy need to know of an identity: how it arrived, and whether it is a person.

use serde::{Deserialize, Serialize};

use super::gallery::{Gallery, IdentitySlot, TrackSlot, WATCHED_SECONDS};
use super::policy::{Weighed, Weighing};
use crate::domain::{CameraId, IdentityId, Timestamp, TrackId, TrackKey};

/// An open track that has stood still for this many seconds may be a poster. A shorter one may only
/// have had a single position so far.
const SUSPECT_SECONDS: f64 = 1.0;

/// A track with this many seconds is no fragment. Nor is one that has this share of the 90th
/// percentile of the lengths of its camera's latest tracks.
const WHOLE_SECONDS: f64 = 5.0;
const WHOLE_SHARE: f64 = 0.4;
const LATEST_TRACKS: usize = 32;

/// An identity's first track.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub camera: CameraId,
    pub track: TrackId,
    pub track_key: TrackKey,
    pub time: Timestamp,
}

impl Arrival {
    /// There is none for what is, or may yet prove to be, a still object, nor for an identity that has
    /// only fragments that have ended.
    pub(super) fn of(gallery: &Gallery, identity: IdentitySlot) -> Option<Self> {
        let tracks = &gallery[identity].tracks;
        let is_whole =
            |&track: &TrackSlot| gallery[track].is_open() || !is_fragment(gallery, track);
        let mut whole = Vec::new();
        for track in tracks.iter().copied().filter(is_whole) {
            whole.push(track);
            // One that is not still settles it, so the rest need not be measured.
            if gallery[track].still_at().is_none() {
                break;
            }
        }
        let is_open = whole.iter().any(|&track| gallery[track].is_open());
        let suspect_seconds = if is_open {
            SUSPECT_SECONDS
        } else {
            WHOLE_SECONDS
        };
        if whole.is_empty() || still_seconds(gallery, &whole) >= Some(suspect_seconds) {
            return None;
        }
        let first = &gallery[*tracks.first()?];
        Some(Self {
            camera: gallery[first.camera].id.clone(),
            track: first.id.clone(),
            track_key: first.key,
            time: first.first,
        })
    }

    pub fn order(&self) -> (Timestamp, TrackKey) {
        (self.time, self.track_key)
    }
}

/// Whether a track is, so far, too slight to show that someone has arrived. Most such tracks are a glimpse of
/// someone who is partly hidden, and whose look therefore matches no one.
pub(super) fn is_fragment(gallery: &Gallery, slot: TrackSlot) -> bool {
    let seconds = |slot: TrackSlot| gallery[slot].last.seconds_since(gallery[slot].first);
    let track = &gallery[slot];
    if track.is_scrap || seconds(slot) >= WHOLE_SECONDS {
        return track.is_scrap;
    }
    let latest = gallery
        .before(track.camera, Timestamp::MAX)
        .take(LATEST_TRACKS);
    let mut lengths = Vec::from_iter(latest.map(seconds));
    lengths.sort_by(f64::total_cmp);
    let is_short = lengths
        .get(9 * lengths.len() / 10)
        .is_some_and(|long| seconds(slot) < WHOLE_SHARE * long);
    // Someone who is alone in view cannot be hidden by anyone.
    is_short
        && gallery
            .during(track.camera, &(track.first..=track.last))
            .iter()
            .any(|&other| other != slot)
}

/// How long some tracks have been watched, if they have always been in one place on one camera.
fn still_seconds(gallery: &Gallery, tracks: &[TrackSlot]) -> Option<f64> {
    let (mut seconds, mut first) = (0.0, None);
    for &slot in tracks {
        let (track, place) = (&gallery[slot], gallery[slot].still_at()?.into());
        let (camera, first_place) = *first.get_or_insert((track.camera, place));
        if camera == track.camera && !super::is_same_place(place, first_place) {
            return None;
        }
        seconds += track.last.seconds_since(track.first);
    }
    Some(seconds)
}

/// An identity as it stands after one of its tracks was weighed.
#[derive(Debug, Clone)]
pub struct Assessment {
    /// The number of events that were waiting to be taken.
    pub after_events: usize,
    pub identity: IdentityId,
    /// The probability that it is a real person, and no one else in the gallery.
    pub probability: f32,
    pub arrival: Option<Arrival>,
}

impl Assessment {
    pub(super) fn of(
        gallery: &Gallery,
        track: TrackSlot,
        weighing: &Weighing,
        after_events: usize,
    ) -> Option<Self> {
        let identity = gallery[track].identity?;
        let best = |own: bool| {
            let mut answers = weighing.answers.iter();
            let found = answers.find(|answer| answer.candidate.is_now(gallery, identity) == own);
            found.map_or(0.0, Weighed::probability)
        };
        let (new, own, rival) = (weighing.new, best(true), best(false));
        // A track that matches its own identity well leaves little probability for a rival, however alike
        // that is. So the rival is also compared with "someone new" alone, and the two are averaged.
        let with_own = (new + own).min(1.0 - rival);
        let without_own = if rival > 0.0 {
            new / (new + rival)
        } else {
            1.0
        };
        Some(Self {
            after_events,
            identity: gallery[identity].id,
            probability: (with_own * with_own.min(without_own)).sqrt(),
            arrival: Arrival::of(gallery, identity),
        })
    }
}

/// What a track shows.
#[derive(Debug, Clone, Copy)]
pub enum Occupant {
    Person(IdentityId),
    StillObject,
    /// Where its camera shares floor with another, it is most often someone already in view there.
    Undecided {
        shares_floor: bool,
    },
}

impl Occupant {
    pub(super) fn of(gallery: &Gallery, track: TrackSlot) -> Self {
        match gallery[track].identity {
            None => Self::Undecided {
                shares_floor: gallery.has_floor_map(gallery[track].camera),
            },
            Some(identity)
                if still_seconds(gallery, &gallery[identity].tracks) >= Some(WATCHED_SECONDS) =>
            {
                Self::StillObject
            }
            Some(identity) => Self::Person(gallery[identity].id),
        }
    }
}
