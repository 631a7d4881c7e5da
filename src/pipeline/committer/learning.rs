//! When the committer tries for a better model, and how it changes to one.
//!
//! All that is slow is done beforehand on another thread. The change itself rewrites the gallery's
//! vectors, and is one commit with its event.

use super::commands::{Responder, respond};
use super::{Command, Committer, Learner, Role};
use crate::domain::{EventKind, ModelChange, ModelChangeReason, Occurrence};
use crate::identity::Rewrite;
use crate::learning::{Attempted, Learnt, MAX_TRACKS, Models, Preparation, State};
use crate::model::Addition;
use crate::pipeline::clock::shifted;
use crate::pipeline::fitting::{Fitted, Fitting};
use crate::pipeline::{Rejection, startup};
use crate::store::Action;

pub enum Order {
    /// A fit that was begun in this edition is over.
    Fitted(u64, Box<Fitted>),
    /// Asks for the edition and the learnt models.
    Models(Responder<(u64, Models)>),
    Switch(Box<Switch>, Responder<()>),
    Pin {
        pinned: bool,
        actor: String,
        to: Responder<()>,
    },
}

/// An operator's change of model, made ready.
pub struct Switch {
    pub edition: u64,
    /// To the previous model, or else to the configured one.
    pub revert: bool,
    pub preparation: Preparation,
    pub actor: String,
}

impl Committer {
    pub(super) fn learns(&self) -> bool {
        matches!(self.role, Role::Matching) && self.shared.config.borrow().learning.enabled
    }

    pub(super) fn obey_learning(&mut self, order: Order) {
        match order {
            Order::Fitted(edition, fitted) => drop(self.finish_attempt(edition, *fitted)),
            Order::Models(to) => {
                respond(to, Ok((self.learner.edition, self.learner.models.clone())))
            }
            Order::Switch(switch, to) => respond(to, self.switch(*switch)),
            Order::Pin { pinned, actor, to } => {
                self.learner.state.pinned = pinned;
                self.learner.outdate();
                respond(to, self.audit(Action::Learning, None, actor));
            }
        }
    }

    /// A recording waits for its fit, so that it always gives the same events.
    pub(super) fn learn_if_due(&mut self) {
        self.collect_events();
        let Learner { state, fitting, .. } = &self.learner;
        if state.pinned || *fitting || state.tracks_to_go() > 0 || self.flush().is_err() {
            return;
        }
        self.learner.tracks_at_start = self.learner.state.tracks;
        let (config, edition) = (self.shared.config.borrow().clone(), self.learner.edition);
        let through = self
            .learner
            .state
            .current
            .as_ref()
            .map(|it| it.fitted_through);
        let fitting = Fitting {
            reader: self.shared.reader.clone(),
            model: self.shared.model.clone(),
            present: self.learner.models.current.clone().zip(through),
            settings: startup::settings(&config),
            site: config.site.clone(),
        };
        let fitted = if self.shared.clock.is_none() {
            fitting.run()
        } else {
            let commands = self.shared.commands.clone();
            let begun = fitting.run_in_background(move |fitted| {
                let _ = commands.send(Command::Learning(Order::Fitted(edition, fitted.into())));
            });
            match begun {
                Ok(()) => return self.learner.fitting = true,
                Err(failure) => Fitted::failed(failure),
            }
        };
        let _ = self.finish_attempt(edition, fitted);
    }

    fn finish_attempt(&mut self, edition: u64, fitted: Fitted) -> Result<(), Rejection> {
        self.learner.fitting = false;
        // The change reads the sketches of tracks that have just ended from the store.
        self.flush()?;
        if edition != self.learner.edition {
            return Ok(());
        }
        let time = shifted(self.times.now, -self.times.skew);
        let Fitted {
            reason,
            verdict,
            winner,
        } = fitted;
        match winner {
            Some(_) => tracing::info!("learning: a new model is taken: {reason}"),
            None => tracing::info!("learning: the model is kept: {reason}"),
        }
        let state = &mut self.learner.state;
        state.tracks_tried = self.learner.tracks_at_start;
        state.last_attempt = Some(Attempted {
            time,
            taken: winner.is_some(),
            reason,
            verdict,
        });
        if let Some(winner) = winner {
            let learnt = Learnt {
                checksum: winner.checksum,
                time,
                people: winner.addition.provenance().people,
                fitted_through: winner.fitted_through,
            };
            let next = Some((learnt, winner.addition));
            self.change_model(next, winner.preparation, ModelChangeReason::Learnt)?;
        }
        self.flush()
    }

