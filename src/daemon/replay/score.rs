//! A replay against the true people.
//!
//! Each track counts once, so that a long stay weighs no more than a short one. That needs every
//! track to be of one person: if any is mixed, the producer's or reidd's, each crop counts instead.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::time::Duration;

use serde::Serialize;

use super::Assignment;
use crate::dataset::Row;
use crate::domain::TrackKey;
use crate::eval::stream::{Fold, Report};

#[derive(Debug, Serialize)]
pub struct Scored {
    #[serde(flatten)]
    pub report: Report,
    /// Rows that name their person.
    pub crops: usize,
    pub mixed_tracks: Mixed,
}

/// How many tracks hold more than one person.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Mixed {
    /// As the manifest gives them.
    pub given: usize,
    /// After reidd has cut them, and made its own for crops that had none.
    #[serde(rename = "final")]
    pub last: usize,
}

/// A row that names its person.
struct Labelled<'a> {
    person: &'a str,
    /// The producer's track, by the place of its first row.
    given: Option<usize>,
    /// reidd's track, unless the row was refused.
    key: Option<TrackKey>,
}

/// `rows` are in capture order. There is no score if none names its person.
pub fn score(
    rows: &[Row],
    assignments: &[Assignment],
    fold: &Fold<TrackKey>,
    track_gap: Duration,
) -> Option<Scored> {
    let crops = labelled(rows, assignments, track_gap);
    let mixed_tracks = Mixed {
        given: count_mixed(&crops, |crop| crop.given),
        last: count_mixed(&crops, |crop| crop.key),
    };
    // A refused crop counts under a key that no event has, and so as undecided.
    let truth = |(place, crop): (usize, &Labelled<'_>)| {
        let unused = u64::MAX - crop.given.unwrap_or(rows.len() + place) as u64;
        (
            crop.key.unwrap_or(TrackKey::new(unused)),
            crop.person.to_owned(),
        )
    };
    let all = crops.iter().enumerate();
    let report = if mixed_tracks == Mixed::default() {
        // A track counts as undecided only if all its crops were refused.
        let accepted = crops.iter().filter(|crop| crop.key.is_some());
        let accepted: HashSet<_> = accepted.map(|crop| crop.given).collect();
        let is_lost = |crop: &Labelled| crop.given.is_some() && !accepted.contains(&crop.given);
        fold.report(
            all.filter(|(_, crop)| crop.key.is_some() || is_lost(crop))
                .map(truth),
        )
    } else {
        fold.report_by_crop(&Vec::from_iter(all.map(truth)))
    };
    (report.tracks > 0).then_some(Scored {
        report,
        crops: crops.len(),
        mixed_tracks,
    })
}

/// An id that is used again after `track_gap` is another track.
fn labelled<'a>(
    rows: &'a [Row],
    assignments: &[Assignment],
    track_gap: Duration,
) -> Vec<Labelled<'a>> {
    let (mut open, mut crops) = (HashMap::new(), Vec::new());
    for (place, (row, assignment)) in rows.iter().zip(assignments).enumerate() {
        let given = row.track.as_ref().map(|id| {
            let (first, last) = open.entry((&row.camera, id)).or_insert((place, row.time));
            if row.time > *last + track_gap {
                *first = place;
            }
            *last = row.time;
            *first
        });
        if let Some(person) = &row.person {
            crops.push(Labelled {
                person,
                given,
                key: assignment.key(),
            });
        }
    }
    crops
}

fn count_mixed<T: Hash + Eq>(crops: &[Labelled], track: impl Fn(&Labelled) -> Option<T>) -> usize {
    let mut people = HashMap::<T, HashSet<&str>>::new();
    for crop in crops {
        if let Some(track) = track(crop) {
            people.entry(track).or_default().insert(crop.person);
        }
    }
    people.values().filter(|people| people.len() > 1).count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::dataset::Place;
    use crate::domain::{IdentityId, Timestamp};
    use crate::eval::stream::Unit;

    /// Scores crops given as seconds, track id, person, and reidd's key or 0 if it was refused.
    /// Every key is an identity of its own.
    fn scored(crops: &[(i64, &str, &str, u64)]) -> Scored {
        let (mut rows, mut assignments, mut fold) = (Vec::new(), Vec::new(), Fold::default());
        for &(seconds, track, person, key) in crops {
            let time = Timestamp::from_millis(seconds * 1000);
            rows.push(Row {
                path: String::new(),
                file: "".into(),
                camera: "gate".parse().unwrap(),
                time,
                track: track.parse().ok(),
                region: None,
                position: None,
                first_seen: None,
                last_seen: None,
                person: Some(person.to_owned()),
                place: Place::of("".as_ref()),
            });
            let track = (key > 0).then(|| ("x".parse().unwrap(), TrackKey::new(key)));
            assignments.push(Assignment {
                time,
                track,
                identity: None,
            });
            let event = json!({
                "time": time, "type": "reidd.identity.created", "subject": IdentityId::from_bits(key),
                "data": { "camera": "gate", "track": "x", "track_key": key.to_string(),
                          "probability": 0.9, "crop": {} },
            });
            fold.apply(&serde_json::from_value(event).unwrap(), |decision| {
                decision.track_key
            });
        }
        score(&rows, &assignments, &fold, Duration::from_secs(30)).unwrap()
    }

    #[test]
    fn eight_people_under_one_id_score_in_full_only_if_told_apart() {
        let people = ["a", "b", "c", "d", "e", "f", "g", "h"];
        let with_keys = |key: fn(u64) -> u64| {
            scored(&Vec::from_iter(
                (1..)
                    .zip(people)
                    .map(|(n, person)| (0, "7", person, key(n))),
            ))
        };
        let (pooled, apart, refused) = (with_keys(|_| 1), with_keys(|n| n), with_keys(|_| 0));
        assert_eq!(pooled.mixed_tracks, Mixed { given: 1, last: 1 });
        assert_eq!(apart.mixed_tracks, Mixed { given: 1, last: 0 });
        let found =
            [pooled, apart, refused].map(|scored| (scored.report.by, scored.report.last.idf1));
        assert_eq!(found, [12.5, 100.0, 12.5].map(|idf1| (Unit::Crop, idf1)));
    }

    #[test]
    fn a_track_that_reidd_made_of_two_people_is_mixed_too() {
        let found = scored(&[
            (0, "", "a", 1),
            (1, "", "a", 1),
            (2, "", "b", 1),
            (3, "", "a", 2),
        ]);
        assert_eq!(found.mixed_tracks, Mixed { given: 0, last: 1 });
        assert_eq!(
            (found.report.by, found.report.last.idf1),
            (Unit::Crop, 50.0)
        );
    }

    #[test]
    fn an_id_used_again_after_the_gap_is_not_mixed() {
        let found = scored(&[
            (0, "7", "a", 1),
            (1, "7", "a", 0),
            (40, "7", "b", 2),
            (80, "7", "a", 3),
        ]);
        let report = found.report;
        assert_eq!(
            (report.by, report.tracks, report.undecided),
            (Unit::Track, 3, 0)
        );
        assert_eq!(report.last.identities_per_person, 1.5);
    }
}
