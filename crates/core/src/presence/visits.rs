//! When a visit starts and ends.
//!
//! Many new identities are soon merged into someone who was already there, and a few are posters or
//! false alarms. So an identity waits, and its visit starts only if it still seems to be a new person.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::to_json;
use crate::domain::{
    Decision, EventKind, IdentityId, Merge, Occurrence, Probability, Timestamp, Unmerge, VisitEnd,
    VisitStart,
};
use crate::identity::{Arrival, Assessment, Matcher};

/// The probability that a visit needs to start promptly.
const PROMPT_PROBABILITY: f32 = 0.5;
/// A doubtful identity waits this much longer, by when a brief track has had its review. If it has not
/// been merged by then, it needs only this probability.
const DOUBTFUL_DELAY: Duration = Duration::from_secs(120);
const MIN_PROBABILITY: f32 = 0.2;
/// An identity that has been only glimpsed is looked at again after this long.
const RECHECK: Duration = Duration::from_secs(5);

/// Stores keep it as JSON, so a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Visit {
    Waiting(Waiting),
    /// The subjects of its `visit.started` events.
    Started(Vec<IdentityId>),
    /// Its recording has ended, though the identity has not expired.
    Ended,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Waiting {
    earliest_start: Timestamp,
    probability: f32,
    /// `None` while it has never been seen to move.
    arrival: Option<Arrival>,
}

