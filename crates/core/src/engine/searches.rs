//! Searches under way. Each reads the whole gallery and then any history, so it goes a step at a
//! time, between other inputs.

use std::collections::VecDeque;

use super::draft::Draft;
use super::input::RequestId;
use super::output::{Declined, Response};
use super::rejection::Rejection;
use super::stored::{ReadError, Stored};
use crate::domain::{IdentityId, Skew, TrackKey};
use crate::identity::{Among, EmbeddingError, Likeness, Matcher, Query, Search};

/// The oldest first.
#[derive(Default)]
pub struct Searches(VecDeque<Underway>);

pub struct Underway {
    request: RequestId,
    search: Search,
    /// The track that it is by, if it is by one.
    track: Option<TrackKey>,
    /// The kept tracks to read, by the host clock. `None` if no history is kept.
    history: Option<Among>,
    stage: Stage,
}

enum Stage {
    Gallery,
    History {
        /// What the gallery held.
        live: Vec<Likeness>,
        /// The last kept track read so far.
        after: TrackKey,
    },
}

impl Underway {
    /// The query's times are by the host clock.
    pub fn new(
        request: RequestId,
        (mut query, track): (Query, Option<TrackKey>),
        reads_history: bool,
        matcher: &Matcher,
        skew: Skew,
    ) -> Result<Self, EmbeddingError> {
        let history = reads_history.then(|| query.among.clone());
        for time in [&mut query.among.since, &mut query.among.until] {
            *time = time.map(|time| skew.to_steady(time).for_matcher());
        }
        Ok(Self {
            request,
            search: matcher.begin_search(query)?,
            track,
            history,
            stage: Stage::Gallery,
        })
    }

    /// Once all has been read, gives what the gallery held.
    fn advance(
        &mut self,
        matcher: &Matcher,
        draft: &mut Draft,
        stored: &dyn Stored,
    ) -> Result<Option<Vec<Likeness>>, ReadError> {
        let Stage::History { live, after } = &mut self.stage else {
            if let Some(live) = matcher.search_on(&mut self.search) {
                // An identity that has expired meanwhile must be found in the store.
                draft.require_commit();
                let after = TrackKey::new(0);
                self.stage = Stage::History { live, after };
            }
            return Ok(None);
        };
        if let Some(among) = &self.history {
            let page = stored.past_tracks(*after, among)?;
            matcher.search_past(&mut self.search, &page.tracks);
            if let Some(next) = page.next {
                *after = next;
                return Ok(None);
            }
        }
        Ok(Some(std::mem::take(live)))
    }
}

impl Searches {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, search: Underway) {
        self.0.push_back(search);
    }

    pub fn cancel(&mut self, request: RequestId) {
        self.0.retain(|search| search.request != request);
    }

    /// Takes the oldest search one step on, and answers it if that was its last.
    pub fn advance(
        &mut self,
        matcher: &Matcher,
        draft: &mut Draft,
        stored: &dyn Stored,
    ) -> Result<(), ReadError> {
        let Some(mut oldest) = self.0.pop_front() else {
            return Ok(());
        };
        match oldest.advance(matcher, draft, stored)? {
            Some(live) => {
                let found = Response::Found(oldest.search.with_past(live));
                draft.replies.push((oldest.request, Ok(found)));
            }
            None => self.0.push_front(oldest),
        }
        Ok(())
    }

    /// They were begun with another model, so whoever asked must ask again.
    pub fn refuse_all(&mut self, draft: &mut Draft) {
        for search in self.0.drain(..) {
            (draft.replies).push((search.request, Err(Rejection::Busy.into())));
        }
    }

    /// Ends those that are by a track of someone who is about to be erased.
    pub fn refuse_those_by(
        &mut self,
        erased: IdentityId,
        draft: &mut Draft,
        stored: &dyn Stored,
    ) -> Result<(), ReadError> {
        for search in std::mem::take(&mut self.0) {
            match search.track {
                Some(key)
                    if stored
                        .track(key)?
                        .is_some_and(|track| track.identity == erased) =>
                {
                    (draft.replies).push((search.request, Err(Declined::NoEmbedding { key })));
                }
                _ => self.0.push_back(search),
            }
        }
        Ok(())
    }
}
