//! How well the identities given to a stream's tracks match the true people. Each track counts
//! once or, where tracks are mixed, each crop.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use serde::Serialize;

use super::assignment::heaviest_pairing;
use super::percent;
use crate::domain::{Decision, EventKind, IdentityId, Occurrence};

/// Shares are in percent, to one decimal.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Score {
    /// The share of tracks that are right under the best one-to-one pairing of people and identities.
    pub idf1: f64,
    /// Of the track pairs given one identity, the share that are one person.
    pub pair_precision: f64,
    /// Of the track pairs that are one person, the share given one identity.
    pub pair_recall: f64,
    pub identities: usize,
    /// Identities for each true person, to two decimals.
    pub identities_per_person: f64,
}

/// Scores each track's true person against its identity. A track with none is an identity of its own.
pub fn score<P: Hash + Eq, I: Hash + Eq>(
    tracks: impl IntoIterator<Item = (P, Option<I>)>,
) -> Score {
    let (mut people, mut identities) = (HashMap::new(), HashMap::new());
    let mut table = BTreeMap::<(usize, usize), u32>::new();
    for (track, (person, identity)) in tracks.into_iter().enumerate() {
        let (row, column) = (people.len(), identities.len());
        let row = *people.entry(person).or_insert(row);
        let column = *identities.entry(identity.ok_or(track)).or_insert(column);
        *table.entry((row, column)).or_default() += 1;
    }
    let mut rows = vec![Vec::new(); people.len()];
    let (mut by_person, mut by_identity) = (vec![0; people.len()], vec![0; identities.len()]);
    for (&(row, column), &count) in &table {
        rows[row].push((column, count));
        by_person[row] += count;
        by_identity[column] += count;
    }
    let pairs = |count: &u32| f64::from(*count) * (f64::from(*count) - 1.0) / 2.0;
    let share = |part, whole| (percent(part, whole) * 10.0).round_ties_even() / 10.0;
    let right = table.values().map(pairs).sum();
    let paired = heaviest_pairing(&rows, identities.len()) as f64;
    Score {
        idf1: share(paired, f64::from(by_person.iter().sum::<u32>())),
        pair_precision: share(right, by_identity.iter().map(pairs).sum()),
        pair_recall: share(right, by_person.iter().map(pairs).sum()),
        identities: identities.len(),
        identities_per_person: percent(identities.len() as f64, people.len() as f64).round()
            / 100.0,
    }
}

/// What counts once in a score.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Track,
    Crop,
}

/// A stream's scores, by first decisions and after every merge and reassignment.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Report {
    pub by: Unit,
    pub tracks: usize,
    pub people: usize,
    /// Tracks that no event decided.
    pub undecided: usize,
    pub first: Score,
    #[serde(rename = "final")]
    pub last: Score,
}

/// Each track's first and latest identity, folded from events as a consumer would. `K` names a track.
#[derive(Debug, Clone)]
pub struct Fold<K> {
    tracks: HashMap<K, (IdentityId, IdentityId)>,
    /// The tracks ever given to each identity that has not been merged away.
    members: HashMap<IdentityId, Vec<K>>,
}

impl<K> Default for Fold<K> {
    fn default() -> Self {
        Self {
            tracks: HashMap::new(),
            members: HashMap::new(),
        }
    }
}

impl<K: Hash + Eq + Clone> Fold<K> {
    /// Takes the next event. `key` names the track of a decision.
    pub fn apply(&mut self, occurrence: &Occurrence, key: impl FnOnce(&Decision) -> K) {
        let Some(subject) = occurrence.subject else {
            return;
        };
        let moved = match (&occurrence.kind, occurrence.kind.decision()) {
            (_, Some(decision)) => vec![key(decision)],
            (EventKind::Merged(merge), _) => {
                let mut tracks = self.members.remove(&merge.from).unwrap_or_default();
                tracks.retain(|track| self.identity(track) == Some(merge.from));
                tracks
            }
            _ => return,
        };
        for track in moved {
            self.tracks
                .entry(track.clone())
                .or_insert((subject, subject))
                .1 = subject;
            self.members.entry(subject).or_default().push(track);
        }
    }

