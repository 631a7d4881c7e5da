//! Searches under way. Each reads the whole gallery and then any history, so it goes a step at a
//! time, between batches.

use std::collections::VecDeque;

use super::Committer;
use super::commands::{Responder, respond};
use crate::domain::{Sketch, TrackKey};
use crate::identity::{Among, Likeness, Query, Search};
use crate::pipeline::Rejection;
use crate::pipeline::clock::shifted;

pub enum Sought {
    /// By the configured model, with the sketch that anything learnt needs.
    Look(Query, Option<Sketch>),
    Track {
        key: TrackKey,
        among: Among,
        limit: usize,
    },
}

pub type Searches = VecDeque<(Underway, Responder<Vec<Likeness>>)>;

pub struct Underway {
    search: Search,
    /// The track that it is by, if it is by one that has been decided.
    track: Option<TrackKey>,
    /// By the host clock, as the store has its times.
    among: Among,
    /// Once the gallery has been read: what it held, and the last kept track read since.
    live: Option<(Vec<Likeness>, TrackKey)>,
}

impl Committer {
    pub(super) fn begin_search(&mut self, sought: Sought, to: Responder<Vec<Likeness>>) {
        match self.prepare(sought) {
            Ok(underway) => self.searches.push_back((underway, to)),
            Err(rejection) => respond(to, Err(rejection)),
        }
    }

    /// Those under way were begun with another model, so whoever asked must ask again.
    pub(super) fn abandon_searches(&mut self) {
        for (_, to) in self.searches.drain(..) {
            respond(to, Err(Rejection::Busy));
        }
    }

    /// Ends those that are by a track of someone who has just been erased.
    pub(super) fn drop_searches_for_erased(&mut self) -> Result<(), Rejection> {
        for (underway, to) in std::mem::take(&mut self.searches) {
            match underway.track {
                Some(key) if self.look_up(|store| store.identity_of(key))?.is_none() => {
                    respond(to, Err(Rejection::UnknownTrack { key }));
                }
                _ => self.searches.push_back((underway, to)),
            }
        }
        Ok(())
    }

    fn prepare(&mut self, sought: Sought) -> Result<Underway, Rejection> {
        let mut by_track = None;
        let mut query = match sought {
            Sought::Look(mut query, sketch) => {
                self.learner.extend(&mut query.embedding, sketch.as_ref());
                query
            }
            Sought::Track { key, among, limit } => {
                self.flush()?;
                by_track = self.look_up(|store| store.identity_of(key))?.map(|_| key);
                let kept = self.look_up(|store| store.past_track(key))?;
                let track = self.matcher.held_track(key).or(kept);
                (self.matcher).query_like(
                    track.ok_or(Rejection::UnknownTrack { key })?,
                    among,
                    limit,
                )
            }
        };
        let among = query.among.clone();
        for time in [&mut query.among.since, &mut query.among.until] {
            *time = time.map(|time| shifted(time, self.times.skew));
        }
        let search = self.matcher.begin_search(query);
        let search = search.map_err(|unfit| Rejection::Internal {
            cause: unfit.to_string(),
        })?;
        Ok(Underway {
            search,
            track: by_track,
            among,
            live: None,
        })
    }

    /// Takes the oldest search one step on, and answers it if that was its last.
    pub(super) fn search_on(&mut self) {
        let oldest = self.searches.pop_front();
        let Some((mut underway, to)) = oldest.filter(|(_, to)| !to.is_closed()) else {
            return;
        };
        match self.search_step(&mut underway) {
            Ok(None) => self.searches.push_front((underway, to)),
            Ok(Some(live)) => respond(to, Ok(underway.search.with_past(live))),
            Err(rejection) => respond(to, Err(rejection)),
        }
    }

    /// Once all has been read, gives what the gallery held.
    fn search_step(&mut self, underway: &mut Underway) -> Result<Option<Vec<Likeness>>, Rejection> {
        let Some((live, after)) = &mut underway.live else {
            if let Some(live) = self.matcher.search_on(&mut underway.search) {
                // An identity is not shown until it is durable, and one that has expired meanwhile
                // must be found in the store.
                self.flush()?;
                underway.live = Some((live, TrackKey::new(0)));
            }
            return Ok(None);
        };
        if self.shared.config.borrow().history.keep.is_some() {
            let page = self.look_up(|store| store.past_tracks(*after, &underway.among))?;
            self.matcher.search_past(&mut underway.search, &page.tracks);
            if let Some(next) = page.next {
                *after = next;
                return Ok(None);
            }
        }
        Ok(Some(std::mem::take(live)))
    }
}