    fn switch(&mut self, switch: Switch) -> Result<(), Rejection> {
        self.flush()?;
        if switch.edition != self.learner.edition {
            return Err(Rejection::Busy);
        }
        if switch.revert {
            let Learner { state, models, .. } = &self.learner;
            let previous = state.previous.clone().zip(models.previous.clone());
            self.change_model(previous, switch.preparation, ModelChangeReason::Reverted)?;
            // Or the next fit would undo it.
            self.learner.state.pinned = true;
        } else {
            self.reset(switch.preparation)?;
        }
        self.audit(Action::Learning, None, switch.actor)?;
        self.scrub();
        Ok(())
    }

    /// Goes back to the configured model, and drops both learnt ones.
    fn reset(&mut self, preparation: Preparation) -> Result<(), Rejection> {
        if self.learner.models.current.is_some() {
            self.change_model(None, preparation, ModelChangeReason::Reset)?;
        }
        self.learner.outdate();
        (self.learner.state.previous, self.learner.models.previous) = (None, None);
        self.commit.learning.models = Some(Models::default());
        Ok(())
    }

    /// Once learning is off, nothing of it stays. Pruning deletes the sketches.
    pub(super) fn follow_learning_switch(&mut self) -> Result<(), Rejection> {
        if self.learns() {
            return Ok(());
        }
        self.learner.keeper = Default::default();
        if self.learner.state != State::default() {
            let tracks = self.shared.reader.kept_tracks(MAX_TRACKS);
            let tracks = tracks.map_err(|failure| self.fail(failure.to_string()))?;
            self.reset(Preparation::new(&tracks, None))?;
            self.learner.state = State::default();
            self.flush()?;
        }
        Ok(())
    }

    /// Puts the change into the open commit. `None` is the configured model.
    fn change_model(
        &mut self,
        next: Option<(Learnt, Addition)>,
        preparation: Preparation,
        reason: ModelChangeReason,
    ) -> Result<(), Rejection> {
        let (learnt, addition) = next.unzip();
        let rewrite = self.rewrite(addition.as_ref(), preparation)?;
        self.matcher.rewrite(rewrite);
        self.abandon_searches();
        self.commit.shorten_embeddings = Some(self.shared.model.dimensions());
        self.learner.outdate();

        let Learner { state, models, .. } = &mut self.learner;
        state.previous = std::mem::replace(&mut state.current, learnt);
        models.previous = std::mem::replace(&mut models.current, addition);
        self.commit.learning.models = Some(models.clone());
        let [from, to] = [&state.previous, &state.current].map(|learnt| match learnt {
            Some(learnt) => learnt.checksum.clone(),
            None => self.shared.model.checksum().to_owned(),
        });
        let kind = EventKind::ModelChanged(ModelChange::new(from, to, reason));
        let time = shifted(self.times.now, -self.times.skew);
        self.commit.events.push(Occurrence::new(time, None, kind));
        Ok(())
    }

    /// Adds to a preparation the tracks that it could not know: those open, or ended since.
    fn rewrite(
        &mut self,
        addition: Option<&Addition>,
        Preparation { looks, mut added }: Preparation,
    ) -> Result<Rewrite, Rejection> {
        if let Some(addition) = addition {
            for (key, _) in Vec::from_iter(self.matcher.track_keys()) {
                if added.contains_key(&key) {
                    continue;
                }
                let record = match self.learner.keeper.record(key) {
                    Some(open) => Some(open),
                    None => (self.shared.reader.kept_record(key))
                        .map_err(|failure| self.fail(failure.to_string()))?,
                };
                added.insert(key, addition.values(record.as_ref().map(|it| &it.sketch)));
            }
        }
        let shared = self.shared.model.dimensions();
        Ok(Rewrite {
            shared,
            dimensions: shared + addition.map_or(0, Addition::dimensions),
            added,
            looks,
        })
    }
}
