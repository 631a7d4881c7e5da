//! What has gathered since the last commit.

use super::commit::{Action, Audit, Commit, Times};
use super::input::{Context, RequestId};
use super::output::{Effect, Outcome, Reply, Transaction};
use crate::domain::{EventKind, IdentityId, Occurrence, Timestamp};
use crate::quality::Sample;

#[derive(Default)]
pub struct Draft {
    pub commit: Commit,
    pub effects: Vec<Effect>,
    pub outcomes: Vec<Outcome>,
    pub replies: Vec<(RequestId, Reply)>,
    /// These leave with each step, and not with the commit.
    pub samples: Vec<Sample>,
    commit_is_required: bool,
}

impl Draft {
    pub fn new(times: Times) -> Self {
        let mut draft = Self::default();
        draft.commit.times = times;
        draft
    }

    pub fn set_time(&mut self, context: &Context) {
        self.commit.times.now = context.now;
        self.commit.times.skew = context.skew;
    }

    /// The present, by the host clock.
    pub fn host_time(&self) -> Timestamp {
        let Times { now, skew, .. } = self.commit.times;
        skew.to_host(now)
    }

    /// Adds an event of the present moment.
    pub fn emit(&mut self, subject: Option<IdentityId>, kind: EventKind) {
        let event = Occurrence::new(self.host_time(), subject, kind);
        self.commit.events.push(event);
    }

    pub fn audit(&mut self, action: Action, identity: Option<IdentityId>, actor: String) {
        let time = self.host_time();
        self.commit.audit.push(Audit {
            time,
            action,
            identity,
            actor,
        });
    }

    /// Makes the step end in a commit.
    pub fn require_commit(&mut self) {
        self.commit_is_required = true;
    }

    /// Whether the store is to be written, whatever else is added.
    pub fn will_write(&self) -> bool {
        self.commit_is_required || !self.commit.is_empty()
    }

    pub fn is_urgent(&self) -> bool {
        self.commit_is_required || !self.replies.is_empty() || !self.effects.is_empty()
    }

    /// Leaves only the times and the samples.
    pub fn finish(&mut self) -> Transaction {
        let finished = std::mem::replace(self, Self::new(self.commit.times));
        self.samples = finished.samples;
        Transaction {
            commit: finished.commit,
            effects: finished.effects,
            outcomes: finished.outcomes,
            replies: finished.replies,
        }
    }
}
