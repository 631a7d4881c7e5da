//! An operator's requests. Each change is committed together with its entry in the audit record.

use super::commit::Action;
use super::corrections::{self, live};
use super::draft::Draft;
use super::input::{Request, RequestId, SearchFor, Settings};
use super::learner::Learner;
use super::output::{Declined, Effect, RequestError, Response, UnknownTag};
use super::rejection::Rejection;
use super::searches::{Searches, Underway};
use super::stored::{ReadError, Stored};
use super::undo;
use crate::domain::{EventKind, IdentityId, Tagging};
use crate::identity::Matcher;

/// What a request may read and change. The store is up to date, and the draft is empty.
pub struct Operator<'a> {
    pub matcher: &'a mut Matcher,
    pub learner: &'a mut Learner,
    pub searches: &'a mut Searches,
    pub draft: &'a mut Draft,
    pub stored: &'a dyn Stored,
    pub settings: &'a Settings,
}

impl Operator<'_> {
    pub fn serve(&mut self, id: RequestId, request: Request) -> Result<(), ReadError> {
        match self.carry_out(id, request) {
            Ok(Some(response)) => self.draft.replies.push((id, Ok(response))),
            Ok(None) => {}
            Err(RequestError::Declined(declined)) => self.draft.replies.push((id, Err(declined))),
            Err(RequestError::Read(failure)) => return Err(failure),
        }
        Ok(())
    }

    /// Gives `None` for a search, which is answered later.
    fn carry_out(
        &mut self,
        id: RequestId,
        request: Request,
    ) -> Result<Option<Response>, RequestError> {
        let (matcher, draft, stored) = (&mut *self.matcher, &mut *self.draft, self.stored);
        let response = match request {
            Request::Search(target) => {
                self.begin_search(id, target)?;
                return Ok(None);
            }
            Request::Forget { id, actor } => Response::Identity(self.forget(id, actor)?),
            Request::Tag {
                id,
                tag,
                set,
                actor,
            } => Response::Identity(self.tag(id, tag, set, actor)?),
            Request::Correct {
                correction,
                as_of,
                actor,
            } => {
                let corrected = corrections::make(correction, as_of, actor, matcher, draft, stored);
                Response::Corrected(corrected?)
            }
            Request::Undo { correction, actor } => {
                Response::Corrected(undo::undo(correction, actor, matcher, draft, stored)?)
            }
            Request::Audit {
                action,
                identity,
                actor,
            } => {
                draft.audit(action, identity, actor);
                Response::Done
            }
            Request::SwitchModel { switch, actor } => {
                self.learner.switch(*switch, matcher, draft, stored)?;
                draft.audit(Action::Learning, None, actor);
                draft.effects.push(Effect::Scrub);
                Response::Done
            }
            Request::PinModel { pinned, actor } => {
                self.learner.pin(pinned);
                draft.audit(Action::Learning, None, actor);
                Response::Done
            }
        };
        Ok(Some(response))
    }

    fn forget(&mut self, id: IdentityId, actor: String) -> Result<IdentityId, RequestError> {
        let id = (self.stored.resolve(id)?).ok_or(Declined::UnknownIdentity { id })?;
        self.searches.refuse_those_by(id, self.draft, self.stored)?;
        self.matcher.erase(id);
        self.learner.next_generation();
        self.draft.audit(Action::Forget, Some(id), actor);
        self.draft.effects.push(Effect::Scrub);
        Ok(id)
    }

    /// A tag that the configuration no longer has can still be removed.
    fn tag(
        &mut self,
        id: IdentityId,
        tag: String,
        set: bool,
        actor: String,
    ) -> Result<IdentityId, RequestError> {
        let id = live(id, self.matcher, self.stored)?;
        let has_it = self.stored.tags(id)?.contains(&tag);
        if !has_it {
            UnknownTag::check(&tag, &self.settings.tags).map_err(Declined::from)?;
        }
        if has_it != set {
            (self.draft).emit(Some(id), EventKind::Tagged(Tagging::new(tag, set)));
        }
        let action = if set { Action::Tag } else { Action::Untag };
        self.draft.audit(action, Some(id), actor);
        Ok(id)
    }

    fn begin_search(&mut self, id: RequestId, target: SearchFor) -> Result<(), RequestError> {
        let query = match target {
            SearchFor::Embedding(mut query, sketch) => {
                self.learner.extend(&mut query.embedding, sketch.as_ref());
                (query, None)
            }
            SearchFor::Track { key, among, limit } => {
                let track = match self.matcher.held_track(key) {
                    Some(held) => Some(held),
                    None => self.stored.past_track(key)?,
                };
                let track = track.ok_or(Declined::NoEmbedding { key })?;
                (self.matcher.query_like(track, among, limit), Some(key))
            }
        };
        let reads_history = self.settings.matcher.keeps_history;
        let skew = self.draft.commit.times.skew;
        let search =
            Underway::new(id, query, reads_history, self.matcher, skew).map_err(|unfit| {
                let cause = unfit.to_string();
                Declined::from(Rejection::Internal { cause })
            })?;
        self.searches.add(search);
        Ok(())
    }
}