    /// A track's identity after the events so far.
    pub fn identity(&self, track: &K) -> Option<IdentityId> {
        self.tracks.get(track).map(|(_, last)| *last)
    }

    /// Scores against each track's true person. Where a track is named again, the last person counts.
    pub fn report<P: Hash + Eq>(&self, truth: impl IntoIterator<Item = (K, P)>) -> Report {
        let truth: HashMap<K, P> = truth.into_iter().collect();
        let given = || (truth.iter()).map(|(track, person)| (person, self.tracks.get(track)));
        Report {
            by: Unit::Track,
            tracks: truth.len(),
            people: truth.values().collect::<HashSet<_>>().len(),
            undecided: given().filter(|(_, ids)| ids.is_none()).count(),
            first: score(given().map(|(person, ids)| (person, ids.map(|ids| ids.0)))),
            last: score(given().map(|(person, ids)| (person, ids.map(|ids| ids.1)))),
        }
    }

    /// Scores against each crop's true person, given with its track. A track that no event decided
    /// is an identity of its own.
    pub fn report_by_crop<P: Hash + Eq>(&self, crops: &[(K, P)]) -> Report {
        let tracks: HashSet<&K> = crops.iter().map(|(track, _)| track).collect();
        let people: HashSet<&P> = crops.iter().map(|(_, person)| person).collect();
        let score_by = |choose: fn(&(IdentityId, IdentityId)) -> IdentityId| {
            score(crops.iter().map(|(track, person)| {
                (
                    person,
                    Some(self.tracks.get(track).map(choose).ok_or(track)),
                )
            }))
        };
        Report {
            by: Unit::Crop,
            tracks: tracks.len(),
            people: people.len(),
            undecided: tracks
                .iter()
                .filter(|track| self.identity(track).is_none())
                .count(),
            first: score_by(|ids| ids.0),
            last: score_by(|ids| ids.1),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_worked_example_scores_as_defined() {
        // Identity 1 has three tracks of a and two of b, and identity 2 has two of a. Pairing a
        // with 2 and b with 1 beats the greedy choice.
        let identities = [1, 1, 1, 1, 1, 2, 2].map(Some).into_iter().chain([None]);
        let expected = Score {
            idf1: 62.5,
            pair_precision: 45.5,
            pair_recall: 45.5,
            identities: 3,
            identities_per_person: 1.0,
        };
        assert_eq!(score("aaabbaac".chars().zip(identities)), expected);
        assert_eq!(score::<u8, u8>([]).idf1, 0.0);
    }

    #[test]
    fn merges_move_only_the_tracks_an_identity_still_has() {
        let id = |letter: &str| letter.repeat(12);
        let mut fold = Fold::default();
        for (kind, subject, track, from) in [
            ("created", "a", "1", "z"),
            ("matched", "a", "2", "z"),
            ("created", "b", "3", "z"),
            ("reassigned", "c", "2", "a"),
            ("merged", "b", "0", "a"),
        ] {
            let event = json!({
                "time": "0", "type": format!("reidd.identity.{kind}"), "subject": id(subject),
                "data": { "camera": "gate", "track": track, "track_key": track, "from": id(from),
                          "probability": 0.9, "crop": {} },
            });
            fold.apply(&serde_json::from_value(event).unwrap(), |d| {
                d.track_key.get()
            });
        }
        assert_eq!(fold.identity(&1), id("b").parse().ok());
        let report = fold.report([(1, "ann"), (2, "bo"), (3, "ann"), (4, "cy")]);
        assert_eq!((report.tracks, report.people, report.undecided), (4, 3, 1));
        assert_eq!((report.first.idf1, report.last.idf1), (75.0, 100.0));
    }
}
