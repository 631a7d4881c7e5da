//! Everything that the service decides, as one function: [`Engine::step`].
//!
//! An [`Input`] and the time go in. A [`Transaction`] may come out: a commit, with the replies and
//! effects that wait for it, all as data. The engine reads no clock and writes nothing. It can look
//! at what has been committed, through [`Stored`]. So the same inputs always give the same output.
//!
//! The caller has three duties:
//!
//! 1. Make a transaction's commit durable, and only then act on the rest of it.
//! 2. After the transaction of any other input, step with [`Input::Resume`] until none comes out.
//! 3. If a step or a commit fails, the engine is ahead of the store. Refuse whatever is unanswered,
//!    and make a new engine with [`Engine::restore`].
//!
//! `schedule` has the one rule for when to commit.

mod commit;
mod corrections;
mod draft;
mod fitting;
mod input;
mod items;
mod learner;
mod matching;
mod operator;
mod output;
mod position;
mod rejection;
mod role;
mod schedule;
mod searches;
mod serial;
mod spool;
mod stored;
mod undo;
mod undoable;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

pub use self::commit::{
    Action, Audit, Commit, FileMark, KeptDescriptor, KeyMark, LearningChanges, OpenSpan,
    SavedModels, Thumbnail, Times,
};
use self::draft::Draft;
pub use self::fitting::{FitOrder, FitResult, ModelSwitch, Winner};
pub use self::input::{
    Content, Context, DescribedCrop, Header, IdempotencyKey, Input, Item, Mark, Mode, Request,
    RequestId, SearchFor, Settings, Task,
};
use self::matching::Matching;
use self::operator::Operator;
pub use self::output::{
    Accepted, Corrected, Declined, Effect, Failure, Outcome, Output, Reply, Response, Transaction,
    UnknownTag,
};
pub use self::position::PositionKey;
pub use self::rejection::Rejection;
pub use self::role::Observed;
use self::role::Role;
use self::schedule::{Schedule, Waiting};
use self::searches::Searches;
use self::spool::Spool;
pub use self::spool::SpoolSettings;
pub use self::stored::{PastPage, ReadError, Stored, StoredLearning, StoredTrack};
pub use self::undoable::{CorrectionChange, Earlier, Party, Placing, Undoable};
use crate::domain::SteadyTime;
use crate::identity::{Matcher, RestoreError};
use crate::learning::{Models, State};
use crate::model::{Model, ModelError};
use crate::presence::Presence;

/// What an engine starts with, besides the store.
#[derive(Clone)]
pub struct Setup {
    /// As configured. The engine adds anything learnt to its embeddings.
    pub model: Model,
    pub settings: Settings,
    pub mode: Mode,
    /// Makes it an edge, which spools observations for a hub instead of matching them.
    pub spool: Option<SpoolSettings>,
    /// Picks identity ids, together with the model.
    pub seed: u64,
    /// Whether a fit that an earlier engine ordered is still running.
    pub fit_is_running: bool,
}

/// Why there is no engine.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Gallery(#[from] RestoreError),
    #[error("the state of visits and lines is damaged ({0}); restore the state from a backup")]
    Presence(#[from] serde_json::Error),
    #[error("the model kept in the store cannot be used: {cause}; name one with `model`")]
    KeptModel { cause: ModelError },
}

pub struct Engine {
    mode: Mode,
    settings: Settings,
    /// On an edge it is shown nothing, and so stays empty.
    matching: Matching,
    spool: Option<Spool>,
    searches: Searches,
    /// Each waits for a commit, so that it finds the store up to date.
    tasks: VecDeque<Task>,
    /// They wait only behind a task, or behind a replay's fit.
    items: VecDeque<Item>,
    draft: Draft,
    schedule: Schedule,
}

impl Engine {
    /// Carries on from the store's last commit. If the store was built with another model, every
    /// identity expires, and the first step gives the commit that says so.
    pub fn restore(
        setup: Setup,
        context: &Context,
        stored: &dyn Stored,
    ) -> Result<Self, SetupError> {
        let mut draft = Draft::new(stored.times()?);
        if setup.mode == Mode::Live {
            draft.set_time(context);
        }
        let matching = Matching::restore(&setup, &mut draft, stored)?;
        let spool = match setup.spool {
            Some(settings) => Some(Spool::new(settings, setup.model, stored.spooled_bytes()?)),
            None => None,
        };
        Ok(Self {
            mode: setup.mode,
            settings: setup.settings,
            matching,
            spool,
            searches: Searches::default(),
            tasks: VecDeque::new(),
            items: VecDeque::new(),
            draft,
            schedule: Schedule::new(context.uptime),
        })
    }

    pub fn step(
        &mut self,
        input: Input,
        context: &Context,
        stored: &dyn Stored,
    ) -> Result<Output, Failure> {
        let resumes = matches!(input, Input::Resume);
        if !resumes {
            self.tick(context);
            (self.searches).advance(&self.matching.matcher, &mut self.draft, stored)?;
        }
        match input {
            Input::Tick | Input::Resume => {}
            Input::Items(items) => self.items.extend(items),
            Input::Task(task) => self.tasks.push_back(task),
            Input::Cancel(request) => self.searches.cancel(request),
            Input::Unspooled { bytes } => {
                if let Some(spool) = &mut self.spool {
                    spool.free(bytes);
                }
            }
        }
        if resumes && let Some(task) = self.tasks.pop_front() {
            self.draft.require_commit();
            self.run(task, stored)?;
        } else {
            self.take_items(context, stored)?;
        }
        self.matching.collect(&mut self.draft);
        Ok(self.output(context))
    }