impl Waiting {
    /// When it is to start, unless that is never as things stand.
    fn due(&self) -> Option<Timestamp> {
        self.arrival.as_ref()?;
        match self.probability {
            PROMPT_PROBABILITY.. => Some(self.earliest_start),
            MIN_PROBABILITY.. => Some(self.earliest_start + DOUBTFUL_DELAY),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Visits {
    by_identity: HashMap<IdentityId, Visit>,
    due: BTreeSet<(Timestamp, IdentityId)>,
    changed: BTreeSet<IdentityId>,
}

impl Visits {
    /// An identity from a release that had no visits counts as started.
    pub fn restore(
        mut saved: BTreeMap<IdentityId, Option<String>>,
        matcher: &Matcher,
    ) -> serde_json::Result<Self> {
        let mut visits = Self::default();
        for identity in matcher.identities() {
            let visit = match saved.remove(&identity).flatten() {
                Some(json) => serde_json::from_str(&json)?,
                None => Visit::Started(Vec::new()),
            };
            visits.insert(identity, visit);
        }
        visits.changed.clear();
        Ok(visits)
    }

    fn insert(&mut self, identity: IdentityId, visit: Visit) {
        if let Visit::Waiting(waiting) = &visit {
            self.due.extend(waiting.due().map(|due| (due, identity)));
        }
        self.by_identity.insert(identity, visit);
        self.changed.insert(identity);
    }

    fn remove(&mut self, identity: IdentityId) -> Option<Visit> {
        let visit = self.by_identity.remove(&identity)?;
        if let Visit::Waiting(waiting) = &visit
            && let Some(due) = waiting.due()
        {
            self.due.remove(&(due, identity));
        }
        self.changed.insert(identity);
        Some(visit)
    }

    /// Changes a visit if it is still waiting.
    fn update(&mut self, identity: IdentityId, change: impl FnOnce(&mut Waiting)) {
        if let Some(Visit::Waiting(waiting)) = self.by_identity.get(&identity) {
            let mut waiting = waiting.clone();
            change(&mut waiting);
            self.remove(identity);
            self.insert(identity, Visit::Waiting(waiting));
        }
    }

    pub fn assess(&mut self, assessment: Assessment) {
        self.update(assessment.identity, |waiting| {
            (waiting.probability, waiting.arrival) = (assessment.probability, assessment.arrival);
        });
    }

    /// Adds to `output` what must come before this event.
    pub fn follow(
        &mut self,
        event: &Occurrence,
        earliest_start: Timestamp,
        matcher: &Matcher,
        output: &mut Vec<Occurrence>,
    ) {
        let Some(subject) = event.subject else { return };
        let waiting = |probability: f64| {
            Visit::Waiting(Waiting {
                earliest_start,
                probability: probability as f32,
                arrival: matcher.arrival(subject),
            })
        };
        match &event.kind {
            EventKind::Created(decision) | EventKind::Reassigned(decision) => {
                if !self.by_identity.contains_key(&subject) {
                    self.insert(subject, waiting(decision.probability.get()));
                }
                self.follow_move(decision, matcher);
            }
            EventKind::Merged(merge) => self.merge(subject, merge),
            EventKind::Unmerged(unmerge) => {
                let starts = self.take_back_starts(subject, unmerge, earliest_start, matcher);
                let visit = if starts.is_empty() {
                    waiting(1.0)
                } else {
                    Visit::Started(starts)
                };
                self.insert(subject, visit);
            }
            EventKind::Expired(_) => {
                self.end(subject, event.time, matcher, output);
                self.remove(subject);
            }
            EventKind::Erased(_) => drop(self.remove(subject)),
            _ => {}
        }
    }

    /// The identity that a track leaves may have arrived with it.
    fn follow_move(&mut self, decision: &Decision, matcher: &Matcher) {
        if let Some(from) = decision.from {
            self.update(from, |waiting| waiting.arrival = matcher.arrival(from));
        }
    }

    fn merge(&mut self, into: IdentityId, merge: &Merge) {
        let (Some(own), Some(other)) = (self.remove(into), self.remove(merge.from)) else {
            return;
        };
        let visit = match (own, other) {
            (Visit::Ended, _) | (_, Visit::Ended) => Visit::Ended,
            (Visit::Started(own), Visit::Started(other)) => Visit::Started([own, other].concat()),
            (started @ Visit::Started(_), _) | (_, started @ Visit::Started(_)) => started,
            (Visit::Waiting(own), Visit::Waiting(other)) => Visit::Waiting(Waiting {
                earliest_start: own.earliest_start.min(other.earliest_start),
                probability: own.probability.max(other.probability),
                arrival: (own.arrival.into_iter().chain(other.arrival)).min_by_key(Arrival::order),
            }),
        };
        self.insert(into, visit);
    }

    /// Removes and returns the starts that an identity brought to a merge that is now undone.
    fn take_back_starts(
        &mut self,
        subject: IdentityId,
        unmerge: &Unmerge,
        earliest_start: Timestamp,
        matcher: &Matcher,
    ) -> Vec<IdentityId> {
        let Some(Visit::Started(starts)) = self.by_identity.get(&unmerge.from) else {
            return Vec::new();
        };
        let is_own = |id: &IdentityId| *id == subject || unmerge.merged_ids.contains(id);
        let (own, others): (Vec<_>, Vec<_>) = starts.iter().copied().partition(is_own);
        let holder = match others.is_empty() && !own.is_empty() {
            true => Visit::Waiting(Waiting {
                earliest_start,
                probability: 1.0,
                arrival: matcher.arrival(unmerge.from),
            }),
            false => Visit::Started(others),
        };
        self.insert(unmerge.from, holder);
        own
    }

    pub fn start_due(&mut self, now: Timestamp, matcher: &Matcher, output: &mut Vec<Occurrence>) {
        let earlier = output.len();
        while let Some(&(due, identity)) = self.due.first()
            && due <= now
        {
            if matcher.is_unproven(identity) {
                self.update(identity, |waiting| waiting.earliest_start = now + RECHECK);
            } else {
                self.start(identity, output);
            }
        }
        // Ids are random, so they must not decide the order.
        output[earlier..].sort_by_key(|event| (event.time, event.kind.track_key()));
    }

    /// Starts a waiting visit now, if it would ever start.
    fn start(&mut self, identity: IdentityId, output: &mut Vec<Occurrence>) {
        if let Some(Visit::Waiting(waiting)) = self.by_identity.get(&identity)
            && let Some(arrival) = waiting.due().and(waiting.arrival.clone())
        {
            let start = VisitStart {
                camera: arrival.camera,
                track: arrival.track,
                track_key: arrival.track_key,
                probability: Probability::rounded(waiting.probability),
                tags: Vec::new(),
            };
            output.push(Occurrence::new(
                arrival.time,
                Some(identity),
                EventKind::VisitStarted(start),
            ));
            self.remove(identity);
            self.insert(identity, Visit::Started(vec![identity]));
        }
    }

    pub fn end(
        &mut self,
        identity: IdentityId,
        time: Timestamp,
        matcher: &Matcher,
        output: &mut Vec<Occurrence>,
    ) {
        if !matcher.is_unproven(identity) {
            self.start(identity, output);
        }
        if let Some(Visit::Started(started_as)) = self.remove(identity) {
            let end = VisitEnd::unfilled(time, started_as);
            output.push(Occurrence::new(
                time,
                Some(identity),
                EventKind::VisitEnded(end),
            ));
        }
        self.insert(identity, Visit::Ended);
    }

    pub fn take_changes(&mut self) -> BTreeMap<IdentityId, Option<String>> {
        let changed = std::mem::take(&mut self.changed).into_iter();
        changed
            .map(|id| (id, self.by_identity.get(&id).map(to_json)))
            .collect()
    }
}
