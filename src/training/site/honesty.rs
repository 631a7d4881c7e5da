//! Whether decisions were right, and the curve that makes their probabilities say so.
//!
//! A link is right if no one has more tracks in the identity than the track's own person. "Someone
//! new" is right if that person has no other track in the gallery.

use std::collections::HashMap;

use crate::domain::{EventKind, IdentityId, Occurrence, TrackKey};
use crate::model::Curve;

/// A stated probability, and whether the answer was right.
pub type Verdict = (f32, bool);

#[derive(Default)]
pub struct Verdicts {
    pub linked: Vec<Verdict>,
    pub new: Vec<Verdict>,
    pub revised: Vec<Verdict>,
}

impl Verdicts {
    /// Judges the decisions among some events.
    pub fn judge(&mut self, events: &[Occurrence], people: &HashMap<TrackKey, usize>) {
        let mut members = HashMap::<IdentityId, Vec<usize>>::new();
        let mut in_gallery = HashMap::<usize, usize>::new();
        for event in events {
            let Some(subject) = event.subject else {
                continue;
            };
            if let Some(decision) = event.kind.decision() {
                let person = people[&decision.track_key];
                let others = in_gallery.entry(person).or_default();
                if let Some(left) = decision.from.and_then(|from| members.get_mut(&from)) {
                    left.iter()
                        .position(|&p| p == person)
                        .map(|place| left.swap_remove(place));
                    *others -= 1;
                }
                let (joined, stated) = (
                    members.entry(subject).or_default(),
                    decision.probability.get() as f32,
                );
                let count = |person| joined.iter().filter(|&&p| p == person).count();
                match joined.iter().map(|&p| count(p)).max() {
                    Some(most) if decision.from.is_some() => {
                        self.revised.push((stated, count(person) == most))
                    }
                    Some(most) => self.linked.push((stated, count(person) == most)),
                    None => self.new.push((stated, *others == 0)),
                }
                joined.push(person);
                *others += 1;
            } else if let EventKind::Merged(merge) = &event.kind {
                let moved = members.remove(&merge.from).unwrap_or_default();
                let joined = members.entry(subject).or_default();
                self.revised.push((
                    merge.probability.get() as f32,
                    commonest(&moved) == commonest(joined),
                ));
                joined.extend(moved);
            } else if let EventKind::Expired(_) = event.kind {
                for person in members.remove(&subject).unwrap_or_default() {
                    in_gallery.entry(person).and_modify(|count| *count -= 1);
                }
            }
        }
    }
}

fn commonest(people: &[usize]) -> Option<&usize> {
    people
        .iter()
        .max_by_key(|person| people.iter().filter(|p| p == person).count())
}

/// The curve that should have been used in place of `used`: a logistic regression on the stated
/// log odds, held near `used` while verdicts are few. Doubtful answers weigh most, or the many sure
/// ones would bend the curve just where it decides what is linked.
pub fn refit(used: Curve, verdicts: &[Verdict]) -> Curve {
    const RIDGE: f32 = 10.0;
    let (mut slope, mut shift) = (1.0, 0.0);
    for _ in 0..50 {
        let mut gradient = [RIDGE * (slope - 1.0), RIDGE * shift];
        let [mut xx, mut x1, mut ones] = [RIDGE, 0.0, RIDGE];
        for &(stated, right) in verdicts {
            let stated = stated.clamp(0.001, 0.999);
            let x = (stated / (1.0 - stated)).ln();
            let weight = 4.0 * stated * (1.0 - stated);
            let error = weight * (Curve { slope, shift }.apply(stated) - f32::from(right));
            gradient = [gradient[0] + error * x, gradient[1] + error];
            // The curvature is at most a quarter, and stepping by that bound cannot overshoot.
            let bound = weight / 4.0;
            [xx, x1, ones] = [xx + bound * x * x, x1 + bound * x, ones + bound];
        }
        let determinant = xx * ones - x1 * x1;
        slope -= (ones * gradient[0] - x1 * gradient[1]) / determinant;
        shift -= (xx * gradient[1] - x1 * gradient[0]) / determinant;
    }
    Curve {
        slope: (slope * used.slope).max(0.2),
        shift: slope * used.shift + shift,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overconfidence_is_taken_back_and_no_evidence_changes_nothing() {
        let plain = Curve {
            slope: 1.0,
            shift: 0.0,
        };
        let verdicts: Vec<_> = (0..10_000)
            .flat_map(|i| [(0.95, i < 7000), (0.5, i < 4000)])
            .collect();
        let curve = refit(plain, &verdicts);
        assert!((curve.apply(0.95) - 0.7).abs() < 0.02, "{curve:?}");
        assert!((curve.apply(0.5) - 0.4).abs() < 0.02, "{curve:?}");
        assert_eq!(refit(curve, &[]), curve);
    }
}