    /// A replay takes its time from its items instead.
    fn tick(&mut self, context: &Context) {
        if self.mode == Mode::Live {
            self.draft.set_time(context);
            self.matching.tick(context, &mut self.draft);
            self.order_fit_if_due();
        }
    }

    fn order_fit_if_due(&mut self) {
        (self.matching.learner).order_fit_if_due(&self.settings, &mut self.draft);
    }

    fn take_items(&mut self, context: &Context, stored: &dyn Stored) -> Result<(), Failure> {
        while !self.items_must_wait()
            && let Some(item) = self.items.pop_front()
        {
            let is_live = self.mode == Mode::Live && item.header.backlog.is_none();
            self.schedule.note_item(context.uptime, is_live);
            let role: &mut dyn Role = match &mut self.spool {
                Some(spool) => spool,
                None => &mut self.matching,
            };
            let (place, draft) = (self.draft.outcomes.len(), &mut self.draft);
            let taken = catch_unwind(AssertUnwindSafe(|| items::take(item, role, draft, stored)));
            taken.map_err(|panic| Failure::Panic {
                place,
                rejection: Rejection::panicked(&*panic),
            })??;
            if self.mode == Mode::Replay {
                self.order_fit_if_due();
            }
        }
        Ok(())
    }

    /// A replay waits for its fit, so that it always gives the same events.
    fn items_must_wait(&self) -> bool {
        !self.tasks.is_empty() || (self.mode == Mode::Replay && self.matching.learner.is_fitting)
    }

    /// The store is up to date, and the draft is empty.
    fn run(&mut self, task: Task, stored: &dyn Stored) -> Result<(), ReadError> {
        let Matching {
            matcher,
            learner,
            presence,
            ..
        } = &mut self.matching;
        let draft = &mut self.draft;
        match task {
            Task::Flush => {}
            Task::EndAllTracks => self.matching.end_all(draft),
            Task::ReviveAll => {
                stored
                    .departed_tracks()?
                    .into_iter()
                    .for_each(|track| matcher.revive(track));
                draft.commit.revives_all = true;
            }
            Task::Fitted(result) => learner.finish_fit(*result, matcher, draft, stored)?,
            Task::Reconfigure(settings) => {
                matcher.reconfigure(settings.matcher.clone());
                presence.reconfigure(settings.presence.clone());
                learner.set_enabled(settings.learning, matcher, draft, stored)?;
                self.settings = *settings;
            }
            Task::Request(id, request) => {
                let mut operator = Operator {
                    matcher,
                    learner,
                    searches: &mut self.searches,
                    draft,
                    stored,
                    settings: &self.settings,
                };
                operator.serve(id, request)?;
                // An undo makes some events itself.
                presence.follow_operator(&draft.commit.events, matcher);
            }
        }
        if self.draft.commit.shorten_embeddings.is_some() {
            self.searches.refuse_all(&mut self.draft);
        }
        Ok(())
    }

    fn waiting(&self) -> Waiting {
        Waiting {
            urgent: !self.tasks.is_empty() || self.draft.is_urgent(),
            items: self.draft.outcomes.len(),
            events: self.draft.commit.events.len(),
        }
    }

    fn output(&mut self, context: &Context) -> Output {
        let mut transaction = None;
        if self.schedule.is_due(self.waiting(), context) {
            self.matching.save(&mut self.draft);
            self.schedule = Schedule::new(context.uptime);
            transaction = Some(self.draft.finish());
        }
        Output {
            samples: std::mem::take(&mut self.draft.samples),
            transaction,
        }
    }

    /// How long the caller may wait for an input before it must send [`Input::Tick`].
    pub fn timeout(&self, uptime: Duration) -> Duration {
        if !self.searches.is_empty() || self.waiting().urgent {
            return Duration::ZERO;
        }
        if let Some(deadline) = self.schedule.deadline() {
            return deadline.saturating_sub(uptime);
        }
        match (self.mode, self.matcher().next_deadline()) {
            (Mode::Live, Some(deadline)) => {
                let seconds = SteadyTime::from_matcher(deadline).seconds_since(self.times().now);
                Duration::from_secs_f64(seconds.max(0.001))
            }
            _ => Duration::MAX,
        }
    }

    /// It may be ahead of the store.
    pub fn matcher(&self) -> &Matcher {
        &self.matching.matcher
    }

    pub fn presence(&self) -> &Presence {
        &self.matching.presence
    }

    pub fn times(&self) -> Times {
        self.draft.commit.times
    }

    pub fn learning(&self) -> &State {
        &self.matching.learner.state
    }

    /// The learnt models, and the generation that a [`ModelSwitch`] made from them must name.
    pub fn learnt_models(&self) -> (u64, Models) {
        let learner = &self.matching.learner;
        (learner.generation, learner.models.clone())
    }
}
