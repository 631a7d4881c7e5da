//! Corrections and tags. Each is committed together with its entry in the audit record.

use super::Committer;
use crate::domain::{EventId, EventKind, IdentityId, Occurrence, Tagging, TrackKey};
use crate::identity::{Correction, Unmovable};
use crate::pipeline::clock::shifted;
use crate::pipeline::{Rejection, host_time};
use crate::store::{Action, CorrectionChange, Earlier, Party, Store, StoreError, Undoable};

/// What a correction did.
pub struct Corrected {
    /// The identity that now has the tracks.
    pub identity: IdentityId,
    /// The one that they left, unless nothing moved.
    pub from: Option<IdentityId>,
    /// Whether that one has ceased to be.
    pub merged: bool,
    pub moved: Vec<TrackKey>,
    /// What to undo it by, if anything moved and this was no undo itself.
    pub correction: Option<EventId>,
}

/// Why a correction or a tag changed nothing.
#[derive(Debug, thiserror::Error)]
pub enum Declined {
    #[error(
        "there is no identity {id}: it was erased, its events are past retention, or it never was"
    )]
    UnknownIdentity { id: IdentityId },
    #[error("there is no track key {key}: it is not decided yet, was erased, or is past retention")]
    UnknownTrack { key: TrackKey },
    #[error(
        "there is no correction {}: it was undone already, concerned someone since erased, or is \
         past retention",
        id.get()
    )]
    UnknownCorrection { id: EventId },
    #[error("correction {} has changed one of these identities since: undo that first", by.get())]
    Superseded { by: EventId },
    #[error("identity {id} has been merged with another meanwhile: look at {now} again first")]
    MergedSince { id: IdentityId, now: IdentityId },
    #[error("{message}")]
    UnknownTag { message: String },
    #[error(transparent)]
    Unmovable(#[from] Unmovable),
    #[error(transparent)]
    Rejected(#[from] Rejection),
}

impl Committer {
    /// Reads the store. A failure begins an outage.
    pub(super) fn look_up<T>(
        &mut self,
        query: impl FnOnce(&Store) -> Result<T, StoreError>,
    ) -> Result<T, Rejection> {
        query(&self.store).map_err(|failure| self.fail(failure.to_string()))
    }

    /// The live identity that `id` now is. The store must know of every merge so far.
    pub(super) fn live(&mut self, id: IdentityId) -> Result<IdentityId, Declined> {
        match self.look_up(|store| store.resolve(id))? {
            Some(id) if self.matcher.contains(id) => Ok(id),
            Some(id) => Err(Unmovable::Expired { id }.into()),
            None => Err(Declined::UnknownIdentity { id }),
        }
    }

    /// The two identities of a merge, unless either is no longer what the operator looked at.
    fn unchanged(
        &mut self,
        asked: [IdentityId; 2],
        as_of: Option<EventId>,
    ) -> Result<[IdentityId; 2], Declined> {
        let found = [self.live(asked[0])?, self.live(asked[1])?];
        // They are one already, as when a request is sent again.
        if found[0] == found[1] {
            return Ok(found);
        }
        for (id, now) in asked.into_iter().zip(found) {
            let has_grown = match as_of {
                Some(event) => self.look_up(|store| store.has_absorbed(now, event))?,
                None => false,
            };
            if id != now || has_grown {
                return Err(Declined::MergedSince { id, now });
            }
        }
        Ok(found)
    }

    fn party(&mut self, id: IdentityId) -> Result<Party, Declined> {
        let snapshot = self.matcher.snapshot(id).ok_or(Unmovable::Expired { id })?;
        Ok(self.look_up(|store| store.party(snapshot))?)
    }

    /// `as_of` is the last event at the time when the operator looked at a merge's identities.
    pub(super) fn correct(
        &mut self,
        asked: Correction,
        as_of: Option<EventId>,
        actor: String,
    ) -> Result<Corrected, Declined> {
        self.flush()?;
        let (action, correction, from, to) = match asked {
            Correction::Move { track, to } => {
                let own = self.look_up(|store| store.identity_of(track))?;
                let own = self.live(own.ok_or(Declined::UnknownTrack { key: track })?)?;
                let to = to.map(|id| self.live(id)).transpose()?;
                (Action::Move, Correction::Move { track, to }, own, to)
            }
            Correction::Merge { into, from } => {
                let [into, from] = self.unchanged([into, from], as_of)?;
                (
                    Action::Merge,
                    Correction::Merge { into, from },
                    from,
                    Some(into),
                )
            }
        };
        let mut tracks = self.look_up(|store| store.placings(from))?;
        if let Correction::Move { track, .. } = correction {
            tracks.retain(|placing| placing.key == track);
        }
        let source = self.party(from)?;
        let target = to.map(|id| self.party(id)).transpose()?;
        // Nothing waits to be committed, so the correction's event is the next.
        let event = EventId::new(self.look_up(Store::progress)?.0.get() + 1);

        let identity = self.matcher.correct(correction)?;
        self.collect_events();
        let changed = identity != from;
        let is_merge = |it: &Occurrence| matches!(it.kind, EventKind::Merged(_));
        let merged = self.commit.events.iter().any(is_merge);
        let moved = tracks.iter().filter(|_| changed).map(|it| it.key).collect();
        if changed {
            self.commit.correction = Some(CorrectionChange::Made(Undoable {
                event,
                time: host_time(),
                identity,
                earlier: Earlier {
                    source,
                    target,
                    merged,
                    tracks,
                },
            }));
        }
        self.audit(action, Some(identity), actor)?;
        Ok(Corrected {
            identity,
            from: changed.then_some(from),
            merged,
            moved,
            correction: changed.then_some(event),
        })
    }

    /// Sets or removes a tag, and gives the identity that `id` now is. A tag that the configuration
    /// no longer has can still be removed.
    pub(super) fn tag(
        &mut self,
        id: IdentityId,
        tag: String,
        set: bool,
        actor: String,
    ) -> Result<IdentityId, Declined> {
        self.flush()?;
        let id = self.live(id)?;
        let has_it = self.look_up(|store| store.tags(id))?.contains(&tag);
        if !has_it {
            let known = self.shared.config.borrow().require_tag(&tag);
            known.map_err(|message| Declined::UnknownTag { message })?;
        }
        if has_it != set {
            self.emit_tagging(id, tag, set);
        }
        self.audit(
            if set { Action::Tag } else { Action::Untag },
            Some(id),
            actor,
        )?;
        Ok(id)
    }

    pub(super) fn emit_tagging(&mut self, id: IdentityId, tag: String, set: bool) {
        self.emit(id, EventKind::Tagged(Tagging::new(tag, set)));
    }

    /// Adds an event of the present moment to the commit.
    pub(super) fn emit(&mut self, subject: IdentityId, kind: EventKind) {
        let time = shifted(self.times.now, -self.times.skew);
        self.commit
            .events
            .push(Occurrence::new(time, Some(subject), kind));
    }
}
